"""Statistics of the heights along a bright line."""

import math

import numpy as np

from napari_linework.arrays import Row
from napari_linework.execution.compiled import F32, helper

_PRIOR_BLOCKS = 3
_BLOCKS = 6
_FIRM_SPAN = 24


@helper
def significance(heights: Row, width: float, typical: float, noise: float, streak: float) -> float:
    """The mean height over its standard error, which the line's own unevenness adds to.

    A row of specks is more uneven than noise explains. So is a fading line, which can still pass on
    the strength of its dimmest part.
    """
    blocks = max(int(len(heights) / max(1.2 * width, 5.0)), 1)
    squares, dimmest = 0.0, typical
    for block in range(blocks):
        mean = _block_mean(heights, block, blocks)
        squares, dimmest = squares + min((mean - typical) ** 2, typical**2), min(dimmest, mean)
    prior = noise**2 * blocks / len(heights)
    variance = (_PRIOR_BLOCKS * prior + squares) / (_PRIOR_BLOCKS + blocks - 1)
    lasting = (streak * noise) ** 2
    height = min(typical, _spread_height(heights, noise))
    return max(
        height / math.sqrt(variance / blocks + lasting),
        0.8 * dimmest / math.sqrt(prior / blocks + lasting),
    )


@helper
def firmest(heights: Row, ceiling: float) -> int:
    """The middle of the stretch where the line is most surely present."""
    span = min(len(heights), _FIRM_SPAN)
    total, best, middle = 0.0, -np.inf, 0
    for at in range(len(heights)):
        total += min(heights[at], ceiling) - (min(heights[at - span], ceiling) if at >= span else 0)
        if at >= span - 1 and total > best:
            best, middle = total, at - span // 2
    return middle


@helper
def _spread_height(heights: Row, noise: float) -> float:
    """The height that the dimmer half suggests. Two spots joined by nothing have none."""
    total = 0.0
    for block in range(_BLOCKS):
        mean, brighter = _block_mean(heights, block, _BLOCKS), 0
        for other in range(_BLOCKS):
            brighter += (_block_mean(heights, other, _BLOCKS), other) > (mean, block)
        total += mean * (2 * brighter >= _BLOCKS)
    # The dimmer half of an even line is 0.75 standard deviations low by chance.
    return 2 * total / _BLOCKS + 0.75 * noise * math.sqrt(_BLOCKS / len(heights))


@helper
def _block_mean(heights: Row, block: int, blocks: int) -> float:
    start = block * len(heights) // blocks
    stop = max((block + 1) * len(heights) // blocks, start + 1)
    total = 0.0
    for at in range(start, stop):
        total += heights[np.uintp(at)]
    return total / (stop - start)


@helper
def robust_mean(values: Row, noise: float) -> float:
    """A mean that bright spots and crossings do little to raise."""
    mean = np.inf
    for _ in range(4):
        ceiling, total = F32(mean + 0.2 * abs(mean) + 2 * noise), F32(0)
        for at in range(len(values)):
            total += min(values[at], ceiling)
        mean = total / len(values)
    return mean
