"""Models that were trained outside the run: exports, and files of predictions."""
