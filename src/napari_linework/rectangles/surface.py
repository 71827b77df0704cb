"""What the pixels in and around a box say about it."""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Floats
from napari_linework.execution.compiled import helper, kernel
from napari_linework.execution.lanes import FLOATS, LANES, Lanes, lane_numbers, take
from napari_linework.primitives.lines import SIXTEEN_LINES, Lines
from napari_linework.primitives.packed_planes import (
    PackedPlanes,
    Probe,
    mean_at,
    mean_beside,
    new_probe,
)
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

Strips = NDArray
"""(4, strips, planes) lanes: the mean colour of these strips beside each side."""
_LINING, _NEXT, _APART = range(3)
_PAST = 3  # and the three after it: within and without, past each end of the side
Spots = NDArray
"""(spots, planes) lanes: the colour in each corner, within the middle of each side, and inside."""
_MIDDLES, _INSIDE = 4, 8
Steps = NDArray
"""(4, planes) lanes: inside minus outside, across each side."""

_ASIDE = 1.7
_OUTSIDE = 3.75
_STEP_PER_STRENGTH = 2.35  # a sharp step is this many times as high as its edge is strong
_SHARP_HOLLOW = 0.3  # blur makes a true corner this hollow
_JPEG_STEP = 4.0
_SAMPLES = 4  # along a side
_EVEN_RIM = 0.1
_NEAR, _FAR = 0.09, 0.91
_PLACES = np.array(
    [
        *((_NEAR, _NEAR), (_FAR, _NEAR), (_FAR, _FAR), (_NEAR, _FAR)),
        *((0.5, _NEAR), (_FAR, 0.5), (0.5, _FAR), (_NEAR, 0.5)),
        *product((1 / 6, 0.5, 5 / 6), repeat=2),
    ],
    np.float32,
)


@kernel
def examine_surfaces(
    boxes: Boxes,
    table: Floats,
    strengths: NDArray[np.float32],
    planes: PackedPlanes,
    units: NDArray[np.float32],
    scale: int,
) -> int:
    """Complete the cues that `examine_outlines` began.

    The boxes that are no JPEG blocks move to the front with their cues. Returns their number.
    """
    count, probe = 0, new_probe(len(_PLACES) - _INSIDE)
    box, sides = np.empty((4, 2), FLOATS), np.empty(4, SIXTEEN_LINES)
    strips = np.empty((4, _PAST + 4, len(units)), FLOATS)
    spots, steps = np.empty((_INSIDE + 1, len(units)), FLOATS), np.empty((4, len(units)), FLOATS)
    for first in range(0, len(boxes), LANES):
        put_in_lanes(boxes, first, box)
        for side in range(4):
            set_side(sides[side], box, side)
        strength, width = take(strengths, first + lane_numbers()), width_of(box)
        _read_strips(sides, width, planes, probe, strips, steps)
        _read_spots(box, planes, probe, spots)
        run_on = _steps_beyond(strips, steps, strength)
        hollow: Lanes = max(_hollow(spots, steps, strength) - _SHARP_HOLLOW, 0.0)
        distinct = _distinct(strips, spots, strength) * (1 - largeness(width * scale))
        rim = _dark_rim(strips, steps, spots[_INSIDE, 0], strength)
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
def _read_strips(
    sides: Lines, width: Lanes, planes: PackedPlanes, probe: Probe, strips: Strips, steps: Steps
) -> None:
    for side, line in enumerate(sides):
        near, far = past_corner(line.half, 0, width), past_corner(line.half, 2, width)
        for strip in range(strips.shape[1]):
            run = -0.66 * line.half, 0.44 * line.half, _SAMPLES
            aside = (-_ASIDE, _ASIDE, _OUTSIDE)[min(strip, _APART)]
            if strip >= _PAST:
                end, outer = divmod(strip - _PAST, 2)
                way, aside = 2 * end - 1, (2 * outer - 1) * _ASIDE
                run = way * near, way * (far - near), 2
            mean_beside(planes, probe, line, run, aside, strips[side, strip])
        for plane in range(steps.shape[1]):
            steps[side, plane] = strips[side, _LINING, plane] - strips[side, _NEXT, plane]


@helper
def _read_spots(box: Box, planes: PackedPlanes, probe: Probe, spots: Spots) -> None:
    places = probe[0]
    for spot in range(len(spots)):
        count = 1 if spot < _INSIDE else len(places)
        for place in range(count):
            u, v = _PLACES[spot + place, 0], _PLACES[spot + place, 1]
            places[place, 0], places[place, 1] = point_in(box, u, v)
        mean_at(planes, probe, count, spots[spot])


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
def _hollow(spots: Spots, steps: Steps, strength: Lanes) -> Lanes:
    """How much of the step from inside to outside lies between each corner and its two sides."""
    total = 0.0
    for corner in range(4):
        drop, power, before = 0.0, (0.3 * strength) ** 2, (corner + 3) % 4
        for plane in range(steps.shape[1]):
            step = (steps[corner, plane] + steps[before, plane]) / 2
            middle = (spots[_MIDDLES + corner, plane] + spots[_MIDDLES + before, plane]) / 2
            drop, power = drop + step * (middle - spots[corner, plane]), power + step**2
        total += min(max(drop / power, 0.0), 1.0)
    return total / 4


@helper
def _distinct(strips: Strips, spots: Spots, strength: Lanes) -> Lanes:
    """The log of the least difference between the inside and a strip outside a side.

    It is 0 for a plain step of the sides' strength.
    """
    least = np.inf
    for side in range(4):
        squares = 0.0
        for plane in range(spots.shape[1]):
            squares += (strips[side, _APART, plane] - spots[_INSIDE, plane]) ** 2
        least = min(least, squares)
    return min(math.log(max(math.sqrt(least) / (_STEP_PER_STRENGTH * strength), 0.8)), 1.0)


@helper
def _dark_rim(strips: Strips, steps: Steps, inside: Lanes, strength: Lanes) -> Lanes:
    """How much deeper a trough of brightness is just within one side than within another."""
    deepest, shallowest = 0.0, np.inf
    for side in range(4):
        trough = min(inside - strips[side, _LINING, 0], -steps[side, 0])
        depth = max(trough, 0.0) / (_STEP_PER_STRENGTH * strength)
        deepest, shallowest = max(deepest, depth), min(shallowest, depth)
    return min(max(deepest - shallowest - _EVEN_RIM, 0.0), 1.0)


@helper
def _steps_beyond(strips: Strips, steps: Steps, strength: Lanes) -> Lanes:
    """How much of the step across each side remains past its ends."""
    total = 0.0
    for side in range(4):
        for within in (_PAST, _PAST + 2):
            remains, power = 0.0, (0.3 * strength) ** 2
            for plane in range(steps.shape[1]):
                beyond = strips[side, within, plane] - strips[side, within + 1, plane]
                remains += steps[side, plane] * beyond
                power += steps[side, plane] ** 2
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
