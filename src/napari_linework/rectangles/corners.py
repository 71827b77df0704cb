"""Rough boxes from a corner: find the side at one arm's far end, then the one that closes."""

import math

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Indices, Points
from napari_linework.execution.compiled import helper, kernel
from napari_linework.primitives.lines import Line, Lines, along, point_at
from napari_linework.rectangles.boxes import Boxes, unit
from napari_linework.rectangles.neighbours import meeting_point
from napari_linework.rectangles.scan import (
    COL,
    COLUMNS,
    LENGTH,
    NOISE,
    ROW,
    SPAN_COL,
    SPAN_ROW,
    STRENGTH,
    WAY_COL,
    WAY_ROW,
    Scans,
    run_scans,
    set_scan,
    set_swept_box,
)


def boxes_from_corners(
    segments: Lines,
    partners: Indices,
    batch: tuple[int, int],
    points: Points,
    least: float,
    skewed: bool,
) -> Boxes:
    """The boxes at the corners of a range of segments, with sides of at least `least`."""
    openings = _openings(segments, partners, *batch, least, skewed)
    closings = _closings(openings, run_scans(openings, points), least)
    return _boxes(closings, run_scans(closings, points))


@kernel
def _openings(
    segments: Lines, partners: Indices, first: int, stop: int, least: float, skewed: bool
) -> Scans:
    scans, count = np.empty(((stop - first) * 4, COLUMNS), np.float32), 0
    for slot in range(2 * first, 2 * stop):
        arm, rail = slot // 2, partners[slot // 2, slot % 2, 0]
        if rail >= 0 and _worth_trying(segments, partners, arm, rail):
            for way in (-1.0, 1.0):
                count += _open(segments[rail], segments[arm], way, least, skewed, scans[count])
    return scans[:count]


@helper
def _worth_trying(segments: Lines, partners: Indices, arm: int, rail: int) -> bool:
    """Unless the MRF has labelled both segments, their corner is tried from the shorter only."""
    labelled = min(segments[arm].label, segments[rail].label) > 0.5
    mutual = partners[rail, 0, 0] == arm or partners[rail, 1, 0] == arm
    return labelled or not (mutual and segments[arm].half > segments[rail].half)


@helper
def _open(
    rail: Line, arm: Line, way: float, least: float, skewed: bool, scan: NDArray[np.float32]
) -> bool:
    """`arm` ends on `rail`. Slide the rail's part on one side up the arm, if it has one there."""
    meeting = meeting_point(rail, arm)
    length = rail.half - way * meeting
    if length < max(least, 0.3 * min(rail.half, arm.half)):
        return False
    origin = point_at(rail, meeting, 0.0)
    toward = along(arm, origin[0], origin[1])
    height, outward = abs(toward) + arm.half, math.copysign(1, -toward)
    if rail.half + way * meeting > 2 * height:  # a long wall, whose far end is another's corner
        length = min(length, 3 * height)
    u, v = (way * rail.d_row, way * rail.d_col), (outward * arm.d_row, outward * arm.d_col)
    if not skewed:
        turn = math.copysign(1, u[0] * v[1] - u[1] * v[0])
        pull = (arm.half / rail.half) ** 2 * turn
        u = unit(u[0] + pull * v[1], u[1] - pull * v[0])
        v = -turn * u[1], turn * u[0]
    probe = min(length, 3 * height)
    distances = max(0.7 * height, least), height, height + 3 + 0.6 * min(probe, 1.5 * height)
    strength = min(rail.strength, arm.strength)
    set_scan(scan, origin, (probe * u[0], probe * u[1]), v, distances, strength, arm.noise)
    scan[LENGTH] = length
    return True


@kernel
def _closings(openings: Scans, widths: NDArray[np.float32], least: float) -> Scans:
    """Slide the arm, now that its length is known, along the rail."""
    scans, count = np.empty((widths.size, COLUMNS), np.float32), 0
    for slot in range(widths.size):
        opening, width = openings[slot // 2], float(widths[slot // 2, slot % 2])
        if width >= 0:
            length = float(opening[LENGTH])
            nearest = least if length < 4 * width else 0.6 * length
            set_scan(
                scans[count],
                (opening[ROW], opening[COL]),
                (width * opening[WAY_ROW], width * opening[WAY_COL]),
                unit(opening[SPAN_ROW], opening[SPAN_COL]),
                (nearest, length, length + 3 + 0.6 * min(width, 1.5 * length)),
                opening[STRENGTH],
                opening[NOISE],
            )
            count += 1
    return scans[:count]


@kernel
def _boxes(closings: Scans, lengths: NDArray[np.float32]) -> Boxes:
    boxes, count = np.empty((lengths.size, 4, 2)), 0
    for slot in range(lengths.size):
        scan, length = closings[slot // 2], lengths[slot // 2, slot % 2]
        set_swept_box(boxes[count], scan, 0.0, length)
        count += length >= 0
    return boxes[:count]
