"""A quick, uneditable look at what a run would find in the visible region."""

from typing import Any

import numpy as np
from napari.layers import Layer, Vectors

from napari_linework.plugin.layers import move_to, new_vectors, vectors_of
from napari_linework.plugin.sources import Window, displayed_axes
from napari_linework.sheets.sheet import MODES, Sheet

_MARGIN = 16
_LARGEST_SIDE = 4096


def visible(viewer: Any, layer: Layer, level: int) -> Window:
    """The part of the layer that is on screen, or its middle if that is very large."""
    axes, factors = list(displayed_axes(viewer, layer)), np.asarray(layer.downsample_factors)
    low, high = (
        (layer.corner_pixels * factors[layer.data_level])[:, axes]
        if layer.multiscale
        else layer.corner_pixels[:, axes]
    )
    if (high <= low).any():  # nothing has been drawn yet
        low, high = np.zeros(2), np.array(layer.level_shapes[0])[axes]
    middle, half = (
        (low + high) / 2,
        np.minimum((high - low) / 2 + _MARGIN, _LARGEST_SIDE / 2 * factors[level][axes]),
    )
    rows, cols = map(slice, (middle - half).astype(int), (middle + half + 1).astype(int))
    return rows, cols


class Preview:
    """A Vectors layer for each kind of shape: unlike Shapes, they refill in milliseconds."""

    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer
        self.layers: dict[str, Vectors] = {}

    def show(self, sheets: dict[str, Sheet]) -> None:
        layers, active = self._viewer.layers, self._viewer.layers.selection.active
        for kind, layer in list(self.layers.items()):
            if (
                kind not in sheets
                or layer not in layers
                or layer.ndim != sheets[kind].placement.ndim
            ):
                self._remove(kind)
        for kind, sheet in sheets.items():
            if kind == MODES:
                continue
            if kind not in self.layers:
                self.layers[kind] = self._viewer.add_layer(new_vectors(sheet, f"preview of {kind}"))
                layers.selection.active = active
            move_to(self.layers[kind], sheet.placement)
            self.layers[kind].data = vectors_of(sheet)

    def clear(self) -> None:
        for kind in list(self.layers):
            self._remove(kind)

    def _remove(self, kind: str) -> None:
        if (layer := self.layers.pop(kind)) in self._viewer.layers:
            self._viewer.layers.remove(layer)
