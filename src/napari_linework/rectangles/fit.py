"""Fit rough boxes to sub-pixel edge points, sixteen at a time."""

import math

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Flags, Floats, Noise, Points
from napari_linework.execution.compiled import helper, kernel
from napari_linework.execution.lanes import (
    FLOATS,
    LANES,
    Lanes,
    as_int,
    highest,
    nearest,
    repeated,
    take,
    where,
)
from napari_linework.primitives.edge_map import (
    TURN,
    ask,
    faces,
    heading_of,
    is_signless,
    noise_cell,
    position_of,
    strength_of,
    weakest_point,
)
from napari_linework.primitives.lines import (
    SIXTEEN_LINES,
    Line,
    Lines,
    across,
    along,
    point_at,
    set_span,
    tilt,
)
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

Trace = NDArray
"""(samples, 2, 4) lanes: the best point of each polarity, in the columns below."""

_POSITION, _OFFSET, _ROOT, _LEAN = range(4)  # the root is of its strength, the lean of its normal
_MOST_SAMPLES = 48
_FEW_SAMPLES = 16
_TURN = 18
_FAINTEST = 1.5
_CLEAR = 4.0
_OTHER_POLARITY = 0.7  # the worth of a point that faces the other way than most of its side
_THICKEST_STROKE = 4.0
_CORNER = 1.5  # this near a corner, the other side bends the edge


@kernel
def fit_boxes(
    boxes: Boxes, points: Points, noise: Noise, reach: float, skewed: bool
) -> tuple[Floats, Flags]:
    """Fit centre, length, width and angle together, in place.

    A side may move up to `reach` at first. Where the box is a thin drawn outline, it settles along
    the middle of the stroke. Returns each side's support, and which boxes are filled.
    """
    support, filled = np.empty((len(boxes), 4)), np.empty(len(boxes), np.bool_)
    box, trace = np.empty((4, 2), FLOATS), np.empty((_MOST_SAMPLES, 2, 4), FLOATS)
    sides, square = np.empty(4, SIXTEEN_LINES), np.empty(4, SIXTEEN_LINES)
    orders = np.empty((3 * int(reach + _THICKEST_STROKE + 8), LANES), np.int32)
    for first in range(0, len(boxes), LANES):
        put_in_lanes(boxes, first, box)
        fit_sides(box, points, noise, reach, sides, trace[:_FEW_SAMPLES], orders)
        square_up(sides, square, skewed)
        intersect_sides(square, box)
        fit_sides(box, points, noise, max(reach / 3, 1.5), sides, trace, orders)
        outlined = _centre_on_stroke(box, points, sides, square, trace[:_FEW_SAMPLES], orders)
        square_up(sides, square, skewed)
        intersect_sides(square, box)
        for lane in range(min(LANES, len(boxes) - first)):
            copy_lane(box, lane, boxes[first + lane])
            filled[first + lane] = not outlined[lane]
            for side in range(4):
                support[first + lane, side] = sides[side].score[lane]
    return support, filled


@helper
def _centre_on_stroke(
    box: Box, points: Points, sides: Lines, twins: Lines, trace: Trace, orders: Orders
) -> Lanes:
    """Where three sides have a like edge of the other polarity close by, move halfway to it."""
    reach, found = min(_THICKEST_STROKE + 0.01 * width_of(box), 0.3 * width_of(box)), 0
    for side, line in enumerate(sides):
        twin = twins[side]
        twin.row, twin.col, twin.d_row, twin.d_col = line.row, line.col, line.d_row, line.d_col
        twin.half, twin.noise, twin.polarity = line.half, line.noise, -line.polarity
        _fit_side(twin, points, reach, trace, orders)
        ratio = twin.strength / (line.strength + 1e-9)
        alike = (ratio > 0.6) & (ratio < 1.67) & (line.polarity != 0)
        alike &= (twin.score > 0.7 * line.score) & (twin.votes > 0.5 * line.votes)
        twin.width, found = where(alike, across(line, twin.row, twin.col), 0.0), found + alike
    for side, line in enumerate(sides):
        tilt(line, where(found >= 3, twins[side].width / 2, 0.0), 0.0)
    return found >= 3


@helper
def fit_sides(
    box: Box, points: Points, noise: Noise, reach: float, sides: Lines, trace: Trace, orders: Orders
) -> None:
    """Move each side onto the edge beside it, from as many samples as `trace` holds.

    Afterwards a side spans the points that support it. Its score is the share of its former length
    that they cover, and its polarity is +1 if the bright side is outside, -1 if it is inside, and 0
    if the points have no sign.
    """
    for side, line in enumerate(sides):
        set_side(line, box, side)
        line.noise, line.polarity = take(noise, noise_cell(noise, line.row, line.col)), 0
        _fit_side(line, points, min(0.4 * side_length(box, side ^ 1), reach), trace, orders)


@helper
def _fit_side(line: Line, points: Points, reach: Lanes, trace: Trace, orders: Orders) -> None:
    """Fit to the points of the line's polarity or, where that is 0, of the prevailing one."""
    half = max(line.half - _CORNER, 0.5 * line.half)
    signed, balance = _collect(line, points, half, reach, trace, orders)
    bright = where(line.polarity != 0, line.polarity, balance) > 0
    for sample in range(len(trace)):
        for column in range(4):
            against, facing = trace[sample, 0, column], trace[sample, 1, column]
            trace[sample, 0, column] = where(bright, facing, against)
            trace[sample, 1, column] = where(bright, against, facing)
    tolerance = min(0.9 + 0.015 * half, 2.0)
    shift, slope, middle, extent = _robust_fit(trace, half, reach, tolerance)
    support = strength = count = 0.0
    for sample in range(len(trace)):
        own = _strength_near(trace, sample, 0, shift, slope, tolerance)
        other = _strength_near(trace, sample, 1, shift, slope, tolerance)
        clear = _CLEAR * line.noise
        support += max(min(own, clear), _OTHER_POLARITY * min(other, clear)) / clear
        strength, count = strength + own, count + (own > 0)
    tilt(line, shift, slope)
    set_span(line, middle - extent, middle + extent)
    line.score, line.votes = support / len(trace), count / len(trace) * 2 * half
    line.strength = strength / max(count, 1.0)
    line.polarity = where(bright, 1.0, -1.0) * signed


@helper
def _robust_fit(
    trace: Trace, half: Lanes, reach: Lanes, tolerance: Lanes
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Fit with Tukey's biweight in narrowing bands.

    Returns the line's shift and slope, and the middle and the half length of the points on it.
    """
    shift = slope = middle = spread = repeated(0.0)
    for slack, caution in ((2.0, 0.02), (0.3, 0.02), (0.0, 0.0)):
        per_band = 1 / (1.3 * tolerance + slack * reach)
        total, sum_t, sum_d, sum_tt, sum_td, lean = 1e-20, 0.0, 0.0, 0.0, 0.0, 0.0
        for sample in range(len(trace)):
            position, offset = trace[sample, 0, _POSITION], trace[sample, 0, _OFFSET]
            closeness = max(1 - ((offset - shift - slope * position) * per_band) ** 2, 0.0)
            weight = closeness**2 * trace[sample, 0, _ROOT]
            total, sum_t, sum_d = total + weight, sum_t + weight * position, sum_d + weight * offset
            sum_tt, sum_td = sum_tt + weight * position**2, sum_td + weight * position * offset
            lean += weight * trace[sample, 0, _LEAN]
        middle = sum_t / total
        spread = max(sum_tt / total - middle**2, 0.0)
        # Where points lie close together, their normals say more about direction than their places.
        trust = caution * half**2 + 0.5
        slope = (sum_td - middle * sum_d + trust * lean) / (total * (spread + trust))
        slope = min(max(slope, -0.5), 0.5)
        shift = sum_d / total - slope * middle
    return shift, slope, middle, math.sqrt(3 * spread)


@helper
def _strength_near(
    trace: Trace, sample: int, polarity: int, shift: Lanes, slope: Lanes, tolerance: Lanes
) -> Lanes:
    error = trace[sample, polarity, _OFFSET] - shift - slope * trace[sample, polarity, _POSITION]
    return where(abs(error) < tolerance, trace[sample, polarity, _ROOT] ** 2, 0.0)


@helper
def _collect(
    line: Line, points: Points, half: Lanes, reach: Lanes, trace: Trace, orders: Orders
) -> tuple[Lanes, Lanes]:
    """Fill `trace` with the best point of each polarity across the line at each sample.

    A point with no sign goes to both. Returns whether most have a sign, and how much those that
    face along the normal outweigh those that face against it.
    """
    heading, weakest = heading_of(line.d_col, -line.d_row), weakest_point(_FAINTEST * line.noise)
    level = abs(line.d_col) > abs(line.d_row)
    down, right = as_int(level), as_int(~level)
    pace = where(level, line.d_col, -line.d_row)  # across the line, of a step to the next pixel
    steps, fade = as_int(reach / abs(pace) + 0.5), 1 / (reach + 1.5)
    most, signs, balance = min(highest(steps), (len(orders) - 1) // 2), 0, 0.0
    for sample in range(len(trace)):
        row, col = point_at(line, half * ((2 * sample + 1) / len(trace) - 1), 0.0)
        y, x = nearest(row), nearest(col)
        aside = across(line, y, x)
        dark = bright = dark_step = bright_step = repeated(0)
        dark_merit = bright_merit = 0.0
        for step in range(-most, most + 1):
            ask(points, y + step * down, x + step * right, orders, step + most)
        fetch(points, orders[: 2 * most + 1])
        for step in range(-most, most + 1):
            point = delivered(orders, step + most)
            fits = (point >= weakest) & faces(point, heading, _TURN, True) & (abs(step) <= steps)
            merit = where(fits, strength_of(point) * (1 - ((aside + step * pace) * fade) ** 2), 0.0)
            better = (merit > dark_merit) & faces(point, heading + 128, 64, False)
            dark, dark_step = where(better, point, dark), where(better, step, dark_step)
            dark_merit = where(better, merit, dark_merit)
            better = (merit > bright_merit) & faces(point, heading, 64, False)
            bright, bright_step = where(better, point, bright), where(better, step, bright_step)
            bright_merit = where(better, merit, bright_merit)
        for polarity, (point, moved) in enumerate(((dark, dark_step), (bright, bright_step))):
            row, col = position_of(point, y + moved * down, x + moved * right)
            offset, root = across(line, row, col), math.sqrt(strength_of(point)) * (point != 0)
            trace[sample, polarity, _POSITION] = along(line, row, col)
            trace[sample, polarity, _OFFSET], trace[sample, polarity, _ROOT] = offset, root
            lean = ((point - heading + 64 & 127) - 64) * (2 * math.pi / TURN)
            trace[sample, polarity, _LEAN] = lean
            signs += where(is_signless(point), -1, point != 0)
            balance += (2 * polarity - 1) * root * (1 - (offset / (reach + 1)) ** 2)
    return signs > 0, balance
