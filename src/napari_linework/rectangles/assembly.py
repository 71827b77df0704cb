"""Rectangles from four labelled sides that are each other's neighbours (Liu 2007, section 5.2)."""

import numpy as np

from napari_linework.arrays import Floats, Indices
from napari_linework.execution.compiled import helper, kernel
from napari_linework.primitives.lines import LINE, Line, Lines, across, shadow
from napari_linework.rectangles.boxes import Boxes, intersect_sides, set_side, square_up
from napari_linework.rectangles.neighbours import PARTNERS, are_opposite

_LEAST_OVERLAP = 0.8


@kernel
def assemble(
    segments: Lines,
    partners: Indices,
    cups: Indices,
    sizes: tuple[float, float],
    overlap: float,
    skewed: bool,
) -> tuple[Boxes, Floats]:
    """Close each labelled U with a fourth side. Returns boxes, and the support of their sides.

    Mutual neighbours may also be a #, so the segments must match the sides that they make.
    """
    boxes, support = (
        np.empty((len(cups) * 2 * PARTNERS, 4, 2)),
        np.empty((len(cups) * 2 * PARTNERS, 4)),
    )
    sides, square = np.empty(4, LINE), np.empty(4, LINE)
    count = 0
    for base, first, second in cups:
        left, right = partners[base, 0, first], partners[base, 1, second]
        for lid in partners[left].reshape(-1):
            if lid <= base or not _meets(partners, right, lid):
                continue
            if not are_opposite(segments[base], segments[lid], sizes[0], sizes[1], overlap):
                continue
            outward = across(segments[base], segments[lid].row, segments[lid].col) < 0
            sides[0], sides[2] = segments[base], segments[lid]
            sides[1], sides[3] = (
                segments[right if outward else left],
                segments[left if outward else right],
            )
            if min(sides[0].label, sides[1].label, sides[2].label, sides[3].label) <= 0.5:
                continue
            square_up(sides, square, skewed)
            intersect_sides(square, boxes[count])
            match = 0.0
            for side in range(4):
                set_side(square[side], boxes[count], side)
                support[count, side], match_of_side = _coverage(square[side], sides[side])
                match += match_of_side / 4
            count += match > _LEAST_OVERLAP
    return boxes[:count], support[:count]


@helper
def _meets(partners: Indices, index: int, other: int) -> bool:
    found = False
    for partner in partners[index].reshape(-1):
        found |= partner == other
    return found


@helper
def _coverage(side: Line, segment: Line) -> tuple[float, float]:
    """The share of the side that the segment covers, and their intersection over union."""
    start, stop = shadow(side, segment)
    shared = max(min(stop, side.half) - max(start, -side.half), 0.0)
    return shared / (2 * side.half), shared / (max(stop, side.half) - min(start, -side.half))
