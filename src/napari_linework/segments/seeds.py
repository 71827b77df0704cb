"""The edge points that elementary segments grow from."""

import numpy as np

from napari_linework.arrays import Noise, Points
from napari_linework.execution.compiled import helper, subkernel
from napari_linework.execution.lanes import (
    LANES,
    Lanes,
    as_int,
    lane_bits,
    lane_numbers,
    load,
    lowest_bit,
    store,
    take,
    where,
)
from napari_linework.primitives.edge_map import (
    NOISE_CELL,
    NORMALS,
    TURN,
    faces,
    is_signless,
    noise_cell,
    position_of,
    weakest_point,
)
from napari_linework.primitives.lines import counting_order

_TANGENTS = NORMALS[:128, ::-1] * [1, -1]
_STEPS = (_TANGENTS / abs(_TANGENTS).max(1, keepdims=True)).astype(np.float32).T.copy()
"""(2, 128): for each heading, the step along its tangent to the next row or column."""
_CROSSING = TURN // 8 + 4  # a diagonal line, whose normals noise tips either way, counts as both
_SHORTEST_CHECKED = 7  # a piece this long covers most of the places that `_has_company` looks at


@subkernel
def find_seeds(
    points: Points, noise: Noise, ceiling: float, threshold: float, turn: int, shortest: int
) -> Points:
    """The points above `threshold` times the noise where lines cross a lattice, strongest first.

    The lattice catches every line of `shortest` pixels. A seed is ``row << 16 | col``.
    """
    seeds = _on_lattice(points, noise, ceiling, threshold, max(shortest - 1, 4))
    ranks, count = np.empty(len(seeds), np.uint16), 0
    for first in range(0, len(seeds), LANES):
        place = take(seeds, first + lane_numbers())
        at = (place >> 16) * points.shape[1] + (place & 0xFFFF)
        seed, wanted = take(points, at), lane_numbers() < len(seeds) - first
        if shortest >= _SHORTEST_CHECKED:
            wanted &= _has_company(points, at, seed, turn)
        bits, rank = lane_bits(wanted), 255 - (seed >> 23)
        while bits:
            lane, bits = lowest_bit(bits), bits & (bits - 1)
            seeds[np.uintp(count)], ranks[np.uintp(count)] = place[lane], rank[lane]
            count += 1
    order = counting_order(ranks[:count], 256)
    for index in range(count):
        order[index] = seeds[np.uintp(order[index])]
    return order


@subkernel
def _on_lattice(
    points: Points, noise: Noise, ceiling: float, threshold: float, spacing: int
) -> Points:
    """Level lines are met in every few columns, and steep ones in every few rows."""
    height, width = points.shape
    seeds, count = np.empty(2 * (height // spacing + 1) * (width + spacing), np.int32), 0
    limits = np.empty((2, width + LANES), np.int32)
    for row in range(height):
        if row % NOISE_CELL == 0:
            _set_limits(limits[0], noise, row, width, spacing, ceiling, threshold)
            _set_limits(limits[1], noise, row, width, 1, ceiling, threshold)
        for steep in range(1 + (row % spacing == 0)):
            stride = 1 if steep else spacing
            size = (width + stride - 1) // stride
            for first in range(0, size, 3 * LANES):  # one loop over bits for three lanefuls
                bits = 0
                for slot in range(first, min(first + 3 * LANES, size), LANES):
                    slots = slot + lane_numbers()
                    point = take(points, row * width + slots * stride)
                    strong = (point >= load(limits[steep], slot)) & (slots < size)
                    crossing = faces(point, 0 if steep else TURN // 4, _CROSSING, True)
                    bits |= lane_bits(strong & crossing) << (slot - first)
                while bits:
                    seeds[np.uintp(count)] = row << 16 | (first + lowest_bit(bits)) * stride
                    count, bits = count + 1, bits & (bits - 1)
    return seeds[:count]


@helper
def _set_limits(
    limits: Points,
    noise: Noise,
    row: int,
    width: int,
    stride: int,
    ceiling: float,
    threshold: float,
) -> None:
    """The weakest seed in every `stride`-th column."""
    for slot in range(0, (width + stride - 1) // stride, LANES):
        level = take(noise, noise_cell(noise, row, (slot + lane_numbers()) * stride))
        store(limits, slot, weakest_point(threshold * min(level, ceiling)))


@helper
def _has_company(points: Points, at: Lanes, seed: Lanes, turn: int) -> Lanes:
    """Whether three of four places along a seed's tangent have a point like it.

    It takes no branch, so it is far cheaper than a growth that fails.
    """
    down, right, count = take(_STEPS[0], seed & 127), take(_STEPS[1], seed & 127), 0
    row, col = position_of(seed, 4, 4)  # kept positive, as `as_int` rounds towards 0
    for place in (-3, -2, 2, 3):
        alike = False
        for rounding in (0.001, 0.999):  # the two pixels astride the tangent
            rows = as_int(row + place * down + rounding) - 4
            cols = as_int(col + place * right + rounding) - 4
            point = take(points, at + rows * points.shape[1] + cols)
            alike |= (point != 0) & faces(point, seed, turn, is_signless(seed))
        count += alike
    # Two do on a diagonal, where a short line has few points, and its seed may be the last.
    return count >= where(min(abs(down), abs(right)) > 0.7, 2, 3)
