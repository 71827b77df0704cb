"""Find a missing side of a box, by sliding it over the edge map."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_linework.compiled import helper, routine
from napari_linework.edge_map import faces, heading_of, points_at, strength_of, weakest_point
from napari_linework.lanes import (
    LANES,
    Lanes,
    highest,
    lane_bits,
    lane_numbers,
    load,
    lowest_bit,
    store,
    where,
)

Vector = tuple[float, float]

_STEP = 0.75  # short enough that a scan seldom slips between an edge's pixels
_BINS = 256
_TURN = 20
_FEWEST_SAMPLES, _MOST_SAMPLES = 4, 7
_LEAST_SUPPORT = 0.25
_APART = 2.5  # a second side must be this far from the best
VOTES_SHAPE = 3, _BINS + 3 * LANES


class Scanner(NamedTuple):
    """What scans share."""

    points: NDArray[np.int32]
    votes: NDArray[np.float32]
    """Room for the work, of `VOTES_SHAPE` and at first all 0."""
    strength: float
    """That of the sides that are known."""
    noise: float


@routine
def scan(
    scanner: Scanner,
    origin: Vector,
    span: Vector,
    way: Vector,
    nearest: float,
    expected: float,
    farthest: float,
) -> tuple[float, float]:
    """Slide the side from `origin` to `origin + span` along `way`.

    Returns the two distances at which edge points best support it, or -1. Those near `expected` are
    preferred.
    """
    nearest = max(nearest, min(farthest - _BINS * _STEP, expected - _BINS * _STEP / 2))
    bins = min(int((farthest - nearest) / _STEP) + 1, _BINS)
    length = math.sqrt(span[0] ** 2 + span[1] ** 2)
    samples = min(max(int(length / 2.5), _FEWEST_SAMPLES), _MOST_SAMPLES)
    _vote(scanner, origin, span, way, nearest, bins, samples)
    # A scan meets a line's pixels more than once, the more so the nearer it runs to an axis.
    enough = _LEAST_SUPPORT * samples * max(abs(way[0]), abs(way[1])) / _STEP
    total, signed, support = scanner.votes[0], scanner.votes[1], scanner.votes[2]
    for at in range(LANES, LANES + bins + 1, LANES):
        store(support, at, 0.7 * _blurred(total, at) + 0.3 * abs(_blurred(signed, at)))
    best, second, best_merit, second_merit = -1.0, -1.0, 0.0, 0.0
    for first in range(0, bins, LANES):
        slot, at = first + lane_numbers(), first + LANES
        peak, distances = load(support, at), max(nearest + slot * _STEP, 0.0)
        is_peak = (peak > load(support, at - 1)) & (peak >= load(support, at + 1)) & (slot < bins)
        merits = peak / (1 + abs(distances - expected) * (1 / (farthest - nearest + 4)))
        merits = where(is_peak & (peak > enough), merits, 0.0)
        for _ in range(2):
            merit = highest(merits)
            lane = lowest_bit(lane_bits(merits == merit)) & (LANES - 1)
            distance, merits = distances[lane], where(lane_numbers() == lane, 0.0, merits)
            if merit > best_merit:
                best, best_merit, distance, merit = distance, merit, best, best_merit
            if merit > second_merit:
                second, second_merit = distance, merit
    distinct = (second_merit > 0.5 * best_merit) & (abs(second - best) > _APART)
    return best, second if distinct else -1.0


@helper
def _vote(
    scanner: Scanner,
    origin: Vector,
    span: Vector,
    way: Vector,
    nearest: float,
    bins: int,
    samples: int,
) -> None:
    """Sum, for each distance, the strengths of the points on the side, plainly and by polarity."""
    points, votes, strength, noise = scanner
    heading = heading_of(span[1], -span[0])
    weakest, gain = weakest_point(max(1.5 * noise, 0.1 * strength)), 2 / strength
    pace, at = 0.8 / samples, LANES
    for first in range(0, bins, LANES):
        distance = nearest + (first + lane_numbers()) * _STEP
        row = origin[0] + (0.1 + pace / 2) * span[0] + distance * way[0]
        col = origin[1] + (0.1 + pace / 2) * span[1] + distance * way[1]
        total = signed = 0.0
        for _ in range(samples):
            point = points_at(points, row, col)
            fits = (point >= weakest) & faces(point, heading, _TURN, True)
            weight = where(fits, min(strength_of(point) * gain, 1.2), 0.0)
            total += weight
            signed += where(faces(point, heading, 64, False), weight, -weight)
            row, col = row + pace * span[0], col + pace * span[1]
        store(votes[0], at, total)
        store(votes[1], at, signed)
        at += LANES
    store(votes[0], at, 0.0)
    store(votes[1], at, 0.0)


@helper
def _blurred(votes: NDArray[np.float32], at: int) -> Lanes:
    inner = load(votes, at - 1) + load(votes, at + 1)
    return load(votes, at) + 0.85 * inner + 0.45 * (load(votes, at - 2) + load(votes, at + 2))
