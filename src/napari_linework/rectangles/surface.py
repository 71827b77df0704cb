"""What the pixels in and around a box say about it."""

import math

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Floats, Planes
from napari_linework.execution.compiled import helper, kernel
from napari_linework.execution.lanes import FLOATS, LANES, Lanes, lane_numbers, take
from napari_linework.primitives.lines import SIXTEEN_LINES, Line, Lines
from napari_linework.primitives.sampling import bilinear, step_across, value_at
from napari_linework.rectangles.boxes import (
    Box,
    Boxes,
    copy_box,
    point_in,
    put_in_lanes,
    set_side,
    width_of,
)
from napari_linework.rectangles.outline import largeness, past_corner
from napari_linework.rectangles.score import CUES, DISTINCT, HOLLOW, RIM, RUN_ON, SHADOW

Steps = NDArray
"""(4, planes) lanes: inside minus outside, across each side."""

_ASIDE = 1.7
_OUTSIDE = 3.75
_STEP_PER_STRENGTH = 2.35  # a sharp step is this many times as high as its edge is strong
_SHARP_HOLLOW = 0.3  # blur makes a true corner this hollow
_JPEG_STEP = 4.0
_SAMPLES = 4  # along a side
_EVEN_RIM = 0.1


@kernel
def examine_surfaces(
    boxes: Boxes,
    table: Floats,
    strengths: NDArray[np.float32],
    planes: Planes,
    units: NDArray[np.float32],
    scale: int,
) -> int:
    """Complete the cues that `examine_outlines` began.

    The boxes that are no JPEG blocks move to the front with their cues. Returns their number.
    """
    count = 0
    box, sides = np.empty((4, 2), FLOATS), np.empty(4, SIXTEEN_LINES)
    steps, inside = np.empty((4, len(planes)), FLOATS), np.empty(len(planes), FLOATS)
    for first in range(0, len(boxes), LANES):
        put_in_lanes(boxes, first, box)
        for side in range(4):
            set_side(sides[side], box, side)
        strength, width = take(strengths, first + lane_numbers()), width_of(box)
        _measure_steps(sides, planes, steps)
        run_on = _steps_beyond(sides, planes, steps, width, strength)
        hollow: Lanes = max(_hollow(box, planes, steps, strength) - _SHARP_HOLLOW, 0.0)
        distinct = _distinct(box, sides, planes, inside, strength) * (1 - largeness(width * scale))
        rim = _dark_rim(sides, planes, steps, inside[0], strength)
        shadow, is_block = _shadow(steps, strength), _is_jpeg_block(sides, steps, units)
        for lane in range(min(LANES, len(boxes) - first)):
            cues = table[count]
            copy_box(boxes[first + lane], boxes[count])
            for cue in range(CUES):
                cues[cue] = table[first + lane, cue]
            cues[RUN_ON] += run_on[lane] / 2
            cues[HOLLOW], cues[DISTINCT], cues[SHADOW] = hollow[lane], distinct[lane], shadow[lane]
            cues[RIM] = rim[lane]
            count += not is_block[lane]
    return count


@helper
def _measure_steps(sides: Lines, planes: Planes, steps: Steps) -> None:
    for side, line in enumerate(sides):
        for plane in range(len(planes)):
            total = 0.0
            for sample in range(_SAMPLES):
                position = _place(line, sample)
                total += step_across(line, planes, plane, position, -_ASIDE)
            steps[side, plane] = total / _SAMPLES


@helper
def _is_jpeg_block(sides: Lines, steps: Steps, units: NDArray[np.float32]) -> Lanes:
    """Compression leaves upright boxes in smooth areas, a few gray levels high."""
    squares = 0.0
    for side in range(4):
        for plane in range(len(units)):
            squares += (steps[side, plane] * (units[plane] / units[0])) ** 2 / 4
    upright = min(abs(sides[0].d_row), abs(sides[0].d_col)) < 0.1
    return upright & (squares > 0) & (squares < _JPEG_STEP**2)


@helper
def _hollow(box: Box, planes: Planes, steps: Steps, strength: Lanes) -> Lanes:
    """How much of the step from inside to outside lies between each corner and its two sides."""
    total = 0.0
    for corner in range(4):
        u, v = (0.91 if 1 <= corner <= 2 else 0.09), (0.91 if corner > 1 else 0.09)
        drop, power = 0.0, (0.3 * strength) ** 2
        for plane in range(len(planes)):
            step = (steps[corner, plane] + steps[corner - 1, plane]) / 2
            for at_u, at_v, weight in ((u, 0.5, 0.5), (0.5, v, 0.5), (u, v, -1.0)):
                row, col = point_in(box, at_u, at_v)
                drop += step * weight * bilinear(planes, plane, row, col)
            power += step**2
        total += min(max(drop / power, 0.0), 1.0)
    return total / 4


@helper
def _distinct(box: Box, sides: Lines, planes: Planes, inside: NDArray, strength: Lanes) -> Lanes:
    """The log of the least difference between the inside and a strip outside a side.

    It is 0 for a plain step of the sides' strength.
    """
    for plane in range(len(planes)):
        inside[plane] = 0
        for sample in range(9):
            row, col = point_in(box, (sample % 3 + 0.5) / 3, (sample // 3 + 0.5) / 3)
            inside[plane] += bilinear(planes, plane, row, col) / 9
    least = np.inf
    for line in sides:
        squares = 0.0
        for plane in range(len(planes)):
            outside = 0.0
            for sample in range(_SAMPLES):
                position = _place(line, sample)
                outside += value_at(line, planes, plane, position, _OUTSIDE) / _SAMPLES
            squares += (outside - inside[plane]) ** 2
        least = min(least, squares)
    return min(math.log(max(math.sqrt(least) / (_STEP_PER_STRENGTH * strength), 0.8)), 1.0)


@helper
def _dark_rim(sides: Lines, planes: Planes, steps: Steps, inside: Lanes, strength: Lanes) -> Lanes:
    """How much deeper a trough of brightness is just within one side than within another."""
    deepest, shallowest = 0.0, np.inf
    for side, line in enumerate(sides):
        lining = 0.0
        for sample in range(_SAMPLES):
            lining += value_at(line, planes, 0, _place(line, sample), -_ASIDE) / _SAMPLES
        depth = max(min(inside - lining, -steps[side, 0]), 0.0) / (_STEP_PER_STRENGTH * strength)
        deepest, shallowest = max(deepest, depth), min(shallowest, depth)
    return min(max(deepest - shallowest - _EVEN_RIM, 0.0), 1.0)


@helper
def _place(line: Line, sample: int) -> Lanes:
    return 0.22 * (2 * sample + 1 - _SAMPLES) * line.half


@helper
def _steps_beyond(
    sides: Lines, planes: Planes, steps: Steps, width: Lanes, strength: Lanes
) -> Lanes:
    """How much of the step across each side remains past its ends."""
    total = 0.0
    for side, line in enumerate(sides):
        for way in (-1.0, 1.0):
            remains, power = 0.0, (0.3 * strength) ** 2
            for plane in range(len(planes)):
                step = steps[side, plane]
                power += step**2
                for sample in (0, 2):
                    beyond = way * past_corner(line.half, sample, width)
                    remains += step * step_across(line, planes, plane, beyond, -_ASIDE) / 2
            total += min(max(remains / power, 0.0), 1.0)
    return total / 8


@helper
def _shadow(steps: Steps, strength: Lanes) -> Lanes:
    """The share of the sides' steps that is darkening. A gray image, having no colour, gives 0."""
    darker = size = colour = 0.0
    for side in range(4):
        squares = 0.0
        for plane in range(1, steps.shape[1]):
            squares += steps[side, plane] ** 2
        darker, size = darker - steps[side, 0], size + math.sqrt(4 * squares + steps[side, 0] ** 2)
        colour += math.sqrt(squares)
    return max(darker, 0.0) / (size + strength) * min(colour / (0.03 * size + 1e-9), 1.0)
