"""Fit rough, hand-drawn shapes to the image."""

from dataclasses import replace
from typing import Any

import numpy as np

from napari_linework.geometry import Floats, corner_order, cross, lengths, spacing_matrix, squared_up
from napari_linework.lines import Lines, no_lines, place
from napari_linework.options import RectangleOptions, SegmentOptions
from napari_linework.pipeline.found import NOTHING, Found
from napari_linework.pipeline.job import Job
from napari_linework.pipeline.plane import detect_in
from napari_linework.pipeline.search import gather, refine
from napari_linework.planes import Plane, as_stack
from napari_linework.rectangles import cues
from napari_linework.rectangles.fit import fit_boxes
from napari_linework.rectangles.selection import overlaps
from napari_linework.results import Rectangles, Segments
from napari_linework.threads import Team, available_cores

_EAGER = 3.0
_LEAST_OVERLAP = 0.45
_LEAST_SCORE = -6.0  # the user's hand is evidence too
_MOST_PIXELS = 50_000_000


def snap_segment(
    image: Any, ends: Any, *, channel_axis: int | str | None = "auto", spacing: Any = None, **options: Any
) -> Segments:
    """The line in the image that a rough one was meant for, or no segment if there is none.

    `ends` is (2, ndim). An end moves along the line only if the line really stops near it. The
    other parameters are those of `detect_segments`.
    """
    plane, index, origin, rough = _surroundings(image, channel_axis, ends, 2)
    chosen = SegmentOptions(**options)
    chosen = replace(chosen, sensitivity=max(chosen.sensitivity, _EAGER), min_length=5)
    lines = no_lines()
    if plane is not None:
        lines = _best_match(detect_in(plane, chosen, 0, Team(available_cores())).segments, rough)
        lines = place(lines, *origin, 1.0, (-np.inf, np.inf, -np.inf, np.inf))
    return Segments(lines, index[: len(lines)], spacing_matrix(spacing, index.shape[1] + 2))


def snap_rectangle(
    image: Any, corners: Any, *, channel_axis: int | str | None = "auto", spacing: Any = None, **options: Any
) -> Rectangles:
    """The rectangle in the image that a rough box was meant for, or none if there is none.

    `corners` is (4, ndim), in order around the box. The other parameters are those of
    `detect_rectangles`.
    """
    plane, index, origin, rough = _surroundings(image, channel_axis, corners, 4)
    chosen = RectangleOptions(**options)
    found = NOTHING if plane is None else _best_box(plane, squared_up(rough), chosen)
    turned = np.arange(len(found.boxes))[:, None], corner_order(found.boxes)
    matrix = spacing_matrix(spacing, index.shape[1] + 2)
    boxes, support, planes = found.boxes[turned] + origin, found.support[turned], index[: len(found.score)]
    return Rectangles(boxes, support, found.score, planes, matrix, segments=Segments(no_lines(), index[:0], matrix))


def _surroundings(
    image: Any, channel_axis: int | str | None, vertices: Any, count: int
) -> tuple[Plane | None, Any, Floats, Floats]:
    """The pixels around a shape, its plane's indices, their corner, and the shape within them."""
    stack, vertices = as_stack(image, channel_axis), np.asarray(vertices, float)
    if vertices.shape != (count, len(stack.shape)) or not np.isfinite(vertices).all():
        raise ValueError(f"the shape must be {count} x {len(stack.shape)} finite numbers")
    index, flat = np.rint(vertices[:1, :-2]).astype(np.intp), vertices[:, -2:]
    margin = 32 + 0.3 * np.ptp(flat, axis=0).max()
    low = np.floor(flat.min(0) - margin).clip(0, stack.shape[-2:]).astype(int)
    high = np.ceil(flat.max(0) + margin).clip(0, stack.shape[-2:]).astype(int)
    if np.prod(high - low) > _MOST_PIXELS:
        raise ValueError(f"the shape is too large to snap: it spans over {_MOST_PIXELS:,} pixels")
    plane = None
    if (high - low).min() >= 3 and ((index >= 0) & (index < stack.shape[:-2])).all() and np.ptp(flat, axis=0).max() > 1:
        plane = stack.read(tuple(index[0]), slice(low[0], high[0]), slice(low[1], high[1]))
    return plane, index, low.astype(float), flat - low


def _best_match(lines: Lines, rough: Floats) -> Lines:
    """The line that lies along most of the rough one, with its ends settled."""
    length = float(lengths(rough[1] - rough[0]))
    middles, directions = np.c_[lines["row"], lines["col"]], np.c_[lines["d_row"], lines["d_col"]]
    offsets = rough[:, None] - middles
    positions, distances = np.sort((offsets * directions).sum(2), 0), cross(offsets, directions)
    shared = np.minimum(positions[1], lines["half"]) - np.maximum(positions[0], -lines["half"])
    reach = 5 + min(0.1 * length, 20) + np.nan_to_num(lines["width"]) / 2
    merit = shared * np.sqrt(np.nan_to_num(lines["contrast"])) / (1 + (distances**2).sum(0) / reach**2)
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
    (boxes, table, scales), levels, _ = gather(job, options)
    if levels:
        direct, width = rough[None].copy(), lengths(rough[1:3] - rough[:2]).min()
        fit_boxes(direct, levels[1].points, levels[1].noise, 3 + 0.15 * width, skewed)
        direct, direct_cues = cues.examine(direct[np.isfinite(direct).all((1, 2))], *levels[1], 1, skewed)
        boxes, table = np.r_[boxes, direct], np.r_[table, direct_cues]
        scales = np.r_[scales, np.ones(len(direct), np.intp)]
    score, overlap = table @ cues.WEIGHTS + cues.BIAS, overlaps(boxes, rough)
    # The user has said where the shape ends, so sides that run on count for less.
    merit = score - 0.7 * cues.WEIGHTS.run_on * table[:, cues.RUN_ON]
    eligible = np.flatnonzero((overlap > _LEAST_OVERLAP) & (merit > _LEAST_SCORE))
    best = eligible[np.argsort(-(merit + 20 * overlap)[eligible])[:1]]
    found = Found(boxes[best], np.zeros((len(best), 4)), score[best])
    refine(found, scales[best], levels, skewed, np.arange(len(best)))
    return found._replace(score=score[best])
