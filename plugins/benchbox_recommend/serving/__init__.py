"""What surrounds a nearest-neighbour model to make it answer a reader."""
