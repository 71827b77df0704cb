"""Measure a bright line against the image: its axis, width, contrast, ends and significance."""

import math

import numpy as np

from napari_linework.arrays import Planes, Row
from napari_linework.execution.compiled import F32, helper, kernel
from napari_linework.execution.lanes import LANES
from napari_linework.primitives.edge_map import noise_at
from napari_linework.primitives.lines import LINE, Line, Lines, set_span, shadow
from napari_linework.segments.ridge_profile import RADIUS, measure_profile
from napari_linework.segments.ridge_trace import Trace, follow

_NARROWEST = 1.75  # the width whose matched filter sees the noise that this level sees
_ROUNDS = 6
_CHANCE = 3.0  # a first look that is less significant than this is not followed up
_LEAST_ASPECT = 2.5
_LEFT_OVER = 12
_MOST_BANDING = 0.3  # rows that differ more than this, over the noise, are lines
_STREAK = 0.1  # the part of the noise that no length averages away


@kernel
def fit_ridges(
    proposals: Lines, planes: Planes, noises: Planes, banding: tuple[float, float], max_gap: float
) -> Lines:
    """The ridges that lie along rough lines. Their score is their significance.

    `noises` holds three maps of the pixels' noise, as this level and the next two see it. They
    differ where noise is correlated, and a line is judged by the one that matches its width.
    `banding` is the noise that whole rows, and whole columns, share.
    """
    sections = 2 * (int(math.hypot(planes.shape[1], planes.shape[2])) + 2 * LANES)
    profile, filters = np.empty(2 * RADIUS + 1, F32), np.empty((2, 2 * RADIUS + 1), F32)
    trace = Trace(np.empty(sections, F32), np.empty(sections, F32), filters)
    room = len(proposals)
    for line in proposals:
        room += int(4 * line.half / _LEFT_OVER)
    lines, waiting, count = np.empty(room + 1, LINE), len(proposals), 0
    for index in range(waiting):
        lines[index] = proposals[index]
    rough = lines[room]
    for index in range(room):
        if index == waiting:
            break
        lines[room] = lines[count] = lines[index]
        line = lines[count]
        line.noise = noise_at(noises[0], line.row, line.col)
        if not _fit(line, planes, noises, banding, profile, trace, max_gap):
            continue
        count += 1
        # The ridge may end at a gap inside the proposal. What lies beyond gets its own turn.
        start, stop = shadow(rough, line)
        for low, high in ((-rough.half, start - 2), (stop + 2, rough.half)):
            if _LEFT_OVER < high - low < 2 * rough.half - 4 and waiting < room:
                lines[waiting] = rough
                set_span(lines[waiting], low, high)
                waiting += 1
    return lines[:count]


@helper
def _fit(
    line: Line,
    planes: Planes,
    noises: Planes,
    banding: tuple[float, float],
    profile: Row,
    trace: Trace,
    max_gap: float,
) -> bool:
    """Measure the profile and follow the line by turns, until it settles or proves no ridge."""
    settled = False
    for round_ in range(_ROUNDS + 1):
        if not measure_profile(line, planes, profile):
            return False
        if settled or round_ == _ROUNDS:
            break
        octave = min(max(math.log2(line.width / _NARROWEST), 0.0), 1.999)
        finer = noise_at(noises[int(octave)], line.row, line.col)
        coarser = noise_at(noises[int(octave) + 1], line.row, line.col)
        line.noise, before = finer + (coarser - finer) * (octave % 1), line.half
        drift = line.half * min(abs(line.d_row), abs(line.d_col))
        band = banding[0] if abs(line.d_row) < abs(line.d_col) else banding[1]
        streak = _STREAK + (min(band / line.noise, _MOST_BANDING) if drift < line.width else 0.0)
        line.score = follow(line, planes, trace, streak, max_gap)
        if line.score < _CHANCE:
            return False
        settled = round_ > 0 and abs(line.half - before) < 0.5
    line.votes, line.strength, line.polarity = 2 * line.half, line.contrast, 0
    return 2 * line.half > _LEAST_ASPECT * line.width
