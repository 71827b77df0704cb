"""Rough boxes from the rungs of a ladder, as a grid's lines cross without making corners."""

import numpy as np

from napari_linework.arrays import Indices
from napari_linework.execution.compiled import helper, kernel
from napari_linework.execution.lanes import Lanes
from napari_linework.primitives.lines import Line, Lines, across, cosine, point_at
from napari_linework.primitives.spatial import Entries, Grid, gatherer, new_search
from napari_linework.rectangles.boxes import Boxes, set_box
from napari_linework.rectangles.neighbours import meeting_point

_SQUARE_COSINE = 0.1
_SLACK = 3.0


@helper
def _may_be_rung(line: Line, start: float, margin: float, others: Entries) -> Lanes:
    reaches = abs(across(line, others.row, others.col)) < others.half + margin
    return reaches & (abs(cosine(line, others)) < _SQUARE_COSINE)


_gather_square = gatherer(_may_be_rung)


@kernel
def boxes_from_ladders(
    segments: Lines, grid: Grid, opposites: Indices, first: int, least: float
) -> Boxes:
    """The cells between the segments from `first` on and their opposites."""
    room = 0
    for line in segments[first : first + len(opposites)]:
        room += int(4 * (line.half + _SLACK) / least) + 2
    boxes, count = np.empty((room, 4, 2)), 0
    visits, near = new_search(segments)
    for slot in range(2 * len(opposites)):
        line, index = segments[first + slot // 2], opposites[slot // 2, slot % 2]
        other = segments[index]
        if index < 0 or line.half < abs(across(line, other.row, other.col)):
            continue
        found = _gather_square(grid, line, -line.half, line.half, 8.0, slot, visits, near, 0)
        rungs = _sort_rungs(segments, line, other, near[:found])
        for rank in range(1, rungs if rungs > 2 else 0):
            rung = segments[near[rank - 1]]
            start = meeting_point(line, rung)
            length = meeting_point(line, segments[near[rank]]) - start
            if length >= least:
                span = meeting_point(rung, other) - meeting_point(rung, line)
                u = length * line.d_row, length * line.d_col
                v = span * rung.d_row, span * rung.d_col
                set_box(boxes[count], point_at(line, start, 0.0), u, v)
                count += 1
    return boxes[:count]


@helper
def _sort_rungs(segments: Lines, line: Line, other: Line, near: Indices) -> int:
    """Move those that join the two rails to the front of `near`, in order, and count them."""
    slack, count = _SLACK + 0.1 * abs(across(line, other.row, other.col)), 0
    for index in near:
        rung = segments[index]
        position = meeting_point(line, rung)
        reach = max(abs(meeting_point(rung, line)), abs(meeting_point(rung, other)))
        if abs(position) < line.half + _SLACK and reach < rung.half + slack:
            slot, count = count, count + 1
            while slot and meeting_point(line, segments[near[slot - 1]]) > position:
                near[slot], slot = near[slot - 1], slot - 1
            near[slot] = index
    return count
