"""Imports a plugin that has not been packaged."""

import importlib.util
import sys
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from benchbox.digests import digest
from benchbox.plugins.provenance import FILE_PREFIX, neighbours_of


def import_file(file: Path) -> ModuleType:
    """Run the file as it is now, with its neighbours importable. Its code is pickled whole, to run anywhere."""
    import cloudpickle

    source = file.read_bytes()
    _forget({file.parent / name for name in neighbours_of(file.parent, source, {file})})
    module = ModuleType(FILE_PREFIX + digest(source)[:12])
    module.__file__ = str(file)
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    sys.modules[module.__name__] = module
    exec(compile(source, file, "exec", dont_inherit=True), module.__dict__)
    cloudpickle.register_pickle_by_value(module)
    return module


def _forget(helpers: set[Path]) -> None:
    """Have them read again. Bytecode is trusted by size and time to the second, which a quick edit can keep."""
    files = set(map(str, helpers))
    for name, module in list(sys.modules.items()) if files else ():
        if name != "__main__" and getattr(module, "__dict__", {}).get("__file__") in files:
            del sys.modules[name]
    for file in files:
        with suppress(OSError):
            Path(importlib.util.cache_from_source(file)).unlink()
    importlib.invalidate_caches()
