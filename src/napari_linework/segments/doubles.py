"""One segment for one object: remove those that say again what another says."""

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Flags
from napari_linework.execution.compiled import helper, kernel, subkernel
from napari_linework.primitives.lines import (
    LINE,
    Line,
    Lines,
    across,
    cosine,
    heaviest_first,
    set_span,
    shadow,
    sine,
    tilt,
)
from napari_linework.primitives.spatial import Grid, build_grid, gather, gather_in_line, new_search

_HAIRLINE = 2.4  # the edge filter puts the two flanks of a line thinner than 2 px this close
_SHARP = 2.0  # a sharp edge is 4 times as strong a level down; a blurred one, little stronger
_CLEAR = 6.0


@helper
def _beside(base: Line, line: Line, reach: float) -> tuple[float, float]:
    """The interval of `base` that has `line` within `reach`."""
    start, stop = shadow(base, line)
    middle, offset = (start + stop) / 2, across(base, line.row, line.col)
    forward = cosine(base, line)
    slope = sine(base, line) / forward if abs(forward) > 1e-9 else 1e9
    slope = slope if abs(slope) > 1e-9 else 1e-9
    enter, leave = middle + (-reach - offset) / slope, middle + (reach - offset) / slope
    return max(start, min(enter, leave), -base.half), min(stop, max(enter, leave), base.half)


@subkernel
def join_hairlines(segments: Lines) -> Lines:
    """Make one segment, along its middle, of the two flanks of a line too thin to resolve."""
    kept = np.ones(len(segments), np.bool_)
    grid, (visits, near) = build_grid(segments), new_search(segments)
    for turn, index in enumerate(heaviest_first(segments)):
        line = segments[index]
        visits[index] = len(segments)
        if not kept[index] or line.polarity == 0:
            continue
        start, stop, weight, pull = -line.half, line.half, 0.0, 0.0
        for slot in range(
            gather_in_line(grid, line, start, stop, _HAIRLINE, turn, visits, near, 0)
        ):
            twin = segments[near[slot]]
            offset = across(line, twin.row, twin.col)
            if (cosine(line, twin) > -0.996) | (abs(offset) > _HAIRLINE) | (twin.polarity == 0):
                continue
            low, high = shadow(line, twin)
            if kept[near[slot]] and min(high, line.half) - max(low, -line.half) > 1.2 * twin.half:
                kept[near[slot]] = False
                start, stop = min(start, low), max(stop, high)
                weight += twin.votes * twin.strength
                pull += twin.votes * twin.strength * offset
        if weight:
            own = line.votes * line.strength
            tilt(line, pull / (weight + own), 0.0)
            set_span(line, start, stop)
            line.polarity = 2 * weight < own
    return segments[: _append(segments, kept, segments, 0)]


@helper
def _append(lines: Lines, kept: Flags, out: Lines, count: int) -> int:
    for index, line in enumerate(lines):
        out[count] = line
        count += kept[index]
    return count


@kernel
def settle_levels(fine: Lines, grid: Grid, coarse: Lines, factor: float) -> Lines:
    """One table of the segments found at two levels, `factor` apart.

    A coarse segment replaces the fine ones along it if its edge is blurred or faint. It goes if
    they show that the edge is sharp, or if one of them already has the whole of it.
    """
    keep_fine, keep_coarse = np.ones(len(fine), np.bool_), np.zeros(len(coarse), np.bool_)
    (visits, near), modes = new_search(fine), 0
    for line in fine:
        modes = max(modes, line.mode + 1)
    for index, line in enumerate(coarse):
        line.mode += modes
        reach = 1.5 * line.scale
        count = gather(grid, line, -line.half, line.half, reach, index, visits, near, 0)
        sharp, longest, replaced = 0.0, 0.0, 0
        for slot in range(count):
            other = fine[near[slot]]
            start, stop = _beside(line, other, reach)
            if stop <= start:
                continue
            clear = other.strength > _CLEAR * other.noise
            if clear and other.strength / other.scale > _SHARP * line.strength / line.scale:
                sharp += stop - start
            if abs(sine(line, other)) < 0.2 and (cosine(line, other) > 0 or not other.polarity):
                longest = max(longest, stop - start)
                if stop - start > other.half:
                    near[replaced] = near[slot]
                    replaced += 1
        if sharp < 0.4 * line.half and longest < 1.8 * line.half - factor * line.scale / 2:
            keep_coarse[index] = True
            for slot in range(replaced):
                keep_fine[near[slot]] = False
    both = np.empty(len(fine) + len(coarse), LINE)
    return both[: _append(coarse, keep_coarse, both, _append(fine, keep_fine, both, 0))]


@kernel
def trim_doubles(segments: Lines, order: NDArray[np.intp], max_gap: float) -> Flags:
    """Drop each segment that mostly runs along those before it in `order`.

    Where two overlap end to end, as the chords of a curve do, the later is cut back. One that
    crosses or branches from another keeps its ends, but loses the votes that lie on a wide one.
    Returns which segments remain.
    """
    kept = np.zeros(len(segments), np.bool_)
    grid, (visits, near) = build_grid(segments), new_search(segments)
    for turn, index in enumerate(order):
        line = segments[index]
        start, stop, covered, shared = -line.half, line.half, 0.0, 0.0
        count = gather(grid, line, start, stop, 2 * _girth(line) + 16, turn, visits, near, 0)
        for sweep in range(3):
            for slot in range(count):
                other = segments[near[slot]]
                if not kept[near[slot]]:
                    continue
                if line.width > 0 and sweep == 0:
                    shared += _crossed(line, other)
                if abs(sine(line, other)) > 0.5:
                    continue
                low, high = _beside(line, other, max(_girth(line), _girth(other)))
                if high > low:
                    covered += (high - low) * (sweep == 0)
                    other_start, other_stop = shadow(line, other)
                    same = abs(sine(line, other)) < 0.1
                    if low <= start + max_gap and (same or high >= other_stop - max_gap):
                        start = max(start, high)
                    if high >= stop - max_gap and (same or low <= other_start + max_gap):
                        stop = min(stop, low)
        if stop - start > 0.5 * line.half and covered < 1.5 * line.half:
            kept[index] = True
            own = max(min(stop - start, 2 * line.half - shared), 0.2 * line.half)
            line.votes *= own / (2 * line.half)
            set_span(line, start, stop)
    return kept


@helper
def _crossed(line: Line, other: Line) -> float:
    """The length of `line` that lies on the band of `other`."""
    start, stop = _beside(other, line, other.width / 2)
    return max(stop - start, 0.0) / max(abs(cosine(line, other)), 1e-9)


@helper
def _girth(line: Line) -> float:
    """How close to a line another must lie to be the same one."""
    return max(0.6 * line.width, 1.5) if line.width > 0 else 2.0
