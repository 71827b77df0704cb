"""Thin an edge map to the points that Canny's and Liu's detectors would keep."""

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Noise, Points
from napari_linework.execution.compiled import kernel
from napari_linework.primitives.edge_map import noise_at, strength_of, weakest_point


@kernel
def hysteresis(points: Points, noise: Noise, high: float, low: float) -> NDArray[np.int32]:
    """The points above `low` times the noise that are joined to one above `high` times it."""
    height, width = points.shape
    kept = np.zeros((height, width), np.int32)
    stack = np.empty(height * width, np.int32)
    faintest = weakest_point(high * noise.min())
    for start in np.flatnonzero(points >= faintest):
        row, col = divmod(start, width)
        if kept[row, col] or points[row, col] < weakest_point(high * noise_at(noise, row, col)):
            continue
        kept[row, col], stack[0], size = points[row, col], start, 1
        while size:
            size -= 1
            row, col = divmod(stack[size], width)
            weakest = weakest_point(low * noise_at(noise, row, col))
            for y in range(max(row - 1, 0), min(row + 2, height)):
                for x in range(max(col - 1, 0), min(col + 2, width)):
                    if not kept[y, x] and points[y, x] >= weakest:
                        kept[y, x], stack[size] = points[y, x], y * width + x
                        size += 1
    return kept


@kernel
def verify(points: Points) -> NDArray[np.int32]:
    """Liu's verification (section 3.2): drop a point that is alone, or unlike its neighbours.

    The second test is inequality 3, on the eigenvalue, which is the square of the strength.
    """
    height, width = points.shape
    kept = np.zeros((height, width), np.int32)
    for row in range(height):
        for col in range(width):
            if not points[row, col]:
                continue
            value, excess, neighbours = strength_of(points[row, col]) ** 2, 0.0, 0
            for y in range(max(row - 1, 0), min(row + 2, height)):
                for x in range(max(col - 1, 0), min(col + 2, width)):
                    if points[y, x] and (y != row or x != col):
                        other = strength_of(points[y, x]) ** 2
                        excess, neighbours = excess + abs(value - other) - other, neighbours + 1
            if neighbours and excess <= 0:
                kept[row, col] = points[row, col]
    return kept
