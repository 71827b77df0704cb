"""What the edge points say about a box. Most rough boxes go no further."""

import math

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Floats, Noise, Points
from napari_linework.execution.compiled import helper, kernel
from napari_linework.execution.lanes import (
    FLOATS,
    LANES,
    Lanes,
    lane_bits,
    lane_numbers,
    lowest_bit,
    nearest,
    repeated,
    where,
)
from napari_linework.primitives.edge_map import ask, faces, heading_of, strength_of
from napari_linework.primitives.lines import SIXTEEN_LINES, Lines, point_at
from napari_linework.primitives.sampling import Orders, delivered, fetch
from napari_linework.rectangles.boxes import (
    Box,
    Boxes,
    copy_lane,
    intersect_sides,
    put_in_lanes,
    set_side,
    side_length,
    square_up,
    width_of,
)
from napari_linework.rectangles.fit import fit_sides
from napari_linework.rectangles.score import (
    CELL_SUPPORT,
    COARSE,
    CUES,
    LARGE,
    RUN_ON,
    SIZE,
    SUPPORT,
    TURN,
    WEIGHTS,
    weigh,
)

_REACH = 1.6
_SAMPLES = 12
_LEAST_SIDE, _LEAST_SUPPORT, _MOST_TURN = 0.2, 0.4, 0.16
_UNEVEN = 0.35  # of the sides' mean strength
_RUN_ON_TURN = 14
_ASIDES = -0.8, 0.0, 0.8
_TO_COME = 1.6  # the cues still to come cost at least this many times the points' run-on


@kernel
def examine_outlines(
    boxes: Boxes, points: Points, noise: Noise, scale: int, skewed: bool, bar: float
) -> tuple[Boxes, Floats, NDArray[np.float32]]:
    """Fit rough boxes in place, and return those that may yet score above `bar`.

    With them come their cues so far, and the mean strength of their sides.
    """
    table, strengths = np.empty((len(boxes), CUES)), np.empty(len(boxes), np.float32)
    box, cues = np.empty((4, 2), FLOATS), np.empty(CUES, FLOATS)
    sides, square = np.empty(4, SIXTEEN_LINES), np.empty(4, SIXTEEN_LINES)
    trace, count = np.empty((_SAMPLES, 2, 4), FLOATS), 0
    orders = np.empty((8 * len(_ASIDES), LANES), np.int32)
    for cue in range(CUES):
        cues[cue] = 0
    for first in range(0, len(boxes), LANES):
        put_in_lanes(boxes, first, box)
        fit_sides(box, points, noise, _REACH, sides, trace, orders)
        weakest, support = _support(box, sides)
        cues[TURN] = square_up(sides, square, skewed)
        intersect_sides(square, box)
        width = width_of(box)
        hopeful = (weakest >= _LEAST_SIDE) & (support >= _LEAST_SUPPORT) & (cues[TURN] < _MOST_TURN)
        hopeful &= width > (4 if scale <= 2 else 7)  # so small, any blob is a rectangle
        hopeful &= lane_numbers() < len(boxes) - first
        if not lane_bits(hopeful):
            continue
        strength, evenness = _strength(sides)
        support *= evenness
        cues[SUPPORT] = support - largeness(width * scale) * (1 - support)
        cues[SIZE] = math.log(min(width * scale, LARGE))
        cues[COARSE] = max(math.log2(scale) - 1, 0.0) * max(1 - width / 32, 0.0)
        cues[RUN_ON] = _points_beyond(box, sides, points, orders) / 2
        run_on = where(cues[SUPPORT] > CELL_SUPPORT, -1.0, _TO_COME) * cues[RUN_ON]
        bits = lane_bits(hopeful & (weigh(cues) + WEIGHTS.run_on * run_on > bar))
        while bits:
            lane, bits = lowest_bit(bits), bits & (bits - 1)
            copy_lane(box, lane, boxes[count])
            for cue in range(CUES):
                table[count, cue] = cues[cue][lane]
            strengths[count] = strength[lane]
            count += 1
    return boxes[:count], table[:count], strengths[:count]


@helper
def largeness(width: Lanes) -> Lanes:
    """0 to 1. A large box has sides enough to speak for it, and clutter enough to borrow from."""
    return min(max(width / (2 * LARGE) - 1, 0.0), 1.0)


@helper
def past_corner(half: Lanes, sample: int, width: Lanes) -> Lanes:
    """Where, along a side, to look for its edge running on."""
    return half + 2.5 + sample * max(0.065 * width, 1.5)


@helper
def _support(box: Box, sides: Lines) -> tuple[Lanes, Lanes]:
    """That of the worst side, and one figure for all four: a rod may have round ends."""
    weakest, covered, outline = 1.0, 0.0, 1e-9
    for side in range(4):
        weakest, length = min(weakest, sides[side].score), side_length(box, side)
        covered, outline = covered + length * sides[side].score, outline + length
    return weakest, 0.55 * weakest + 0.45 * covered / outline


@helper
def _strength(sides: Lines) -> tuple[Lanes, Lanes]:
    """The sides' geometric mean, and a factor that doubts a far fainter side.

    Such a side is likely the background's, and not this shape's.
    """
    product, faintest = 1.0, np.inf
    for line in sides:
        product *= line.strength + 0.1 * line.noise
        faintest = min(faintest, line.strength)
    strength = math.sqrt(math.sqrt(product))
    return strength, min(0.5 + 0.5 * faintest / (_UNEVEN * strength), 1.0)


@helper
def _points_beyond(box: Box, sides: Lines, points: Points, orders: Orders) -> Lanes:
    """The share of places past the corners that have an edge point like their side's."""
    total, width = 0.0, width_of(box)
    for side, line in enumerate(sides):
        set_side(line, box, side)
        heading = heading_of(line.d_col, -line.d_row) + where(line.polarity < 0, 128, 0)
        for slot in range(len(orders)):
            sample, aside = divmod(slot, len(_ASIDES))
            beyond = past_corner(line.half, sample >> 1, width) * (1 - 2 * (sample & 1))
            row, col = point_at(line, beyond, _ASIDES[aside])
            ask(points, nearest(row), nearest(col), orders, slot)
        fetch(points, orders)
        for first in range(0, len(orders), len(_ASIDES)):
            best = repeated(0)
            for slot in range(first, first + len(_ASIDES)):
                point = delivered(orders, slot)
                alike = faces(point, heading, _RUN_ON_TURN, line.polarity == 0)
                best = max(best, where(alike, point, 0))
            total += min(strength_of(best) / (0.6 * line.strength + 1e-9), 1.0)
    return total / 32
