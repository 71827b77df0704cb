"""The last fraction of a pixel: fit a filled box to the image itself.

Edge points weigh all channels alike and are each found alone. Once a side is known, the image can
be projected on that side's own change of colour and averaged along it, which is less noisy.
"""

import numpy as np
from numpy.typing import NDArray

from napari_linework.compiled import kernel, routine
from napari_linework.lines import LINE, Line, point_at, set_span, tilt
from napari_linework.rectangles.boxes import Boxes, intersect_sides, set_side, square_up
from napari_linework.sampling import bilinear

Planes = NDArray[np.float32]
_BINS = 8
_SAMPLES = 4
_CORNER = 0.5


@kernel
def polish(
    boxes: Boxes,
    filled: NDArray[np.bool_],
    planes: Planes,
    trust: NDArray[np.float32],
    skewed: bool,
) -> None:
    """Refit the `filled` boxes in place. `trust` weighs the planes."""
    sides, square = np.empty(4, LINE), np.empty(4, LINE)
    profiles, colour = np.empty((_BINS, 5, len(planes))), np.empty(len(planes))
    for index in range(len(boxes)):
        box = boxes[index]
        if not filled[index]:
            continue
        for side in range(4):
            set_side(sides[side], box, side)
            _polish_side(sides[side], planes, trust, profiles, colour)
        if min(sides[0].votes, sides[1].votes, sides[2].votes, sides[3].votes) > 0:
            square_up(sides, square, skewed)
            intersect_sides(square, box)


@routine
def _polish_side(
    line: Line, planes: Planes, trust: NDArray, profiles: NDArray, colour: NDArray
) -> None:
    half = max(line.half - _CORNER, 0.5 * line.half)
    samples = min(int(2 * half / _BINS) + 1, _SAMPLES)
    for part in range(_BINS):
        for slot in range(5):
            for plane in range(len(planes)):
                profiles[part, slot, plane] = 0
    for sample in range(_BINS * samples):
        for slot in range(5):
            row, col = point_at(line, half * ((2 * sample + 1) / (_BINS * samples) - 1), slot - 2.0)
            for plane in range(len(planes)):
                profiles[sample // samples, slot, plane] += bilinear(planes, plane, row, col)
    typical = 0.0
    for plane in range(len(planes)):
        step = 0.0
        for part in range(_BINS):
            step += (profiles[part, 3, plane] - profiles[part, 1, plane]) / _BINS
        colour[plane], typical = step * trust[plane], typical + step**2 * trust[plane]
    total = sum_t = sum_d = sum_tt = sum_td = 0.0
    for part in range(_BINS):
        before = peak = after = 0.0
        for plane in range(len(planes)):
            before += colour[plane] * (profiles[part, 2, plane] - profiles[part, 0, plane])
            peak += colour[plane] * (profiles[part, 3, plane] - profiles[part, 1, plane])
            after += colour[plane] * (profiles[part, 4, plane] - profiles[part, 2, plane])
        offset = 0.5 * (after - before) / max(2 * peak - before - after, 0.4 * peak, 1e-20)
        if peak > 0.4 * typical and abs(offset) < 1.2:
            position, weight = half * ((2 * part + 1) / _BINS - 1), 1 / (1 + (offset / 0.7) ** 2)
            total, sum_t, sum_d = total + weight, sum_t + weight * position, sum_d + weight * offset
            sum_tt, sum_td = sum_tt + weight * position**2, sum_td + weight * position * offset
    line.votes = total * half * typical**0.5 / samples if total > 2 else 0  # faint sides count less
    if line.votes:
        middle = sum_t / total
        spread = sum_tt / total - middle**2
        slope = (sum_td - middle * sum_d) / total / spread
        tilt(line, sum_d / total - slope * middle, slope)
        set_span(line, middle - (3 * spread) ** 0.5, middle + (3 * spread) ** 0.5)
