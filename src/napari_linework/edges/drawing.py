"""Edge points of a drawing: the middles of its strokes, and the outlines of its filled regions."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_linework.compiled import F32, columns, helper, kernel
from napari_linework.edge_map import EdgeMap, heading_of, pack, unit_noise
from napari_linework.edges.gradient import gradient_edges
from napari_linework.edges.intensity import Planes
from napari_linework.planes import Plane

Ink = NDArray[np.uint8]
STROKE = 4.0
"""The strength of a stroke's points, where the noise is 1. They fall to half at junctions."""

_THICKEST = 3
_RADIUS = 3
_FILL = 32.0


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


def label_colours(labels: NDArray[Any]) -> Planes:
    """A colour for each label, far from the background's and from those of the next labels."""
    turns = np.array([0.8191725134, 0.6710436067, 0.5497004779])[:, None, None]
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
def _stroke_points(ink: Ink, points: NDArray[np.int32]) -> None:
    height, width = ink.shape
    inked = np.empty(width + 1, np.int32)
    for row in range(height):
        count = 0
        for col in range(width):
            inked[np.uintp(count)] = col
            count += ink[row, col]
        for col in inked[:count]:
            points[row, col] = _stroke_point(ink, row, col)


@helper
def _stroke_point(ink: Ink, row: int, col: int) -> int:
    """The stroke's direction is that of the ink joined to this pixel, and its middle is that of
    the run of ink across it."""
    height, width = ink.shape
    top, bottom = max(row - _RADIUS, 0), min(row + _RADIUS + 1, height)
    left, right = max(col - _RADIUS, 0), min(col + _RADIUS + 1, width)
    count = sum_y = sum_x = sum_yy = sum_xx = sum_xy = 0
    for near_row in range(top, bottom):
        for near_col in range(left, right):
            y, x = near_row - row, near_col - col
            weight = ink[np.uintp(near_row), np.uintp(near_col)] * max(14 - y * y - x * x, 0)
            count, sum_y, sum_x = count + weight, sum_y + weight * y, sum_x + weight * x
            sum_yy, sum_xx = sum_yy + weight * y * y, sum_xx + weight * x * x
            sum_xy += weight * x * y
    yy, xx = count * sum_yy - sum_y * sum_y, count * sum_xx - sum_x * sum_x
    xy = count * sum_xy - sum_x * sum_y
    root = math.sqrt((xx - yy) ** 2 / 4 + xy * xy)
    major = root + abs(xx - yy) / 2
    along_rows = xx >= yy
    heading = heading_of(major, -xy) if along_rows else heading_of(-xy, major)
    before = _run(ink, row, col, -1, along_rows)
    after = _run(ink, row, col, 1, along_rows)
    if before + after > _THICKEST + 1:  # a crossing, whose middle is unknown
        return pack(STROKE / 2, heading, 0.0, along_rows, True)
    if not 0 <= after - before <= 1:
        return 0
    strength = STROKE * (0.5 + root / (xx + yy + 1e-9))
    return pack(strength, heading, (after - before) / 2, along_rows, True)


@helper
def _run(ink: Ink, row: int, col: int, way: int, along_rows: bool) -> int:
    for step in range(1, _THICKEST + 3):
        at_row, at_col = (row + way * step, col) if along_rows else (row, col + way * step)
        if not (0 <= at_row < ink.shape[0] and 0 <= at_col < ink.shape[1] and ink[at_row, at_col]):
            return step - 1
    return _THICKEST + 2
