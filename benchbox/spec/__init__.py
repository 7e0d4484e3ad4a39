"""What plugins and Benchbox agree on: declarations, hooks, selectors and kinds of features."""
