"""Find the segments that may go on in the next tile."""

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Floats
from napari_linework.execution.compiled import helper, kernel, subkernel
from napari_linework.primitives.lines import LINE, Line, Lines
from napari_linework.segments.grouping import MODE_REACH, join

Bounds = tuple[float, float, float, float]
"""Top, bottom, left and right; infinite where the image ends."""


@helper
def _reaches(line: Line, bounds: Bounds, margin: float) -> bool:
    span = line.half + margin
    rise, run = span * abs(line.d_row) + 2, span * abs(line.d_col) + 2
    return (
        (line.row - rise < bounds[0])
        | (line.row + rise > bounds[1])
        | (line.col - run < bounds[2])
        | (line.col + run > bounds[3])
    )


@subkernel
def worth_keeping(
    segments: Lines, least_score: float, least_length: float, bounds: Bounds, gap: float
) -> Lines:
    """Gather at the front those that are good enough, or that may yet become so across a seam."""
    count = 0
    for line in segments:
        good = (line.score >= least_score) & (2 * line.half >= least_length)
        if good | _reaches(line, bounds, gap):
            segments[count] = line
            count += 1
    return segments[:count]


@kernel
def join_at_seams(segments: Lines, sizes: NDArray[np.intp], seams: Floats, max_gap: float) -> Lines:
    """Cluster and join, in place, the segments whose modes come near the seams of their tiles.

    Tile k has the next `sizes[k]` segments and the `Bounds` `seams[k]`. Its modes count from 0, and
    are renumbered to follow those of the tile before.
    """
    outer, reach = np.empty(len(segments), LINE), max(max_gap, MODE_REACH)
    first = inside = outside = first_mode = 0
    for tile, size in enumerate(sizes):
        own, modes = segments[first : first + size], 0
        bounds = seams[tile, 0], seams[tile, 1], seams[tile, 2], seams[tile, 3]
        for line in own:
            modes = max(modes, line.mode + 1)
        touching = np.zeros(modes, np.bool_)
        for line in own:
            touching[line.mode] |= _reaches(line, bounds, reach)
        for line in own:
            on_seam, line.mode = touching[line.mode], line.mode + first_mode
            outer[outside] = segments[inside] = line
            outside, inside = outside + on_seam, inside + (not on_seam)
        first, first_mode = first + size, first_mode + modes
    for line in join(outer[:outside], max_gap):
        line.mode += first_mode
        segments[inside] = line
        inside += 1
    return segments[:inside]
