"""Finds groups of labels in what a model confuses: merged on validation rows, and scored on test rows."""
