"""A pipeline, fitted or saved, and how a task drives it."""
