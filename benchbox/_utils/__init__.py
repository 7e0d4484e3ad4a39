"""Plumbing that knows nothing of benchmarks."""
