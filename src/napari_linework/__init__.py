"""Find line segments and rectangles in images. Importing this loads neither Qt nor napari."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from napari_linework.detect import detect_rectangles, detect_segments
    from napari_linework.io.documents import load_settings, save_settings
    from napari_linework.io.export import save
    from napari_linework.io.images import open_image
    from napari_linework.options import RectangleOptions, SegmentOptions
    from napari_linework.plugin.annotate import annotate
    from napari_linework.plugin.live import live
    from napari_linework.results import Modes, Rectangles, Segments
    from napari_linework.settings import Settings
    from napari_linework.snapping import snap_rectangle, snap_segment
    from napari_linework.source import Source

# Each is imported when first used, so a script pays only for what it calls.
_HOMES = {
    "detect": ("detect_rectangles", "detect_segments"),
    "io.documents": ("load_settings", "save_settings"),
    "io.export": ("save",),
    "io.images": ("open_image",),
    "options": ("RectangleOptions", "SegmentOptions"),
    "plugin.annotate": ("annotate",),
    "plugin.live": ("live",),
    "results": ("Modes", "Rectangles", "Segments"),
    "settings": ("Settings",),
    "snapping": ("snap_rectangle", "snap_segment"),
    "source": ("Source",),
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
    for home, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f"{__name__}.{home}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
