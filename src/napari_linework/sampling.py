"""Read planes between their pixels."""

import numpy as np
from numpy.typing import NDArray

from napari_linework.compiled import F32, helper
from napari_linework.lines import Line, point_at


@helper
def bilinear(planes: NDArray[np.float32], plane: int, row: float, col: float) -> float:
    """Interpolate a plane of at least 2 x 2 pixels; beyond it, its border is repeated."""
    _, height, width = planes.shape
    row, col = min(max(row, 0.0), height - 1.001), min(max(col, 0.0), width - 1.001)
    at, top, left, one = np.uintp(plane), np.uintp(int(row)), np.uintp(int(col)), np.uintp(1)
    down, right = F32(row - int(row)), F32(col - int(col))
    upper = planes[at, top, left]
    upper += right * (planes[at, top, left + one] - upper)
    lower = planes[at, top + one, left]
    lower += right * (planes[at, top + one, left + one] - lower)
    return upper + down * (lower - upper)


@helper
def value_at(
    line: Line, planes: NDArray[np.float32], plane: int, position: float, aside: float
) -> float:
    """The value at a position along a line and a distance across it."""
    row, col = point_at(line, position, aside)
    return bilinear(planes, plane, row, col)


@helper
def step_across(
    line: Line, planes: NDArray[np.float32], plane: int, position: float, aside: float
) -> float:
    """The value at a distance across a line, less that as far on its other side."""
    return value_at(line, planes, plane, position, aside) - value_at(
        line, planes, plane, position, -aside
    )
