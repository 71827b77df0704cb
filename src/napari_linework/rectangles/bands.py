"""Rough boxes from a band between parallel sides: look for both its ends."""

import math

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Indices, Points
from napari_linework.execution.compiled import helper, kernel
from napari_linework.execution.lanes import Lanes, where
from napari_linework.primitives.lines import (
    LINE,
    Line,
    Lines,
    across,
    along,
    cosine,
    point_at,
    shadow,
    sine,
    tilt,
)
from napari_linework.primitives.spatial import Entries, Grid, gatherer, new_search
from napari_linework.rectangles.boxes import Boxes, unit
from napari_linework.rectangles.scan import COLUMNS, Scans, run_scans, set_scan, set_swept_box

_WIDEST = 48.0
_LONE_SCORE = -3.0  # a fainter segment proposes only together with another
_PARALLEL_SINE = 0.16


@helper
def _may_face(line: Line, start: float, reach: float, others: Entries) -> Lanes:
    """Which are parallel, at least as long, within reach, and opposite the line's middle."""
    fits = (abs(sine(line, others)) <= _PARALLEL_SINE) & (others.half >= line.half)
    covers = abs(along(line, others.row, others.col)) <= others.half
    return fits & covers & (abs(across(line, others.row, others.col)) <= reach)


_gather_facing = gatherer(_may_face)


@kernel
def find_opposites(segments: Lines, grid: Grid, first: int, stop: int, least: float) -> Indices:
    """(N, 2): on each side of a range of segments, the parallel one that matches best, or -1."""
    opposites, merits = np.full((stop - first, 2), -1, np.int32), np.empty(2)
    visits, near = new_search(segments)
    for index, line in enumerate(segments[first:stop]):
        reach, merits[0], merits[1] = min(3.5 * line.half, _WIDEST), 0, 0
        for other in near[: _gather_facing(grid, line, 0.0, 0.0, reach, index, visits, near, 0)]:
            distance = across(line, segments[other].row, segments[other].col)
            merit = _likeness(line, segments[other]) / (1 + abs(distance) / reach)
            side = np.uintp(distance > 0)
            better = (merit > merits[side]) & (abs(distance) >= least - 1)
            merits[side] = where(better, merit, merits[side])
            opposites[index, side] = where(better, other, opposites[index, side])
    return opposites


@helper
def _likeness(line: Line, other: Line) -> float:
    """Opposite sides overlap, are as strong as each other, and face opposite ways."""
    start, stop = shadow(line, other)
    shared = min(stop, line.half) - max(start, -line.half)
    merit = shared / (max(stop, line.half) - min(start, -line.half)) + 0.3
    merit *= math.sqrt(min(other.strength / line.strength, 1.0))
    return where(line.polarity * other.polarity * cosine(line, other) > 0, merit / 2, merit)


def boxes_from_bands(
    segments: Lines, opposites: Indices, first: int, points: Points, least: float
) -> Boxes:
    """The boxes between the segments from `first` on and their opposites.

    Where a segment has none, the edge map is scanned for it.
    """
    widths = run_scans(_lone_scans(segments[first:], opposites, least), points)
    ends = _end_scans(segments, opposites, first, widths)
    return _boxes(ends, run_scans(ends, points), least)


@helper
def _is_lone(line: Line, opposite: int) -> bool:
    return opposite < 0 and line.score > _LONE_SCORE


@kernel
def _lone_scans(segments: Lines, opposites: Indices, least: float) -> Scans:
    scans, count = np.empty((2 * len(opposites), COLUMNS), np.float32), 0
    for slot in range(len(scans)):
        line, way = segments[slot // 2], 2.0 * (slot % 2) - 1
        if _is_lone(line, opposites[slot // 2, slot % 2]):
            set_scan(
                scans[count],
                point_at(line, -line.half, 0.0),
                (2 * line.half * line.d_row, 2 * line.half * line.d_col),
                (way * line.d_col, -way * line.d_row),
                (least, least, min(4 * line.half + 4, _WIDEST)),
                line.strength,
                line.noise,
            )
            count += 1
    return scans[:count]


@kernel
def _end_scans(
    segments: Lines, opposites: Indices, first: int, widths: NDArray[np.float32]
) -> Scans:
    """Two scans a band: forwards, then backwards."""
    scans, twin = np.empty((2 * opposites.size, COLUMNS), np.float32), np.empty(1, LINE)
    count = lone = 0
    for slot in range(2 * len(opposites)):
        line, other = segments[first + slot // 2], opposites[slot // 2, slot % 2]
        if other >= 0:
            _set_end_scans(line, segments[other], scans[count:])
            count += 2
        elif _is_lone(line, other):
            width, lone = widths[lone, 0], lone + 1
            if width >= 0:
                twin[0] = line
                tilt(twin[0], (2.0 * (slot % 2) - 1) * width, 0.0)
                _set_end_scans(line, twin[0], scans[count:])
                count += 2
    return scans[:count]


@helper
def _set_end_scans(line: Line, other: Line, scans: Scans) -> None:
    pull = math.copysign((other.half / line.half) ** 2, cosine(line, other))
    u = unit(line.d_row + pull * other.d_row, line.d_col + pull * other.d_col)
    width = -across(other, line.row, line.col) / (u[0] * other.d_row + u[1] * other.d_col)
    start, stop = shadow(line, other)
    for end, (way, reached) in enumerate(((1.0, stop), (-1.0, -start))):
        expected = min(max(reached, line.half), 3 * line.half)
        set_scan(
            scans[end],
            (line.row, line.col),
            (width * u[1], -width * u[0]),
            (way * u[0], way * u[1]),
            (max(min(reached, line.half), 0.0) / 2, expected, expected + 3 + 0.7 * abs(width)),
            min(line.strength, other.strength),
            line.noise,
        )


@kernel
def _boxes(scans: Scans, ends: NDArray[np.float32], least: float) -> Boxes:
    boxes, count = np.empty((2 * len(scans), 4, 2)), 0
    for index in range(0, len(scans), 2):
        for ahead in ends[index]:
            for behind in ends[index + 1]:
                if min(ahead, behind) >= 0 and ahead + behind >= least:
                    set_swept_box(boxes[count], scans[index], -behind, ahead)
                    count += 1
    return boxes[:count]
