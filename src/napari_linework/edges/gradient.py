"""Sub-pixel edge points from the colour gradient (Liu 2007, section 3)."""

import math

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Planes, Points, Row
from napari_linework.edges.noise import log_sample, new_tally, noise_levels, tally_row
from napari_linework.execution.compiled import F32, columns, helper, kernel
from napari_linework.execution.lanes import LANES, Lanes, load, store, where
from napari_linework.execution.threads import scratch
from napari_linework.primitives.edge_map import NOISE_CELL, EdgeMap, heading_of, padded, store_peaks

# Five-tap Gaussian and derivative of standard deviation 0.9 px. A ramp of slope 1 gives 1.
_SMOOTH = F32(0.4426), F32(0.2387), F32(0.04)
_DERIVE = F32(0.3), F32(0.1)
_RING = 4
_NOISE_GAIN = 2.9  # to one component's standard deviation: 10 % high on white noise, low on smooth
_QUANTUM_NOISE = 0.2  # keeps the steps of rounding and of JPEG blocks from seeding segments


def gradient_edges(planes: Planes, quantum: float = 1.0) -> EdgeMap:
    """Find the maxima of the colour gradient across edges, and the noise around them.

    Rows stream through small ring buffers, so no full-size gradient plane is ever made.
    `quantum` is the largest step that rounding makes in any plane. The points are `scratch`.
    """
    points = scratch("points", planes.shape[1:], np.int32)
    return EdgeMap(points, _stream(planes, quantum, points))


@kernel
def _stream(planes: Planes, quantum: float, points: Points) -> NDArray[np.float32]:
    channels, height, width = planes.shape
    size = padded(width)
    smooth, derived = np.zeros((channels, size), F32), np.zeros((channels, size), F32)
    d_rows, d_cols = np.empty((_RING, size), F32), np.empty((_RING, size), F32)
    magnitudes, signless = np.zeros((_RING, size), F32), np.zeros((_RING, size), np.int32)
    logs, tally = np.empty(width, np.int32), new_tally(height, width)
    for ahead in range(height + 1):
        if ahead < height:
            slot = ahead % _RING
            for channel in range(channels):
                rows = smooth[channel, : width + 4], derived[channel, : width + 4]
                _filter_down(planes[channel], ahead, *rows)
            magnitude = magnitudes[slot]
            if channels == 1:
                _gray_row(smooth, derived, width, d_rows[slot], d_cols[slot], magnitude[1:])
            else:
                _colour_row(
                    smooth,
                    derived,
                    width,
                    d_rows[slot],
                    d_cols[slot],
                    magnitude[1:],
                    signless[slot],
                )
            magnitude[0], magnitude[width + 1] = magnitude[1], magnitude[width]
        row = ahead - 1
        if row >= 0:
            slot = row % _RING
            above, middle = magnitudes[max(row - 1, 0) % _RING], magnitudes[slot]
            below = magnitudes[min(ahead, height - 1) % _RING]
            _peaks(above, middle, below, d_rows[slot], d_cols[slot], signless[slot], points[row])
            if row % 4 == 2:
                _change_along_edges(above, middle, below, d_rows[slot], d_cols[slot], logs)
                tally_row(logs, tally[row // NOISE_CELL])
    return noise_levels(tally, _NOISE_GAIN, _QUANTUM_NOISE * quantum)


@helper
def _smoothed(a: float, b: float, c: float, d: float, e: float) -> float:
    return _SMOOTH[0] * c + _SMOOTH[1] * (b + d) + _SMOOTH[2] * (a + e)


@helper
def _derived(a: float, b: float, d: float, e: float) -> float:
    return _DERIVE[0] * (d - b) + _DERIVE[1] * (e - a)


@helper
def _filter_down(plane: Planes, row: int, smooth: Row, derived: Row) -> None:
    """Fill both rows, which have two spare columns a side. A ramp keeps its slope to the border."""
    last = len(plane) - 1
    a, b, c = plane[max(row - 2, 0)], plane[max(row - 1, 0)], plane[row]
    d, e = plane[min(row + 1, last)], plane[min(row + 2, last)]
    gain = F32(1 if 0 < row < last else 2)
    for col in columns(c):
        smooth[col + 2] = _smoothed(a[col], b[col], c[col], d[col], e[col])
    for col in columns(c):
        derived[col + 2] = gain * _derived(a[col], b[col], d[col], e[col])
    smooth[0], smooth[1] = 2 * smooth[2] - smooth[4], 2 * smooth[2] - smooth[3]
    smooth[-1], smooth[-2] = 2 * smooth[-3] - smooth[-5], 2 * smooth[-3] - smooth[-4]
    derived[0] = derived[1] = derived[2]
    derived[-1] = derived[-2] = derived[-3]


@helper
def _filter_along(smooth: Planes, derived: Planes, channel: int, col: int) -> tuple[Lanes, Lanes]:
    """One channel's gradient in sixteen columns."""
    at = channel * smooth.shape[1] + col
    a, b, c = load(derived, at), load(derived, at + 1), load(derived, at + 2)
    d_row = _smoothed(a, b, c, load(derived, at + 3), load(derived, at + 4))
    a, b = load(smooth, at), load(smooth, at + 1)
    return d_row, _derived(a, b, load(smooth, at + 3), load(smooth, at + 4))


@helper
def _gray_row(
    smooth: Planes, derived: Planes, width: int, d_row: Row, d_col: Row, magnitude: Row
) -> None:
    for col in range(0, width, LANES):
        y, x = _filter_along(smooth, derived, 0, col)
        store(d_row, col, y)
        store(d_col, col, x)
        store(magnitude, col, math.sqrt(y * y + x * x))


@helper
def _colour_row(
    smooth: Planes,
    derived: Planes,
    width: int,
    d_row: Row,
    d_col: Row,
    magnitude: Row,
    signless: NDArray[np.int32],
) -> None:
    """Liu's equations 1 and 2, in forms that cannot give the root of a negative or 0/0.

    The first plane's gradient gives its sign to the eigenvector.
    """
    for col in range(0, width, LANES):
        first_y, first_x = _filter_along(smooth, derived, 0, col)
        yy, xy, xx = first_y * first_y, first_x * first_y, first_x * first_x
        for channel in range(1, len(smooth)):
            y, x = _filter_along(smooth, derived, channel, col)
            yy, xy, xx = yy + y * y, xy + x * y, xx + x * x
        half_gap = 0.5 * (xx - yy)
        root = math.sqrt(half_gap * half_gap + xy * xy)
        size, major = math.sqrt(0.5 * (xx + yy) + root), root + abs(half_gap)
        y, x = where(half_gap >= 0, xy, major), where(half_gap >= 0, major, xy)
        lead = y * first_y + x * first_x
        store(d_row, col, where(lead < 0, -y, y))
        store(d_col, col, where(lead < 0, -x, x))
        store(magnitude, col, size)
        store(signless, col, abs(lead) < 0.5 * size * major)


@helper
def _change_along_edges(
    above: Row, middle: Row, below: Row, d_row: Row, d_col: Row, logs: NDArray[np.int32]
) -> None:
    """How fast the magnitude changes square to the gradient, which on an edge is by noise alone."""
    for col in columns(logs):
        down, right = below[col + 1] - above[col + 1], middle[col + 2] - middle[col]
        y, x = d_row[col], d_col[col]
        logs[col] = log_sample(abs(down * x - right * y) / math.sqrt(x * x + y * y + F32(1e-20)))


@helper
def _peaks(
    above: Row,
    middle: Row,
    below: Row,
    d_row: Row,
    d_col: Row,
    signless: NDArray[np.int32],
    points: Points,
) -> None:
    """Keep the maxima along the axis nearest to the gradient."""
    for col in range(0, len(points), LANES):
        y, x, unsigned = load(d_row, col), load(d_col, col), load(signless, col)
        store_peaks(
            (above, middle, below), col, abs(y) > abs(x), heading_of(y, x), unsigned, points
        )
