"""Follow a bright line with a matched filter: its ends, its axis and its significance."""

import math
from typing import NamedTuple

import numpy as np

from napari_linework.arrays import Planes, Row
from napari_linework.execution.compiled import F32, helper
from napari_linework.execution.lanes import LANES, lane_numbers, store
from napari_linework.primitives.lines import Line, set_span, span_within, tilt
from napari_linework.primitives.sampling import value_at
from napari_linework.segments.ridge_heights import firmest, robust_mean, significance
from napari_linework.segments.ridge_profile import RADIUS

_FWHM = 2.355


class Trace(NamedTuple):
    """Room for the cross-sections of a line, one a pixel. Its middle is at their middle."""

    heights: Row
    moments: Row
    """Each height times the offset of the crest there."""
    filters: Planes
    """(2, 2 * RADIUS + 1): the matched filters that give the two."""


class _Filter(NamedTuple):
    radius: int
    height_noise: float
    moment_noise: float


@helper
def follow(line: Line, planes: Planes, trace: Trace, streak: float, max_gap: float) -> float:
    """Move the ends to where the line stops, and refit its axis.

    Returns its significance in standard deviations. `streak` is the part of the noise that no
    length averages away.
    """
    matched, heights, zero = _match(line, trace.filters), trace.heights, len(trace.heights) // 2
    low, high = span_within(line, -0.5, planes.shape[1] - 0.5, -0.5, planes.shape[2] - 0.5)
    if not low < 0 < high:
        return 0.0
    first, last = zero - int(min(line.half, -low)), zero + int(min(line.half, high))
    for at in range(first - 1, last + 2, LANES):
        _read_sections(line, planes, trace, matched.radius, at)
    typical = robust_mean(heights[first : last + 1], matched.height_noise)
    if typical <= 0:
        return 0.0
    origin = first + firmest(heights[first : last + 1], typical + 2 * matched.height_noise)
    first = _end(line, planes, trace, matched, typical, max_gap, origin, first, zero + int(low))
    last = _end(line, planes, trace, matched, typical, max_gap, origin, last, zero + int(high))
    if last - first < 3:
        return 0.0
    along = heights[first : last + 1]
    typical = robust_mean(along, matched.height_noise)
    if typical <= 0:
        return 0.0
    _refit(line, trace, first, last, typical, matched.moment_noise)
    back = _halfway(heights, first, last, line.width, matched.height_noise)
    front = _halfway(heights, last, first, line.width, matched.height_noise)
    set_span(line, back - zero, front - zero)
    return significance(along, line.width, typical, matched.height_noise, streak)


@helper
def _match(line: Line, filters: Planes) -> _Filter:
    """Fill `filters` for the line's width."""
    sigma = max(line.width / _FWHM, 0.8)
    radius = min(int(3 * sigma + 4), RADIUS)
    mean = height_gain = offset_gain = 0.0
    for slot in range(2 * radius + 1):
        filters[0, slot] = math.exp(-0.5 * ((slot - radius) / sigma) ** 2)
        filters[1, slot] = filters[0, slot] * (slot - radius) / sigma**2
        mean += filters[0, slot] / (2 * radius + 1)
    for slot in range(2 * radius + 1):
        filters[0, slot] -= mean
        height_gain += filters[0, slot] ** 2
        offset_gain += filters[1, slot] ** 2
    for slot in range(2 * radius + 1):
        filters[0, slot] /= height_gain
        filters[1, slot] /= offset_gain
    return _Filter(radius, line.noise / math.sqrt(height_gain), line.noise / math.sqrt(offset_gain))


@helper
def _read_sections(line: Line, planes: Planes, trace: Trace, radius: int, first: int) -> None:
    """Fill the sixteen cross-sections from `first` on."""
    position = lane_numbers() + float(first - len(trace.heights) // 2)
    # Both filters sum to 0, so this changes nothing but the rounding.
    base, height, moment = value_at(line, planes, 0, position, float(-radius)), 0.0, 0.0
    for slot in range(1, 2 * radius + 1):
        value = value_at(line, planes, 0, position, float(slot - radius)) - base
        height += trace.filters[0, slot] * value
        moment += trace.filters[1, slot] * value
    store(trace.heights, first, height)
    store(trace.moments, first, moment)


@helper
def _end(
    line: Line,
    planes: Planes,
    trace: Trace,
    matched: _Filter,
    typical: float,
    max_gap: float,
    origin: int,
    known: int,
    limit: int,
) -> int:
    """Walk from `origin` towards `limit`, and return where the evidence for the line peaks.

    The cross-sections are `known` that far and one further, and more are read as they are needed.
    """
    radius, noise, moment_noise = matched
    way = 1 if limit > origin else -1
    # A faint line ends where it halves. A clear one may dim further and still be the same line.
    bar = min(max(2 * noise, 0.3 * typical), 0.5 * typical)
    patience, ceiling = bar * max_gap + 5 * noise**2 / typical, typical + 2 * noise
    total, best, end = 0.0, -np.inf, origin
    for at in range(origin, limit + way, way):
        if (at - known) * way > 0:
            _read_sections(line, planes, trace, radius, at + 1 if way > 0 else at - LANES)
            known += way * LANES
        # A line that bends away counts against going on.
        astray = max(abs(trace.moments[at]) - 2.5 * moment_noise, 0.0) / max(line.width / 2, 1.5)
        total += min(max(trace.heights[at] - astray, -2 * noise), ceiling) - bar
        if total > best:
            best, end = total, at
        if total < best - patience:
            break
    return end


@helper
def _refit(line: Line, trace: Trace, first: int, last: int, typical: float, noise: float) -> None:
    """One Gauss-Newton step on the axis. Cross-sections that a neighbour spoils count little."""
    heights, moments = trace.heights[first : last + 1], trace.moments[first : last + 1]
    start, least, margin = first - len(trace.heights) // 2, F32(typical), F32(2 * noise)
    shift = slope = 0.0
    for round_ in range(3):
        total = sum_t = sum_d = sum_tt = sum_td = 0.0
        spread = 3 * noise / typical + (0.8 if round_ == 0 else 0.3)
        for at in range(len(heights)):
            position, offset = float(start + at), moments[at] / max(least, heights[at] - margin)
            weight = 1 / (1 + ((offset - shift - slope * position) / spread) ** 2) ** 2
            total, sum_t, sum_d = total + weight, sum_t + weight * position, sum_d + weight * offset
            sum_tt, sum_td = sum_tt + weight * position**2, sum_td + weight * position * offset
        slope = (total * sum_td - sum_t * sum_d) / (total * sum_tt - sum_t**2 + 1e-12)
        slope = min(max(slope, -0.2), 0.2)
        shift = min(max((sum_d - slope * sum_t) / (total + 1e-12), -2.0), 2.0)
    tilt(line, shift, slope)


@helper
def _halfway(heights: Row, end: int, other_end: int, width: float, noise: float) -> float:
    """The sub-pixel place near `end` at which a clear line has half its height there."""
    way = 1 if end > other_end else -1
    inset = min(int(width) + 1, abs(end - other_end) // 2)
    local, count = 0.0, min(6, abs(end - other_end) - inset + 1)
    for step in range(count):
        local += heights[end - way * (inset + step)] / count
    if local < 6 * noise:
        return end + way / 2
    for step in range(inset + 1):
        inner, outer = heights[end - way * step], heights[end - way * (step - 1)]
        if inner >= local / 2:
            share = (inner - local / 2) / (inner - outer) if outer < local / 2 else 0.5
            return end + way * (share - step)
    return float(end)
