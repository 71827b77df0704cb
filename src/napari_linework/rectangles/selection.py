"""Choose a consistent set of boxes: one for each object."""

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Flags, Floats, Indices
from napari_linework.execution.compiled import helper, kernel
from napari_linework.primitives.lines import LINE, Line, Lines, across, along, cosine, shadow, sine
from napari_linework.primitives.spatial import Grid, build_grid, gather, new_search
from napari_linework.rectangles.boxes import Box, Boxes, area_of, set_side, shared_area, side_length

_OVERLAP = 0.3  # of the smaller box; less is two neighbours with a wall in common
_SAME = 0.6  # of the larger box
_INSIDE = 0.9
_CELL = 16.0


def choose(
    boxes: Boxes, merit: Floats, sure: Flags, cells: Flags, framed: Flags, fitness: Floats
) -> NDArray[np.intp]:
    """Take the `cells` of grids, then other boxes by falling merit, unless they overlap one taken.

    Two `sure` boxes with no side in common may nest, and may cross if both are `framed`: whole,
    with sides that stop at the corners. A framed box may also hold a whole grid. A box that is
    taken gives way to a slightly smaller one inside it that has more `fitness`.
    """
    order = np.lexsort((-merit, ~cells))
    boxes = boxes[order]
    axes = axes_of(boxes)
    flags = sure[order], cells[order], framed[order]
    free, heirs = _choose(boxes, axes, build_grid(axes), *flags, fitness[order])
    return order[heirs[free]]


@kernel
def axes_of(boxes: Boxes) -> Lines:
    """The long axis of each box, with the box's width."""
    axes = np.empty(len(boxes), LINE)
    for index in range(len(boxes)):
        box = boxes[index]
        side = int(side_length(box, 1) > side_length(box, 0))
        set_side(axes[index], box, side)
        axes[index].row, axes[index].col = (box[0, 0] + box[2, 0]) / 2, (box[0, 1] + box[2, 1]) / 2
        axes[index].width = side_length(box, 1 - side)
    return axes


@helper
def extent(line: Line, other: Line) -> tuple[float, float]:
    """Half the size of the box around `other`, along and across `line`."""
    forward, sideways = abs(cosine(line, other)), abs(sine(line, other))
    return (
        other.half * forward + other.width / 2 * sideways,
        other.half * sideways + other.width / 2 * forward,
    )


@kernel
def _choose(
    boxes: Boxes, axes: Lines, grid: Grid, sure: Flags, cells: Flags, framed: Flags, fitness: Floats
) -> tuple[Flags, NDArray[np.intp]]:
    """Which boxes stay, of those in this order, and which box stands in for each.

    A box finds those whose axes come near its own, which are all that it overlaps unless they are
    far wider. So a box that is taken strikes out later ones, and is also checked by them.
    """
    free, heirs = np.ones(len(boxes), np.bool_), np.empty(len(boxes), np.intp)
    visits, near = new_search(axes)
    scratch, sides = np.empty((2, 16, 2)), np.empty(2, LINE)
    for index, line in enumerate(axes):
        heirs[index] = index
        if not free[index]:
            continue
        margin = line.width + _CELL / 2
        found = gather(grid, line, -line.half, line.half, margin, index, visits, near, 0)
        for striking in (False, True):
            for other in near[:found]:
                due = other > index if striking else other < index
                if not (due and free[index] and free[other]):
                    continue
                length, width = extent(line, axes[other])
                if abs(along(line, axes[other].row, axes[other].col)) > line.half + length:
                    continue
                if abs(across(line, axes[other].row, axes[other].col)) > line.width / 2 + width:
                    continue
                first, second = min(index, other), max(index, other)
                shared = shared_area(boxes[first], boxes[second], scratch)
                areas = area_of(boxes[first]), area_of(boxes[second])
                if shared <= _OVERLAP * min(areas):
                    continue
                if cells[first] and areas[1] > 1.5 * areas[0]:
                    is_part = _cell_beside(axes, cells, near[:found], second)
                    free[second] = framed[second] and not is_part
                    continue
                trimmed = shared > max(_SAME * areas[0], _INSIDE * areas[1]) and not cells[first]
                if trimmed and fitness[second] > fitness[heirs[first]]:
                    heirs[first] = second
                free[second] = (
                    sure[first]
                    and sure[second]
                    and shared < _SAME * max(areas)
                    and (shared > _INSIDE * min(areas) or (framed[first] and framed[second]))
                    and not _share_a_side(boxes[first], boxes[second], sides)
                )
    return free, heirs


@helper
def _cell_beside(axes: Lines, cells: Flags, near: Indices, index: int) -> bool:
    """Whether a cell touches a box from outside, which makes the box only a part of its grid."""
    line = axes[index]
    for other in near:
        if cells[other]:
            length, width = extent(line, axes[other])
            ahead = abs(along(line, axes[other].row, axes[other].col)) - line.half
            aside = abs(across(line, axes[other].row, axes[other].col)) - line.width / 2
            if max(ahead, aside) > 0 and ahead < 1.3 * length and aside < 1.3 * width:
                return True
    return False


@helper
def _share_a_side(first: Box, second: Box, sides: Lines) -> bool:
    line, other = sides[0], sides[1]
    for side in range(4):
        set_side(line, first, side)
        for other_side in range(4):
            set_side(other, second, other_side)
            start, stop = shadow(line, other)
            shared, shorter = (
                min(stop, line.half) - max(start, -line.half),
                min(line.half, other.half),
            )
            apart = min(
                abs(across(line, other.row, other.col)), abs(across(other, line.row, line.col))
            )
            if cosine(line, other) > 0.98 and shared > shorter and apart < 4 + 0.04 * shorter:
                return True
    return False


@kernel
def overlaps(boxes: Boxes, other: Box) -> Floats:
    """Each box's intersection over union with another."""
    result, scratch = np.empty(len(boxes)), np.empty((2, 16, 2))
    for index in range(len(boxes)):
        shared = shared_area(boxes[index], other, scratch)
        result[index] = shared / (area_of(boxes[index]) + area_of(other) - shared + 1e-9)
    return result
