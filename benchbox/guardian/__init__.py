"""Collects articles from the Guardian's Content API, for users whose licence allows it. Nothing else calls that API."""
