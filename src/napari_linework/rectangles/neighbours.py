"""Liu's neighbourhood system (2007, section 5.1), found through a spatial index.

Perpendicular neighbours come from the index. Parallel ones that matter to the MRF share a
perpendicular neighbour, so they come from the corners.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Floats, Indices
from napari_linework.execution.compiled import helper, kernel
from napari_linework.execution.lanes import Lanes
from napari_linework.primitives.lines import (
    Line,
    Lines,
    across,
    along,
    cosine,
    point_at,
    shadow,
    sine,
)
from napari_linework.primitives.spatial import Entries, Grid, gatherer, new_search

PARTNERS = 3
"""The most perpendicular neighbours kept at each end, which keeps the graph linear in size."""
_FARTHEST = 24.0
_PARALLEL_SINE = 0.14
_MOST_COSINE = 0.85  # of a corner, at the greatest slant that may be asked for


class Neighbourhood(NamedTuple):
    """Which segments meet. Ends are numbered 0 (backward) and 1 (forward)."""

    partners: Indices
    """(N, 2, PARTNERS): the segments that each end meets at about a right angle, or -1."""
    affinity: Floats
    """(N, 2, PARTNERS): 1 where the two end at one point, falling to 0 as their ends part."""
    cups: Indices
    """(M, 3): U shapes, as the base and the slots of its two arms in `partners`."""


def find_neighbours(
    segments: Lines, grid: Grid, skew: float, sizes: tuple[float, float], overlap: float
) -> Neighbourhood:
    """Corners within `skew` degrees of a right angle, and U shapes.

    The arms of a U are `sizes` (Liu's MIS and MRS) apart, and overlap by more than the share
    `overlap` of the longer.
    """
    partners, affinity = _corners(segments, grid, math.sin(math.radians(skew)))
    return Neighbourhood(partners, affinity, _cups(segments, partners, *sizes, overlap))


@helper
def meeting_point(line: Line, other: Line) -> float:
    """The position along `line` at which `other` crosses it."""
    return across(other, line.row, line.col) / sine(line, other)


@helper
def _distance_to_tip(line: Line, tip: float, other: Line) -> float:
    row, col = point_at(line, tip, 0.0)
    beyond = max(abs(along(other, row, col)) - other.half, 0.0)
    return math.sqrt(beyond**2 + across(other, row, col) ** 2)


@helper
def _may_meet(line: Line, tip: float, reach: float, others: Entries) -> Lanes:
    close = _distance_to_tip(line, tip, others) <= min(reach, _reach(others.half))
    return close & (abs(cosine(line, others)) < _MOST_COSINE)


@helper
def _reach(half: float) -> float:
    """How far from a segment's end its corner may lie."""
    return 1.2 * min(max(half, 5.0), _FARTHEST)


_gather_meeting = gatherer(_may_meet)


@kernel
def _corners(segments: Lines, grid: Grid, max_cosine: float) -> tuple[NDArray[np.int32], Floats]:
    partners = np.full((len(segments), 2, PARTNERS), -1, np.int32)
    affinity = np.zeros((len(segments), 2, PARTNERS))
    distances = np.empty(PARTNERS)
    visits, near = new_search(segments)
    for index, line in enumerate(segments):
        for end in range(2):
            tip = line.half * (2 * end - 1)
            row, col = point_at(line, tip, 0.0)
            distances[:] = np.inf
            visit, reach = 2 * index + end, _reach(line.half)
            for slot in range(_gather_meeting(grid, line, tip, tip, reach, visit, visits, near, 0)):
                other = segments[near[slot]]
                if abs(cosine(line, other)) > max_cosine:
                    continue
                beyond, aside = abs(along(other, row, col)) - other.half, across(other, row, col)
                distance = _distance_to_tip(line, tip, other)
                gap = (beyond**2 + aside**2) / (3 + 0.2 * min(line.half, other.half)) ** 2
                partner, weight = near[slot], math.exp(-0.5 * gap)
                distance += 2 * (1 - weight) - 0.1 * min(other.half, line.half)
                for rank in range(PARTNERS):
                    if distance < distances[rank]:
                        distances[rank], distance = distance, distances[rank]
                        partners[index, end, rank], partner = partner, partners[index, end, rank]
                        affinity[index, end, rank], weight = weight, affinity[index, end, rank]
    return partners, affinity


@helper
def are_opposite(first: Line, second: Line, least: float, most: float, overlap: float) -> bool:
    """Liu's test of parallel neighbours. The distance is taken both ways, to be symmetric."""
    distance = abs(across(first, second.row, second.col))
    distance += abs(across(second, first.row, first.col))
    start, stop = shadow(first, second)
    shared = min(stop, first.half) - max(start, -first.half)
    return (
        abs(sine(first, second)) < _PARALLEL_SINE
        and least <= distance / 2 <= most
        and shared > overlap * 2 * max(first.half, second.half)
    )


@kernel
def _cups(
    segments: Lines, partners: Indices, least: float, most: float, overlap: float
) -> NDArray[np.int32]:
    cups = np.empty((len(segments) * PARTNERS**2, 3), np.int32)
    count = 0
    for base in range(len(segments)):
        for first in range(PARTNERS):
            for second in range(PARTNERS):
                left, right = partners[base, 0, first], partners[base, 1, second]
                if min(left, right) >= 0 and are_opposite(
                    segments[left], segments[right], least, most, overlap
                ):
                    cups[count, 0], cups[count, 1], cups[count, 2] = base, first, second
                    count += 1
    return cups[:count]
