"""The two detectors: check the input, walk its planes, and gather the results."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from napari_linework.execution.threads import Progress, Team, available_cores, rising
from napari_linework.geometry import corner_order
from napari_linework.options import Options, RectangleOptions, SegmentOptions
from napari_linework.pipeline.blocks import detect_planes
from napari_linework.pipeline.found import merged
from napari_linework.pipeline.plane import Shapes
from napari_linework.planes import Stack
from napari_linework.primitives.lines import Lines, concatenate, no_lines
from napari_linework.results import PlaneIndices, Rectangles, Segments
from napari_linework.source import Source, as_source


def detect_segments(
    image: Any,
    *,
    mask: Any = None,
    channel_axis: int | str | None = "auto",
    spacing: Any = None,
    workers: int | None = None,
    rng: Any = None,
    progress: Progress | None = None,
    **options: Any,
) -> Segments:
    """Find straight line segments.

    Parameters
    ----------
    image : array_like or Source
        Real numbers or booleans; numpy, dask, zarr or xarray. The last two axes, channels aside,
        are rows and columns, and any before them index planes. An image of two values is a drawing.
        Pixels that are NaN, beyond 1e30, masked or of alpha 0 hold no data.
    mask : array_like, optional
        Nonzero where to look: one plane for all, or the image's shape without its channels.
    channel_axis : int, None or "auto"
        The axis of colours or bands. "auto" takes a last axis of 3 as RGB and of 4 as RGBA. Naming
        the axis makes every channel a band, and None says that there is none.
    spacing : float or sequence of float, optional
        The size of a pixel. It changes the measurements, never the coordinates or the options.
    workers : int, optional
        Threads to use; all cores by default. The result does not depend on it.
    rng : int or numpy.random.Generator, optional
        Seeds ``method="bandera"``. Without it, every run is the same.
    progress : callable, optional
        Called now and then with the share done, 0 to 1. It may raise to cancel the run.
    **options
        The fields of `SegmentOptions`: ``feature``, ``method``, ``sensitivity``, ``min_length``,
        ``max_gap``, ``width``, ``labels``, and Bandera's ``m_min``, ``m_max``, ``d_min``, ``d_max``
        and ``k``.

    Examples
    --------
    >>> image = np.zeros((64, 64), bool)
    >>> image[30, 10:50] = True
    >>> np.sort(detect_segments(image).coords, axis=1)
    array([[[30., 10.],
            [30., 49.]]])
    """
    source, stack = as_source(image, channel_axis, mask, spacing)
    indices, found = _run(source, stack, SegmentOptions(**options), workers, rng, progress)
    return segments_of(source, indices, found)


def detect_rectangles(
    image: Any,
    *,
    mask: Any = None,
    channel_axis: int | str | None = "auto",
    spacing: Any = None,
    workers: int | None = None,
    rng: Any = None,
    progress: Progress | None = None,
    **options: Any,
) -> Rectangles:
    """Find rectangles, filled or drawn in outline.

    The named parameters are those of `detect_segments`. `options` are the fields of
    `RectangleOptions`: ``method``, ``sensitivity``, ``min_size``, ``max_size``, ``max_aspect``,
    ``max_skew``, ``min_length``, ``max_gap`` and ``labels``.

    Examples
    --------
    >>> image = np.zeros((64, 64), np.uint8)
    >>> image[20:40, 10:50] = 200
    >>> detect_rectangles(image).features[["length", "width", "angle"]].round(1)
       length  width  angle
    0    40.0   20.0    0.0
    """
    source, stack = as_source(image, channel_axis, mask, spacing)
    indices, found = _run(source, stack, RectangleOptions(**options), workers, rng, progress)
    return rectangles_of(source, indices, found)


def _run(
    source: Source,
    stack: Stack,
    options: Options,
    workers: int | None,
    rng: Any,
    progress: Progress | None,
) -> tuple[PlaneIndices, list[Shapes]]:
    if workers is not None and not (isinstance(workers, Integral) and workers >= 1):
        raise ValueError(f"workers must be a whole number from 1 up; got {workers!r}")
    team = Team(int(workers or available_cores()), rising(progress))
    try:
        seed = 0 if rng is None else int(np.random.default_rng(rng).integers(2**32))
    except (TypeError, ValueError) as error:
        raise ValueError(f"rng must be a seed or a numpy Generator; got {rng!r}") from error
    if options.labels and stack.channels not in (1, 3) and not stack.has_alpha:
        raise ValueError("labels=True needs object numbers or colours, not an image with bands")
    if source.step is not None:
        options = options.in_pixels_of(math.sqrt(source.step[-2] * source.step[-1]))
    indices = list(stack.indices()) if min(stack.shape[-2:]) >= 3 else []
    found = detect_planes(stack, indices, options, seed, team)
    team.report(1.0)
    return np.array(indices, np.intp).reshape(len(indices), len(stack.shape) - 2), found


def segments_of(
    source: Source, indices: PlaneIndices, found: list[Shapes], labelled: bool = False
) -> Segments:
    """The segments of several planes as one result, in the full image's pixels."""
    modes = 0
    for shapes in found if len(found) > 1 else []:
        shapes.segments["mode"] += modes
        modes = shapes.segments["mode"].max(initial=modes - 1) + 1
    lines = concatenate([shapes.segments for shapes in found] or [no_lines()])
    order = (-lines["score"]).argsort()
    planes = indices.repeat([len(shapes.segments) for shapes in found], 0)[order]
    lines = lines.take(order)
    if source.origin is not None and source.step is not None:
        planes = _full_planes(planes, source.origin, source.step)
        _stretch(lines, source.origin[-2:], source.step[-2:])
    return Segments(lines, planes, source.frame, labelled)


def rectangles_of(source: Source, indices: PlaneIndices, found: list[Shapes]) -> Rectangles:
    """The rectangles of several planes as one result, in the full image's pixels."""
    whole = merged([shapes.rectangles for shapes in found])
    order = np.argsort(-whole.score, kind="stable")
    planes = indices.repeat([len(shapes.rectangles.score) for shapes in found], 0)[order]
    boxes, support, score = whole.take(order)
    if source.origin is not None and source.step is not None:
        planes = _full_planes(planes, source.origin, source.step)
        boxes = boxes * source.step[-2:] + source.origin[-2:]
    turned = np.arange(len(boxes))[:, None], corner_order(boxes)
    segments = segments_of(source, indices, found, labelled=True)
    return Rectangles(
        boxes[turned], support[turned], score, planes, source.frame, segments=segments
    )


def _full_planes(
    planes: PlaneIndices, origin: tuple[float, ...], step: tuple[float, ...]
) -> PlaneIndices:
    return np.floor(planes * np.array(step[:-2]) + origin[:-2] + 0.25).astype(np.intp)


def _stretch(lines: Lines, origin: tuple[float, ...], step: tuple[float, ...]) -> None:
    rise, run = lines["d_row"] * step[0], lines["d_col"] * step[1]
    gain = np.hypot(rise, run)
    lines["row"], lines["col"] = (
        origin[0] + step[0] * lines["row"],
        origin[1] + step[1] * lines["col"],
    )
    lines["d_row"], lines["d_col"] = rise / gain, run / gain
    lines["half"] *= gain
    lines["votes"] *= gain
    lines["width"] *= step[0] * step[1] / gain
