"""Follow strokes through the ink of a drawing, across the junctions that hide their middles."""

import numpy as np
from numpy.typing import NDArray

from napari_linework.execution.compiled import helper, kernel
from napari_linework.primitives.lines import Line, Lines, across, point_at, set_span, tilt

Ink = NDArray[np.uint8]
"""0 for paper, 1 for a stroke, 2 for a filled region."""

_REACH = 1.3
_GAP_COST = 0.7
_JUMP_COST = 2.0
_FILLED_COST = 0.1
_DOUBT = 12.0  # this much of an end may be clutter that happened to line up
_ROUNDS = 4


@kernel
def follow_strokes(segments: Lines, ink: Ink, max_gap: float) -> None:
    """Extend each segment while ink outweighs gaps, and count the ink along it as its votes."""
    for line in segments:
        for _ in range(_ROUNDS):
            before = line.half
            start, stop = -_end(line, ink, -1.0, max_gap), _end(line, ink, 1.0, max_gap)
            set_span(line, start, stop)
            _refit(line, ink)
            if abs(line.half - before) < 1:
                break


@helper
def _pace(line: Line) -> float:
    """The distance along the line from one row or column of pixels to the next."""
    return 1 / max(abs(line.d_row), abs(line.d_col))


@helper
def _nearest_ink(line: Line, ink: Ink, position: float) -> tuple[int, float]:
    """The kind of ink within reach of a point of the line, and its offset."""
    row, col = point_at(line, position, 0.0)
    level = abs(line.d_col) > abs(line.d_row)
    y, x = round(row), round(col)
    way = 1 if (row > y if level else col > x) else -1
    for aside in (0, way, -way):
        at_row, at_col = (y + aside, x) if level else (y, x + aside)
        if 0 <= at_row < ink.shape[0] and 0 <= at_col < ink.shape[1] and ink[at_row, at_col]:
            offset = across(line, at_row, at_col)
            if abs(offset) <= _REACH:
                return int(ink[at_row, at_col]), offset
    return 0, 0.0


@helper
def _end(line: Line, ink: Ink, way: float, max_gap: float) -> float:
    pace = _pace(line)
    position = end = line.half - int(min(line.half, _DOUBT) / pace) * pace
    total, best, gap = 0.0, 0.0, pace
    while gap <= max_gap and total > best - max_gap - _JUMP_COST:
        position += pace
        kind, offset = _nearest_ink(line, ink, way * position)
        total -= _JUMP_COST * (not kind and gap == pace)
        gap = pace if kind else gap + pace
        total += 1 - 0.8 * offset**2 if kind == 1 else -_FILLED_COST if kind else -_GAP_COST
        if total > best:
            best, end = total, position
    return end


@helper
def _refit(line: Line, ink: Ink) -> None:
    pace = _pace(line)
    count, sum_t, sum_d, sum_tt, sum_td = 0, 0.0, 0.0, 0.0, 0.0
    for step in range(int(2 * line.half / pace + 0.5) + 1):
        position = step * pace - line.half
        kind, offset = _nearest_ink(line, ink, position)
        if kind:
            count, sum_t, sum_d = count + 1, sum_t + position, sum_d + offset
            sum_tt, sum_td = sum_tt + position**2, sum_td + position * offset
    if count > 2:
        slope = (count * sum_td - sum_t * sum_d) / (count * sum_tt - sum_t**2)
        tilt(line, (sum_d - slope * sum_t) / count, slope)
        line.votes = count * pace
