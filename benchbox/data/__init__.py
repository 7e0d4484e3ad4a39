"""A dataset: read, tidied, audited and split."""
