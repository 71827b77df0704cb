"""Libraries that only some files need."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    """Import a module, or say which extra installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}. Install napari-linework with its "
            f"'{extra}' extra, as in: pip install \"napari-linework[{extra}]\""
        ) from error
