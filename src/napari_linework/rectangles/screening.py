"""A quick look at rough boxes, so that only one box for each likely rectangle is examined in
full."""

import numpy as np
from numpy.typing import NDArray

from napari_linework.compiled import F32, helper, kernel
from napari_linework.edge_map import (
    faces,
    fetch,
    heading_of,
    noise_at,
    pixel_index,
    strength_of,
)
from napari_linework.lines import LINE, Line
from napari_linework.rectangles.boxes import (
    Box,
    Boxes,
    copy_box,
    overall_support,
    set_side,
    side_length,
)

Floats = NDArray[np.float64]

_ON, _PLACES = 10, 16
# Ten places on a side, in half lengths, and three past each end, in steps beyond the corner.
_PLACE = np.tile(np.r_[np.linspace(-0.8, 0.8, _ON), [1, 1, 1, -1, -1, -1]], 3).astype(F32)
_BEYOND = np.tile(np.r_[np.zeros(_ON), [1, 2, 3, -1, -2, -3]], 3).astype(F32)
_ASIDE = np.repeat([-0.85, 0, 0.85], _PLACES).astype(F32)
_CLEAR = 4.0
_CELL = 8.0


@kernel
def glance(boxes: Boxes, points: NDArray[np.int32], noise: NDArray[np.float32]) -> Floats:
    """(N, 3) estimates of each box's support, its run-on and its width."""
    estimates = np.empty((len(boxes), 3))
    sides, found = np.empty(4, LINE), np.empty(len(_ASIDE), F32)
    for index in range(len(boxes)):
        box = boxes[index]
        width = min(side_length(box, 0), side_length(box, 1))
        run_on, clear = 0.0, _CLEAR * noise_at(noise, box[0, 0], box[0, 1])
        for side in range(4):
            set_side(sides[side], box, side)
            _probe(sides[side], points, max(2.0, 0.08 * width), found)
            sides[side].score, beyond = _read(found, F32(clear))
            run_on += beyond / 4
        estimates[index, 0] = overall_support(box, sides)
        estimates[index, 1], estimates[index, 2] = run_on, width
    return estimates


@helper
def _probe(line: Line, points: NDArray[np.int32], step: float, found: NDArray[np.float32]) -> None:
    """The strength of the point at each probe: negative if it faces back, 0 if it faces askew."""
    heading = heading_of(line.d_col, -line.d_row)
    row, col, half = F32(line.row), F32(line.col), F32(line.half)
    d_row, d_col, step = F32(line.d_row), F32(line.d_col), F32(step)
    fetched = found.view(np.int32)
    for probe in range(len(_ASIDE)):
        position, aside = _PLACE[probe] * half + _BEYOND[probe] * step, _ASIDE[probe]
        at_row, at_col = (
            row + position * d_row + aside * d_col,
            col + position * d_col - aside * d_row,
        )
        fetched[probe] = pixel_index(points, at_row, at_col)
    fetch(points, fetched, len(_ASIDE))
    for probe in range(len(_ASIDE)):
        point = fetched[probe]
        strength = strength_of(point) * F32(faces(point, heading, 18, True))
        found[probe] = strength if faces(point, heading, 64, False) else -strength


@helper
def _read(found: NDArray[np.float32], clear: float) -> tuple[float, float]:
    along = against = support = beyond_along = beyond_against = F32(0)
    for place in range(_ON):
        most, least = _extremes(found, place)
        along, against = along + most, against - least
        support += min(max(most, -least) / clear, F32(1))
    typical = max(along, against) / max(support, F32(1)) + F32(1e-9)
    for place in range(_ON, _PLACES):
        most, least = _extremes(found, place)
        beyond_along += min(most / typical, F32(1))
        beyond_against += min(-least / typical, F32(1))
    beyond = beyond_along if along > against else beyond_against
    return support / _ON, beyond / (_PLACES - _ON)


@helper
def _extremes(found: NDArray[np.float32], place: int) -> tuple[float, float]:
    a, b, c = found[place], found[place + _PLACES], found[place + 2 * _PLACES]
    return max(max(a, b), max(c, F32(0))), min(min(a, b), min(c, F32(0)))


@kernel
def distinct(boxes: Boxes, order: NDArray[np.intp]) -> Boxes:
    """The boxes in `order`, less each whose corners all lie close to those of an earlier one."""
    mask = 1
    while mask < 2 * len(order):
        mask = 2 * mask + 1
    heads, links = np.full(mask + 1, -1, np.int32), np.empty(len(order), np.int32)
    kept, count = np.empty((len(order), 4, 2)), 0
    for index in order:
        box, new = boxes[index], True
        row, col = (box[0, 0] + box[2, 0]) / (2 * _CELL), (box[0, 1] + box[2, 1]) / (2 * _CELL)
        close = min(0.6 + 0.06 * min(side_length(box, 0), side_length(box, 1)), 2.2)
        for nearby in range(4):
            other = heads[_bucket(row - 0.5 + (nearby & 1), col - 0.5 + (nearby >> 1), mask)]
            while other >= 0 and new:
                new, other = not _alike(box, kept[other], close), links[other]
        if new:
            bucket = _bucket(row, col, mask)
            copy_box(box, kept[count])
            links[count], heads[bucket] = heads[bucket], count
            count += 1
    return kept[:count]


@helper
def _bucket(row: float, col: float, mask: int) -> int:
    return (int(row + 4096) * 92821 + int(col + 4096)) & mask


@helper
def _alike(first: Box, second: Box, close: float) -> bool:
    for shift in range(4):
        farthest = 0.0
        for corner in range(4):
            other = (corner + shift) & 3
            rise, run = first[corner, 0] - second[other, 0], first[corner, 1] - second[other, 1]
            farthest = max(farthest, rise * rise + run * run)
            if farthest > 2 * close * close:
                break
        else:
            return True
    return False
