"""Edge points of a drawing: the middles of its strokes, and the outlines of its filled regions."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Planes, Points
from napari_linework.edges.gradient import gradient_edges
from napari_linework.execution.compiled import F32, columns, helper, kernel
from napari_linework.execution.lanes import LANES, Lanes, lane_bits, load, lowest_bit, take, where
from napari_linework.planes import Plane
from napari_linework.primitives.edge_map import EdgeMap, heading_of, pack, unit_noise

Ink = NDArray[np.uint8]
STROKE = 4.0
"""The strength of a stroke's points, where the noise is 1. They fall to half at junctions."""

LABEL_TURNS = np.sqrt([2, 3, 5, 7, 11, 13]) % 1
"""How far each plane's value turns from one label to the next. In six, no two labels look alike."""

_THICKEST = 3
_MARGIN = _THICKEST + 2
_FILL = 32.0
_WINDOW = np.array(
    [(y, x, 14 - y * y - x * x) for y in range(-3, 4) for x in range(-3, 4) if y * y + x * x < 14]
)
"""The offsets and the weights of the pixels that give a stroke's direction."""


def ink_of(plane: Plane) -> Ink:
    """The rarer of a two-colour plane's colours, so that black on white is like white on black."""
    pixels = plane.pixels
    first = 0 if plane.valid is None else plane.valid.argmax()
    differs = pixels != pixels.reshape(-1, pixels.shape[2])[first]
    ink = differs[..., 0] if pixels.shape[2] == 1 else differs.any(-1)
    if plane.valid is None:
        return (~ink if 2 * np.count_nonzero(ink) > ink.size else ink).view(np.uint8)
    flip = 2 * np.count_nonzero(ink & plane.valid) > np.count_nonzero(plane.valid)
    return ((ink ^ flip) & plane.valid).view(np.uint8)


def label_numbers(pixels: NDArray[Any]) -> NDArray[Any]:
    """A number for each object of a label image, which may give it a colour instead. Black is 0."""
    return pixels[..., 0] if pixels.shape[-1] == 1 else pixels @ np.array([65521.0, 257.0, 1.0])


def label_colours(labels: NDArray[Any]) -> Planes:
    """A colour for each label, far from the background's."""
    turns = LABEL_TURNS[:, None, None]
    return ((labels * turns % 1 + 0.5) * (labels != 0)).astype(F32)


def stroke_edges(ink: Ink) -> tuple[EdgeMap, Ink | None]:
    """The middles of strokes up to 3 px wide, and the ink that is thicker, if there is any."""
    filled, any_filled = _filled(ink)
    points = np.zeros(ink.shape, np.int32)
    _stroke_points(ink - filled if any_filled else ink, points)
    return EdgeMap(points, unit_noise(ink.shape)), filled if any_filled else None


def outline_edges(filled: Ink, colours: Planes | None) -> tuple[EdgeMap, Planes]:
    """The outlines of filled regions, and the planes that they were found in."""
    planes = filled[None] * (F32(_FILL) if colours is None else colours * F32(_FILL))
    edges = gradient_edges(planes)
    edges.noise[:] = 1
    return edges, planes


@kernel
def _filled(ink: Ink) -> tuple[Ink, bool]:
    """The ink in or beside a solid square too large for a stroke. Beside, to keep corners sharp."""
    height, width = ink.shape
    filled = np.zeros((height, width), np.uint8)
    solid = np.empty(width, np.uint8)
    found = False
    for row in range(height - _THICKEST):
        a, b, c, d = ink[row], ink[row + 1], ink[row + 2], ink[row + 3]
        for col in range(width):
            solid[col] = a[col] & b[col] & c[col] & d[col]
        squares = np.uint8(0)
        for col in columns(solid[_THICKEST:]):
            squares |= np.uint8(_square_at(solid, col))
        if squares:
            found = True
            for col in range(width - _THICKEST):
                if _square_at(solid, col):
                    inner = 0 < col < width - 4 and solid[col - 1] and solid[col + 4]
                    left, right = (col + 1, col + 3) if inner else (col - 2, col + _THICKEST + 3)
                    for near in range(max(row - 2, 0), min(row + _THICKEST + 3, height)):
                        for beside in range(max(left, 0), min(right, width)):
                            filled[near, beside] = ink[near, beside]
    return filled, found


@helper
def _square_at(solid: Ink, col: int) -> int:
    return solid[col] & solid[col + 1] & solid[col + 2] & solid[col + 3]


@kernel
def _stroke_points(ink: Ink, points: Points) -> None:
    height, width = ink.shape
    stride = width + _MARGIN + LANES
    framed = np.zeros((height + 2 * _MARGIN, stride), np.int32)
    for row in range(height):
        source, target = ink[row], framed[row + _MARGIN, _MARGIN:]
        for col in range(width):
            target[col] = source[col]
    inked, count = np.empty(framed.size, np.int32), 0
    for first in range(0, framed.size - LANES, LANES):
        bits = lane_bits(load(framed, first) != 0)
        while bits:
            inked[np.uintp(count)] = first + lowest_bit(bits)
            count, bits = count + 1, bits & (bits - 1)
    for first in range(0, count, LANES):
        found = _stroke_point(framed, load(inked, first))
        for lane in range(min(LANES, count - first)):
            y, x = divmod(np.uint32(inked[first + lane]), np.uint32(stride))
            points[y - _MARGIN, x - _MARGIN] = found[lane]


@helper
def _stroke_point(ink: NDArray[np.int32], at: Lanes) -> Lanes:
    """The direction is that of the ink around, and the middle that of the run of ink across."""
    count = sum_y = sum_x = sum_yy = sum_xx = sum_xy = 0.0
    for y, x, weight in _WINDOW:
        mass = take(ink, at + (y * ink.shape[1] + x)) * float(weight)
        count, sum_y, sum_x = count + mass, sum_y + mass * y, sum_x + mass * x
        sum_yy, sum_xx, sum_xy = sum_yy + mass * y * y, sum_xx + mass * x * x, sum_xy + mass * x * y
    yy, xx = count * sum_yy - sum_y * sum_y, count * sum_xx - sum_x * sum_x
    xy = count * sum_xy - sum_x * sum_y
    root = math.sqrt((xx - yy) ** 2 / 4 + xy * xy)
    major, along_rows = root + abs(xx - yy) / 2, xx >= yy
    heading = heading_of(where(along_rows, major, -xy), where(along_rows, -xy, major))
    step = where(along_rows, ink.shape[1], 1)
    before, after = _run(ink, at, -step), _run(ink, at, step)
    crossing = before + after > _THICKEST + 1  # whose middle is unknown
    strength = STROKE * (0.5 + where(crossing, 0.0, root / (xx + yy + 1e-9)))
    point = pack(strength, heading, where(crossing, 0.0, (after - before) / 2), along_rows, True)
    return where(crossing | (after == before) | (after == before + 1), point, 0)


@helper
def _run(ink: NDArray[np.int32], at: Lanes, step: Lanes) -> Lanes:
    """How many pixels of ink follow in a row, up to `_MARGIN`."""
    length, going = 0, 1
    for distance in range(1, _MARGIN + 1):
        going &= take(ink, at + distance * step)
        length += going
    return length
