"""Boxes: (4, 2) corners that run anticlockwise on screen, with side k from corner k to k + 1.

The corners are numbers, or lanes that hold sixteen boxes.
"""

import math

import numpy as np

from napari_linework.arrays import Floats
from napari_linework.execution.compiled import helper
from napari_linework.execution.lanes import LANES, lane_numbers, where
from napari_linework.primitives.lines import Line, Lines, across, cosine, sine

Box = Floats
Boxes = Floats
Vector = tuple[float, float]

_BLUR = 0.3  # pixels by which the end of a true side may stray
_MILD_SKEW = 0.1


@helper
def unit(rise: float, run: float) -> Vector:
    per_length = 1 / _norm(rise, run)
    return rise * per_length, run * per_length


@helper
def set_box(box: Box, origin: Vector, u: Vector, v: Vector) -> None:
    """The parallelogram that two vectors span from a corner."""
    (row, col), (u_row, u_col), (v_row, v_col) = origin, u, v
    if u_row * v_col < u_col * v_row:
        u_row, u_col, v_row, v_col = v_row, v_col, u_row, u_col
    box[0, 0], box[0, 1] = row, col
    box[1, 0], box[1, 1] = row + u_row, col + u_col
    box[2, 0], box[2, 1] = row + u_row + v_row, col + u_col + v_col
    box[3, 0], box[3, 1] = row + v_row, col + v_col


@helper
def copy_box(source: Box, target: Box) -> None:
    for corner in range(4):
        target[corner, 0], target[corner, 1] = source[corner, 0], source[corner, 1]


@helper
def put_in_lanes(boxes: Boxes, first: int, box: Box) -> None:
    """Fill the lanes of `box` with the boxes from `first` on. The last fills those left over."""
    for corner in range(4):
        row = col = 0.0
        for lane in range(min(LANES, len(boxes) - first)):
            rest, index = lane_numbers() >= lane, np.uintp(first + lane)
            row = where(rest, boxes[index, corner, 0], row)
            col = where(rest, boxes[index, corner, 1], col)
        box[corner, 0], box[corner, 1] = row, col


@helper
def copy_lane(box: Box, lane: int, target: Box) -> None:
    for corner in range(4):
        target[corner, 0], target[corner, 1] = box[corner, 0][lane], box[corner, 1][lane]


@helper
def width_of(box: Box) -> float:
    return min(side_length(box, 0), side_length(box, 1))


@helper
def side_length(box: Box, side: int) -> float:
    after = (side + 1) & 3
    return _norm(box[after, 0] - box[side, 0], box[after, 1] - box[side, 1])


@helper
def set_side(line: Line, box: Box, side: int) -> None:
    """Lay `line` on a side. Its normal then points out of the box."""
    after, length = (side + 1) & 3, max(side_length(box, side), 1e-9)
    line.row, line.col = (box[side, 0] + box[after, 0]) / 2, (box[side, 1] + box[after, 1]) / 2
    line.d_row = (box[after, 0] - box[side, 0]) / length
    line.d_col = (box[after, 1] - box[side, 1]) / length
    line.half = length / 2


@helper
def point_in(box: Box, u: float, v: float) -> tuple[float, float]:
    """The point at shares u of side 0 and v of side 3 from corner 0."""
    return (
        box[0, 0] + u * (box[1, 0] - box[0, 0]) + v * (box[3, 0] - box[0, 0]),
        box[0, 1] + u * (box[1, 1] - box[0, 1]) + v * (box[3, 1] - box[0, 1]),
    )


@helper
def intersect_sides(sides: Lines, box: Box) -> None:
    for corner in range(4):
        line, other = sides[corner], sides[(corner - 1) & 3]
        position = across(other, line.row, line.col) / sine(line, other)
        box[corner, 0] = line.row + position * line.d_row
        box[corner, 1] = line.col + position * line.d_col


@helper
def square_up(sides: Lines, square: Lines, skewed: bool) -> float:
    """Turn four fitted sides about their middles into a rectangle, or a parallelogram if `skewed`.

    Each side's direction counts by its points' moment of inertia, so this is the joint
    least-squares fit of centre, length, width and angle to those points. Returns how far the sides
    had to turn, in radians: a root mean square or, if it is more, the slant that opposite sides
    agree on.
    """
    u_row, u_col = _pull(sides[0], sides[2])
    v_row, v_col = _pull(sides[1], sides[3])
    slant = abs(u_row * v_row + u_col * v_col) / (_norm(u_row, u_col) * _norm(v_row, v_col))
    shortest = min(sides[0].half + sides[2].half, sides[1].half + sides[3].half) / 2
    slant = where(skewed, 0.0, slant - _BLUR / (shortest + 1) - _MILD_SKEW)
    if not skewed:
        turn = where(u_row * v_col > u_col * v_row, 1.0, -1.0)
        u_row, u_col = u_row + turn * v_col, u_col - turn * v_row
        v_row, v_col = -u_col, u_row
    squares = total = 0.0
    for side in range(4):
        line, turned = sides[side], square[side]
        rise, run = (v_row, v_col) if side & 1 else (u_row, u_col)
        turned.row, turned.col = line.row, line.col
        turned.d_row, turned.d_col = unit(rise, run)
        weight = min(line.votes, 20.0) ** 2 + 1e-9
        excess = max(abs(sine(line, turned)) - _BLUR / (line.half + 1), 0.0)
        squares, total = squares + weight * excess**2, total + weight
    return max(math.sqrt(squares / total), slant)


@helper
def _pull(first: Line, second: Line) -> tuple[float, float]:
    """The sum of two opposite sides' directions, each as long as its moment of inertia."""
    own = first.votes * first.half**2 + 1e-9
    other = (second.votes * second.half**2 + 1e-9) * where(cosine(first, second) < 0, -1.0, 1.0)
    return own * first.d_row + other * second.d_row, own * first.d_col + other * second.d_col


@helper
def _norm(rise: float, run: float) -> float:
    return math.sqrt(rise * rise + run * run)


@helper
def area_of(box: Box) -> float:
    return 0.5 * abs(
        (box[2, 0] - box[0, 0]) * (box[3, 1] - box[1, 1])
        - (box[2, 1] - box[0, 1]) * (box[3, 0] - box[1, 0])
    )


@helper
def shared_area(first: Box, second: Box, scratch: Floats) -> float:
    """The area of the intersection, by clipping. `scratch` is (2, 16, 2)."""
    copy_box(first, scratch[0])
    size = 4
    for side in range(4):
        source, target, kept = side & 1, ~side & 1, 0
        row, col = second[side, 0], second[side, 1]
        rise, run = second[(side + 1) & 3, 0] - row, second[(side + 1) & 3, 1] - col
        last_row, last_col = scratch[source, size - 1, 0], scratch[source, size - 1, 1]
        last = rise * (last_col - col) - run * (last_row - row)
        for vertex in range(size):
            next_row, next_col = scratch[source, vertex, 0], scratch[source, vertex, 1]
            depth = rise * (next_col - col) - run * (next_row - row)
            if (depth >= 0) != (last >= 0) and kept < 14:
                share = last / (last - depth)
                scratch[target, kept, 0] = last_row + share * (next_row - last_row)
                scratch[target, kept, 1] = last_col + share * (next_col - last_col)
                kept += 1
            if depth >= 0 and kept < 15:
                scratch[target, kept, 0], scratch[target, kept, 1] = next_row, next_col
                kept += 1
            last_row, last_col, last = next_row, next_col, depth
        size = kept
        if size < 3:
            return 0.0
    area, row, col = 0.0, scratch[0, 0, 0], scratch[0, 0, 1]
    for vertex in range(1, size - 1):
        rise, run = scratch[0, vertex, 0] - row, scratch[0, vertex, 1] - col
        area += rise * (scratch[0, vertex + 1, 1] - col) - run * (scratch[0, vertex + 1, 0] - row)
    return abs(area) / 2
