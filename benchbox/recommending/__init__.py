"""Recommending: what surrounds a nearest-neighbour model to make it answer a reader."""

from benchbox.recommending.catalogue import UnknownHeadline
from benchbox.recommending.hits import Hit
from benchbox.recommending.opening import recommender
from benchbox.recommending.recommenders import Recommender

__all__ = ["Hit", "Recommender", "UnknownHeadline", "recommender"]
