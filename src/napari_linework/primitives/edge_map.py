"""The edge map: what `edges` hands to `segments` and `rectangles`.

A pixel holds no edge point (0) or one, packed in an int32 so that a tile's map stays in cache:

====== ==========================================================================
Bits   Meaning
====== ==========================================================================
0-7    heading of the normal, in 256ths of a turn from +col towards +row
8-15   sub-pixel offset of the point, in 254ths of a pixel, plus 128
16     set if that offset runs along rows, clear if along columns
17     set if the normal has no sign: centre lines, and edges of colour alone
18-30  strength, as a small float: comparing two points compares their strengths
====== ==========================================================================
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Noise, Points, Row
from napari_linework.execution.compiled import F32, I32, helper
from napari_linework.execution.lanes import (
    LANES,
    Lanes,
    as_float,
    as_int,
    bits_of,
    from_bits,
    load,
    store,
    where,
)
from napari_linework.primitives.packed_planes import PackedPlanes
from napari_linework.primitives.sampling import Orders

TURN = 256
NOISE_CELL = 32
"""Side of the square of pixels that shares one noise level."""

_STRENGTH_SHIFT = 18
_WEAKEST = 119 << 23  # the bits of 2**-8; five bits of exponent reach 2**24


class EdgeMap(NamedTuple):
    """Edge points, and the strength that noise alone has around them."""

    points: Points
    """(H, W) packed points."""
    noise: Noise
    """Standard deviation of the strength on noise, one value a `NOISE_CELL`."""


class Level(NamedTuple):
    """The edge map of a whole level of the pyramid, with the planes that it came from."""

    points: Points
    noise: Noise
    planes: PackedPlanes
    units: NDArray[np.float32]
    """The size, in the image's values, of 1 in each plane."""


def empty_level(planes: PackedPlanes, units: NDArray[np.float32]) -> Level:
    """A level whose points are yet to be filled in.

    Its map has spare columns, to be cleared, to make a row an odd number of cache lines: in an
    image 1024 px wide, all the pixels of a column would compete for one place in the cache.
    """
    _, height, width = planes.words.shape
    points = np.empty((height, (-(-width // LANES) | 1) * LANES), np.int32)
    return Level(points, unit_noise((height, width)), planes, units)


def unit_noise(shape: tuple[int, ...]) -> NDArray[np.float32]:
    """A noise level of 1 for each cell of a map."""
    return np.ones([-(-size // NOISE_CELL) for size in shape], F32)


@helper
def weakest_point(strength: float) -> int:
    """The smallest packed point that has this strength."""
    level = (bits_of(strength) - I32(_WEAKEST - (1 << 14))) >> 15
    return as_int(min(max(as_int(level), I32(1)), I32(8191)) << _STRENGTH_SHIFT)


@helper
def pack(strength: float, heading: int, offset: float, along_rows: bool, signless: bool) -> int:
    """Pack an edge point; `offset` lies within half a pixel."""
    step = as_int(as_float(offset) * F32(254) + F32(128.5))
    flags = as_int(along_rows) << 16 | as_int(signless) << 17
    return as_int(weakest_point(strength) | flags | step << 8 | heading & 255)


@helper
def strength_of(point: int) -> float:
    return from_bits((point >> _STRENGTH_SHIFT << 15) + _WEAKEST)


@helper
def offset_of(point: int) -> float:
    return as_float((point >> 8 & 255) - 128) * F32(1 / 254)


@helper
def runs_along_rows(point: int) -> bool:
    """Whether the point's offset is a change of row."""
    return point >> 16 & 1 == 1


@helper
def is_signless(point: int) -> bool:
    return point >> 17 & 1 == 1


@helper
def faces(point: int, heading: int, tolerance: int, signless: bool) -> bool:
    """Whether the point's normal is near `heading`, or near its reverse if either has no sign."""
    period = 255 >> ((point >> 17 | signless) & 1)
    return (point - heading + tolerance) & period <= 2 * tolerance


@helper
def heading_of(d_row: float, d_col: float) -> int:
    """The heading of a vector: an arctangent, good to 0.1 degrees, that vectorises."""
    rise, run = abs(as_float(d_row)), abs(as_float(d_col))
    ratio = min(rise, run) / (max(rise, run) + F32(1e-30))
    angle = ratio * (F32(32) + (F32(1) - ratio) * (F32(9.97) + F32(2.70) * ratio))
    angle = where(rise > run, F32(64) - angle, angle)
    angle = where(d_col < 0, F32(128) - angle, angle)
    angle = where(d_row < 0, F32(256) - angle, angle)
    return as_int(angle + F32(0.5))


_ANGLES = np.arange(TURN) * (2 * math.pi / TURN)
NORMALS = np.stack([np.sin(_ANGLES), np.cos(_ANGLES)], 1)
"""The unit (row, col) vector of each heading."""


@helper
def peak_offset(before: float, peak: float, after: float) -> float:
    """Where the parabola through three samples has its top."""
    offset = F32(0.5) * (after - before) / max(peak + peak - before - after, F32(1e-20))
    return min(max(offset, F32(-0.5)), F32(0.5))


@helper
def position_of(point: int, row: int, col: int) -> tuple[float, float]:
    """The sub-pixel position of the point stored at (row, col)."""
    offset, along_rows = offset_of(point), runs_along_rows(point)
    return row + where(along_rows, offset, 0.0), col + where(along_rows, 0.0, offset)


@helper
def ask(points: Points, row: Lanes, col: Lanes, orders: Orders, slot: int) -> None:
    """Order the points of lanes of pixels. After `fetch`, `delivered` returns them.

    Pixels outside the map are read as its first, which in a `Level` holds no point.
    """
    height, width = points.shape
    inside = ((row | col) >= 0) & (row < height) & (col < width)
    store(orders, slot * LANES, where(inside, row * width + col, 0))


@helper
def typical_level(noise: Noise) -> float:
    """The geometric mean of noise levels."""
    total = 0.0
    for level in noise.reshape(-1):
        total += math.log(level)
    return math.exp(total / noise.size)


@helper
def noise_cell(noise: Noise, row: float, col: float) -> int:
    """The flat index of the cell at a position, or of the nearest one."""
    rows, cols = noise.shape
    down = min(max(as_int(row * (1 / NOISE_CELL)), 0), rows - 1)
    return down * cols + min(max(as_int(col * (1 / NOISE_CELL)), 0), cols - 1)


@helper
def noise_at(noise: Noise, row: float, col: float) -> Any:
    return noise.flat[np.uintp(noise_cell(noise, row, col))]


@helper
def store_peaks(
    rows: tuple[Row, Row, Row],
    col: int,
    along_rows: Lanes,
    heading: Lanes,
    signless: Lanes,
    points: Points,
) -> None:
    """Set a row's points from `col` on: where the response peaks along the given axis, else 0.

    The three rows of the response start a column early. One neighbour may tie, as on a clean step.
    """
    above, middle, below = rows
    peak = load(middle, col + 1)
    before = where(along_rows, load(above, col + 1), load(middle, col))
    after = where(along_rows, load(below, col + 1), load(middle, col + 2))
    point = pack(peak, heading, peak_offset(before, peak, after), along_rows, signless)
    point = where((peak > before) & (peak >= after), point, 0)
    if col + LANES <= len(points):
        store(points, col, point)
    else:
        for lane in range(len(points) - col):
            points[col + lane] = point[lane]


@helper
def padded(width: int) -> int:
    """The length of a row that lanes may read and write beyond its end."""
    return (width // LANES + 2) * LANES
