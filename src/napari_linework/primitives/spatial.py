"""A grid over lines, to find those near a place without looking at them all."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Indices
from napari_linework.execution.compiled import helper, kernel, subkernel
from napari_linework.execution.lanes import LANES, Lanes, lane_bits, lane_numbers, load, lowest_bit
from napari_linework.primitives.lines import Line, Lines, across, point_at

Grid = tuple[Indices, Indices, NDArray[np.float32], float, float, float, int, int]
"""Where each cell's entries start, their lines' indices, a column of `Entries` for each, then the
top, the left, the cell size, and the rows and columns of cells."""

_CELL = 32.0


class Entries(NamedTuple):
    """Sixteen lines as the grid holds them: in float32, and so good to a tenth of a pixel."""

    row: Lanes
    col: Lanes
    d_row: Lanes
    d_col: Lanes
    half: Lanes


@kernel
def build_grid(lines: Lines) -> Grid:
    """Enter each line at its ends and at points at most half a cell apart between them.

    Cells grow where lines are sparse, so memory follows the number of lines.
    """
    top, left, bottom, right, length = np.inf, np.inf, -np.inf, -np.inf, 0.0
    for line in lines:
        rise, run = line.half * abs(line.d_row), line.half * abs(line.d_col)
        top, bottom = min(top, line.row - rise), max(bottom, line.row + rise)
        left, right = min(left, line.col - run), max(right, line.col + run)
        length += 2 * line.half
    if len(lines) == 0:
        top = left = bottom = right = 0.0
    top, left = top - 1, left - 1
    cell = max(_CELL, math.sqrt((bottom - top) * (right - left) / (4 * len(lines) + 1024)))
    rows, cols = int((bottom + 1 - top) / cell) + 1, int((right + 1 - left) / cell) + 1
    starts = np.zeros(rows * cols + 2, np.int32)
    marks, count = np.empty((int(2 * length / cell) + 2 * len(lines) + 1, 2), np.int32), 0
    for index, line in enumerate(lines):
        steps, previous = int(4 * line.half / cell) + 1, -1
        for step in range(steps + 1):
            row, col = point_at(line, line.half * (2 * step / steps - 1), 0.0)
            at = int((row - top) / cell) * cols + int((col - left) / cell)
            marks[np.uintp(count), 0], marks[np.uintp(count), 1] = at, index
            starts[np.uintp(at + 2)] += at != previous
            count, previous = count + (at != previous), at
    for at in range(rows * cols + 1):
        starts[at + 1] += starts[at]
    indices, entries = np.empty(count, np.int32), np.zeros((5, count + LANES), np.float32)
    for mark in range(count):
        after, number = np.uintp(marks[mark, 0] + 1), np.uintp(marks[mark, 1])
        slot, line = np.uintp(starts[after]), lines[number]
        indices[slot], entries[0, slot], entries[1, slot] = number, line.row, line.col
        entries[2, slot], entries[3, slot], entries[4, slot] = line.d_row, line.d_col, line.half
        starts[after] += 1
    return starts, indices, entries, top, left, cell, rows, cols


def gatherer(wanted: Callable[[Line, float, float, Entries], Lanes]) -> Callable[..., int]:
    """A `gather` that leaves out the lines that fail a quick test.

    `wanted` takes the line, the stretch's start, the margin, and sixteen lines near them.
    """

    @helper
    def gather(
        grid: Grid,
        line: Line,
        start: float,
        stop: float,
        margin: float,
        visit: int,
        visits: Indices,
        found: Indices,
        count: int,
    ) -> int:
        """Append to `found[:count]` the lines entered within `margin` of a stretch of `line`.

        Others nearby may come too. A line comes once for each `visit` number, which `visits`
        records. Returns the new count.
        """
        starts, indices, entries, top, left, cell, rows, cols = grid
        (row_a, col_a), (row_b, col_b) = point_at(line, start, 0.0), point_at(line, stop, 0.0)
        row_a, row_b = (min(row_a, row_b) - margin - top), (max(row_a, row_b) + margin - top)
        col_a, col_b = (min(col_a, col_b) - margin - left), (max(col_a, col_b) + margin - left)
        for row in range(max(int(row_a / cell), 0), min(int(row_b / cell) + 1, rows)):
            low, high = col_a, col_b
            if stop - start > 4 * cell:
                low, high = _across_band(line, top + row * cell - margin, cell + 2 * margin)
                low, high = max(low - margin - left, col_a), min(high + margin - left, col_b)
            first = starts[np.uintp(row * cols + min(max(int(low / cell), 0), cols))]
            last = starts[np.uintp(row * cols + min(max(int(high / cell) + 1, 0), cols))]
            for at in range(first, last, LANES):
                flags = wanted(line, start, margin, _entries_at(entries, at))
                bits = lane_bits(flags & (lane_numbers() < last - at))
                while bits:
                    index = np.uintp(indices[np.uintp(at + lowest_bit(bits))])
                    found[np.uintp(count)] = index
                    count += visits[index] < visit
                    visits[index], bits = max(visits[index], visit), bits & (bits - 1)
        return count

    return gather


@helper
def _across_band(line: Line, top: float, height: float) -> tuple[float, float]:
    """The columns between which the endless line crosses a band of rows."""
    pace = line.d_col / (line.d_row if abs(line.d_row) > 1e-6 else 1e-6)
    enter, leave = line.col + pace * (top - line.row), line.col + pace * (top + height - line.row)
    return min(enter, leave), max(enter, leave)


@helper
def _entries_at(entries: NDArray[np.float32], at: int) -> Entries:
    size = entries.shape[1]
    return Entries(
        load(entries, at),
        load(entries, at + size),
        load(entries, at + 2 * size),
        load(entries, at + 3 * size),
        load(entries, at + 4 * size),
    )


@helper
def _any(line: Line, start: float, margin: float, others: Entries) -> bool:
    return True


@helper
def _in_line(line: Line, start: float, margin: float, others: Entries) -> Lanes:
    return abs(across(line, others.row, others.col)) < margin + 0.25


gather = gatherer(_any)
gather_in_line = gatherer(_in_line)
"""A `gather` of the lines whose middles are within the margin of the endless line."""


@subkernel
def new_search(lines: Lines) -> tuple[Indices, Indices]:
    """The `visits` and `found` arrays for `gather`. Visit numbers must rise, from 0."""
    return np.full(len(lines), -1, np.int32), np.empty(len(lines) + 1, np.int32)
