"""Check an input array, and read it as 2D planes of pixels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Flags

MAX_SIDE = 1_000_000
MAX_PLANE_PIXELS = 40_000_000_000
MAX_PIXELS = 200_000_000_000
MAX_PLANES = 1_000_000
MAX_CHANNELS = 512
_NO_DATA = 1e30  # GIS and climate tools mark missing floats with values beyond this


class Plane(NamedTuple):
    """Pixels in memory."""

    pixels: NDArray[Any]
    """(H, W, C), contiguous and read-only, of one of the four types that kernels are built for."""
    valid: Flags | None
    """Where there are data; None if everywhere."""
    wanted: Flags | None
    """Where there are data and the user's mask is set; None if everywhere."""
    span: float
    """The range of the data if they are floats, else 0."""


@dataclass(frozen=True)
class Stack:
    """An array of any kind, seen as planes. Nothing is read until `read` is called."""

    array: Any
    channel_axis: int | None
    has_alpha: bool
    mask: Any
    shape: tuple[int, ...]
    """The array's shape without the channel axis."""
    channels: int

    def indices(self) -> Iterator[tuple[int, ...]]:
        """The leading indices of each plane."""
        return product(*map(range, self.shape[:-2]))

    def window(self, index: tuple[int, ...], rows: slice, cols: slice) -> tuple[Any, Any]:
        """The pixels and the mask of a window of one plane, still unread, for `Layout.read`."""
        key: list[Any] = [*index, rows, cols]
        if self.channel_axis is not None:
            key.insert(self.channel_axis, slice(None))
        mask = self.mask
        if mask is not None:
            mask = _part(mask, (*index, rows, cols)[-mask.ndim :])
        return _part(self.array, tuple(key)), mask

    @property
    def layout(self) -> "Layout":
        if self.channel_axis is None:
            return Layout(None, False)
        return Layout(max(self.channel_axis - len(self.shape) + 2, 0), self.has_alpha)

    def read(self, index: tuple[int, ...], rows: slice, cols: slice) -> Plane:
        """Read a window of one plane."""
        return self.layout.read(*self.window(index, rows, cols))


@dataclass(frozen=True)
class Unread:
    """A part of an array that slicing would read. It is read by whichever worker needs it."""

    array: Any
    key: tuple[Any, ...]


def _part(array: Any, key: tuple[Any, ...]) -> Any:
    is_lazy = isinstance(array, np.ndarray) or hasattr(array, "__dask_graph__")
    return array[key] if is_lazy else Unread(array, key)


def _fetched(part: Any) -> Any:
    part = part.array[part.key] if isinstance(part, Unread) else part
    return np.asanyarray(part.compute() if hasattr(part, "__dask_graph__") else part)


@dataclass(frozen=True)
class Layout:
    """Where the channels of a window are."""

    channel_axis: int | None
    has_alpha: bool

    def read(self, part: Any, mask: Any) -> Plane:
        window = _fetched(part)
        if self.channel_axis is None:
            window = window[..., None]
        elif self.channel_axis < 2:
            window = np.moveaxis(window, self.channel_axis, -1)
        pixels, valid = np.asarray(window), None
        if hasattr(window, "mask"):
            valid = _both(valid, ~np.ma.getmaskarray(window).any(-1))
        if self.has_alpha:
            pixels, valid = pixels[..., :3], _both(valid, pixels[..., 3] != 0)
        pixels = _native(pixels)
        span = 0.0
        if pixels.dtype.kind == "f":
            low, high = float(pixels.min()), float(pixels.max())
            if not -_NO_DATA < low <= high < _NO_DATA:
                valid = _both(valid, (abs(pixels) < _NO_DATA).all(-1))
            if valid is not None:
                low = float(pixels.min(where=valid[..., None], initial=_NO_DATA))
                high = float(pixels.max(where=valid[..., None], initial=low))
            span = high - low
        wanted = valid if mask is None else _both(valid, _fetched(mask) != 0)
        return Plane(pixels, valid, wanted, span)


def _both(first: Flags | None, second: Any) -> Flags | None:
    if second.all():
        return first
    return np.array(second if first is None else first & second, order="C")


def _native(pixels: NDArray[Any]) -> NDArray[Any]:
    kind, size = pixels.dtype.kind, pixels.dtype.itemsize
    if kind == "b":
        pixels = pixels.view(np.uint8)
    if kind in "bu" and size <= 2:
        dtype: type = np.uint8 if size == 1 else np.uint16
    else:
        dtype = np.float32 if size <= 2 or (kind, size) == ("f", 4) else np.float64
    result: NDArray[Any] = np.ascontiguousarray(pixels, dtype).view()
    result.flags.writeable = False
    return result


def as_stack(image: Any, channel_axis: int | str | None = "auto", mask: Any = None) -> Stack:
    """Check an image and its mask, without reading their pixels."""
    array = _as_array(image, "image")
    if any(map(math.isnan, array.shape)):
        raise ValueError("image has chunks of unknown size; call its compute_chunk_sizes() first")
    shape = tuple(int(size) for size in array.shape)
    has_alpha = False
    if isinstance(channel_axis, str) and channel_axis == "auto":
        axis = len(shape) - 1 if len(shape) > 2 and shape[-1] in (3, 4) else None
        has_alpha = axis is not None and shape[-1] == 4
        if axis is None and len(shape) > 2 and 0 < shape[-1] <= min(16, min(shape[-3:-1]) // 8):
            axis = _narrow_last_axis(shape)
    elif channel_axis is None:
        axis = None
    elif isinstance(channel_axis, Integral) and -len(shape) <= int(channel_axis) < len(shape):
        axis = int(channel_axis) % len(shape)
    else:
        raise ValueError(f"channel_axis={channel_axis!r} is no axis of an image of shape {shape}")
    channels = 1 if axis is None else shape[axis]
    spatial = tuple(size for number, size in enumerate(shape) if number != axis)
    check_shape(spatial, channels)
    if mask is not None:
        mask = _as_array(mask, "mask")
        if mask.ndim < 2 or tuple(mask.shape) != spatial[-mask.ndim :]:
            raise ValueError(f"mask has shape {tuple(mask.shape)}, but the image has {spatial}")
    return Stack(array, axis, has_alpha, mask, spatial, channels)


def _narrow_last_axis(shape: tuple[int, ...]) -> int:
    """Read as planes, an image with its bands last would silently give nothing."""
    if shape[-1] == 1:
        return len(shape) - 1
    raise ValueError(
        f"The last axis of shape {shape} may be bands or columns. Pass channel_axis=-1 if it is"
        " bands, or channel_axis=None if the image has none."
    )


def check_shape(spatial: tuple[int, ...], channels: int) -> None:
    """Refuse a shape that is no image, or is past the limits."""
    if len(spatial) < 2:
        raise ValueError(f"image needs rows and columns, but its shape is {spatial}")
    if channels == 0:
        raise ValueError("image has no channels")
    for size, limit, what in (
        (max(spatial[-2:]), MAX_SIDE, "pixels on a side"),
        (math.prod(spatial[:-2]), MAX_PLANES, "planes"),
        (math.prod(spatial[-2:]), MAX_PLANE_PIXELS, "pixels in a plane"),
        (math.prod(spatial), MAX_PIXELS, "pixels"),
        (channels, MAX_CHANNELS, "channels"),
    ):
        if size > limit:
            raise ValueError(f"image has {size:,} {what}; the limit is {limit:,}")


def _as_array(image: Any, name: str) -> Any:
    if hasattr(image, "dims") and hasattr(image, "variable"):  # xarray: drop the labels, stay lazy
        image = image.variable if image.chunks is None else image.data
    elif not isinstance(getattr(image, "dtype", None), np.dtype) or isinstance(image, np.matrix):
        try:
            image = np.asarray(image)
        except ValueError as error:
            raise ValueError(f"{name} is not an array: {error}") from error
    if image.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers or booleans, not {image.dtype}")
    return image
