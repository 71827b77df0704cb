"""Find the segments that may go on in the next tile."""

import numpy as np
from numpy.typing import NDArray

from napari_linework.compiled import helper, kernel
from napari_linework.lines import Line, Lines

Bounds = tuple[float, float, float, float]
"""Top, bottom, left and right; infinite where the image ends."""


@helper
def _reaches(line: Line, bounds: Bounds, margin: float) -> bool:
    rise, run = (
        (line.half + margin) * abs(line.d_row) + 2,
        (line.half + margin) * abs(line.d_col) + 2,
    )
    return (
        (line.row - rise < bounds[0])
        | (line.row + rise > bounds[1])
        | (line.col - run < bounds[2])
        | (line.col + run > bounds[3])
    )


@kernel
def worth_keeping(
    segments: Lines, least_score: float, least_length: float, bounds: Bounds, gap: float
) -> Lines:
    """Gather at the front those that are good enough, or that may yet become so across a seam."""
    count = 0
    for line in segments:
        if (line.score >= least_score) & (2 * line.half >= least_length) | _reaches(
            line, bounds, gap
        ):
            segments[count] = line
            count += 1
    return segments[:count]


@kernel
def on_seam_modes(
    segments: Lines, bounds: Bounds, reach: float, first_mode: int
) -> NDArray[np.bool_]:
    """Which segments have a mode that comes within `reach` of a seam.

    The modes, which count from 0, are renumbered to count from `first_mode`.
    """
    modes = 0
    for line in segments:
        modes = max(modes, line.mode + 1)
    touching, flags = np.zeros(modes, np.bool_), np.empty(len(segments), np.bool_)
    for line in segments:
        touching[line.mode] |= _reaches(line, bounds, reach)
    for index, line in enumerate(segments):
        flags[index] = touching[line.mode]
        line.mode += first_mode
    return flags
