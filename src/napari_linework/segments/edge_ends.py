"""Measure edges against the image: their contrast, and where they end."""

import math

import numpy as np
from numpy.typing import NDArray

from napari_linework.compiled import helper, kernel
from napari_linework.lines import Line, Lines, point_at, set_span
from napari_linework.sampling import bilinear

Planes = NDArray[np.float32]
_ASIDE = 1.5
_MAX_EXTENSION = 2


@kernel
def refine_edges(pieces: Lines, planes: Planes, units: NDArray[np.float32]) -> None:
    """Set each piece's contrast, and move its ends to where the step across it has halved.

    At a corner or a free end of a blurred step, that is the true end.
    """
    step = np.empty(len(planes), np.float32)
    for piece in pieces:
        samples = min(2 + int(piece.half / 8), 6)
        power, contrast = 0.0, 0.0
        for plane in range(len(planes)):
            total = 0.0
            for sample in range(samples):
                position = piece.half * ((2 * sample + 1) / samples - 1)
                total += _step_at(planes, plane, piece, position)
            step[plane] = total / samples
            power += step[plane] ** 2
            contrast += (step[plane] * units[plane]) ** 2
        piece.contrast = math.sqrt(contrast)
        if power > 0:
            start = _end(planes, piece, step, power, -1.0)
            set_span(piece, -start, _end(planes, piece, step, power, 1.0))


@helper
def _step_at(planes: Planes, plane: int, line: Line, position: float) -> float:
    row, col = point_at(line, position, _ASIDE)
    other_row, other_col = point_at(line, position, -_ASIDE)
    return bilinear(planes, plane, row, col) - bilinear(planes, plane, other_row, other_col)


@helper
def _end(planes: Planes, line: Line, step: NDArray[np.float32], power: float, way: float) -> float:
    previous = 1.0
    for beyond in range(_MAX_EXTENSION + 1):
        share = 0.0
        for plane in range(len(planes)):
            share += step[plane] * _step_at(planes, plane, line, way * (line.half + beyond))
        share /= power
        if share < 0.5:
            return line.half + beyond - (0.5 - share) / (previous - share)
        previous = share
    return line.half + _MAX_EXTENSION
