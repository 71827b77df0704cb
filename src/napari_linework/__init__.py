"""Find line segments and rectangles in images. Importing this loads neither Qt nor napari."""

from napari_linework.detect import detect_rectangles, detect_segments
from napari_linework.options import RectangleOptions, SegmentOptions
from napari_linework.results import Modes, Rectangles, Segments

__all__ = [
    "Modes",
    "RectangleOptions",
    "Rectangles",
    "SegmentOptions",
    "Segments",
    "detect_rectangles",
    "detect_segments",
]
