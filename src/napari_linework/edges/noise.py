"""The local noise level of a filter's response, gathered while the response streams by.

A response hardly changes along a structure, while on noise it changes in every direction. So each
sample is the change along the local structure, and a cell's level is their geometric mean, which
corners and ends do little to raise. Exactly flat pixels (saturation, black margins) say nothing
about the noise beside them, and are left out.
"""

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Floats
from napari_linework.execution.compiled import F32, helper, subkernel
from napari_linework.primitives.edge_map import NOISE_CELL, typical_level

_REACH = 2  # cells
_LEAST_SHARE = 0.8  # of the typical level
_SOFTNESS = 2  # the soft minimum is the power mean of minus this order
_FLAT = F32(1e-4)
_LEAST_BUSY = 0.25  # with a smaller share of pixels that vary, the image is free of noise there


@subkernel
def new_tally(height: int, width: int) -> Floats:
    """For each cell: the sum of log samples, how many they are, and how many were looked at."""
    return np.zeros((-(-height // NOISE_CELL), -(-width // NOISE_CELL), 3))


@helper
def log_sample(change: float) -> int:
    """A sample as `tally_row` takes it. A float's bits are a good enough logarithm."""
    return F32(change).view(np.int32) >> 12 if change > _FLAT else 0


@helper
def tally_row(logs: NDArray[np.int32], tally: Floats) -> None:
    """Add a row of samples to a row of cells."""
    for cell in range(len(tally)):
        part = logs[cell * NOISE_CELL : (cell + 1) * NOISE_CELL]
        total, busy = 0, 0
        for col in range(len(part)):
            total += part[col]
            busy += part[col] > 0
        tally[cell, 0] += total
        tally[cell, 1] += busy
        tally[cell, 2] += len(part)


@subkernel
def noise_levels(tally: Floats, gain: float, floor: float) -> NDArray[np.float32]:
    """The noise level of each cell: a soft minimum of the geometric means around it, times `gain`.

    No cell is rated far below the typical one: what is smooth beside texture is shading.
    """
    height, width, _ = tally.shape
    quiet = np.zeros((height, width))
    for row in range(height):
        for col in range(width):
            total, busy = tally[row, col, 0], tally[row, col, 1]
            quiet[row, col] = busy / 2 ** (_SOFTNESS * (total / busy / 2048 - 127)) if busy else 0
    levels = np.empty((height, width), F32)
    for row in range(height):
        for col in range(width):
            total, busy, seen = 0.0, 0.0, 0.0
            for near_row in range(max(row - _REACH, 0), min(row + _REACH + 1, height)):
                for near_col in range(max(col - _REACH, 0), min(col + _REACH + 1, width)):
                    total += quiet[near_row, near_col]
                    busy += tally[near_row, near_col, 1]
                    seen += tally[near_row, near_col, 2]
            level = gain * (busy / total) ** (1 / _SOFTNESS) if busy > _LEAST_BUSY * seen else 0.0
            levels[row, col] = max(level, floor)
    least = _LEAST_SHARE * typical_level(levels)
    for row in range(height):
        for col in range(width):
            levels[row, col] = max(levels[row, col], least)
    return levels


def banding(plane: NDArray[np.float32]) -> tuple[float, float]:
    """The noise that a whole row shares, and a whole column: flicker, or sensor pattern."""
    if min(plane.shape) < 8:
        return 0.0, 0.0
    rows, cols = (np.sort(abs(np.diff(plane.mean(axis), 2))) for axis in (1, 0))
    to_sigma = 1.4826 / 6**0.5
    return float(rows[len(rows) // 2]) * to_sigma, float(cols[len(cols) // 2]) * to_sigma
