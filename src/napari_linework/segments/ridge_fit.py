"""Measure a bright line against the image: its axis, width, contrast, ends and significance."""

import math

import numpy as np
from numpy.typing import NDArray

from napari_linework.compiled import helper, kernel
from napari_linework.edge_map import noise_at
from napari_linework.lines import Line, Lines, point_at, set_span, span_within, tilt
from napari_linework.sampling import bilinear

Planes = NDArray[np.float32]
Floats = NDArray[np.float64]

_RADIUS = 12
_FWHM = 2.355
_ROUNDS = 6
_CHANCE = 4.0  # a first look that is less significant than this is not followed up
_LEAST_ASPECT = 2.5
RIDGE_EVIDENCE = 6.4, 2.5


@kernel
def fit_ridges(
    lines: Lines, planes: Planes, noise: NDArray[np.float32], noise_scale: float, max_gap: float
) -> None:
    """Refit each line in place, and score it. One that is no ridge scores minus infinity.

    `noise` holds the noise of the pixels, on a grid that is `noise_scale` times as coarse.
    """
    longest = int(math.hypot(planes.shape[1], planes.shape[2])) + 8
    heights, offsets = np.empty(2 * longest), np.empty(2 * longest)
    profile, filters = np.empty(2 * _RADIUS + 1), np.empty((2, 2 * _RADIUS + 1))
    for line in lines:
        line.noise = noise_at(noise, line.row / noise_scale, line.col / noise_scale)
        line.score = -np.inf
        for round_ in range(_ROUNDS):
            if not _measure_profile(line, planes, profile):
                break
            before = line.half
            significance = _follow(line, planes, filters, heights, offsets, max_gap)
            settled = round_ > 0 and abs(line.half - before) < 0.5
            if significance < _CHANCE:
                break
            if settled or round_ == _ROUNDS - 1:
                if _measure_profile(line, planes, profile) and (
                    2 * line.half > _LEAST_ASPECT * line.width
                ):
                    line.score = RIDGE_EVIDENCE[1] * (significance - RIDGE_EVIDENCE[0])
                    line.votes, line.strength, line.polarity = 2 * line.half, line.contrast, 0
                break


@helper
def _measure_profile(line: Line, planes: Planes, profile: Floats) -> bool:
    """Set the contrast and the full width at half height, if the image falls on both sides."""
    samples = min(int(2 * line.half) + 1, 96)
    profile[:] = 0
    for sample in range(samples):
        position = line.half * ((2 * sample + 1) / samples - 1)
        for slot in range(len(profile)):
            row, col = point_at(line, position, slot - _RADIUS)
            profile[slot] += bilinear(planes, 0, row, col) / samples
    jitter = line.noise / math.sqrt(samples)
    crest = _RADIUS
    for slot in (_RADIUS - 1, _RADIUS + 1):
        crest = slot if profile[slot] > profile[crest] else crest
    peak = profile[crest]
    left, right = _foot(profile, crest, -1, jitter), _foot(profile, crest, 1, jitter)
    lower, higher = peak - max(left, right), peak - min(left, right)
    if lower < max(2 * jitter, 0.25 * higher):
        return False
    line.width = _flank(profile, crest, -1, (peak + left) / 2)
    line.width += _flank(profile, crest, 1, (peak + right) / 2)
    line.contrast = (lower + higher) / 2
    return line.width < _RADIUS


@helper
def _foot(profile: Floats, crest: int, way: int, jitter: float) -> float:
    """The level to which the profile falls, before it rises to a neighbour or levels off."""
    foot, peak, fallen_at = profile[crest], profile[crest], 0
    for step in range(1, _RADIUS - 1):
        at = crest + way * step
        value = profile[at]
        if value > foot + 3 * jitter + 0.1 * (peak - foot):
            break
        # Where the fall is within the noise, a mean keeps the lowest sample from being the foot.
        steep = abs(profile[at - way] + profile[at + way] - 2 * value) > 6 * jitter
        value = value if steep else (profile[at - way] + value + profile[at + way]) / 3
        if value < foot - 0.05 * (peak - value) - jitter / 2:
            fallen_at = step
        foot = min(foot, value)
        if step > fallen_at + 2 and peak - foot > 3 * jitter and fallen_at:
            break
    return foot


@helper
def _flank(profile: Floats, crest: int, way: int, level: float) -> float:
    for step in range(1, _RADIUS):
        inner, outer = profile[crest + way * (step - 1)], profile[crest + way * step]
        if outer < level:
            return step - (level - outer) / (inner - outer)
    return float(_RADIUS)


@helper
def _set_filters(filters: Floats, width: float) -> tuple[int, float, float]:
    """Matched filters for a line's height and its offset: their radius and their noise gains."""
    sigma = max(width / _FWHM, 0.8)
    radius = min(int(3 * sigma + 4), _RADIUS)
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
    return radius, height_gain**-0.5, offset_gain**-0.5


@helper
def _cross_section(
    line: Line, planes: Planes, filters: Floats, radius: int, position: float
) -> tuple[float, float]:
    """The line's height here, and its height times its offset."""
    height = moment = 0.0
    for slot in range(2 * radius + 1):
        row, col = point_at(line, position, slot - radius)
        value = bilinear(planes, 0, row, col)
        height, moment = height + filters[0, slot] * value, moment + filters[1, slot] * value
    return height, moment


@helper
def _follow(
    line: Line, planes: Planes, filters: Floats, heights: Floats, moments: Floats, max_gap: float
) -> float:
    """Move the ends to where the line stops, refit its axis, and return its significance in
    standard deviations."""
    radius, height_noise, moment_noise = _set_filters(filters, line.width)
    height_noise, moment_noise = height_noise * line.noise, moment_noise * line.noise
    low, high = span_within(line, -0.5, planes.shape[1] - 0.5, -0.5, planes.shape[2] - 0.5)
    if not low < 0 < high:
        return 0.0
    zero = len(heights) // 2
    first, last = zero - int(min(line.half, -low)), zero + int(min(line.half, high))
    for at in range(first, last + 1):
        heights[at], moments[at] = _cross_section(line, planes, filters, radius, at - zero)
    typical = _robust_mean(heights[first : last + 1], height_noise)
    if typical <= 0:
        return 0.0
    # A faint line ends where it halves. A clear one may dim further and still be the same line.
    bar = min(max(2 * height_noise, 0.3 * typical), 0.5 * typical)
    patience = bar * max_gap + 5 * height_noise**2 / typical
    ends = [zero, zero]
    for side, way in enumerate((-1, 1)):
        known, limit = (first, zero - int(-low)) if way < 0 else (last, zero + int(high))
        at, total, best = zero, 0.0, -np.inf
        while True:
            if (at - known) * way > 0:
                heights[at], moments[at] = _cross_section(line, planes, filters, radius, at - zero)
            # A line that bends away counts against going on.
            astray = max(abs(moments[at]) - 2.5 * moment_noise, 0.0) / max(line.width / 2, 1.5)
            total += min(max(heights[at] - astray, -height_noise * 2), typical + 2 * height_noise) - bar
            if total > best:
                best, ends[side] = total, at
            if at == limit or (total < best - patience and (at - known) * way > 0):
                break
            at += way
    first, last = ends
    if last - first < 3:
        return 0.0
    typical = _robust_mean(heights[first : last + 1], height_noise)
    if typical <= 0:
        return 0.0
    _refit(line, heights, moments, first, last, zero, typical, moment_noise)
    start = _halfway(line, planes, filters, radius, heights, first, last, zero, height_noise)
    stop = _halfway(line, planes, filters, radius, heights, last, first, zero, height_noise)
    set_span(line, start, stop)
    return typical * math.sqrt(last - first + 1) / height_noise


@helper
def _robust_mean(values: Floats, noise: float) -> float:
    """A mean that bright spots and crossings do little to raise."""
    mean = np.inf
    for _ in range(4):
        ceiling, total = mean + 0.2 * abs(mean) + 2 * noise, 0.0
        for value in values:
            total += min(value, ceiling)
        mean = total / len(values)
    return mean


@helper
def _refit(
    line: Line,
    heights: Floats,
    moments: Floats,
    first: int,
    last: int,
    zero: int,
    typical: float,
    noise: float,
) -> None:
    """One Gauss-Newton step on the axis. Cross-sections that a neighbour spoils count little."""
    shift = slope = 0.0
    for round_ in range(3):
        total = sum_t = sum_d = sum_tt = sum_td = 0.0
        spread = 3 * noise / typical + (0.8 if round_ == 0 else 0.3)
        for at in range(first, last + 1):
            position, offset = at - zero, moments[at] / max(typical, heights[at] - 2 * noise)
            weight = 1 / (1 + ((offset - shift - slope * position) / spread) ** 2) ** 2
            total, sum_t, sum_d = total + weight, sum_t + weight * position, sum_d + weight * offset
            sum_tt, sum_td = sum_tt + weight * position**2, sum_td + weight * position * offset
        slope = (total * sum_td - sum_t * sum_d) / (total * sum_tt - sum_t**2 + 1e-12)
        slope = min(max(slope, -0.2), 0.2)
        shift = min(max((sum_d - slope * sum_t) / (total + 1e-12), -2.0), 2.0)
    tilt(line, shift, slope)


@helper
def _halfway(
    line: Line,
    planes: Planes,
    filters: Floats,
    radius: int,
    heights: Floats,
    end: int,
    other_end: int,
    zero: int,
    noise: float,
) -> float:
    """The sub-pixel position near `end` at which a clear line has half its height there."""
    way = 1 if end > other_end else -1
    inset = min(int(line.width) + 1, abs(end - other_end) // 2)
    local, count = 0.0, min(6, abs(end - other_end) - inset + 1)
    for step in range(count):
        local += heights[end - way * (inset + step)] / count
    if local < 6 * noise:
        return end - zero + way / 2
    outer = _cross_section(line, planes, filters, radius, end + way - zero)[0]
    for step in range(inset + 1):
        inner = heights[end - way * step]
        if inner >= local / 2:
            share = (inner - local / 2) / (inner - outer) if outer < local / 2 else 0.5
            return end - zero + way * (share - step)
        outer = inner
    return float(end - zero)
