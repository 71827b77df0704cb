"""The table of straight lines that the stages pass along: pieces, modes and segments alike."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Flags, Floats
from napari_linework.execution.compiled import F32, helper, kernel, subkernel
from napari_linework.execution.lanes import in_lanes

LINE = np.dtype(
    [
        ("row", "f8"),  # the middle
        ("col", "f8"),
        ("d_row", "f8"),  # the unit direction; the normal is (d_col, -d_row)
        ("d_col", "f8"),
        ("half", "f8"),  # half the length
        ("votes", "f4"),  # pixels of length that edge points support
        ("strength", "f4"),  # mean strength of those points
        ("noise", "f4"),  # the noise level of that strength
        ("contrast", "f4"),
        ("width", "f4"),
        ("score", "f4"),
        ("bandwidth", "f4"),  # how far, in pixels, from a mode the line may lie
        ("polarity", "f4"),  # 1 if the normal points to the bright side, 0 if neither is
        ("scale", "f4"),  # pixels of the image in one pixel of the level that found it
        ("label", "f4"),  # the MRF's belief that the line is a side of a rectangle
        ("mode", "i8"),
    ],
    align=True,
)
SIXTEEN_LINES = in_lanes(LINE)
"""A record that holds a line in each lane."""
Lines = NDArray[np.void]
Line = Any
"""One record of either kind, inside a kernel."""


def no_lines() -> Lines:
    return np.empty(0, LINE)


def concatenate(parts: Sequence[Lines]) -> Lines:
    """Join tables as raw bytes, which is many times faster than field by field."""
    if len(parts) == 1:
        return parts[0]
    return np.concatenate([part.view(np.uint8) for part in parts]).view(LINE)


def pick(lines: Lines, chosen: Flags) -> Lines:
    """``lines[chosen]``, but many times faster."""
    return lines.compress(chosen)


@helper
def mark_unmeasured(line: Line) -> None:
    """Fill the fields that later stages set."""
    line.contrast, line.width, line.score, line.bandwidth = np.nan, np.nan, 0, 1
    line.scale, line.label, line.mode = 1, 0, -1


@helper
def along(line: Line, row: float, col: float) -> float:
    """A point's position along the line, from its middle."""
    return (row - line.row) * line.d_row + (col - line.col) * line.d_col


@helper
def across(line: Line, row: float, col: float) -> float:
    """A point's signed distance from the line."""
    return (row - line.row) * line.d_col - (col - line.col) * line.d_row


@helper
def point_at(line: Line, position: float, distance: float) -> tuple[float, float]:
    """The point with this `along` and `across`."""
    return (
        line.row + position * line.d_row + distance * line.d_col,
        line.col + position * line.d_col - distance * line.d_row,
    )


@helper
def cosine(first: Line, second: Line) -> float:
    return first.d_row * second.d_row + first.d_col * second.d_col


@helper
def sine(first: Line, second: Line) -> float:
    """How fast `second` moves across `first` as one goes along it."""
    return second.d_row * first.d_col - second.d_col * first.d_row


@helper
def shadow(base: Line, line: Line) -> tuple[float, float]:
    """The interval of `base` on which `line` projects."""
    middle, reach = along(base, line.row, line.col), line.half * abs(cosine(base, line))
    return middle - reach, middle + reach


@helper
def set_span(line: Line, start: float, stop: float) -> None:
    """Move the line's ends to these positions along it."""
    line.row, line.col = point_at(line, (start + stop) / 2, 0.0)
    line.half = (stop - start) / 2


@helper
def tilt(line: Line, shift: float, slope: float) -> None:
    """Move the line onto `across = shift + slope * along`."""
    line.row, line.col = point_at(line, 0.0, shift)
    d_row, d_col = line.d_row + slope * line.d_col, line.d_col - slope * line.d_row
    norm = 1 / math.sqrt(d_row * d_row + d_col * d_col)
    line.d_row, line.d_col = d_row * norm, d_col * norm


@helper
def span_within(
    line: Line, top: float, bottom: float, left: float, right: float
) -> tuple[float, float]:
    """The interval of the endless line that lies in a box; empty if it ends before it starts."""
    row_pace = 1 / (line.d_row if abs(line.d_row) > 1e-12 else 1e-12)
    col_pace = 1 / (line.d_col if abs(line.d_col) > 1e-12 else 1e-12)
    at_top, at_bottom = (top - line.row) * row_pace, (bottom - line.row) * row_pace
    at_left, at_right = (left - line.col) * col_pace, (right - line.col) * col_pace
    return (
        max(min(at_top, at_bottom), min(at_left, at_right)),
        min(max(at_top, at_bottom), max(at_left, at_right)),
    )


@kernel
def place(
    lines: Lines, row: float, col: float, scale: float, box: tuple[float, float, float, float]
) -> Lines:
    """Scale and shift lines in place, and return their parts in (top, bottom, left, right)."""
    count = 0
    for line in lines:
        line.row, line.col = row + scale * line.row, col + scale * line.col
        line.half *= scale
        line.votes *= scale
        line.width *= scale
        line.scale *= scale
        start, stop = span_within(line, box[0], box[1], box[2], box[3])
        start, stop = max(start, -line.half), min(stop, line.half)
        if stop > start:
            line.votes *= (stop - start) / (2 * line.half)
            set_span(line, start, stop)
            lines[count] = line
            count += 1
    return lines[:count]


@kernel
def endpoints(lines: Lines) -> Floats:
    """(N, 2, 2) ends."""
    ends = np.empty((len(lines), 2, 2))
    for index, line in enumerate(lines):
        ends[index, 0, 0], ends[index, 0, 1] = point_at(line, -line.half, 0.0)
        ends[index, 1, 0], ends[index, 1, 1] = point_at(line, line.half, 0.0)
    return ends


@subkernel
def heaviest_first(lines: Lines) -> NDArray[np.int32]:
    """Indices by falling votes, to within 3 %: a counting sort."""
    ranks = np.empty(len(lines), np.uint16)
    for index, line in enumerate(lines):
        ranks[index] = min(max((143 << 5) - (F32(line.votes).view(np.int32) >> 18), 0), 511)
    return counting_order(ranks, 512)


@subkernel
def counting_order(ranks: NDArray[np.uint16], size: int) -> NDArray[np.int32]:
    """The stable order of ranks that are under `size`."""
    starts, order = np.zeros(size + 1, np.uint32), np.empty(len(ranks), np.int32)
    for index in range(len(ranks)):
        starts[ranks[index] + 1] += 1
    for rank in range(size):
        starts[rank + 1] += starts[rank]
    for index in range(len(ranks)):
        order[starts[ranks[index]]] = index
        starts[ranks[index]] += 1
    return order
