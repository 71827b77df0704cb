"""Hough modes by variable-bandwidth mean shift (Bandera 2006, section 3.2).

Each elementary segment is a vote for its line. The distance from a vote to a line is taken in the
vote's own frame: rho is the line's distance from the vote's middle, and theta is scaled to pixels
by the vote's length. So it does not depend on the image's origin, and there is no seam at 180
degrees.
"""

import math

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Indices
from napari_linework.execution.compiled import helper, kernel, subkernel
from napari_linework.primitives.lines import (
    LINE,
    Line,
    Lines,
    across,
    along,
    cosine,
    heaviest_first,
    set_span,
    shadow,
    sine,
    tilt,
)
from napari_linework.primitives.spatial import build_grid, gather_in_line, new_search

_MAX_STEPS = 64
_MAX_SINE = 0.35
_TAKEN = np.iinfo(np.int32).max


@subkernel
def find_modes(votes: Lines, reach: float) -> tuple[Lines, Indices, NDArray[np.intp]]:
    """Cluster votes by climbing from the heaviest that is still free.

    A mode sees the votes within `reach` pixels of its support, along its line.

    Returns
    -------
    modes : Lines
        The base lines, each spanning its votes.
    members, starts : ndarray
        Mode m holds ``votes[members[starts[m]:starts[m + 1]]]``.
    """
    grid = build_grid(votes)
    modes = np.empty(len(votes), LINE)
    members, starts = np.empty(len(votes), np.int32), np.zeros(len(votes) + 1, np.intp)
    visits, near = new_search(votes)
    count = 0
    for seed in heaviest_first(votes):
        if visits[seed] == _TAKEN:
            continue
        visits[seed] = _TAKEN
        modes[count] = votes[seed]
        mode, inside = modes[count], members[starts[count] :]
        inside[0], size, seen = seed, 1, 0
        for _ in range(_MAX_STEPS):
            span = mode.half + reach
            seen = gather_in_line(
                grid, mode, -span, span, 1.5 * mode.bandwidth, count, visits, near, seen
            )
            before, weight, size = size, mode.votes, 1
            for slot in range(seen):
                vote = votes[near[slot]]
                inside_kernel = hough_distance_squared(mode, vote) < vote.bandwidth**2
                if inside_kernel & (abs(along(mode, vote.row, vote.col)) - vote.half < span):
                    inside[size] = near[slot]
                    size += 1
            if size == before == 1:
                break
            _shift(mode, votes, inside, size)
            if size == before and mode.votes == weight:
                break
        for slot in range(size):
            visits[inside[slot]] = _TAKEN
        mode.mode = count
        starts[count + 1] = starts[count] + size
        count += 1
    return modes[:count], members, starts[: count + 1]


@helper
def hough_distance_squared(line: Line, vote: Line) -> float:
    """The mean square distance of the vote's extent from the line; infinite if they face apart."""
    rho, theta = across(line, vote.row, vote.col), sine(line, vote)
    opposed = (cosine(line, vote) < 0) & (line.polarity * vote.polarity > 0)
    return (
        np.inf if opposed | (abs(theta) > _MAX_SINE) else rho * rho + (theta * vote.half) ** 2 / 3
    )


@helper
def _shift(mode: Line, votes: Lines, inside: Indices, size: int) -> None:
    """Bandera's equation 7 with the Epanechnikov kernel: move to the weighted mean of the votes."""
    fit_line(mode, votes, inside, 0, size)
    start, stop, total = np.inf, -np.inf, 0.0
    for slot in range(size):
        vote = votes[inside[slot]]
        low, high = shadow(mode, vote)
        start, stop, total = min(start, low), max(stop, high), total + vote.votes
    set_span(mode, start, stop)
    mode.votes = total


@helper
def fit_line(line: Line, votes: Lines, members: Indices, start: int, stop: int) -> None:
    """Move `line` to the least `hough_distance_squared` from votes that weigh support / h^4."""
    total = sum_t = sum_d = sum_tt = sum_td = 0.0
    for slot in range(start, stop):
        vote = votes[members[slot]]
        weight = vote.votes / vote.bandwidth**4
        position, distance = along(line, vote.row, vote.col), across(line, vote.row, vote.col)
        forward, spread = cosine(line, vote), vote.half**2 / 3 + 1e-6
        total += weight
        sum_t, sum_d = sum_t + weight * position, sum_d + weight * distance
        sum_tt += weight * (position**2 + spread * forward**2)
        sum_td += weight * (position * distance + spread * forward * sine(line, vote))
    slope = (total * sum_td - sum_t * sum_d) / (total * sum_tt - sum_t**2)
    tilt(line, (sum_d - slope * sum_t) / total, slope)


@kernel
def set_neighbour_bandwidths(votes: Lines, k: int, least: float, most: float) -> None:
    """Bandera's equation 3: each vote's bandwidth is the distance to its k-th nearest neighbour.

    It is clamped, because duplicate votes would give 0 and so an infinite weight.
    """
    grid = build_grid(votes)
    visits, near = new_search(votes)
    nearest = np.empty(k)
    for index, vote in enumerate(votes):
        nearest[:] = most**2
        visits[index] = index
        for slot in range(
            gather_in_line(grid, vote, -vote.half, vote.half, 3 * most, index, visits, near, 0)
        ):
            distance = hough_distance_squared(votes[near[slot]], vote)
            for rank in range(k if distance < nearest[k - 1] else 0):
                nearest[rank], distance = min(nearest[rank], distance), max(nearest[rank], distance)
        vote.bandwidth = max(math.sqrt(nearest[k - 1]), least)
