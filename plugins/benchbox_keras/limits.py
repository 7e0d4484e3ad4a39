"""Refuses a setting that cannot work, before TensorFlow is loaded."""

import benchbox


def check_within(name: str, value: object, allowed: bool, expected: str) -> None:
    if not allowed:
        raise benchbox.BenchboxError(f"For a Keras model, {name}={value} should be {expected}.")


def check_positive(**settings: float | None) -> None:
    for name, value in settings.items():
        check_within(name, value, value is None or value > 0, "above 0")
