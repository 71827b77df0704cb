"""Find the missing sides of boxes by sliding them over the edge map, sixteen at a time."""

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Points
from napari_linework.execution.compiled import helper, kernel
from napari_linework.execution.lanes import (
    LANES,
    Lanes,
    highest,
    lane_numbers,
    nearest,
    repeated,
    take,
    where,
)
from napari_linework.primitives.edge_map import ask, faces, heading_of, strength_of, weakest_point
from napari_linework.primitives.lines import counting_order
from napari_linework.primitives.sampling import Orders, delivered, fetch
from napari_linework.rectangles.boxes import Box, Vector, set_box

Scans = NDArray[np.float32]
"""A row a scan, with the columns below."""

ROW, COL, SPAN_ROW, SPAN_COL = range(4)
"""One end of the side at distance 0, and the step to its other end."""
WAY_ROW, WAY_COL, NEAREST, EXPECTED, FARTHEST = range(4, 9)
"""The unit vector along which it slides, and how far. What is near `EXPECTED` is preferred."""
STRENGTH, NOISE, LENGTH = range(9, 12)
"""Of the sides that are known. `LENGTH` is only carried along."""
COLUMNS = 12

_BEFORE, _BEYOND = 96.0, 24.0  # how far from the expected distance a scan may go
_BINS = int((_BEFORE + _BEYOND) * 1.5)
_BLUR = 2  # bins
_TURN = 20
_SAMPLES = 6
_AT_ONCE = 4  # bins whose points are fetched together
_LEAST_SUPPORT = 0.4
_RIVAL, _APART = 0.7, 2.5  # a second side must be this good beside the best, and this far from it


@helper
def set_scan(
    scan: NDArray[np.float32],
    origin: Vector,
    span: Vector,
    way: Vector,
    distances: tuple[float, float, float],
    strength: float,
    noise: float,
) -> None:
    """Fill a row. `distances` are the nearest, the expected and the farthest."""
    start, expected, farthest = distances
    farthest = min(farthest, expected + _BEYOND)
    scan[ROW], scan[COL] = origin
    scan[SPAN_ROW], scan[SPAN_COL] = span
    scan[WAY_ROW], scan[WAY_COL] = way
    scan[NEAREST] = max(start, expected - _BEFORE)
    scan[EXPECTED], scan[FARTHEST] = expected, farthest
    scan[STRENGTH], scan[NOISE] = strength, noise


@helper
def set_swept_box(box: Box, scan: NDArray[np.float32], start: float, stop: float) -> None:
    """The box that a scan's side sweeps between two distances."""
    down, right = scan[WAY_ROW], scan[WAY_COL]
    origin = scan[ROW] + start * down, scan[COL] + start * right
    sweep = (stop - start) * down, (stop - start) * right
    set_box(box, origin, sweep, (scan[SPAN_ROW], scan[SPAN_COL]))


@kernel
def run_scans(scans: Scans, points: Points) -> NDArray[np.float32]:
    """(N, 2): the two distances at which edge points best support each side, or -1."""
    bins = np.empty(len(scans), np.uint16)
    for index in range(len(scans)):
        scan = scans[index]
        steps = (scan[FARTHEST] - scan[NEAREST]) / _pace(scan[WAY_ROW], scan[WAY_COL])
        bins[index] = min(max(int(steps), 0), _BINS)
    order = counting_order(bins, _BINS + 1)  # with scans of like length together, few lanes idle
    found = np.empty((len(scans), 2), np.float32)
    orders = np.empty((_AT_ONCE * _SAMPLES, LANES), np.int32)
    for first in range(0, len(scans), LANES):
        best, second = _slide(scans, take(order, first + lane_numbers()) * COLUMNS, points, orders)
        for lane, index in enumerate(order[first : first + LANES]):
            found[index, 0], found[index, 1] = best[lane], second[lane]
    return found


@helper
def _pace(down: float, right: float) -> float:
    """The longest step with which a scan cannot slip between the pixels of an edge."""
    return 1 / (abs(down) + abs(right))


@helper
def _slide(scans: Scans, at: Lanes, points: Points, orders: Orders) -> tuple[Lanes, Lanes]:
    """The best and the second peak of the blurred votes, for the rows that start `at`."""
    span = take(scans, at + SPAN_ROW), take(scans, at + SPAN_COL)
    way = take(scans, at + WAY_ROW), take(scans, at + WAY_COL)
    start, farthest = take(scans, at + NEAREST), take(scans, at + FARTHEST)
    row, col = take(scans, at + ROW), take(scans, at + COL)
    expected, strength = take(scans, at + EXPECTED), take(scans, at + STRENGTH)
    weakest = weakest_point(max(1.5 * take(scans, at + NOISE), 0.1 * strength))
    heading, gain, fade = heading_of(span[1], -span[0]), 2 / strength, 1 / (farthest - start + 4)
    pace = _pace(way[0], way[1])
    # A scan meets a line's pixels more than once, the more so the nearer it runs to an axis.
    enough = _LEAST_SUPPORT * _SAMPLES / pace * max(abs(way[0]), abs(way[1]))
    zero, bins = repeated(0.0), min(int(highest((farthest - start) / pace)), _BINS) + 1
    totals = signs = (zero, zero, zero, zero, zero)
    before = peak = best_merit = second_merit = zero
    best = second = repeated(-1.0)
    for step in range(bins + _BLUR + 1):
        distance, total, signed = start + step * pace, zero, zero
        if step < bins and step % _AT_ONCE == 0:
            origin = row + distance * way[0], col + distance * way[1]
            _fetch_ahead(points, origin, span, (pace * way[0], pace * way[1]), orders)
        if step < bins:
            total, signed = _vote(orders[step % _AT_ONCE * _SAMPLES :], heading, weakest, gain)
        totals = _shifted(totals, where(distance <= farthest, total, 0.0))
        signs = _shifted(signs, where(distance <= farthest, signed, 0.0))
        after = 0.7 * _blurred(totals) + 0.3 * abs(_blurred(signs))
        distance -= (_BLUR + 1) * pace
        is_peak = (peak > before) & (peak >= after) & (peak > enough)
        merit = where(is_peak, peak / (1 + abs(distance - expected) * fade), 0.0)
        distance, wins = max(distance, 0.0), merit > best_merit
        second = where(wins, best, where(merit > second_merit, distance, second))
        second_merit = max(second_merit, min(merit, best_merit))
        best, best_merit = where(wins, distance, best), max(merit, best_merit)
        before, peak = peak, after
    distinct = (second_merit > _RIVAL * best_merit) & (abs(second - best) > _APART)
    return best, where(distinct, second, -1.0)


@helper
def _fetch_ahead(
    points: Points, origin: Vector, span: Vector, step: Vector, orders: Orders
) -> None:
    """Fill `orders` with the points on the side here and after each of the next few steps."""
    for sample in range(_SAMPLES):
        share = 0.1 + 0.8 * (sample + 0.5) / _SAMPLES
        row, col = origin[0] + share * span[0], origin[1] + share * span[1]
        for ahead in range(_AT_ONCE):
            ask(points, nearest(row), nearest(col), orders, ahead * _SAMPLES + sample)
            row, col = row + step[0], col + step[1]
    fetch(points, orders)


@helper
def _vote(orders: Orders, heading: Lanes, weakest: Lanes, gain: Lanes) -> tuple[Lanes, Lanes]:
    """The weight of the points on a side, summed plainly and by their polarity."""
    total = signed = 0.0
    for sample in range(_SAMPLES):
        point = delivered(orders, sample)
        fits = (point >= weakest) & faces(point, heading, _TURN, True)
        weight = where(fits, min(strength_of(point) * gain, 1.2), 0.0)
        total += weight
        signed += where(faces(point, heading, 64, False), weight, -weight)
    return total, signed


@helper
def _shifted(votes: tuple[Lanes, ...], newest: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes, Lanes]:
    return votes[1], votes[2], votes[3], votes[4], newest


@helper
def _blurred(votes: tuple[Lanes, ...]) -> Lanes:
    return votes[2] + 0.85 * (votes[1] + votes[3]) + 0.45 * (votes[0] + votes[4])
