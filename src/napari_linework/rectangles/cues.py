"""What the image says about a box, and the score that weighs it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_linework.compiled import helper, kernel
from napari_linework.edge_map import faces, heading_of, strength_of
from napari_linework.lines import LINE, Line, Lines, point_at
from napari_linework.rectangles.boxes import (
    Box,
    Boxes,
    copy_box,
    intersect_sides,
    overall_support,
    point_in,
    set_side,
    side_length,
    square_up,
)
from napari_linework.rectangles.fit import fit_sides, new_trace
from napari_linework.sampling import bilinear, step_across, value_at

Planes = NDArray[np.float32]
Floats = NDArray[np.float64]


class Cues(NamedTuple):
    """The columns of a table of cues."""

    support: float
    """The support of the worst side, blended with that of the whole outline; 0 to 1."""
    turn: float
    """How far, in radians, the sides are from square."""
    size: float
    """Log of the width in the image's pixels, up to `_LARGE`: chance makes small boxes."""
    run_on: float
    """How much of the sides' edges goes on past the corners, 0 to 1."""
    hollow: float
    """How far the corners are like the outside, as an ellipse's are."""
    distinct: float
    """How far the inside differs from what lies beyond every side."""
    shadow: float
    """In a colour image, how far the box is just darker than its surroundings."""
    coarse: float
    """How far the box is a mere blob at a level beyond the second."""


# Fitted by `benchmarks/fit_score.py`. A box is a rectangle if its score is above 0.
WEIGHTS = Cues(
    support=18.7,
    turn=-57.1,
    size=3.8,
    run_on=-20.0,
    hollow=-26.8,
    distinct=6.0,
    shadow=-4.5,
    coarse=-3.5,
)
BIAS = -18.6
SUPPORT, TURN, SIZE, RUN_ON, HOLLOW, DISTINCT, SHADOW, COARSE = range(len(WEIGHTS))

_CUES = len(Cues._fields)
_REACH = 1.6
_SAMPLES = 12
_LEAST_SIDE, _LEAST_SUPPORT, _MOST_TURN = 0.2, 0.4, 0.16
_LARGE = 48.0
_ASIDE = 1.7
_UNEVEN = 0.35
_JPEG_STEP = 4.0


def rough_score(support: Floats, run_on: Floats, width: Floats) -> Floats:
    """The score of boxes of which only these cues are known; `width` is in the image's pixels."""
    size = np.log(np.clip(width, 1, _LARGE))
    return BIAS + WEIGHTS.support * support + WEIGHTS.run_on * run_on + WEIGHTS.size * size


@kernel
def examine(
    boxes: Boxes,
    points: NDArray[np.int32],
    noise: NDArray[np.float32],
    planes: Planes,
    units: NDArray[np.float32],
    scale: int,
    skewed: bool,
) -> tuple[Boxes, Floats]:
    """Fit rough boxes in place, and return those that are worth a score, with their cues."""
    cues = np.zeros((len(boxes), _CUES))
    sides, square, trace = np.empty(4, LINE), np.empty(4, LINE), new_trace()
    steps, inside = np.empty((4, len(planes))), np.empty(len(planes))
    count = 0
    for index in range(len(boxes)):
        box = boxes[index]
        if not fit_sides(box, points, noise, _REACH, _SAMPLES, _LEAST_SIDE, sides, trace):
            continue
        row = cues[count]
        row[SUPPORT] = overall_support(box, sides)
        row[TURN] = square_up(sides, square, skewed)
        if row[SUPPORT] < _LEAST_SUPPORT or not row[TURN] < _MOST_TURN:
            continue
        intersect_sides(square, box)
        width = min(side_length(box, 0), side_length(box, 1))
        if not width > (4 if scale <= 2 else 7):  # so small, any blob is a rectangle
            continue
        strength = 1.0
        for side in range(4):
            set_side(square[side], box, side)
            strength *= sides[side].strength + 0.1 * sides[side].noise
        strength **= 0.25
        # A side that is far fainter than the others is likely the background's, not this shape's.
        faintest = min(sides[0].strength, sides[1].strength, sides[2].strength, sides[3].strength)
        row[SUPPORT] *= min(0.5 + 0.5 * faintest / (_UNEVEN * strength), 1.0)
        row[SIZE] = math.log(min(width * scale, _LARGE))
        row[COARSE] = max(math.log2(scale) - 1, 0) * max(1 - width / 32, 0)
        _steps(square, planes, steps)
        if _is_jpeg_block(square, steps, units):
            continue
        row[RUN_ON] = _points_beyond(square, points, width) / 2
        row[RUN_ON] += _steps_beyond(square, planes, steps, width, strength) / 2
        row[HOLLOW] = max(_hollow(box, planes, steps, strength) - 0.3, 0.0)
        row[DISTINCT] = _distinct(box, square, planes, inside, strength)
        # A large box has sides enough to speak for it, and clutter enough to borrow some from.
        large = min(max(math.log2(width * scale / (2 * _LARGE)), 0.0), 1.0)
        row[DISTINCT] *= 1 - large
        row[SUPPORT] -= large * (1 - row[SUPPORT])
        row[SHADOW] = _shadow(steps, strength)
        copy_box(box, boxes[count])
        count += 1
    return boxes[:count], cues[:count]


@helper
def _past_corner(side: Line, sample: int, width: float) -> float:
    return side.half + 2.5 + sample * max(1.5, 0.065 * width)


@helper
def _points_beyond(sides: Lines, points: NDArray[np.int32], width: float) -> float:
    """How many edge points like each side's lie past its ends."""
    total = 0.0
    for line in sides:
        heading = heading_of(line.d_col, -line.d_row) + (128 if line.polarity < 0 else 0)
        for sample in range(8):
            beyond = _past_corner(line, sample >> 1, width)
            best = 0.0
            for aside in (-0.8, 0.0, 0.8):
                row, col = point_at(line, beyond if sample & 1 else -beyond, aside)
                y, x = np.uintp(round(row)), np.uintp(round(col))
                if y < points.shape[0] and x < points.shape[1]:
                    point = points[y, x]
                    if point and faces(point, heading, 14, line.polarity == 0):
                        best = max(best, strength_of(point))
            total += min(best / (0.6 * line.strength + 1e-9), 1.0)
    return total / 32


@helper
def _steps(sides: Lines, planes: Planes, steps: Floats) -> None:
    """Fill (4, channels) `steps` with inside minus outside across each side."""
    for side, line in enumerate(sides):
        for plane in range(len(planes)):
            total = 0.0
            for sample in range(6):
                total += step_across(
                    line, planes, plane, 0.15 * line.half * (2 * sample - 5), -_ASIDE
                )
            steps[side, plane] = total / 6


@helper
def _is_jpeg_block(sides: Lines, steps: Floats, units: NDArray[np.float32]) -> bool:
    """Compression leaves upright boxes in smooth areas, a few gray levels high."""
    squares = 0.0
    for side in range(4):
        for plane in range(len(units)):
            squares += (steps[side, plane] * units[plane] / units[0]) ** 2 / 4
    upright = min(abs(sides[0].d_row), abs(sides[0].d_col)) < 0.1
    return upright and 0 < squares < _JPEG_STEP**2


@helper
def _hollow(box: Box, planes: Planes, steps: Floats, strength: float) -> float:
    """How much of the step from inside to outside lies between each corner and its two sides."""
    total = 0.0
    for corner in range(4):
        u, v = (0.91 if corner in (1, 2) else 0.09), (0.91 if corner > 1 else 0.09)
        (row, col), (row_u, col_u) = point_in(box, u, v), point_in(box, u, 0.5)
        row_v, col_v = point_in(box, 0.5, v)
        drop, power = 0.0, (0.3 * strength) ** 2
        for plane in range(len(planes)):
            step = (steps[corner, plane] + steps[corner - 1, plane]) / 2
            beside = bilinear(planes, plane, row_u, col_u) + bilinear(planes, plane, row_v, col_v)
            drop += step * (beside / 2 - bilinear(planes, plane, row, col))
            power += step**2
        total += min(max(drop / power, 0.0), 1.0)
    return total / 4


@helper
def _distinct(box: Box, sides: Lines, planes: Planes, inside: Floats, strength: float) -> float:
    """The log of the least difference between the inside and a strip outside a side, over the
    difference that a plain step of the sides' strength makes."""
    for plane in range(len(planes)):
        inside[plane] = 0
        for sample in range(16):
            row, col = point_in(box, 0.14 + 0.24 * (sample & 3), 0.14 + 0.24 * (sample >> 2))
            inside[plane] += bilinear(planes, plane, row, col) / 16
    least = np.inf
    for line in sides:
        squares = 0.0
        for plane in range(len(planes)):
            outside = 0.0
            for sample in range(4):
                outside += (
                    value_at(line, planes, plane, 0.22 * line.half * (2 * sample - 3), 3.75) / 4
                )
            squares += (outside - inside[plane]) ** 2
        least = min(least, squares)
    return min(math.log(max(math.sqrt(least) / (2.35 * strength), 0.8)), 1.0)


@helper
def _steps_beyond(
    sides: Lines, planes: Planes, steps: Floats, width: float, strength: float
) -> float:
    """How much of the step across each side remains past its ends."""
    total = 0.0
    for side, line in enumerate(sides):
        for way in (-1.0, 1.0):
            remains, power = 0.0, (0.3 * strength) ** 2
            for plane in range(len(planes)):
                power += steps[side, plane] ** 2
                for sample in range(3):
                    beyond = way * _past_corner(line, sample, width)
                    remains += (
                        steps[side, plane] * step_across(line, planes, plane, beyond, -_ASIDE) / 3
                    )
            total += min(max(remains / power, 0.0), 1.0)
    return total / 8


@helper
def _shadow(steps: Floats, strength: float) -> float:
    """The share of the sides' steps that is darkening. A gray image has no colour, and so gives
    0."""
    darker = size = colour = 0.0
    for step in steps:
        squares = 0.0
        for value in step[1:]:
            squares += value**2
        darker, size = darker - step[0], size + math.sqrt(4 * squares + step[0] ** 2)
        colour += math.sqrt(squares)
    return max(darker, 0.0) / (size + strength) * min(colour / (0.03 * size + 1e-9), 1.0)
