"""Computes stages, from the cache, in contained worker processes, or on a cluster."""
