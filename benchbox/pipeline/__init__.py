"""The pipeline, and its saved form."""
