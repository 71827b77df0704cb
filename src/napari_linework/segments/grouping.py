"""Segments from modes: project on the base line and bridge gaps (Bandera 2006, figure 3)."""

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Floats, Indices
from napari_linework.execution.compiled import helper, kernel, subkernel
from napari_linework.primitives.lines import LINE, Line, Lines, set_span, shadow
from napari_linework.segments.modes import find_modes, fit_line

MODE_REACH = 16.0


@kernel
def join(pieces: Lines, max_gap: float) -> Lines:
    """Cluster pieces that have their bandwidths, and bridge the gaps along each mode."""
    modes, members, starts = find_modes(pieces, max(max_gap, MODE_REACH))
    return group(pieces, modes, members, starts, max_gap)


@subkernel
def group(
    pieces: Lines, modes: Lines, members: Indices, starts: NDArray[np.intp], max_gap: float
) -> Lines:
    """Join the pieces of each mode that are at most `max_gap` apart, and refit each run."""
    segments = np.empty(len(pieces), LINE)
    lows = np.empty(len(pieces))
    count = 0
    for index, mode in enumerate(modes):
        first, stop = starts[index], starts[index + 1]
        _sort_along(mode, pieces, members, lows, first, stop)
        while first < stop:
            last, end = first, lows[first]
            while last < stop and not lows[last] - end > max_gap:
                end = max(end, shadow(mode, pieces[members[last]])[1])
                last += 1
            if last == first + 1:
                segments[count] = pieces[members[first]]
            else:
                segments[count] = mode
                _join(segments[count], pieces, members, first, last)
            segments[count].mode = index
            count, first = count + 1, last
    return segments[:count]


@helper
def _sort_along(
    mode: Line, pieces: Lines, members: Indices, lows: Floats, first: int, stop: int
) -> None:
    """Shell sort of a mode's members by where they start."""
    for slot in range(first, stop):
        lows[slot] = shadow(mode, pieces[members[slot]])[0]
    stride = 1
    while 9 * stride < stop - first:
        stride = 3 * stride + 1
    while stride:
        for slot in range(first + stride, stop):
            low, member, at = lows[slot], members[slot], slot
            while at - stride >= first and lows[at - stride] > low:
                lows[at], members[at] = lows[at - stride], members[at - stride]
                at -= stride
            lows[at], members[at] = low, member
        stride //= 3


@helper
def _join(segment: Line, pieces: Lines, members: Indices, first: int, last: int) -> None:
    """Fit one segment to a sorted run of pieces. Where they overlap, votes count once."""
    fit_line(segment, pieces, members, first, last)
    start, end, score, scale = np.inf, -np.inf, -np.inf, 1.0
    votes = total = strength = noise = contrast = width = polarity = 0.0
    for slot in range(first, last):
        piece = pieces[members[slot]]
        low, high = shadow(segment, piece)
        votes += piece.votes * min(max(high - end, 0.0) / max(high - low, 1e-9), 1.0)
        start, end = min(start, low), max(end, high)
        total += piece.votes
        strength += piece.votes * piece.strength
        noise += piece.votes * piece.noise
        contrast += piece.votes * piece.contrast
        width += piece.votes * piece.width
        polarity += piece.votes * piece.polarity
        score, scale = max(score, piece.score), max(scale, piece.scale)
    set_span(segment, start, end)
    segment.votes, segment.strength, segment.noise = votes, strength / total, noise / total
    segment.contrast, segment.width = contrast / total, width / total
    segment.score, segment.scale = score, scale
    segment.polarity = segment.polarity > 0 and 2 * polarity > total
