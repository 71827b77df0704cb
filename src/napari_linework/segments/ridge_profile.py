"""The mean profile across a bright line, which gives its width and its contrast."""

import math

from napari_linework.arrays import Planes, Row
from napari_linework.execution.compiled import helper
from napari_linework.execution.lanes import LANES, lane_numbers, total
from napari_linework.primitives.lines import Line, tilt
from napari_linework.primitives.sampling import value_at

RADIUS = 12
"""How far to either side of a line its profile is read."""
_MOST_SAMPLES = 96


@helper
def measure_profile(line: Line, planes: Planes, profile: Row) -> bool:
    """Set the contrast and the full width at half height, if the image falls on both sides."""
    samples = min(int(2 * line.half) + 1, _MOST_SAMPLES)
    for slot in range(len(profile)):
        values = 0.0
        for first in range(0, samples, LANES):
            sample = first + lane_numbers()
            position = line.half * ((2 * sample + 1) / samples - 1)
            values += (sample < samples) * value_at(line, planes, 0, position, float(slot - RADIUS))
        profile[slot] = total(values) / samples
    jitter = line.noise / math.sqrt(samples)
    crest = RADIUS
    for slot in (RADIUS - 1, RADIUS + 1):
        crest = slot if profile[slot] > profile[crest] else crest
    peak = profile[crest]
    left, right = _foot(profile, crest, -1, jitter), _foot(profile, crest, 1, jitter)
    lower, higher = peak - max(left, right), peak - min(left, right)
    if lower < max(2 * jitter, 0.25 * higher):
        return False
    start = crest - RADIUS - _flank(profile, crest, -1, (peak + left) / 2)
    stop = crest - RADIUS + _flank(profile, crest, 1, (peak + right) / 2)
    line.width, line.contrast = stop - start, (lower + higher) / 2
    if abs(start + stop) > 0.6 * line.width:  # it ran between two close lines: take one
        tilt(line, (start + stop) / 2, 0.0)
    return line.width < RADIUS


@helper
def _foot(profile: Row, crest: int, way: int, jitter: float) -> float:
    """The level to which the profile falls, before it rises to a neighbour or levels off."""
    foot, peak, fallen_at = profile[crest], profile[crest], 0
    for step in range(1, RADIUS - 1):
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
def _flank(profile: Row, crest: int, way: int, level: float) -> float:
    for step in range(1, RADIUS):
        inner, outer = profile[crest + way * (step - 1)], profile[crest + way * step]
        if outer < level:
            return step - (level - outer) / (inner - outer)
    return float(RADIUS)
