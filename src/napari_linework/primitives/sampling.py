"""Read images at sixteen places at once, on their pixels or between them."""

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Planes
from napari_linework.execution.compiled import helper
from napari_linework.execution.lanes import LANES, Lanes, as_int, load, take_pairs
from napari_linework.primitives.lines import Line, point_at

Pair = tuple[Lanes, Lanes]
Orders = NDArray[np.int32]
"""(slots, LANES): the flat indices of pixels to be read, or their values."""


@helper
def fetch(image: NDArray[np.int32], orders: Orders) -> None:
    """Read many pixels in one plain loop, which takes half the time of a `take` for each slot."""
    flat = orders.reshape(-1)
    for at in range(len(flat)):
        flat[at] = image.flat[np.uint32(flat[at])]


@helper
def delivered(orders: Orders, slot: int) -> Lanes:
    return load(orders, slot * LANES)


@helper
def cell_of(height: int, width: int, row: Lanes, col: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The flat index of the first of the 2 x 2 pixels around a place, and the place among them.

    Beyond the plane, its border is repeated.
    """
    row, col = min(max(row, 0), height - 1), min(max(col, 0), width - 1)
    top, left = min(as_int(row), height - 2), min(as_int(col), width - 2)
    return top * width + left, row - top, col - left


@helper
def blend(upper: Pair, lower: Pair, down: Lanes, right: Lanes) -> Lanes:
    above = upper[0] + right * (upper[1] - upper[0])
    below = lower[0] + right * (lower[1] - lower[0])
    return above + down * (below - above)


@helper
def bilinear(planes: Planes, plane: int, row: Lanes, col: Lanes) -> Lanes:
    """Interpolate a plane of at least 2 x 2 pixels."""
    _, height, width = planes.shape
    at, down, right = cell_of(height, width, row, col)
    at += plane * height * width
    return blend(take_pairs(planes, at), take_pairs(planes, at + width), down, right)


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
