"""The part of an image that lies inside the shapes or labels of another layer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.layers import Labels, Layer, Shapes
from skimage.measure import points_in_poly

from napari_linework.arrays import Flags, Floats
from napari_linework.geometry import outline
from napari_linework.plugin.sources import Window
from napari_linework.source import Frame, Source

_MARGIN = 64  # filters and noise estimates look beyond the region


@dataclass(frozen=True)
class Region:
    contains: Callable[[Floats], Flags]
    """Which of (N, ndim) points of the image are inside."""
    window: Window | None = None
    """A box around it, if one is known."""


def region_of(layer: Layer, frame: Frame) -> Region:
    """The selected shapes, or all if none is; the selected label if only it is shown, or all."""
    if not isinstance(layer, Shapes | Labels):
        raise TypeError(f"{layer.name} is neither a Shapes nor a Labels layer")
    ndim = len(frame.shape)
    if layer.ndim > ndim or min(frame.axes) < ndim - layer.ndim:
        raise ValueError(f"{layer.name} does not have the displayed axes of {frame.name}")
    # The affine map from the image's pixels to the layer's.
    corners = np.r_[np.zeros((1, ndim)), np.eye(ndim)]
    images = np.array([layer.world_to_data(point) for point in frame.placement.to_world(corners)])
    offset, matrix = images[0], images[1:] - images[0]
    if isinstance(layer, Labels):
        return _labelled(layer, offset, matrix)
    return _drawn(layer, frame, offset, matrix)


def _labelled(layer: Labels, offset: Floats, matrix: Floats) -> Region:
    data = layer.data[0] if layer.multiscale else layer.data
    only = layer.selected_label if layer.show_selected_label else None

    def contains(points: Floats) -> Flags:
        indices = np.rint(points @ matrix + offset).astype(np.intp)
        inside = ((indices >= 0) & (indices < data.shape)).all(1)
        if inside.any():
            indices = indices[inside]
            low, high = indices.min(0), indices.max(0)
            values = np.asarray(data[tuple(map(slice, low, high + 1))])[tuple((indices - low).T)]
            inside[inside] = values != 0 if only is None else values == only
        return inside

    return Region(contains)


def _drawn(layer: Shapes, frame: Frame, offset: Floats, matrix: Floats) -> Region:
    own = matrix[-layer.ndim :]
    axes = [axis - (len(frame.shape) - layer.ndim) for axis in frame.axes]
    others = [axis for axis in range(layer.ndim) if axis not in axes]
    data, types = layer.data, layer.shape_type
    rows = [
        row for row in layer.selected_data or range(len(data)) if types[row] not in ("line", "path")
    ]
    if not rows:
        raise ValueError(f"{layer.name} has no rectangle, ellipse or polygon to search in")
    areas = [(outline(data[row], types[row]) - offset) @ np.linalg.inv(own) for row in rows]

    def contains(points: Floats) -> Flags:
        points, inside = points[:, -layer.ndim :], np.zeros(len(points), bool)
        for area in areas:
            low, high = area.min(0), area.max(0)
            low[others], high[others] = low[others] - 0.5, high[others] + 0.5
            near = np.flatnonzero(((points >= low) & (points <= high)).all(1))
            inside[near] |= points_in_poly(points[near][:, axes], area[:, axes])
        return inside

    flat = np.concatenate(areas)[:, axes]
    rows_span, cols_span = map(
        slice, (flat.min(0) - _MARGIN).astype(int), (flat.max(0) + _MARGIN).astype(int)
    )
    return Region(contains, (rows_span, cols_span))


@dataclass(frozen=True)
class RegionMask:
    """A region as a mask for a source's array, worked out a window at a time."""

    region: Region
    source: Source
    dtype = np.dtype(bool)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.source.array.shape[:-1]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, key: tuple[Any, ...]) -> Flags:
        *index, rows, cols = (
            np.arange(size)[part] for size, part in zip(self.shape, key, strict=True)
        )
        mask, back = np.empty((len(rows), len(cols)), bool), np.argsort(self.source.frame.order)
        for top in range(0, len(rows), 128):
            grid = np.stack(np.broadcast_arrays(*index, rows[top : top + 128, None], cols), -1)
            points = (grid * self.source.step + self.source.origin)[..., back]
            mask[top : top + 128] = self.region.contains(points.reshape(-1, self.ndim)).reshape(
                grid.shape[:2]
            )
        return mask
