"""Give a layer that napari opened what its file knows: pixel size, CRS, bands and no-data."""

from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from napari.layers import Layer

from napari_linework.calibration.placement import PIXEL
from napari_linework.io.axes import SERIES
from napari_linework.io.images import is_image, open_image
from napari_linework.source import Source

_FILES: WeakKeyDictionary[Layer, Source | None] = WeakKeyDictionary()


def remember_file(layer: Layer, source: Source) -> None:
    _FILES[layer] = source


def file_of(layer: Layer) -> Source | None:
    """The layer's file, if it still has that file's shape."""
    if layer not in _FILES:
        path = Path(layer.source.path) if layer.source.path else None
        try:
            _FILES[layer] = open_image(path) if path and is_image(path) else None
        except (OSError, ValueError):  # moved or changed since: the layer's pixels will do
            _FILES[layer] = None
    source = _FILES[layer]
    if source is None:
        return None
    shape = (layer.data[0] if layer.multiscale else layer.data).shape
    if sorted(shape) == sorted(source.array.shape):
        return source
    if shape == source.frame.shape:  # napari shows a palette's indices, not its colours
        return replace(source, channel_axis=None)
    place = source.frame.placement
    if place.axis_labels[0] == SERIES and shape == source.array.shape[1:]:  # and only one series
        return replace(source, frame=source.frame._replace(placement=place.without(0)))
    return None


def band_axis(layer: Layer) -> int | None:
    """The axis of a layer that only its file knows to be bands: a GeoTIFF's, if they come first."""
    source = file_of(layer)
    if source is None or source.channel_axis is None or getattr(layer, "rgb", False):
        return None
    if tuple(layer.level_shapes[0][-2:]) == source.frame.shape[-2:]:
        return layer.ndim - 3
    raise ValueError(
        f"napari shows the bands of {layer.name} as columns."
        " Open the file with Linework's 'Open image' button."
    )


def calibrate(viewer: Any, layer: Layer) -> None:
    """Set the scale and units from the file, unless the user has set either.

    Layers that are still in plain pixels, such as a region drawn on this one, are scaled along, so
    that they stay on it.
    """
    source = file_of(layer) if _is_plain(layer) else None
    if source is None or set(source.frame.placement.units) == {PIXEL}:
        return
    place, bands = source.frame.placement, band_axis(layer)
    scale, units = list(place.scale), list(place.units)
    if bands is not None:
        scale.insert(bands, 1.0)
        units.insert(bands, PIXEL)
    steps = viewer.dims.current_step
    for other in [other for other in viewer.layers if _is_plain(other)]:
        own = file_of(other) if hasattr(other, "level_shapes") else None
        if (
            own is not None
            and set(own.frame.placement.units) != {PIXEL}
            and own.frame.placement.scale != place.scale
        ):
            continue
        extra = max(other.ndim - len(scale), 0)
        other.scale = ([1.0] * extra + scale)[-other.ndim :]
        other.translate = other.translate * other.scale
        other.units = ([PIXEL] * extra + units)[-other.ndim :]
    viewer.dims.current_step = steps
    viewer.reset_view()


def _is_plain(layer: Layer) -> bool:
    return bool((layer.scale == 1).all()) and {str(unit) for unit in layer.units} == {PIXEL}
