"""Records of finished cells, and the views that are computed from them."""
