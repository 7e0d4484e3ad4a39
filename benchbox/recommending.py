"""The recommender's public names. It lives in the plugin package `benchbox_recommend`."""

from importlib import import_module

recommender = import_module("benchbox_recommend.serving.opening").recommender
UnknownHeadline = import_module("benchbox_recommend.serving.catalogue").UnknownHeadline
