"""The steps from a dataset to predictions: pure functions that read cache entries and write one."""
