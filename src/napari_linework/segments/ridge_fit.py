"""Measure a bright line against the image: its axis, width, contrast, ends and significance."""

import math

import numpy as np
from numpy.typing import NDArray

from napari_linework.compiled import helper, kernel
from napari_linework.edge_map import noise_at
from napari_linework.lines import LINE, Line, Lines, point_at, set_span, shadow, span_within, tilt
from napari_linework.sampling import bilinear

Planes = NDArray[np.float32]
Floats = NDArray[np.float64]

_RADIUS = 12
_FWHM = 2.355
_NARROWEST = 1.75  # the width whose matched filter sees the noise that this level sees
_ROUNDS = 6
_CHANCE = 3.0  # a first look that is less significant than this is not followed up
_LEAST_ASPECT = 2.5
_LEFT_OVER = 12
_BLOCKS = 6
_MOST_BANDING = 0.3  # rows that differ more than this, over the noise, are lines
_PRIOR_BLOCKS = 3
_STREAK = 0.1  # the part of the noise that no length averages away


@kernel
def fit_ridges(
    proposals: Lines, planes: Planes, noises: Planes, banding: tuple[float, float], max_gap: float
) -> Lines:
    """The ridges that lie along rough lines, with their significance in standard deviations as
    their score.

    `noises` holds three maps of the pixels' noise, as this level and the next two see it. They
    differ where noise is correlated, and a line is judged by the one that matches its width.
    `banding` is the noise that whole rows, and whole columns, share.
    """
    longest = int(math.hypot(planes.shape[1], planes.shape[2])) + 8
    heights, moments = np.empty(2 * longest), np.empty(2 * longest)
    profile, filters = np.empty(2 * _RADIUS + 1), np.empty((2, 2 * _RADIUS + 1))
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
        if not _fit(line, planes, noises, banding, profile, filters, heights, moments, max_gap):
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
    profile: Floats,
    filters: Floats,
    heights: Floats,
    moments: Floats,
    max_gap: float,
) -> bool:
    """Measure the profile and follow the line by turns, until it settles or proves no ridge."""
    settled = False
    for round_ in range(_ROUNDS + 1):
        if not _measure_profile(line, planes, profile):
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
        line.score = _follow(line, planes, filters, heights, moments, streak, max_gap)
        if line.score < _CHANCE:
            return False
        settled = round_ > 0 and abs(line.half - before) < 0.5
    line.votes, line.strength, line.polarity = 2 * line.half, line.contrast, 0
    return 2 * line.half > _LEAST_ASPECT * line.width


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
    start = crest - _RADIUS - _flank(profile, crest, -1, (peak + left) / 2)
    stop = crest - _RADIUS + _flank(profile, crest, 1, (peak + right) / 2)
    line.width, line.contrast = stop - start, (lower + higher) / 2
    if abs(start + stop) > 0.6 * line.width:  # it ran between two close lines: take one
        tilt(line, (start + stop) / 2, 0.0)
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
    line: Line,
    planes: Planes,
    filters: Floats,
    heights: Floats,
    moments: Floats,
    streak: float,
    max_gap: float,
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
    ceiling = typical + 2 * height_noise
    origin = first + _firmest(heights[first : last + 1], ceiling)
    start = stop = origin
    for way in (-1, 1):
        known, limit = (first, zero - int(-low)) if way < 0 else (last, zero + int(high))
        at, total, best = origin, 0.0, -np.inf
        while True:
            if (at - known) * way > 0:
                heights[at], moments[at] = _cross_section(line, planes, filters, radius, at - zero)
            # A line that bends away counts against going on.
            astray = max(abs(moments[at]) - 2.5 * moment_noise, 0.0) / max(line.width / 2, 1.5)
            total += min(max(heights[at] - astray, -height_noise * 2), ceiling) - bar
            if total > best:
                best, start, stop = total, min(start, at), max(stop, at)
            if at == limit or total < best - patience:
                break
            at += way
    first, last = start, stop
    if last - first < 3:
        return 0.0
    typical = _robust_mean(heights[first : last + 1], height_noise)
    if typical <= 0:
        return 0.0
    _refit(line, heights, moments, first, last, zero, typical, moment_noise)
    back = _halfway(line, planes, filters, radius, heights, first, last, zero, height_noise)
    front = _halfway(line, planes, filters, radius, heights, last, first, zero, height_noise)
    set_span(line, back, front)
    along = heights[first : last + 1]
    return _significance(along, line.width, typical, height_noise, streak)


@helper
def _significance(
    heights: Floats, width: float, typical: float, noise: float, streak: float
) -> float:
    """The mean height over its standard error, which the line's own unevenness adds to.

    A row of specks is more uneven than noise explains. So is a fading line, which can still pass on
    the strength of its dimmest part.
    """
    blocks = max(int(len(heights) / max(1.2 * width, 5.0)), 1)
    squares, dimmest = 0.0, typical
    for block in range(blocks):
        mean = _block_mean(heights, block, blocks)
        squares, dimmest = squares + min((mean - typical) ** 2, typical**2), min(dimmest, mean)
    prior = noise**2 * blocks / len(heights)
    variance = (_PRIOR_BLOCKS * prior + squares) / (_PRIOR_BLOCKS + blocks - 1)
    lasting = (streak * noise) ** 2
    height = min(typical, _spread_height(heights, noise))
    return max(
        height / math.sqrt(variance / blocks + lasting),
        0.8 * dimmest / math.sqrt(prior / blocks + lasting),
    )


@helper
def _firmest(heights: Floats, ceiling: float) -> int:
    """The middle of the stretch where the line is most surely present."""
    span = min(len(heights), 2 * _LEFT_OVER)
    total, best, middle = 0.0, -np.inf, 0
    for at in range(len(heights)):
        total += min(heights[at], ceiling) - (min(heights[at - span], ceiling) if at >= span else 0)
        if at >= span - 1 and total > best:
            best, middle = total, at - span // 2
    return middle


@helper
def _spread_height(heights: Floats, noise: float) -> float:
    """The height that the dimmer half of the line suggests. Two spots joined by nothing have
    none."""
    total = 0.0
    for block in range(_BLOCKS):
        mean, brighter = _block_mean(heights, block, _BLOCKS), 0
        for other in range(_BLOCKS):
            brighter += (_block_mean(heights, other, _BLOCKS), other) > (mean, block)
        total += mean * (2 * brighter >= _BLOCKS)
    # The dimmer half of an even line is 0.75 standard deviations low by chance.
    return 2 * total / _BLOCKS + 0.75 * noise * math.sqrt(_BLOCKS / len(heights))


@helper
def _block_mean(heights: Floats, block: int, blocks: int) -> float:
    start = block * len(heights) // blocks
    stop = max((block + 1) * len(heights) // blocks, start + 1)
    total = 0.0
    for at in range(start, stop):
        total += heights[at]
    return total / (stop - start)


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
