"""A grid over lines, to find those near a place without looking at them all."""

import math

import numpy as np
from numpy.typing import NDArray

from napari_linework.compiled import helper, kernel
from napari_linework.lines import Line, Lines, point_at

Indices = NDArray[np.int32]
Grid = tuple[Indices, Indices, float, float, float, int, int]
"""Where each cell's entries start, the entries, top, left, cell size, rows and columns."""


@kernel
def build_grid(lines: Lines, cell: float) -> Grid:
    """Enter each line at its ends and at points at most a cell apart between them.

    Cells grow beyond `cell` where lines are sparse, so memory follows the number of lines.
    """
    top, left, bottom, right = np.inf, np.inf, -np.inf, -np.inf
    for line in lines:
        rise, run = line.half * abs(line.d_row), line.half * abs(line.d_col)
        top, bottom = min(top, line.row - rise), max(bottom, line.row + rise)
        left, right = min(left, line.col - run), max(right, line.col + run)
    if len(lines) == 0:
        top = left = bottom = right = 0.0
    top, left = top - 1, left - 1
    cell = max(cell, math.sqrt((bottom - top) * (right - left) / (4 * len(lines) + 1024)))
    rows, cols = int((bottom + 1 - top) / cell) + 1, int((right + 1 - left) / cell) + 1
    starts = np.zeros(rows * cols + 2, np.int32)
    entries = np.empty(0, np.int32)
    for filling in (False, True):
        for index, line in enumerate(lines):
            steps = int(2 * line.half / cell) + 1
            previous = -1
            for step in range(steps + 1):
                row, col = point_at(line, line.half * (2 * step / steps - 1), 0.0)
                at = int((row - top) / cell) * cols + int((col - left) / cell)
                if at != previous and filling:
                    entries[starts[at + 1]] = index
                starts[at + 2 - filling] += at != previous
                previous = at
        if not filling:
            for at in range(rows * cols + 1):
                starts[at + 1] += starts[at]
            entries = np.empty(starts[-1], np.int32)
    return starts, entries, top, left, cell, rows, cols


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

    Others nearby may come too. A line comes once for each `visit` number, which `visits` records.
    Returns the new count.
    """
    starts, entries, top, left, cell, rows, cols = grid
    (row_a, col_a), (row_b, col_b) = point_at(line, start, 0.0), point_at(line, stop, 0.0)
    if row_b < row_a:
        row_a, col_a, row_b, col_b = row_b, col_b, row_a, col_a
    pace, per_cell = (col_b - col_a) / max(row_b - row_a, 1e-9), 1 / cell
    first_row = max(int((row_a - margin - top) * per_cell), 0)
    for row in range(first_row, min(int((row_b + margin - top) * per_cell) + 1, rows)):
        upper, lower = top + row * cell - margin, top + (row + 1) * cell + margin
        enter = col_a + pace * (upper - row_a) if upper > row_a else col_a
        leave = col_a + pace * (lower - row_a) if lower < row_b else col_b
        first = min(max(int((min(enter, leave) - margin - left) * per_cell), 0), cols)
        last = min(max(int((max(enter, leave) + margin - left) * per_cell) + 1, 0), cols)
        for entry in range(starts[row * cols + first], starts[row * cols + last]):
            index = np.uintp(entries[np.uintp(entry)])
            found[np.uintp(count)] = index
            count += visits[index] < visit
            visits[index] = max(visits[index], visit)
    return count


@kernel
def new_search(lines: Lines) -> tuple[Indices, Indices]:
    """The `visits` and `found` arrays for `gather`. Visit numbers must rise, from 0."""
    return np.full(len(lines), -1, np.int32), np.empty(len(lines) + 1, np.int32)
