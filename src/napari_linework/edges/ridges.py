"""Sub-pixel centre-line points of bright lines.

The response is the curvature across a line, summed along it for each of twelve directions, so a
line that is faint at every pixel still stands out.
"""

import math

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Planes, Points, Row
from napari_linework.edges.noise import log_sample, new_tally, noise_levels, tally_row
from napari_linework.execution.compiled import F32, I32, columns, helper, kernel
from napari_linework.execution.lanes import LANES, load
from napari_linework.execution.threads import scratch
from napari_linework.primitives.edge_map import (
    NOISE_CELL,
    TURN,
    EdgeMap,
    padded,
    peak_offset,
    store_peaks,
)

_SIGMA = 1.5
_RADIUS = 5
_DIRECTIONS = 12
_REACH = 7
_RING = 16
_NOISE_GAIN = 43.7  # from the tally's geometric mean to the pixel noise that would cause it
_QUANTUM_NOISE = 0.3


def _gaussian_taps() -> NDArray[np.float32]:
    """A Gaussian and its first two derivatives."""
    x = np.arange(-_RADIUS, _RADIUS + 1)
    bell = np.exp(-(x**2) / (2 * _SIGMA**2))
    bell /= bell.sum()
    variance = bell @ x**2
    return np.array([bell, bell * x / variance, bell * (x**2 - variance) / variance**2], F32)


_TAPS = _gaussian_taps()
_NORMALS = np.arange(_DIRECTIONS) * np.pi / _DIRECTIONS
# Minus the second derivative along each normal, from (rr, rc, cc), scaled to white noise of 1.
_STEERING = -5.1 * np.c_[np.sin(_NORMALS) ** 2, np.sin(2 * _NORMALS), np.cos(_NORMALS) ** 2]
_STEERING = _STEERING.astype(F32)
_TANGENTS = np.c_[np.cos(_NORMALS), -np.sin(_NORMALS)]
_OFFSETS = np.rint(_TANGENTS[:, None] * np.array([3.3, 6.6])[:, None]).astype(np.int64)


def ridge_points(planes: Planes) -> EdgeMap:
    """Find the crests of the first plane. The noise level is that of its pixels, were it white.

    The points are `scratch`.
    """
    points = scratch("points", planes.shape[1:], np.int32)
    return EdgeMap(points, _stream(planes[0], points))


@kernel
def _stream(plane: Planes, points: Points) -> NDArray[np.float32]:
    height, width = plane.shape
    column_sums = np.empty(width + 2 * _RADIUS, F32)
    hessians = np.zeros((_RING, 3, width + 2 * _REACH), F32)
    halves, responses = np.empty((2, width), F32), np.empty((_DIRECTIONS, width), F32)
    crests, headings = np.zeros((4, padded(width)), F32), np.zeros((4, padded(width)), np.int32)
    logs, tally = np.empty(width, np.int32), new_tally(height, width)
    for ahead in range(height + _REACH + 1):
        hessian = hessians[ahead % _RING]
        for part in range(3):
            if ahead < height:
                _filter_down(plane, ahead, _TAPS[2 - part], column_sums)
                _filter_along(column_sums, _TAPS[part], hessian[part, _REACH:-_REACH])
            else:
                hessian[part] = 0
        row = ahead - _REACH
        if 0 <= row < height:
            for direction in range(_DIRECTIONS):
                _respond(hessians, row, direction, halves, responses[direction])
            _strongest(responses, crests[row & 3, 1 : width + 1], headings[row & 3])
            if row % 2 == 0:
                here = hessians[row % _RING]
                _curvature_along(here[0, _REACH:], here[1, _REACH:], here[2, _REACH:], logs)
                tally_row(logs, tally[row // NOISE_CELL])
        if row > 0:
            above, below = crests[max(row - 2, 0) & 3], crests[min(row, height - 1) & 3]
            _peaks(above, crests[row - 1 & 3], below, headings[row - 1 & 3], points[row - 1])
    return noise_levels(tally, _NOISE_GAIN, _QUANTUM_NOISE)


@helper
def _filter_down(plane: Planes, row: int, taps: Row, out: Row) -> None:
    inner, last = out[_RADIUS:-_RADIUS], len(plane) - 1
    middle, weight = plane[row], taps[_RADIUS]
    for col in columns(inner):
        inner[col] = weight * middle[col]
    for step in range(1, _RADIUS + 1):
        above, below = plane[max(row - step, 0)], plane[min(row + step, last)]
        up, down = taps[_RADIUS - step], taps[_RADIUS + step]
        for col in columns(inner):
            inner[col] += up * above[col] + down * below[col]
    for col in range(_RADIUS):
        out[col], out[-1 - col] = inner[0], inner[-1]


@helper
def _filter_along(source: Row, taps: Row, out: Row) -> None:
    for col in columns(out):
        total = F32(0)
        for tap in range(2 * _RADIUS + 1):
            total += taps[tap] * source[col + tap]
        out[col] = total


@helper
def _respond(hessians: Planes, row: int, direction: int, halves: Planes, out: Row) -> None:
    """Sum the curvature ahead and behind. Both must hold some, or a spot would look like a star."""
    a, b, c = _STEERING[direction, 0], _STEERING[direction, 1], _STEERING[direction, 2]
    for tap in range(-2, 3):
        way = 1 if tap > 0 else -1 if tap < 0 else 0
        offset = _OFFSETS[direction, abs(tap) - 1]
        hessian, left = hessians[(row + way * offset[0]) % _RING], _REACH + way * offset[1]
        rr, rc, cc = hessian[0, left:], hessian[1, left:], hessian[2, left:]
        total, adding = halves[0] if tap < 0 else halves[1] if tap > 0 else out, tap in (-1, 2)
        for col in columns(out):
            total[col] = (
                a * rr[col] + b * rc[col] + c * cc[col] + (total[col] if adding else F32(0))
            )
    behind, ahead = halves[0], halves[1]
    for col in columns(out):
        weaker = min(behind[col], ahead[col]) + F32(0.5) * out[col]
        out[col] = min(behind[col] + ahead[col] + out[col], F32(3) * weaker)


@helper
def _strongest(responses: Planes, crest: Row, heading: NDArray[np.int32]) -> None:
    """The largest response over the directions, and its direction between theirs."""
    for col in columns(crest):
        previous, value = responses[_DIRECTIONS - 1, col], responses[0, col]
        before, peak, after, best = previous, F32(-np.inf), value, F32(0)
        for direction in range(_DIRECTIONS):
            following = responses[(direction + 1) % _DIRECTIONS, col]
            better = value > peak
            before, after = previous if better else before, following if better else after
            peak, best = value if better else peak, F32(direction) if better else best
            previous, value = value, following
        best += peak_offset(before, peak, after)
        crest[col] = peak
        heading[col] = I32(best * F32(TURN / 2 / _DIRECTIONS) + F32(TURN + 0.5))


@helper
def _curvature_along(rr: Row, rc: Row, cc: Row, logs: NDArray[np.int32]) -> None:
    """The smaller principal curvature, which on a line, or a field of lines, is by noise alone."""
    for col in columns(logs):
        mean, gap = F32(0.5) * (rr[col] + cc[col]), F32(0.5) * (rr[col] - cc[col])
        logs[col] = log_sample(abs(abs(mean) - math.sqrt(gap * gap + rc[col] * rc[col])))


@helper
def _peaks(
    above: Row, middle: Row, below: Row, headings: NDArray[np.int32], points: Points
) -> None:
    for col in range(0, len(points), LANES):
        heading = load(headings, col)
        along_rows = (heading + TURN // 8) & (TURN // 4) != 0
        store_peaks((above, middle, below), col, along_rows, heading, True, points)
