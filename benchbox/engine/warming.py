"""Loads slow libraries in a worker that has nothing else to do, so that no stage has to wait for them."""

from collections.abc import Callable, Collection
from functools import partial
from importlib import import_module

from benchbox._utils.compiling import compiled


def _nothing() -> None:
    pass


def _start_numba() -> None:
    """Numba does most of its loading at the first call."""
    compiled()(_nothing)()


# By distribution. None of these reads a setting that a plugin might want to make first.
_STEPS: dict[str, list[Callable[[], object]]] = {
    "scipy": [partial(import_module, "scipy.sparse")],
    "numba": [partial(import_module, "numba"), _start_numba],
    "scikit-learn": [partial(import_module, "scipy.stats"), partial(import_module, "sklearn.base")],
}


def warming_steps(libraries: Collection[str]) -> list[Callable[[], object]]:
    """List the short steps that load those of these libraries that can be loaded ahead."""
    return [step for library, steps in _STEPS.items() if library in libraries for step in steps]
