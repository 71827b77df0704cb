"""Fit a rough box to sub-pixel edge points."""

import math

import numpy as np
from numpy.typing import NDArray

from napari_linework.compiled import helper, kernel, routine
from napari_linework.edge_map import (
    TURN,
    faces,
    heading_of,
    is_signless,
    noise_at,
    position_of,
    strength_of,
    weakest_point,
)
from napari_linework.lines import LINE, Line, Lines, across, along, point_at, set_span, tilt
from napari_linework.rectangles.boxes import (
    Box,
    Boxes,
    intersect_sides,
    set_side,
    side_length,
    square_up,
)

Points = NDArray[np.int32]
Trace = NDArray[np.float64]
"""(2, samples, 4): for each polarity and sample, a point's position, offset, strength and slope."""

MOST_SAMPLES = 256
_TURN = 18
_FAINTEST = 1.5
_CLEAR = 4.0
_THICKEST_STROKE = 4.0
_CORNER = 1.5  # this near a corner, the other side bends the edge


@kernel
def new_trace() -> Trace:
    return np.empty((2, MOST_SAMPLES, 4))


@kernel
def fit_boxes(
    boxes: Boxes, points: Points, noise: NDArray[np.float32], reach: float, skewed: bool
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Fit centre, length, width and angle together, in place. Returns each side's support,
    and which boxes are filled.

    A side may move up to `reach` at first. Where the box is a thin drawn outline, it settles along
    the middle of the stroke.
    """
    support, filled = np.zeros((len(boxes), 4)), np.ones(len(boxes), np.bool_)
    sides, square, trace = np.empty(4, LINE), np.empty(4, LINE), new_trace()
    for index in range(len(boxes)):
        box = boxes[index]
        for distance in (reach, max(reach / 3, 1.5)):
            fit_sides(box, points, noise, distance, MOST_SAMPLES, 0.0, sides, trace)
            if distance != reach:
                filled[index] = not _centre_on_stroke(box, points, sides, square, trace)
            square_up(sides, square, skewed)
            intersect_sides(square, box)
        for side in range(4):
            support[index, side] = sides[side].score
    return support, filled


@helper
def _centre_on_stroke(box: Box, points: Points, sides: Lines, twins: Lines, trace: Trace) -> bool:
    """If the sides have a like edge of the other polarity close by, move them halfway to it and
    say so."""
    width = min(side_length(box, 0), side_length(box, 1))
    reach, found = min(_THICKEST_STROKE + 0.01 * width, 0.3 * width), 0
    for side, line in enumerate(sides):
        twins[side] = line
        if line.polarity:
            fit_side(twins[side], points, reach, 32, -int(line.polarity), trace)
        twin = twins[side]
        alike = (
            0.6 < twin.strength / (line.strength + 1e-9) < 1.67 and twin.score > 0.7 * line.score
        )
        twin.label = line.polarity != 0 and alike and twin.votes > 0.5 * line.votes
        found += int(twin.label)
    if found >= 3:
        for side, line in enumerate(sides):
            if twins[side].label:
                tilt(line, across(line, twins[side].row, twins[side].col) / 2, 0.0)
    return found >= 3


@helper
def fit_sides(
    box: Box,
    points: Points,
    noise: NDArray[np.float32],
    reach: float,
    samples: int,
    least: float,
    sides: Lines,
    trace: Trace,
) -> bool:
    """Fit each side by itself with `fit_side`. Give up at one whose support is under `least`."""
    for side in range(4):
        set_side(sides[side], box, side)
        sides[side].noise = noise_at(noise, sides[side].row, sides[side].col)
        fit_side(
            sides[side], points, min(reach, 0.4 * side_length(box, side ^ 1)), samples, 0, trace
        )
        if sides[side].score < least:
            return False
    return True


@routine
def fit_side(line: Line, points: Points, reach: float, most: int, only: int, trace: Trace) -> None:
    """Move `line` onto the edge beside it, of polarity `only` unless that is 0.

    Afterwards it spans the points that support it. Its score is the share of its former length that
    they cover, its width their scatter, and its polarity +1 if the bright side is along the normal,
    -1 if against, and 0 if they have no sign.
    """
    half = max(line.half - _CORNER, 0.5 * line.half)
    samples = min(int(2 * half) + 1, most)
    signed = _collect(line, points, half, reach, samples, trace)
    totals = 0.0
    for sample in range(samples):
        totals += _weight(trace, 1, sample, line.noise, reach) - _weight(
            trace, 0, sample, line.noise, reach
        )
    sign = int((only or totals) > 0)
    tolerance = min(0.9 + 0.015 * half, 2.0)
    shift = slope = total = middle = spread = 0.0
    for round_ in range(4):
        width = tolerance * 1.3 + (2 * reach, 0.5 * reach, 0.0, 0.0)[round_]
        total = sum_t = sum_d = sum_tt = sum_td = lean = 0.0
        for sample in range(samples):
            position, offset = trace[sign, sample, 0], trace[sign, sample, 1]
            closeness = max(1 - ((offset - shift - slope * position) / width) ** 2, 0.0)
            weight = closeness**2 * math.sqrt(trace[sign, sample, 2] / line.noise)
            total, sum_t, sum_d = total + weight, sum_t + weight * position, sum_d + weight * offset
            sum_tt, sum_td = sum_tt + weight * position**2, sum_td + weight * position * offset
            lean += weight * trace[sign, sample, 3]
        if total == 0:
            break
        middle = sum_t / total
        spread = max(sum_tt / total - middle**2, 0.0)
        # Where points lie close together, their normals say more about direction than their places.
        trust = 0.02 * half**2 * (round_ < 3) + 0.5
        slope = (sum_td - middle * sum_d + trust * lean) / total / (spread + trust)
        slope = min(max(slope, -0.5), 0.5)
        shift = sum_d / total - slope * middle
    support = strength = squares = count = 0.0
    for sample in range(samples):
        best = 0.0
        for kind in range(2):
            error = trace[kind, sample, 1] - shift - slope * trace[kind, sample, 0]
            size = trace[kind, sample, 2]
            if size > 0 and abs(error) < tolerance:
                best = max(
                    best, min(size / (_CLEAR * line.noise), 1.0) * (1.0 if kind == sign else 0.7)
                )
                if kind == sign:
                    strength, squares, count = strength + size, squares + error**2, count + 1
        support += best
    tilt(line, shift, slope)
    set_span(line, middle - math.sqrt(3 * spread), middle + math.sqrt(3 * spread))
    line.score, line.votes = support / samples, count / samples * 2 * half
    line.strength, line.width = strength / max(count, 1.0), math.sqrt(squares / max(count, 1.0))
    line.polarity = (2 * sign - 1) * (signed > 0)


@helper
def _weight(trace: Trace, sign: int, sample: int, noise: float, reach: float) -> float:
    return math.sqrt(trace[sign, sample, 2]) * (1 - (trace[sign, sample, 1] / (reach + 1)) ** 2)


@helper
def _record(
    trace: Trace, sign: int, sample: int, values: tuple[float, float, float, float]
) -> None:
    for column in range(4):
        trace[sign, sample, column] = values[column]


@helper
def _collect(
    line: Line, points: Points, half: float, reach: float, samples: int, trace: Trace
) -> int:
    """Fill `trace` with the best point of each polarity across the line at each sample.

    A point with no sign goes to both. Returns how many more points have a sign than have none.
    """
    heading, weakest = heading_of(line.d_col, -line.d_row), weakest_point(_FAINTEST * line.noise)
    level = abs(line.d_col) > abs(line.d_row)
    steps = int(reach / max(abs(line.d_col), abs(line.d_row)) + 0.5)
    signed = 0
    for sample in range(samples):
        row, col = point_at(line, half * ((2 * sample + 1) / samples - 1), 0.0)
        for sign in range(2):
            _record(trace, sign, sample, (0.0, 0.0, 0.0, 0.0))
        best_dark = best_bright = 0.0
        for step in range(-steps, steps + 1):
            y, x = round(row) + step * level, round(col) + step * (not level)
            if (np.uintp(y) >= points.shape[0]) | (np.uintp(x) >= points.shape[1]):
                continue
            point = points[np.uintp(y), np.uintp(x)]
            if not ((point >= weakest) & faces(point, heading, _TURN, True)):
                continue
            at_row, at_col = position_of(point, y, x)
            offset, strength = across(line, at_row, at_col), np.float64(strength_of(point))
            position = along(line, at_row, at_col)
            lean = ((point - heading + 64 & 127) - 64) * (2 * math.pi / TURN)
            merit = strength * (1 - (offset / (reach + 1.5)) ** 2)
            signed += -1 if is_signless(point) else 1
            if merit > best_dark and faces(point, heading + 128, 64, False):
                best_dark = merit
                _record(trace, 0, sample, (position, offset, strength, lean))
            if merit > best_bright and faces(point, heading, 64, False):
                best_bright = merit
                _record(trace, 1, sample, (position, offset, strength, lean))
    return signed
