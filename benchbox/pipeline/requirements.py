"""Works out which distributions a saved pipeline needs in order to predict."""

import sys
from collections.abc import Iterable, Mapping
from importlib.metadata import packages_distributions

from benchbox.plugins import libraries
from benchbox.plugins.locations import OWN_DISTRIBUTION

_FOR_LOADING = ("annotated-types", "numpy", "platformdirs", "pluggy")
_FOR_THE_COMMAND = (
    *("chardet", "ijson", "pyarrow", "pydantic", "python-calamine", "python-dateutil", "pyyaml", "rich", "typer"),
)


def pinned(requires: Iterable[str], modules: Iterable[str]) -> dict[str, str]:
    """Give the installed versions of the distributions that are named, and of those that supply the modules."""
    names = {*_FOR_LOADING, *requires}
    packages = {module.partition(".")[0] for module in modules} - sys.stdlib_module_names
    packages |= {name for name in names if not libraries.matching([name])}  # `requires` may name a module.
    if packages:
        suppliers = packages_distributions()
        names.update(name for package in packages for name in suppliers.get(package, ()))
    return {name: version for name, version in libraries.matching(names).items() if name != OWN_DISTRIBUTION}


def requirements_file(requirements: Mapping[str, str]) -> str:
    """Write out the text of `requirements.txt`."""
    command = libraries.matching(_FOR_THE_COMMAND)
    lines = [
        f"# What this pipeline needs. Install {OWN_DISTRIBUTION} itself with --no-deps.",
        *(f"{name}=={version}" for name, version in requirements.items()),
        "",
        "# Only for the command `benchbox predict`, which reads files.",
        *(f"{name}=={version}" for name, version in command.items() if name not in requirements),
    ]
    return "\n".join(lines) + "\n"
