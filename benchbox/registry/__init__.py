"""Finds plugins, turns selectors into components, and fingerprints the code and inputs behind them."""
