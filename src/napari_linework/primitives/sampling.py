"""Read planes between their pixels, at sixteen places at once."""

from napari_linework.arrays import Planes
from napari_linework.execution.compiled import helper
from napari_linework.execution.lanes import Lanes, as_int, take_pairs
from napari_linework.primitives.lines import Line, point_at


@helper
def bilinear(planes: Planes, plane: int, row: Lanes, col: Lanes) -> Lanes:
    """Interpolate a plane of at least 2 x 2 pixels; beyond it, its border is repeated."""
    _, height, width = planes.shape
    row, col = min(max(row, 0), height - 1), min(max(col, 0), width - 1)
    top, left = min(as_int(row), height - 2), min(as_int(col), width - 2)
    at = (plane * height + top) * width + left
    upper, upper_right = take_pairs(planes, at)
    lower, lower_right = take_pairs(planes, at + width)
    upper += (col - left) * (upper_right - upper)
    lower += (col - left) * (lower_right - lower)
    return upper + (row - top) * (lower - upper)


@helper
def value_at(line: Line, planes: Planes, plane: int, position: Lanes, aside: float) -> Lanes:
    """The value at a position along a line and a distance across it."""
    row, col = point_at(line, position, aside)
    return bilinear(planes, plane, row, col)


@helper
def step_across(line: Line, planes: Planes, plane: int, position: Lanes, aside: float) -> Lanes:
    """The value at a distance across a line, less that as far on its other side."""
    beyond = value_at(line, planes, plane, position, aside)
    return beyond - value_at(line, planes, plane, position, -aside)
