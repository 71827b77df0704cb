"""A line fitted to edge points by total least squares."""

import math

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Noise, Points
from napari_linework.execution.compiled import helper
from napari_linework.primitives.edge_map import noise_at, position_of, strength_of
from napari_linework.primitives.lines import Line, along, mark_unmeasured, set_span


@helper
def fit_pixels(line: Line, points: Points, noise: Noise, pixels: NDArray[np.int32]) -> None:
    """Fit `line` to the points at (N, 2) `pixels`, and end it at their projections."""
    sum_y = sum_x = sum_yy = sum_xx = sum_xy = strength = 0.0
    for row, col in pixels:
        y, x = position_of(points[row, col], row - pixels[0, 0], col - pixels[0, 1])
        sum_y, sum_x, strength = sum_y + y, sum_x + x, strength + strength_of(points[row, col])
        sum_yy, sum_xx, sum_xy = sum_yy + y * y, sum_xx + x * x, sum_xy + x * y
    count = len(pixels)
    yy, xx = sum_yy - sum_y**2 / count, sum_xx - sum_x**2 / count
    angle = math.atan2(2 * (sum_xy - sum_x * sum_y / count), xx - yy) / 2
    line.row, line.col = pixels[0, 0] + sum_y / count, pixels[0, 1] + sum_x / count
    line.d_row, line.d_col = math.sin(angle), math.cos(angle)
    start, stop = np.inf, -np.inf
    for row, col in pixels:
        position = along(line, row, col)
        start, stop = min(start, position), max(stop, position)
    set_span(line, start, stop)
    line.votes = min(count / max(abs(line.d_row), abs(line.d_col)), stop - start + 1)
    line.strength, line.noise = strength / count, noise_at(noise, line.row, line.col)
    line.polarity = 0
    mark_unmeasured(line)
