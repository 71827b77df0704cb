"""Pixels together with what is known about them."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from napari_linework.arrays import Floats
from napari_linework.calibration.placement import Placement
from napari_linework.planes import Stack, as_stack


class Frame(NamedTuple):
    """The image that results belong to, without its pixels."""

    shape: tuple[int, ...]
    """At full resolution, without channels."""
    placement: Placement
    axes: tuple[int, int]
    """The axes that are a plane's rows and columns. Coordinates list the others first."""
    name: str = ""

    @property
    def order(self) -> list[int]:
        return [axis for axis in range(len(self.shape)) if axis not in self.axes] + list(self.axes)

    def matrix(self, shapes: Floats) -> Floats:
        """`Placement.matrix` at the centres of (N, K, 2) shapes."""
        return self.placement.matrix(self.axes, shapes.mean(1))


@dataclass(frozen=True, eq=False)
class Source:
    """An image with its calibration, as `open_image` returns it.

    The detectors take it in place of an array, and then measure in its units.

    Attributes
    ----------
    array : array_like
        The pixels, which may be unread. They may be a part of the image, or a coarse level of it.
    channel_axis : int, None or "auto"
    frame : Frame
    origin, step : tuple of float, optional
        Pixel x of `array` is pixel ``origin + step * x`` of the image, along each axis.
    """

    array: Any
    channel_axis: int | str | None
    frame: Frame
    origin: tuple[float, ...] | None = None
    step: tuple[float, ...] | None = None

    def at_level(self, array: Any) -> "Source":
        """A coarser copy of the whole image, as one level of its pyramid."""
        step = (
            np.array(self.frame.shape)[self.frame.order] / as_stack(array, self.channel_axis).shape
        )
        return replace(self, array=array, origin=tuple((step - 1) / 2), step=tuple(step))


def as_source(
    image: Any, channel_axis: int | str | None, mask: Any, spacing: Any
) -> tuple[Source, Stack]:
    """Check what a detector was given. `channel_axis` and `spacing` overrule a `Source`."""
    if isinstance(image, Source) and isinstance(channel_axis, str) and channel_axis == "auto":
        source, stack = image, as_stack(image.array, image.channel_axis, mask)
    elif isinstance(image, Source):
        source = _with_channels(image, channel_axis)
        stack = as_stack(source.array, channel_axis, mask)
    else:
        stack = as_stack(image, channel_axis, mask)
        ndim = len(stack.shape)
        source = Source(
            image, channel_axis, Frame(stack.shape, _pixels(ndim), (ndim - 2, ndim - 1))
        )
    if spacing is not None:
        placement = Placement.plain(
            _pixel_sizes(spacing, len(stack.shape)), ("",) * len(stack.shape)
        )
        placement = replace(placement, georeference=source.frame.placement.georeference)
        source = replace(source, frame=source.frame._replace(placement=placement))
    return source, stack


@cache
def _pixels(ndim: int) -> Placement:
    return Placement.plain((1.0,) * ndim)


def _with_channels(source: Source, channel_axis: int | str | None) -> Source:
    """Take one of a file's leading axes as its channels."""
    before, after = (
        as_stack(source.array, source.channel_axis),
        as_stack(source.array, channel_axis),
    )
    if after.channel_axis == before.channel_axis:
        return replace(source, channel_axis=channel_axis)
    if before.channel_axis is not None or (after.channel_axis or 0) >= len(before.shape) - 2:
        raise ValueError(
            f"channel_axis={channel_axis} does not fit the axes that {source.frame.name} declares"
        )

    def without(values: Any) -> Any:
        return values and tuple(
            value for axis, value in enumerate(values) if axis != after.channel_axis
        )

    placement, ndim = source.frame.placement.without(after.channel_axis or 0), len(after.shape)
    frame = Frame(without(source.frame.shape), placement, (ndim - 2, ndim - 1), source.frame.name)
    return Source(source.array, channel_axis, frame, without(source.origin), without(source.step))


def _pixel_sizes(spacing: Any, ndim: int) -> tuple[float, ...]:
    try:
        sizes = np.atleast_1d(np.asarray(spacing, float))
    except (TypeError, ValueError):
        sizes = np.empty(0)
    if sizes.shape not in {(1,), (2,), (ndim,)} or not (np.isfinite(sizes) & (sizes > 0)).all():
        raise ValueError(f"spacing must be 1, 2 or {ndim} positive numbers; got {spacing!r}")
    sizes = np.resize(sizes, max(len(sizes), 2))
    return (1.0,) * (ndim - len(sizes)) + tuple(sizes.tolist())
