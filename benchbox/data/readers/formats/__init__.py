"""One reader for each format. Each recognises its own files, and gives tables of strings."""
