"""Find line segments and rectangles in images. Importing this loads neither Qt nor napari."""

import importlib
from typing import TYPE_CHECKING, Any

from napari_linework.detect import detect_rectangles, detect_segments
from napari_linework.options import RectangleOptions, SegmentOptions
from napari_linework.results import Modes, Rectangles, Segments
from napari_linework.settings import Settings
from napari_linework.snapping import snap_rectangle, snap_segment
from napari_linework.source import Source

if TYPE_CHECKING:
    from napari_linework.io.documents import load_settings, save_settings
    from napari_linework.io.export import save
    from napari_linework.io.images import open_image
    from napari_linework.plugin.annotate import annotate
    from napari_linework.plugin.live import live

_ON_DEMAND = {
    "annotate": "plugin.annotate",
    "live": "plugin.live",
    "load_settings": "io.documents",
    "open_image": "io.images",
    "save": "io.export",
    "save_settings": "io.documents",
}

__all__ = [
    "Modes",
    "RectangleOptions",
    "Rectangles",
    "SegmentOptions",
    "Segments",
    "Settings",
    "Source",
    "annotate",
    "detect_rectangles",
    "detect_segments",
    "live",
    "load_settings",
    "open_image",
    "save",
    "save_settings",
    "snap_rectangle",
    "snap_segment",
]


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_ON_DEMAND[name]}"), name)
