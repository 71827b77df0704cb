"""Rough boxes from three sides, a corner or a parallel pair. The image supplies the other sides."""

import math

import numpy as np
from numpy.typing import NDArray

from napari_linework.compiled import F32, helper, kernel, routine
from napari_linework.edge_map import (
    faces,
    fetch,
    heading_of,
    pixel_index,
    strength_of,
    weakest_point,
)
from napari_linework.lines import LINE, Line, Lines, across, along, cosine, point_at, shadow, sine
from napari_linework.rectangles.boxes import Boxes, set_box
from napari_linework.rectangles.neighbours import PARTNERS, meeting_point
from napari_linework.spatial import Grid, gather, new_search

Points = NDArray[np.int32]
Vector = tuple[float, float]

_STEP = 0.75  # short enough that a scan seldom slips between an edge's pixels
_BINS = 256
_BLOCK = 16
_TURN = 20
_MOST_SAMPLES = 7
_LEAST_SUPPORT = 0.25
_WIDEST_PAIR = 96.0
_PAIRS = 2
_LONE_SCORE = -3.0  # a fainter segment proposes only together with another
_MOST_A_SEGMENT = 2 * 2 * 2 * 4 + 2 * _PAIRS * 4


@kernel
def propose(
    segments: Lines,
    grid: Grid,
    partners: NDArray[np.int32],
    points: Points,
    first: int,
    stop: int,
    least: float,
    skewed: bool,
) -> tuple[Boxes, Boxes]:
    """The boxes and the grid cells that segments `first` to `stop` suggest, with sides of at least
    `least`."""
    room = 0
    for line in segments[first:stop]:
        room += int(4 * line.half / least) + 4
    boxes, cells = np.empty(((stop - first) * _MOST_A_SEGMENT, 4, 2)), np.empty((room, 4, 2))
    votes = np.empty((3, _BINS + 6), F32)
    opposite, merits = np.empty((2, _PAIRS), np.int32), np.empty((2, _PAIRS))
    twin = np.empty(1, LINE)
    visits, near = new_search(segments)
    count = rungs = 0
    for index in range(first, stop):
        line = segments[index]
        for slot in range(2 * PARTNERS):
            partner = partners[index, slot // PARTNERS, slot % PARTNERS]
            if partner >= 0 and _worth_trying(segments, partners, index, partner, slot % PARTNERS):
                count = _from_corner(
                    segments[partner], line, points, least, skewed, votes, boxes, count
                )
        reach = min(5 * line.half, _WIDEST_PAIR)
        found = gather(
            grid, line, 0.0, 0.0, max(reach, min(line.half, 24.0)), 3 * index, visits, near, 0
        )
        _best_opposites(segments, line, near[:found], least, reach, opposite, merits)
        for side in range(2):
            for rank in range(_PAIRS):
                if merits[side, rank] > 0:
                    count = _from_pair(
                        line, segments[opposite[side, rank]], points, least, votes, boxes, count
                    )
            if merits[side, 0] > 0:
                other, visit = segments[opposite[side, 0]], 3 * index + 1 + side
                rungs = _cells_between(
                    segments, grid, line, other, visit, visits, near, least, cells, rungs
                )
            elif line.score > _LONE_SCORE:
                count = _from_side(
                    line, 2.0 * side - 1, points, least, votes, twin[0], boxes, count
                )
    return boxes[:count], cells[:rungs]


@helper
def _worth_trying(
    segments: Lines, partners: NDArray[np.int32], arm: int, rail: int, rank: int
) -> bool:
    """The MRF's labels decide how many of a segment's corners are tried, and from both arms or
    one."""
    if min(segments[arm].label, segments[rail].label) > 0.5:
        return rank < 2
    mutual = partners[rail, 0, 0] == arm or partners[rail, 1, 0] == arm
    return rank == 0 and not (mutual and segments[arm].half > segments[rail].half)


@helper
def _best_opposites(
    segments: Lines,
    line: Line,
    near: NDArray[np.int32],
    least: float,
    reach: float,
    opposite: NDArray[np.int32],
    merits: NDArray[np.float64],
) -> None:
    """On each side of `line`, the parallel segments at least as long that best match it."""
    merits[:] = 0
    for index in near:
        other = segments[index]
        distance = across(line, other.row, other.col)
        if (abs(sine(line, other)) > 0.16) | (other.half < line.half) | (abs(distance) < least - 1):
            continue
        start, stop = shadow(line, other)
        shared = min(stop, line.half) - max(start, -line.half)
        if shared < line.half or abs(distance) > reach:
            continue
        merit = shared / (max(stop, line.half) - min(start, -line.half)) + 0.3
        merit *= min(other.strength / line.strength, 1.0) ** 0.5 / (1 + abs(distance) / reach)
        merit *= 0.5 if line.polarity * other.polarity * cosine(line, other) > 0 else 1.0
        side = int(distance > 0)
        for rank in range(_PAIRS):
            if merit > merits[side, rank]:
                merits[side, rank], merit = merit, merits[side, rank]
                opposite[side, rank], index = index, opposite[side, rank]


@helper
def _cells_between(
    segments: Lines,
    grid: Grid,
    line: Line,
    other: Line,
    visit: int,
    visits: NDArray[np.int32],
    near: NDArray[np.int32],
    least: float,
    boxes: Boxes,
    count: int,
) -> int:
    """The cells of a ladder: a grid's lines cross without ending, so they make no corners."""
    width = across(line, other.row, other.col)
    if line.half < abs(width):
        return count
    size = 0
    for index in near[: gather(grid, line, -line.half, line.half, 8.0, visit, visits, near, 0)]:
        rung = segments[index]
        if abs(cosine(line, rung)) < 0.1 and abs(meeting_point(line, rung)) < line.half + 3:
            start, stop = meeting_point(rung, line), meeting_point(rung, other)
            if max(abs(start), abs(stop)) < rung.half + 3 + 0.1 * abs(width):
                slot, position = size, meeting_point(line, rung)
                while slot and meeting_point(line, segments[near[slot - 1]]) > position:
                    near[slot], slot = near[slot - 1], slot - 1
                near[slot], size = index, size + 1
    for slot in range(1, size if size > 2 else 0):
        rung = segments[near[slot - 1]]
        start = meeting_point(line, rung)
        length = meeting_point(line, segments[near[slot]]) - start
        if length >= least:
            row, col = point_at(line, start, 0.0)
            span = meeting_point(rung, other) - meeting_point(rung, line)
            u, v = (
                (length * line.d_row, length * line.d_col),
                (span * rung.d_row, span * rung.d_col),
            )
            set_box(boxes[count], row, col, u[0], u[1], v[0], v[1])
            count += 1
    return count


@helper
def _from_side(
    line: Line,
    way: float,
    points: Points,
    least: float,
    votes: NDArray,
    twin: Line,
    boxes: Boxes,
    count: int,
) -> int:
    """Look for the opposite side on one side of a segment that has no partner there."""
    span = 2 * line.half * line.d_row, 2 * line.half * line.d_col
    origin, normal = point_at(line, -line.half, 0.0), (way * line.d_col, -way * line.d_row)
    farthest = min(4 * line.half + 4, _WIDEST_PAIR)
    width = _scan(
        points, origin, span, normal, least, least, farthest, line.strength, line.noise, votes
    )[0]
    if width < 0:
        return count
    twin.row, twin.col = point_at(line, 0.0, way * width)
    twin.d_row, twin.d_col, twin.half, twin.strength = (
        line.d_row,
        line.d_col,
        line.half,
        line.strength,
    )
    return _from_pair(line, twin, points, least, votes, boxes, count)


@helper
def _from_pair(
    line: Line, other: Line, points: Points, least: float, votes: NDArray, boxes: Boxes, count: int
) -> int:
    """Look for both ends of the band between two parallel segments."""
    pull = math.copysign((other.half / line.half) ** 2, cosine(line, other))
    u = _unit(line.d_row + pull * other.d_row, line.d_col + pull * other.d_col)
    width = -across(other, line.row, line.col) / (u[0] * other.d_row + u[1] * other.d_col)
    span, origin = (width * u[1], -width * u[0]), (line.row, line.col)
    start, stop = shadow(line, other)
    strength, slack = min(line.strength, other.strength), 3 + 0.7 * abs(width)
    inner = max(min(stop, line.half), 0.0) * 0.5
    expected = min(max(stop, line.half), 3 * line.half)
    highs = _scan(
        points, origin, span, u, inner, expected, expected + slack, strength, line.noise, votes
    )
    inner = max(min(-start, line.half), 0.0) * 0.5
    expected = min(max(-start, line.half), 3 * line.half)
    back = -u[0], -u[1]
    lows = _scan(
        points, origin, span, back, inner, expected, expected + slack, strength, line.noise, votes
    )
    for low in lows:
        for high in highs:
            if min(low, high) >= 0 and low + high >= least:
                row, col, length = line.row - low * u[0], line.col - low * u[1], low + high
                set_box(boxes[count], row, col, length * u[0], length * u[1], span[0], span[1])
                count += 1
    return count


@helper
def _from_corner(
    rail: Line,
    arm: Line,
    points: Points,
    least: float,
    skewed: bool,
    votes: NDArray,
    boxes: Boxes,
    count: int,
) -> int:
    """`arm` ends on `rail`. Look for the side at its far end, then for the one that closes the
    box."""
    meeting = meeting_point(rail, arm)
    origin = point_at(rail, meeting, 0.0)
    toward = along(arm, origin[0], origin[1])
    v = math.copysign(1, -toward) * arm.d_row, math.copysign(1, -toward) * arm.d_col
    height, strength = abs(toward) + arm.half, min(rail.strength, arm.strength)
    for way in (-1.0, 1.0):
        length = rail.half - way * meeting
        if length < max(least, 0.3 * min(rail.half, arm.half)):
            continue
        if rail.half + way * meeting > 2 * height:  # a long wall, whose far end is another's corner
            length = min(length, 3 * height)
        u = way * rail.d_row, way * rail.d_col
        if not skewed:
            turn = math.copysign(1, u[0] * v[1] - u[1] * v[0])
            pull = (arm.half / rail.half) ** 2 * turn
            u = _unit(u[0] + pull * v[1], u[1] - pull * v[0])
            v = -turn * u[1], turn * u[0]
        probe = min(length, 3 * height)
        span, slack = (probe * u[0], probe * u[1]), 3 + 0.6 * min(probe, 1.5 * height)
        nearest = max(0.7 * height, least)
        for width in _scan(
            points, origin, span, v, nearest, height, height + slack, strength, arm.noise, votes
        ):
            if width < 0:
                continue
            span, slack = (width * v[0], width * v[1]), 3 + 0.6 * min(width, 1.5 * length)
            nearest = least if length < 4 * width else 0.6 * length
            for end in _scan(
                points, origin, span, u, nearest, length, length + slack, strength, arm.noise, votes
            ):
                if end >= 0:
                    set_box(
                        boxes[count], origin[0], origin[1], end * u[0], end * u[1], span[0], span[1]
                    )
                    count += 1
    return count


@helper
def _unit(row: float, col: float) -> Vector:
    norm = 1 / math.sqrt(row * row + col * col)
    return row * norm, col * norm


@routine
def _scan(
    points: Points,
    origin: Vector,
    span: Vector,
    way: Vector,
    nearest: float,
    expected: float,
    farthest: float,
    strength: float,
    noise: float,
    votes: NDArray[np.float32],
) -> tuple[float, float]:
    """Slide the side from `origin` to `origin + span` along `way`, and return the two distances at
    which edge points best support it, or -1. Those near `expected` are preferred."""
    nearest = max(nearest, min(farthest - _BINS * _STEP, expected - _BINS * _STEP / 2))
    bins = min(int((farthest - nearest) / _STEP) + 1, _BINS)
    blocks = (bins + _BLOCK - 1) // _BLOCK  # whole blocks leave the vector loop no slow remainder
    for slot in range(blocks * _BLOCK + 6):
        votes[0, slot] = votes[1, slot] = 0
    samples = min(max(int(math.sqrt(span[0] ** 2 + span[1] ** 2) / 2.5), 4), _MOST_SAMPLES)
    heading, weakest = (
        heading_of(span[1], -span[0]),
        weakest_point(max(1.5 * noise, 0.1 * strength)),
    )
    down, right, gain = F32(_STEP * way[0]), F32(_STEP * way[1]), F32(2 / strength)
    found = votes[2].view(np.int32)
    for block in range(blocks):
        total, signed = votes[0, 2 + block * _BLOCK :], votes[1, 2 + block * _BLOCK :]
        for sample in range(samples):
            share, distance = 0.1 + 0.8 * (sample + 0.5) / samples, nearest + block * _BLOCK * _STEP
            row = F32(origin[0] + share * span[0] + distance * way[0])
            col = F32(origin[1] + share * span[1] + distance * way[1])
            for slot in range(_BLOCK):
                found[slot] = pixel_index(points, row + F32(slot) * down, col + F32(slot) * right)
            fetch(points, found, _BLOCK)
            for slot in range(_BLOCK):
                point = found[slot]
                weight = min(strength_of(point) * gain, F32(1.2))
                weight *= F32((point >= weakest) & faces(point, heading, _TURN, True))
                total[slot] += weight
                signed[slot] += weight if faces(point, heading, 64, False) else -weight
    # A scan meets a line's pixels more than once, the more so the nearer it runs to an axis.
    enough = F32(_LEAST_SUPPORT * samples * max(abs(way[0]), abs(way[1])) / _STEP)
    best, second, best_merit, second_merit = -1.0, -1.0, 0.0, 0.0
    before = peak = F32(0)
    for slot in range(bins + 1):
        after = F32(0.7) * _blurred(votes[0], slot) + F32(0.3) * abs(_blurred(votes[1], slot))
        if (peak > before) & (peak >= after) & (peak > enough):
            distance = max(nearest + (slot - 1) * _STEP, 0.0)
            merit = peak / (1 + abs(distance - expected) / (farthest - nearest + 4))
            if merit > best_merit:
                best, best_merit, distance, merit = distance, merit, best, best_merit
            if merit > second_merit:
                second, second_merit = distance, merit
        before, peak = peak, after
    return best, second if second_merit > 0.5 * best_merit and abs(second - best) > 2.5 else -1.0


@helper
def _blurred(votes: NDArray[np.float32], slot: int) -> float:
    at = np.uintp(slot)
    inner = votes[at + np.uintp(1)] + votes[at + np.uintp(3)]
    return (
        votes[at + np.uintp(2)]
        + F32(0.85) * inner
        + F32(0.45) * (votes[at] + votes[at + np.uintp(4)])
    )
