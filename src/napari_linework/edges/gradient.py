"""Sub-pixel edge points from the colour gradient (Liu 2007, section 3)."""

import math

import numpy as np
from numpy.typing import NDArray

from napari_linework.compiled import F32, columns, helper, kernel
from napari_linework.edge_map import NOISE_CELL, EdgeMap, Row, heading_of, point_if_peak
from napari_linework.edges.intensity import Planes
from napari_linework.edges.noise import log_sample, new_tally, noise_levels, tally_row
from napari_linework.threads import scratch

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
    tally = _stream(planes, points)
    return EdgeMap(points, noise_levels(tally, _NOISE_GAIN, _QUANTUM_NOISE * quantum))


@kernel
def _stream(planes: Planes, points: NDArray[np.int32]) -> NDArray[np.float64]:
    channels, height, width = planes.shape
    smooth, derived = np.empty(width + 4, F32), np.empty(width + 4, F32)
    d_rows, d_cols = np.empty((_RING, width), F32), np.empty((_RING, width), F32)
    magnitudes = np.empty((_RING, width + 2), F32)
    signless = np.zeros((_RING, width), np.int32)
    other, tensor = np.empty((2, width), F32), np.empty((3, width), F32)
    logs, tally = np.empty(width, np.int32), new_tally(height, width)
    for ahead in range(height + 1):
        if ahead < height:
            slot = ahead % _RING
            d_row, d_col, magnitude = d_rows[slot], d_cols[slot], magnitudes[slot, 1:-1]
            for channel in range(channels):
                down, right = (other[0], other[1]) if channel else (d_row, d_col)
                _filter_down(planes[channel], ahead, smooth[2:-2], derived[2:-2])
                _filter_along(smooth, derived, down, right)
                if channels > 1:
                    _add_to_tensor(down, right, channel == 0, tensor[0], tensor[1], tensor[2])
            if channels > 1:
                _eigen(tensor[0], tensor[1], tensor[2], d_row, d_col, magnitude, signless[slot])
            else:
                for col in range(width):
                    magnitude[col] = math.sqrt(d_row[col] * d_row[col] + d_col[col] * d_col[col])
            magnitudes[slot, 0], magnitudes[slot, -1] = magnitude[0], magnitude[-1]
        row = ahead - 1
        if row >= 0:
            slot = row % _RING
            above, middle = magnitudes[max(row - 1, 0) % _RING], magnitudes[slot]
            below = magnitudes[min(ahead, height - 1) % _RING]
            _peaks(above, middle, below, d_rows[slot], d_cols[slot], signless[slot], points[row])
            if row % 4 == 2:
                _change_along_edges(above, middle, below, d_rows[slot], d_cols[slot], logs)
                tally_row(logs, tally[row // NOISE_CELL])
    return tally


@helper
def _repeat_ends(row: Row) -> None:
    row[0] = row[1] = row[2]
    row[-1] = row[-2] = row[-3]


@helper
def _smoothed(a: float, b: float, c: float, d: float, e: float) -> float:
    return _SMOOTH[0] * c + _SMOOTH[1] * (b + d) + _SMOOTH[2] * (a + e)


@helper
def _derived(a: float, b: float, d: float, e: float) -> float:
    return _DERIVE[0] * (d - b) + _DERIVE[1] * (e - a)


@helper
def _filter_down(plane: Planes, row: int, smooth: Row, derived: Row) -> None:
    last = len(plane) - 1
    a, b, c = plane[max(row - 2, 0)], plane[max(row - 1, 0)], plane[row]
    d, e = plane[min(row + 1, last)], plane[min(row + 2, last)]
    for col in columns(smooth):
        smooth[col] = _smoothed(a[col], b[col], c[col], d[col], e[col])
    gain = F32(1 if 0 < row < len(plane) - 1 else 2)  # a ramp keeps its slope to the border
    for col in columns(derived):
        derived[col] = gain * _derived(a[col], b[col], d[col], e[col])


@helper
def _filter_along(smooth: Row, derived: Row, d_row: Row, d_col: Row) -> None:
    _repeat_ends(smooth)
    _repeat_ends(derived)
    for col in columns(d_row):
        d_row[col] = _smoothed(
            derived[col], derived[col + 1], derived[col + 2], derived[col + 3], derived[col + 4]
        )
    for col in columns(d_col):
        d_col[col] = _derived(smooth[col], smooth[col + 1], smooth[col + 3], smooth[col + 4])
    d_col[0] *= 2
    d_col[-1] *= 2


@helper
def _add_to_tensor(d_row: Row, d_col: Row, first: bool, yy: Row, xy: Row, xx: Row) -> None:
    """Add one channel to Liu's matrix M."""
    for col in columns(d_row):
        y, x = d_row[col], d_col[col]
        yy[col] = y * y + (F32(0) if first else yy[col])
        xy[col] = x * y + (F32(0) if first else xy[col])
        xx[col] = x * x + (F32(0) if first else xx[col])


@helper
def _eigen(
    yy: Row, xy: Row, xx: Row, d_row: Row, d_col: Row, magnitude: Row, signless: NDArray[np.int32]
) -> None:
    """Liu's equations 1 and 2, in forms that cannot give the root of a negative or 0/0.

    The first plane's gradient comes in through `d_row` and `d_col`, and gives its sign to the
    eigenvector that replaces it.
    """
    for col in columns(d_row):
        half_gap, mixed = F32(0.5) * (xx[col] - yy[col]), xy[col]
        root = math.sqrt(half_gap * half_gap + mixed * mixed)
        value = F32(0.5) * (xx[col] + yy[col]) + root
        major = root + abs(half_gap)
        y, x = (mixed, major) if half_gap >= 0 else (major, mixed)
        lead = y * d_row[col] + x * d_col[col]
        magnitude[col] = size = math.sqrt(value)
        signless[col] = abs(lead) < F32(0.5) * size * major
        d_row[col], d_col[col] = (-y, -x) if lead < 0 else (y, x)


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
    points: NDArray[np.int32],
) -> None:
    """Keep the maxima along the axis nearest to the gradient."""
    for col in columns(points):
        y, x = d_row[col], d_col[col]
        points[col] = point_if_peak(
            above, middle, below, col, abs(y) > abs(x), heading_of(y, x), signless[col] != 0
        )
