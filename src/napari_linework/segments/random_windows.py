"""Votes from the random-window randomized Hough transform (Bandera 2006, section 3.1)."""

import math

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Noise, Points
from napari_linework.execution.compiled import helper, kernel, subkernel
from napari_linework.primitives.lines import LINE, Lines
from napari_linework.segments.moments import fit_pixels

Pixels = NDArray[np.int32]
Box = tuple[int, int, int, int]
"""Top, bottom, left and right."""

_RUN_GAP = 3
_MISS_COST = 3
_VOTES_A_PIXEL = 2


@kernel
def random_window_votes(
    points: Points,
    noise: Noise,
    l_min: float,
    windows: tuple[int, int],
    distances: tuple[int, int],
    rng: np.random.Generator,
) -> Lines:
    """Steps 1 to 9. Each vote is the elementary segment through one random pair of points.

    It always ends, because each point centres at most one window and a window draws m * m pairs,
    fit or not. A pair votes only for a connected run of `l_min` pixels, and only that run leaves D,
    once its window has voted. Points that left D still lengthen runs, so no stubs remain.
    """
    height, width = points.shape
    total = np.count_nonzero(points)
    order, size = np.empty((total, 2), np.int32), 0  # step 1
    for row in range(height):
        for col in range(width):
            if points[row, col]:
                slot = _draw(rng, size + 1)
                order[size, 0], order[size, 1] = order[slot, 0], order[slot, 1]
                order[slot, 0], order[slot, 1] = row, col
                size += 1
    removed_by = np.full((height, width), total, np.int32)
    voted_in = np.full((height, width), -1, np.int32)
    window = np.empty(((windows[1] + 1) ** 2 + 1, 2), np.int32)
    run = np.empty((2 * windows[1] + 3, 2), np.int32)
    votes, count = np.empty(_VOTES_A_PIXEL * total, LINE), 0
    for turn in range(total):
        row, col = order[turn, 0], order[turn, 1]  # step 2
        if removed_by[row, col] < turn:
            continue
        m = windows[0] + _draw(rng, windows[1] - windows[0] + 1)  # step 3
        top, bottom = max(row - m // 2, 0), min(row + m // 2 + 1, height)
        left, right = max(col - m // 2, 0), min(col + m // 2 + 1, width)
        box = top, bottom, left, right
        size, fresh = _points_in(points, removed_by, turn, box, window)  # step 4
        if size * math.sqrt(2) < min(l_min, m):
            continue
        for _ in range(min(m * m, size * size) * fresh // size):  # steps 5 and 6
            first, second = window[_draw(rng, fresh)], window[_draw(rng, size)]
            rise, stride = second[0] - first[0], second[1] - first[1]
            if not distances[0] ** 2 <= rise**2 + stride**2 <= distances[1] ** 2:  # step 7
                continue
            if voted_in[first[0], first[1]] == turn:
                continue
            found = _follow(points, first, second, box, run)
            pace = math.hypot(rise, stride) / max(abs(rise), abs(stride))
            if found * pace >= min(l_min, windows[1]) and count < len(votes):
                fit_pixels(votes[count], points, noise, run[:found])  # step 8
                count += 1
                voted_in[first[0], first[1]] = turn
                for y, x in run[:found]:  # step 9
                    removed_by[y, x] = min(removed_by[y, x], turn)
    return votes[:count]


@helper
def _points_in(
    points: Pixels, removed_by: Pixels, turn: int, box: Box, window: Pixels
) -> tuple[int, int]:
    """List a window's points, with those that are still in D first. Returns both counts.

    A pair must start in D, so only such pairs are drawn, and as many fewer.
    """
    size = fresh = 0
    for y in range(box[0], box[1]):
        for x in range(box[2], box[3]):
            window[size, 0], window[size, 1] = y, x
            size += points[y, x] != 0
    for slot in range(size):
        y, x = window[slot, 0], window[slot, 1]
        if removed_by[y, x] >= turn:
            window[slot, 0], window[slot, 1] = window[fresh, 0], window[fresh, 1]
            window[fresh, 0], window[fresh, 1] = y, x
            fresh += 1
    return size, fresh


@subkernel
def _draw(rng: np.random.Generator, count: int) -> int:
    return int(rng.random() * count)


@helper
def _follow(points: Points, first: Pixels, second: Pixels, box: Box, run: Pixels) -> int:
    """Put in `run` the connected points within a pixel of the pair's line, and count them.

    The count is 0 if the run does not reach from one of the pair to the other.
    """
    rise, stride = second[0] - first[0], second[1] - first[1]
    steps, level = max(abs(rise), abs(stride)), abs(stride) >= abs(rise)
    down, right, count, reached = rise / steps, stride / steps, 0, 0
    for way in (1, -1):
        step, missed = (0 if way == 1 else -1), 0
        firm, credit = count, 0
        while missed <= _RUN_GAP:
            row, col = first[0] + step * down, first[1] + step * right
            y, x = round(row), round(col)
            if not (box[0] <= y < box[1] and box[2] <= x < box[3]):
                break
            if not points[y, x]:
                aside = np.sign(row - y) if level else np.sign(col - x)
                y, x = (y + int(aside), x) if level else (y, x + int(aside))
            missed += 1
            if box[0] <= y < box[1] and box[2] <= x < box[3] and points[y, x]:
                run[count, 0], run[count, 1], missed = y, x, 0
                count += 1
            # Points beyond a gap count once they outweigh it, so a run cannot end on a stray one.
            credit = min(credit + (1 if missed == 0 else -_MISS_COST), 0)
            if credit == 0:
                firm, reached = count, step
            step += way
        count = firm
        if way == 1 and reached < steps:
            return 0
    return count
