"""Tell the cells of a grid from their unions."""

import numpy as np

from napari_linework.arrays import Flags, Indices
from napari_linework.execution.compiled import helper, kernel
from napari_linework.execution.lanes import Lanes
from napari_linework.primitives.lines import Line, Lines, across, along, cosine, sine
from napari_linework.primitives.spatial import Entries, Grid, build_grid, gatherer, new_search
from napari_linework.rectangles.boxes import Boxes
from napari_linework.rectangles.selection import axes_of, extent

_SQUARE = 0.06  # the product of the sine and the cosine between boxes of one grid


@helper
def _aligned(line: Line, start: float, margin: float, others: Entries) -> Lanes:
    """Which boxes are square to this one, with their centres within `margin` of its axis."""
    near = abs(across(line, others.row, others.col)) < margin
    near &= abs(along(line, others.row, others.col)) < abs(start) + margin
    return near & (abs(cosine(line, others) * sine(line, others)) <= _SQUARE)


_gather_aligned = gatherer(_aligned)


def grid_cells(boxes: Boxes) -> Flags:
    """Which of these well-supported boxes are cells of a grid.

    A cell is divided by no other box, and has a cell of its own height beside it and one of its own
    width above or below, which may be offset as bricks are.
    """
    axes = axes_of(boxes)
    return _cells(axes, build_grid(axes))


@kernel
def _cells(axes: Lines, grid: Grid) -> Flags:
    whole, cells = np.empty(len(axes), np.bool_), np.zeros(len(axes), np.bool_)
    visits, near = new_search(axes)
    for index, line in enumerate(axes):
        found = _gather_aligned(
            grid, line, -line.half, line.half, line.width / 2, index, visits, near, 0
        )
        whole[index] = not _is_divided(line, axes, near[:found])
    for index, line in enumerate(axes):
        if whole[index]:
            span, margin, visit = 2 * line.half, 1.5 * line.width + 8, len(axes) + index
            found = _gather_aligned(grid, line, -span, span, margin, visit, visits, near, 0)
            cells[index] = _has_neighbours(line, axes, whole, near[:found])
    return cells


@helper
def _slack(line: Line) -> float:
    return 2.5 + 0.04 * line.width


@helper
def _is_divided(line: Line, axes: Lines, near: Indices) -> bool:
    """Whether a far smaller box lies within, and is as high or as wide."""
    for other in near:
        length, width = extent(line, axes[other])
        ahead = abs(along(line, axes[other].row, axes[other].col))
        aside = abs(across(line, axes[other].row, axes[other].col))
        within = max(ahead + length - line.half, aside + width - line.width / 2) < _slack(line)
        spans = min(aside + abs(width - line.width / 2), ahead + abs(length - line.half))
        if within & (spans < _slack(line)) & (length * width < 0.3 * line.half * line.width):
            return True
    return False


@helper
def _has_neighbours(line: Line, axes: Lines, whole: Flags, near: Indices) -> bool:
    slack, in_row, in_column = _slack(line), False, False
    wall = slack + 0.2 * line.width
    for other in near:
        length, width = extent(line, axes[other])
        ahead = abs(along(line, axes[other].row, axes[other].col))
        aside = abs(across(line, axes[other].row, axes[other].col))
        level = aside + abs(width - line.width / 2) < slack
        in_row |= whole[other] & level & (abs(ahead - length - line.half) < wall)
        staggered = (abs(length - line.half) < slack) & (ahead < line.half + slack)
        in_column |= whole[other] & staggered & (abs(aside - width - line.width / 2) < wall)
    return in_row and in_column
