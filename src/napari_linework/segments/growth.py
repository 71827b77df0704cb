"""Elementary segments grown from edge points, strongest seed first, along their own fit."""

import math
from typing import NamedTuple

import numpy as np

from napari_linework.arrays import Noise, Points
from napari_linework.execution.compiled import F32, helper, kernel
from napari_linework.primitives.edge_map import (
    NORMALS,
    EdgeMap,
    faces,
    heading_of,
    is_signless,
    noise_at,
    offset_of,
    runs_along_rows,
    strength_of,
    typical_level,
    weakest_point,
)
from napari_linework.primitives.lines import LINE, Line, Lines, mark_unmeasured
from napari_linework.segments.seeds import find_seeds

_BUSIEST = 1.4  # a level further above the typical one is mostly structure, and raises no threshold
_SEED_SLOPE_WEIGHT = F32(6)  # the seed's normal counts as much as four points in a row


class Growth(NamedTuple):
    """What a segment takes in as it grows."""

    seed: float
    """The least strength of a seed, over the noise."""
    keep: float
    """The least strength of any other point, over the noise."""
    fade: float
    """The least strength of a point, as a share of the seed's."""
    turn: int
    """How far a point's normal may differ from the line's, in 256ths of a turn."""
    distance: float
    """How far a point may lie from the line, in pixels."""
    gap: int
    """The most steps in a row that may find no point."""
    points: int
    """The least length, in pixels, that points must cover."""


def grow_pieces(edges: EdgeMap, growth: Growth) -> Lines:
    """Grow elementary segments. The points that they take are cleared from the map."""
    seed, keep, fade, turn, distance, gap, fewest = growth
    return _grow_all(*edges, seed, keep, fade, turn, distance, gap, fewest)


@kernel
def _grow_all(
    points: Points,
    noise: Noise,
    threshold: float,
    keep: float,
    fade: float,
    turn: int,
    distance: float,
    gap: int,
    fewest: int,
) -> Lines:
    height, width = points.shape
    flat = points.reshape(-1)
    ceiling = _BUSIEST * typical_level(noise)
    seeds = find_seeds(points, noise, ceiling, threshold, turn, fewest)
    pieces, count = np.empty(len(seeds), LINE), 0
    for place in seeds:
        row, col = place >> 16, place & 0xFFFF
        seed = points[np.uintp(row), np.uintp(col)]
        if seed == 0:
            continue
        level = noise_at(noise, row, col)
        weakest = weakest_point(max(keep * min(level, ceiling), fade * strength_of(seed)))
        piece = pieces[count]
        if _grow(flat, height, width, row, col, weakest, turn, distance, gap, fewest, piece):
            piece.noise = level
            count += 1
    return pieces[:count]


@helper
def _grow(
    flat: Points,
    height: int,
    width: int,
    row: int,
    col: int,
    weakest: int,
    turn: int,
    distance: float,
    gap: int,
    fewest: int,
    piece: Line,
) -> bool:
    """Grow one piece both ways from a seed, and say whether it is long enough to keep.

    It steps along the image axis u that is nearest to the line, and fits v = shift + slope * u
    by least squares from running sums. Both are counted from the seed's pixel.
    """
    origin = row * width + col
    seed = flat[origin]
    flat[origin] = 0
    heading, signless = seed & 255, is_signless(seed)
    normal_row, normal_col = NORMALS[heading, 0], NORMALS[heading, 1]
    level = abs(normal_row) > abs(normal_col)  # u is the column
    u_stride, v_stride = (1, width) if level else (width, 1)
    u_seed, v_seed, u_size, v_size = (
        (col, row, width, height) if level else (row, col, height, width)
    )
    normal_u, normal_v = (normal_col, normal_row) if level else (normal_row, normal_col)
    side = F32(1) if normal_v > 0 else F32(-1)
    slope = seed_slope = F32(-normal_u / normal_v)
    reach = F32(distance / abs(normal_v))
    shift = offset_of(seed) * (F32(1) if runs_along_rows(seed) == level else -slope)
    count, first, last, unsigned = 1, 0, 0, int(signless)
    sum_u, sum_v, sum_uu, sum_uv = 0.0, np.float64(shift), 0.0, 0.0
    strength = strength_of(seed)
    for step in (1, -1):
        u, missed = 0, 0
        while missed <= min(gap, count >> 1):
            u += step
            expected = shift + slope * F32(u)
            v = np.int64(np.rint(expected))
            if not ((0 <= u_seed + u < u_size) & (0 < v_seed + v < v_size - 1)):
                break
            at = origin + u * u_stride + v * v_stride
            aside = 1 if expected > v else -1
            # Chosen without a branch: which of two pixels holds the point is a toss-up.
            move = aside * (not _fits(flat[np.uintp(at)], weakest, heading, turn, signless))
            point = flat[np.uintp(at + move * v_stride)]
            if not _fits(point, weakest, heading, turn, signless):
                move, point = -aside, flat[np.uintp(at - aside * v_stride)]
                if not _fits(point, weakest, heading, turn, signless):
                    missed += 1
                    continue
            v, at = v + move, at + move * v_stride
            found = F32(v) + offset_of(point) * (
                F32(1) if runs_along_rows(point) == level else -slope
            )
            if abs(found - expected) > reach:
                missed += 1
                continue
            flat[np.uintp(at)] = 0
            missed, count, first, last = 0, count + 1, min(first, u), max(last, u)
            sum_u, sum_v = sum_u + u, sum_v + found
            sum_uu, sum_uv = sum_uu + u * u, sum_uv + u * np.float64(found)
            strength += strength_of(point)
            unsigned += is_signless(point)
            if count & 3 == 0:
                shift, slope = _fit(count, sum_u, sum_v, sum_uu, sum_uv, seed_slope)
                if count & 7 == 0:
                    to_v, to_u = side, -side * slope
                    heading = heading_of(to_v, to_u) if level else heading_of(to_u, to_v)
    if count < 3 or count < fewest * abs(normal_v):
        return False
    shift, slope = _fit(count, sum_u, sum_v, sum_uu, sum_uv, seed_slope)
    stretch = math.sqrt(1 + np.float64(slope) ** 2)
    middle = (first + last) / 2
    u_middle, v_middle = u_seed + middle, v_seed + shift + slope * middle
    piece.row, piece.col = (v_middle, u_middle) if level else (u_middle, v_middle)
    pace = (side if level else -side) / stretch
    piece.d_row, piece.d_col = (slope * pace, pace) if level else (pace, slope * pace)
    piece.half = (last - first) / 2 * stretch
    piece.votes, piece.strength = count * stretch, strength / count
    piece.polarity = not signless and 2 * unsigned < count
    mark_unmeasured(piece)
    return True


@helper
def _fits(point: int, weakest: int, heading: int, turn: int, signless: bool) -> bool:
    return (point >= weakest) & faces(point, heading, turn, signless)


@helper
def _fit(
    count: int, sum_u: float, sum_v: float, sum_uu: float, sum_uv: float, seed_slope: float
) -> tuple[float, float]:
    weight = _SEED_SLOPE_WEIGHT * count
    slope = (count * sum_uv - sum_u * sum_v + weight * seed_slope) / (
        count * sum_uu - sum_u * sum_u + weight
    )
    return F32((sum_v - slope * sum_u) / count), F32(slope)
