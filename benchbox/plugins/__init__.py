"""How plugins are declared, found, selected and built."""
