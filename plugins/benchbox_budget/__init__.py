"""The search for the best pipeline within a time budget."""
