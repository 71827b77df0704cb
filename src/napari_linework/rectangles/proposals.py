"""Rough boxes from three sides, a corner or a parallel pair. The image supplies the other sides."""

import math

import numpy as np
from numpy.typing import NDArray

from napari_linework.compiled import F32, helper, kernel, routine
from napari_linework.lines import LINE, Line, Lines, across, along, cosine, point_at, shadow, sine
from napari_linework.rectangles.boxes import Boxes, set_box
from napari_linework.rectangles.neighbours import PARTNERS, meeting_point
from napari_linework.rectangles.scan import VOTES_SHAPE, Scanner, Vector, scan
from napari_linework.spatial import Grid, gather, new_search

Points = NDArray[np.int32]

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
) -> Boxes:
    """The boxes that segments `first` to `stop` suggest, with sides of at least `least`."""
    room = (stop - first) * _MOST_A_SEGMENT
    for line in segments[first:stop]:
        room += int(4 * line.half / least) + 4
    boxes, votes = np.empty((room, 4, 2)), np.zeros(VOTES_SHAPE, F32)
    opposite, merits = np.empty((2, _PAIRS), np.int32), np.empty((2, _PAIRS))
    twin = np.empty(1, LINE)
    visits, near = new_search(segments)
    count = 0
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
                count = _cells_between(
                    segments, grid, line, other, visit, visits, near, least, boxes, count
                )
            elif line.score > _LONE_SCORE:
                count = _from_side(
                    line, 2.0 * side - 1, points, least, votes, twin[0], boxes, count
                )
    return boxes[:count]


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
    scanner = Scanner(points, votes, line.strength, line.noise)
    width = scan(scanner, origin, span, normal, least, least, farthest)[0]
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


@routine
def _from_pair(
    line: Line, other: Line, points: Points, least: float, votes: NDArray, boxes: Boxes, count: int
) -> int:
    """Look for both ends of the band between two parallel segments."""
    pull = math.copysign((other.half / line.half) ** 2, cosine(line, other))
    u = _unit(line.d_row + pull * other.d_row, line.d_col + pull * other.d_col)
    width = -across(other, line.row, line.col) / (u[0] * other.d_row + u[1] * other.d_col)
    span, origin = (width * u[1], -width * u[0]), (line.row, line.col)
    start, stop = shadow(line, other)
    scanner = Scanner(points, votes, min(line.strength, other.strength), line.noise)
    slack = 3 + 0.7 * abs(width)
    inner = max(min(stop, line.half), 0.0) * 0.5
    expected = min(max(stop, line.half), 3 * line.half)
    highs = scan(scanner, origin, span, u, inner, expected, expected + slack)
    inner = max(min(-start, line.half), 0.0) * 0.5
    expected = min(max(-start, line.half), 3 * line.half)
    back = -u[0], -u[1]
    lows = scan(scanner, origin, span, back, inner, expected, expected + slack)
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
    height = abs(toward) + arm.half
    scanner = Scanner(points, votes, min(rail.strength, arm.strength), arm.noise)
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
        for width in scan(scanner, origin, span, v, nearest, height, height + slack):
            if width < 0:
                continue
            span, slack = (width * v[0], width * v[1]), 3 + 0.6 * min(width, 1.5 * length)
            nearest = least if length < 4 * width else 0.6 * length
            for end in scan(scanner, origin, span, u, nearest, length, length + slack):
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


