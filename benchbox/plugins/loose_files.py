"""Imports a plugin that has not been packaged."""

import sys
from pathlib import Path
from types import ModuleType

from benchbox.digests import digest

PREFIX = "benchbox_file_"


def import_file(file: Path) -> ModuleType:
    """Run the file as it is now, with its neighbours importable. Its code is pickled whole, to run anywhere."""
    import cloudpickle

    source = file.read_bytes()
    module = ModuleType(PREFIX + digest(source)[:12])
    module.__file__ = str(file)
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    sys.modules[module.__name__] = module
    exec(compile(source, file, "exec", dont_inherit=True), module.__dict__)
    cloudpickle.register_pickle_by_value(module)
    return module
