"""Measure edges against the image: their contrast, and where they end."""

import math

import numpy as np
from numpy.typing import NDArray

from napari_linework.compiled import helper, kernel
from napari_linework.lines import Line, Lines, point_at, set_span
from napari_linework.sampling import step_across, value_at

Planes = NDArray[np.float32]
_ASIDE = 1.5
_FLANK = 7.5
_GENTLE, _STEEPEST = 0.25, 0.55  # the slope beside an edge, over the slope across it
_MAX_EXTENSION = 2


@kernel
def refine_edges(pieces: Lines, planes: Planes, units: NDArray[np.float32]) -> None:
    """Set each piece's contrast, and move its ends to where the step across it has halved.

    At a corner or a free end of a blurred step, that is the true end. A piece loses its votes if
    the image slopes nearly as much on both sides of it: noise on a ramp of light lines up by
    itself.
    """
    step = np.empty(len(planes), np.float32)
    for piece in pieces:
        samples = min(2 + int(piece.half / 8), 6)
        power = contrast = ahead = behind = 0.0
        for plane in range(len(planes)):
            near = far = other_near = other_far = 0.0
            for sample in range(samples):
                position = piece.half * ((2 * sample + 1) / samples - 1)
                near += value_at(piece, planes, plane, position, _ASIDE)
                other_near += value_at(piece, planes, plane, position, -_ASIDE)
                far += value_at(piece, planes, plane, position, _FLANK)
                other_far += value_at(piece, planes, plane, position, -_FLANK)
            step[plane] = (near - other_near) / samples
            power += step[plane] ** 2
            contrast += (np.float64(step[plane]) * units[plane]) ** 2
            ahead += step[plane] * (far - near) / samples
            behind += step[plane] * (other_near - other_far) / samples
        ahead = ahead if _inside(planes, piece, _FLANK) else max(ahead, behind)
        behind = behind if _inside(planes, piece, -_FLANK) else ahead
        slope = min(ahead, behind) / (power + 1e-20) * 2 * _ASIDE / (_FLANK - _ASIDE)
        piece.votes *= min(max((_STEEPEST - slope) / (_STEEPEST - _GENTLE), 0.01), 1.0)
        piece.contrast = math.sqrt(contrast)
        if power > 0:
            start = _end(planes, piece, step, power, -1.0)
            set_span(piece, -start, _end(planes, piece, step, power, 1.0))


@helper
def _inside(planes: Planes, line: Line, aside: float) -> bool:
    row, col = point_at(line, 0.0, aside)
    return 0 <= row <= planes.shape[1] - 1 and 0 <= col <= planes.shape[2] - 1


@helper
def _end(planes: Planes, line: Line, step: NDArray[np.float32], power: float, way: float) -> float:
    previous = 1.0
    for beyond in range(_MAX_EXTENSION + 1):
        share = 0.0
        for plane in range(len(planes)):
            share += step[plane] * step_across(
                line, planes, plane, way * (line.half + beyond), _ASIDE
            )
        share /= power
        if share < 0.5:
            return line.half + beyond - (0.5 - share) / (previous - share)
        previous = share
    return line.half + _MAX_EXTENSION
