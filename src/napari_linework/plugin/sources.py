"""The pixels that a run looks at: image layers, seen along the displayed axes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer

from napari_linework.plugin.calibrate import band_axis, file_of
from napari_linework.plugin.layers import placement_of
from napari_linework.sheets.sheet import Sheet
from napari_linework.source import Frame, Source

Window = tuple[slice, slice]


@dataclass(frozen=True)
class View:
    """A box of some arrays of one shape, read on demand, with axes reordered and channels last.

    `order` lists the arrays' axes other than `colour`, and `start` is the box's corner along them.
    """

    arrays: tuple[Any, ...]
    order: tuple[int, ...]
    colour: int | None
    start: tuple[int, ...]
    shape: tuple[int, ...]
    dtype: np.dtype
    no_data: Any = None
    """A GeoTIFF's own array, whose mask applies."""

    def __getitem__(self, key: tuple[Any, ...]) -> Any:
        own: list[Any] = [slice(None)] * len(self.arrays[0].shape)
        for axis, start, size, part in zip(self.order, self.start, self.shape, key, strict=False):
            span = range(start, start + size)[part]
            own[axis] = slice(span.start, span.stop) if isinstance(span, range) else span
        parts = [np.asanyarray(array[tuple(own)]) for array in self.arrays]
        if self.colour is None:
            parts = [part[..., None] for part in parts]
        else:
            position = sum(isinstance(part, slice) for part in own[: self.colour])
            parts = [np.moveaxis(part, position, -1) for part in parts]
        window = parts[0] if len(parts) == 1 else np.ma.concatenate(parts, -1)
        if self.no_data is not None:
            missing = np.ma.getmaskarray(self.no_data[tuple(own[axis] for axis in self.order[-2:])])
            window = np.ma.masked_array(
                window, np.broadcast_to(np.atleast_3d(missing)[..., :1], window.shape)
            )
        return window


def check_images(layers: Sequence[Layer]) -> None:
    if not layers:
        raise ValueError("Open an image first.")
    for layer in layers:
        if not isinstance(layer, Image | Labels):
            raise TypeError(f"{layer.name} is neither an Image nor a Labels layer")
        if len(layers) > 1 and (isinstance(layer, Labels) or layer.rgb):
            raise ValueError(f"{layer.name} cannot be one channel of a colour image")
        if not np.array_equal(layer.level_shapes, layers[0].level_shapes):
            raise ValueError(
                f"{layer.name} is not the size of {layers[0].name}, so it is no channel of it"
            )


def displayed_axes(viewer: Any, layer: Layer) -> tuple[int, int]:
    """The layer's own numbers for the two axes on screen, the lower first."""
    first, second = sorted(
        axis - (viewer.dims.ndim - layer.ndim) for axis in viewer.dims.displayed[-2:]
    )
    if first < 0:
        raise ValueError(f"{layer.name} does not extend along both of the displayed axes")
    return first, second


def current_plane(viewer: Any, layer: Layer, axes: tuple[int, int]) -> dict[int, int]:
    """The index that the sliders give to each of the layer's other axes."""
    point = np.rint(layer.world_to_data(viewer.dims.point)).astype(int)
    plane = {axis: int(point[axis]) for axis in range(layer.ndim) if axis not in axes}
    if any(not 0 <= index < layer.level_shapes[0][axis] for axis, index in plane.items()):
        raise ValueError(f"{layer.name} has no plane at the sliders' position")
    return plane


def source_of(
    layers: Sequence[Layer],
    axes: tuple[int, int],
    plane: dict[int, int] | None = None,
    level: int = 0,
    window: Window | None = None,
) -> Source:
    """One plane, or all if `plane` is None. `window` is in full-resolution pixels."""
    layer = layers[0]
    if not 0 <= level < len(layer.level_shapes):
        raise ValueError(
            f"{layer.name} has no level {level}: its levels are 0 to {len(layer.level_shapes) - 1}"
        )
    arrays = tuple(each.data[level] if each.multiscale else each.data for each in layers)
    file, bands = file_of(layer), band_axis(layer) if len(layers) == 1 else None
    if bands in axes:
        raise ValueError(f"Display the rows and columns of {layer.name}, not its bands")
    geo = file.frame.placement.georeference if file else None
    frame = Frame(
        tuple(map(int, layer.level_shapes[0])), placement_of(layer, geo), axes, layer.name
    )
    if bands is not None:  # results then lie on every band, as they have no such axis
        shape = frame.shape[:bands] + frame.shape[bands + 1 :]
        frame = Frame(
            shape, frame.placement.without(bands), (len(shape) - 2, len(shape) - 1), layer.name
        )
    order = [axis for axis in range(layer.ndim) if axis not in (*axes, bands)] + list(axes)
    sizes = np.array(layer.level_shapes[level])[order]
    step = np.array(layer.level_shapes[0])[order] / np.maximum(sizes, 1)
    start, stop = np.zeros(len(order), int), sizes.copy()
    if plane is not None:
        start[:-2] = np.array([plane[axis] for axis in order[:-2]]) // step[:-2]
        stop[:-2] = start[:-2] + 1
    if window is not None:
        start[-2:] = (np.array([span.start for span in window]) // step[-2:]).clip(0, sizes[-2:])
        stop[-2:] = np.ceil(np.array([span.stop for span in window]) / step[-2:]).clip(
            start[-2:], sizes[-2:]
        )
    origin = (step - 1) / 2 + step * start
    if plane is not None:
        origin[:-2] = [plane[axis] for axis in order[:-2]]
    is_rgb = getattr(layer, "rgb", False)
    colour = layer.ndim if is_rgb else bands
    channels = len(arrays) if colour is None else arrays[0].shape[colour]
    dtype = np.result_type(*(layer.dtype for layer in layers))
    view = View(
        arrays,
        tuple(order),
        colour,
        tuple(start.tolist()),
        (*(stop - start).tolist(), channels),
        dtype,
    )
    if file is not None and getattr(file.array, "has_gaps", False) and not level:
        view = replace(view, no_data=file.array)
    has_alpha = is_rgb and (file is None or file.channel_axis == "auto")
    return Source(view, "auto" if has_alpha else -1, frame, tuple(origin), tuple(step))


def sheet_source(layers: Sequence[Layer], sheet: Sheet, level: int) -> Source:
    """All the planes that a sheet's shapes may lie in."""
    bands = layers[0].ndim - sheet.placement.ndim
    return source_of(layers, (sheet.axes[0] + bands, sheet.axes[1] + bands), level=level)


def is_named_in(sheet: Sheet, layer: Layer) -> bool:
    """Whether a sheet came from this image: from the layer itself, or from its file."""
    same_size = tuple(layer.level_shapes[0][-2:]) == tuple(sheet.image_shape[-2:])
    files = {Path(layer.source.path or layer.name).name, layer.name}
    return same_size and (
        sheet.image == layer.name or bool({Path(sheet.image).name, Path(sheet.image).stem} & files)
    )
