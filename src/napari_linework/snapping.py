"""Fit rough, hand-drawn shapes to the image."""

from dataclasses import replace
from typing import Any

import numpy as np

from napari_linework.arrays import Floats
from napari_linework.detect import rectangles_of, segments_of
from napari_linework.execution.threads import Team, available_cores
from napari_linework.geometry import cross, lengths, squared_up
from napari_linework.options import RectangleOptions, SegmentOptions
from napari_linework.pipeline.candidates import examine, find_candidates, pooled
from napari_linework.pipeline.found import NOTHING, Found
from napari_linework.pipeline.job import Job
from napari_linework.pipeline.plane import Shapes, detect_in
from napari_linework.pipeline.search import refine
from napari_linework.planes import Plane
from napari_linework.primitives.lines import Lines, no_lines
from napari_linework.rectangles.fit import fit_boxes
from napari_linework.rectangles.score import RUN_ON, WEIGHTS, weighed
from napari_linework.rectangles.selection import overlaps
from napari_linework.results import PlaneIndices, Rectangles, Segments
from napari_linework.source import Source, as_source

_EAGER = 3.0
_LEAST_OVERLAP = 0.45
_LEAST_SCORE = -6.0  # the user's hand is evidence too
_MOST_PIXELS = 50_000_000


def snap_segment(
    image: Any,
    ends: Any,
    *,
    channel_axis: int | str | None = "auto",
    spacing: Any = None,
    **options: Any,
) -> Segments:
    """The line in the image that a rough one was meant for, or no segment if there is none.

    `ends` is (2, ndim). An end moves along the line only if the line really stops near it. The
    other parameters are those of `detect_segments`.
    """
    chosen = SegmentOptions(**options)
    chosen = replace(chosen, sensitivity=max(chosen.sensitivity, _EAGER), min_length=5)
    source, plane, rough = _surroundings(image, channel_axis, spacing, ends, 2)
    lines = no_lines()
    if plane is not None:
        lines = _best_match(detect_in(plane, chosen, 0, Team(available_cores())).segments, rough)
    return segments_of(source, _one_plane(source), [Shapes(lines, NOTHING)])


def snap_rectangle(
    image: Any,
    corners: Any,
    *,
    channel_axis: int | str | None = "auto",
    spacing: Any = None,
    **options: Any,
) -> Rectangles:
    """The rectangle in the image that a rough box was meant for, or none if there is none.

    `corners` is (4, ndim), in order around the box. The other parameters are those of
    `detect_rectangles`.
    """
    chosen = RectangleOptions(**options)
    source, plane, rough = _surroundings(image, channel_axis, spacing, corners, 4)
    found = NOTHING if plane is None else _best_box(plane, squared_up(rough), chosen)
    return rectangles_of(source, _one_plane(source), [Shapes(no_lines(), found)])


def _one_plane(source: Source) -> PlaneIndices:
    return np.zeros((1, len(source.frame.shape) - 2), np.intp)


def _surroundings(
    image: Any, channel_axis: int | str | None, spacing: Any, vertices: Any, count: int
) -> tuple[Source, Plane | None, Floats]:
    """The window around a shape: where it is, its pixels if it has any, and the shape within it."""
    source, stack = as_source(image, channel_axis, None, spacing)
    vertices, ndim = np.asarray(vertices, float), len(stack.shape)
    if vertices.shape != (count, ndim) or not np.isfinite(vertices).all():
        raise ValueError(f"the shape must be {count} x {ndim} finite numbers")
    origin, step = np.array(source.origin or [0] * ndim), np.array(source.step or [1] * ndim)
    vertices = (vertices - origin) / step
    index, flat = np.rint(vertices[0, :-2]).astype(int), vertices[:, -2:]
    size = np.ptp(flat, axis=0).max()
    low = np.floor(flat.min(0) - 32 - 0.3 * size).clip(0, stack.shape[-2:]).astype(int)
    high = np.ceil(flat.max(0) + 32 + 0.3 * size).clip(0, stack.shape[-2:]).astype(int)
    if np.prod(high - low) > _MOST_PIXELS:
        raise ValueError(f"the shape is too large to snap: it spans over {_MOST_PIXELS:,} pixels")
    plane = None
    if size > 1 and (high - low).min() >= 3 and ((index >= 0) & (index < stack.shape[:-2])).all():
        plane = stack.read(tuple(index), slice(low[0], high[0]), slice(low[1], high[1]))
    window = replace(source, origin=tuple(origin + step * np.r_[index, low]), step=tuple(step))
    return window, plane, flat - low


def _best_match(lines: Lines, rough: Floats) -> Lines:
    """The line that lies along most of the rough one, with its ends settled."""
    length = float(lengths(rough[1] - rough[0]))
    middles, directions = np.c_[lines["row"], lines["col"]], np.c_[lines["d_row"], lines["d_col"]]
    offsets = rough[:, None] - middles
    positions, distances = np.sort((offsets * directions).sum(2), 0), cross(offsets, directions)
    shared = np.minimum(positions[1], lines["half"]) - np.maximum(positions[0], -lines["half"])
    reach = 5 + min(0.1 * length, 20) + np.nan_to_num(lines["width"]) / 2
    merit = (
        shared * np.sqrt(np.nan_to_num(lines["contrast"])) / (1 + (distances**2).sum(0) / reach**2)
    )
    merit[(abs(distances).max(0) > reach) | (shared < 0.25 * length)] = 0
    if not merit.any():
        return no_lines()
    best = int(merit.argmax())
    line, slack = lines[best : best + 1].copy(), 5 + 0.2 * length
    own = np.array([-1, 1]) * line["half"]
    start, stop = np.where(abs(own - positions[:, best]) < slack, own, positions[:, best])
    line["row"], line["col"] = middles[best] + directions[best] * (start + stop) / 2
    line["half"] = (stop - start) / 2
    return line


def _best_box(plane: Plane, rough: Floats, options: RectangleOptions) -> Found:
    """The best of the image's own candidates and of the rough box fitted directly."""
    options, skewed = replace(options, sensitivity=_EAGER), options.max_skew > 0
    job = Job(plane, SegmentOptions(labels=options.labels), 0, Team(available_cores()))
    candidates, levels, _ = find_candidates(job, options)
    if levels:
        direct, width = rough[None].copy(), lengths(rough[1:3] - rough[:2]).min()
        fit_boxes(direct, levels[1].points, levels[1].noise, 3 + 0.15 * width, skewed)
        candidates = pooled([candidates, examine(direct, levels[1], 1, skewed, -np.inf)])
    boxes, table, scales = candidates
    score, overlap = weighed(table), overlaps(boxes, rough)
    # The user has said where the shape ends, so sides that run on count for less.
    merit = score - 0.7 * WEIGHTS.run_on * table[:, RUN_ON]
    eligible = np.flatnonzero((overlap > _LEAST_OVERLAP) & (merit > _LEAST_SCORE))
    best = eligible[np.argsort(-(merit + 20 * overlap)[eligible])[:1]]
    found = Found(boxes[best], np.zeros((len(best), 4)), score[best])
    refine(found, scales[best], levels, skewed, slice(None))
    return found._replace(score=score[best])
