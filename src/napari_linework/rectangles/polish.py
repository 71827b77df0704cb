"""The last fraction of a pixel: fit a filled box to the image itself.

Edge points weigh all channels alike and are each found alone. Once a side is known, the image can
be projected on that side's own change of colour and averaged along it, which is less noisy.
"""

import math

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Flags
from napari_linework.execution.compiled import helper, kernel
from napari_linework.execution.lanes import FLOATS, LANES, Lanes, repeated, where
from napari_linework.primitives.lines import SIXTEEN_LINES, Line, set_span, tilt
from napari_linework.primitives.packed_planes import (
    Colour,
    PackedPlanes,
    Probe,
    mean_beside,
    new_probe,
)
from napari_linework.rectangles.boxes import (
    Boxes,
    copy_lane,
    intersect_sides,
    put_in_lanes,
    set_side,
    square_up,
)

Slopes = NDArray
"""(parts, 5, planes) lanes. The first three are the slope just inside a side, on it and outside."""

_PARTS = 8
_SAMPLES = 4
_ACROSS = 5
_PITCH = 1.25  # px between those; a little over 1 suits edges that a lens or JPEG has blurred
_CORNER = 0.5


@kernel
def polish(
    boxes: Boxes, filled: Flags, planes: PackedPlanes, units: NDArray[np.float32], skewed: bool
) -> None:
    """Refit the `filled` boxes in place."""
    box, probe = np.empty((4, 2), FLOATS), new_probe(_SAMPLES)
    sides, square = np.empty(4, SIXTEEN_LINES), np.empty(4, SIXTEEN_LINES)
    slopes, colour = np.empty((_PARTS, _ACROSS, len(units)), FLOATS), np.empty(len(units), FLOATS)
    for first in range(0, len(boxes), LANES):
        put_in_lanes(boxes, first, box)
        fewest = repeated(np.inf)
        for side, line in enumerate(sides):
            set_side(line, box, side)
            line.half = max(line.half - _CORNER, 0.5 * line.half)
            _measure_slopes(line, planes, probe, slopes)
            _fit_to_peaks(line, slopes, colour, _side_colour(slopes, units, colour))
            fewest = min(fewest, line.votes)
        square_up(sides, square, skewed)
        intersect_sides(square, box)
        for lane in range(min(LANES, len(boxes) - first)):
            if filled[first + lane] and fewest[lane] > 0:
                copy_lane(box, lane, boxes[first + lane])


@helper
def _measure_slopes(line: Line, planes: PackedPlanes, probe: Probe, slopes: Slopes) -> None:
    step = 2 * line.half / (_PARTS * _SAMPLES)
    for part in range(_PARTS):
        run = (part * _SAMPLES + 0.5) * step - line.half, step, _SAMPLES
        for slot in range(_ACROSS):
            mean_beside(planes, probe, line, run, _PITCH * (slot - 2), slopes[part, slot])
        for slot in range(3):
            for plane in range(slopes.shape[2]):
                slopes[part, slot, plane] = (
                    slopes[part, slot + 2, plane] - slopes[part, slot, plane]
                )


@helper
def _side_colour(slopes: Slopes, units: NDArray[np.float32], colour: Colour) -> Lanes:
    """Fill `colour` with the weights that project on the side's step, and return its own size."""
    typical = 0.0
    for plane in range(len(units)):
        step = 0.0
        for part in range(_PARTS):
            step += slopes[part, 1, plane] / _PARTS
        colour[plane] = step * (units[plane] / units[0]) ** 2
        typical += step * colour[plane]
    return typical


@helper
def _fit_to_peaks(line: Line, slopes: Slopes, colour: Colour, typical: Lanes) -> None:
    """Move the line to where each part is steepest. It has no votes if too few parts say where."""
    total = sum_t = sum_d = sum_tt = sum_td = repeated(0.0)
    for part in range(_PARTS):
        before = peak = after = 0.0
        for plane in range(len(colour)):
            before += colour[plane] * slopes[part, 0, plane]
            peak += colour[plane] * slopes[part, 1, plane]
            after += colour[plane] * slopes[part, 2, plane]
        curvature = max(max(2 * peak - before - after, 0.4 * peak), 1e-20)
        offset = 0.5 * _PITCH * (after - before) / curvature
        clear = (peak > 0.4 * typical) & (abs(offset) < 1.2)
        position, offset = line.half * ((2 * part + 1) / _PARTS - 1), where(clear, offset, 0.0)
        weight = clear * min(peak / (typical + 1e-20), 1.5) / (1 + (offset / 0.7) ** 2)
        total, sum_t, sum_d = total + weight, sum_t + weight * position, sum_d + weight * offset
        sum_tt, sum_td = sum_tt + weight * position**2, sum_td + weight * position * offset
    # Faint sides count less.
    line.votes = where(total > 2, total * line.half * math.sqrt(typical), 0.0)
    middle = sum_t / total
    spread = sum_tt / total - middle**2
    slope = (sum_td - middle * sum_d) / total / spread
    tilt(line, sum_d / total - slope * middle, slope)
    set_span(line, middle - math.sqrt(3 * spread), middle + math.sqrt(3 * spread))
