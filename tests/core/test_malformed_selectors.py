"""An error about a selector never repeats its credentials."""

import pytest

from benchbox import BenchboxError, Model
from benchbox.registry.discovery import Registry
from benchbox.registry.resolving import resolve


@pytest.mark.parametrize(
    "options",
    ["[api_key=SECRET", "[api_key=a,SECRET]", "[api_key=SECRET)]", "[api_key SECRET]", "(api_key=SECRET)"],
)
def test_the_error_names_the_plugin_and_no_value(options):
    with pytest.raises(BenchboxError, match="svm") as refusal:
        resolve(Registry.discover(), Model, f"svm{options}")
    assert "SECRET" not in str(refusal.value)
