"""Measure edges against the image: their contrast, and where they end."""

import math

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Planes
from napari_linework.execution.compiled import helper, kernel
from napari_linework.execution.lanes import (
    FLOATS,
    LANES,
    Lanes,
    as_int,
    highest,
    lane_numbers,
    where,
)
from napari_linework.primitives.lines import SIXTEEN_LINES, Line, Lines, point_at, set_span
from napari_linework.primitives.sampling import step_across, value_at

_ASIDE = 1.5
_FLANK = 7.5
_GENTLE, _STEEPEST = 0.25, 0.55  # the slope beside an edge, over the slope across it
_MAX_EXTENSION = 2
_MOST_SAMPLES = 6


@kernel
def refine_edges(pieces: Lines, planes: Planes, units: NDArray[np.float32]) -> None:
    """Set each piece's contrast, and move its ends to where the step across it has halved.

    At a corner or a free end of a blurred step, that is the true end. A piece loses its votes if
    the image slopes nearly as much on both sides of it: noise on a ramp of light lines up by
    itself.
    """
    lines, steps = np.empty(1, SIXTEEN_LINES), np.empty(len(planes), FLOATS)
    for first in range(0, len(pieces), LANES):
        batch = pieces[first : first + LANES]
        _put_in_lanes(batch, lines[0])
        power, slope = _measure_steps(lines[0], planes, steps)
        credit: Lanes = min(max((_STEEPEST - slope) / (_STEEPEST - _GENTLE), 0.01), 1.0)
        squares = 0.0
        for plane in range(len(planes)):
            squares += (steps[plane] * (units[plane] / units[0])) ** 2
        contrast: Lanes = math.sqrt(squares) * units[0]
        for way in (-1.0, 1.0):
            extension = _extension(lines[0], planes, steps, power, way)
            for lane, piece in enumerate(batch):
                tip, tail = way * (piece.half + extension[lane]), -way * piece.half
                set_span(piece, min(tip, tail), max(tip, tail))
        for lane, piece in enumerate(batch):
            piece.votes *= credit[lane]
            piece.contrast = contrast[lane]


@helper
def _put_in_lanes(pieces: Lines, lines: Line) -> None:
    """The last piece also fills the lanes that are left."""
    row = col = d_row = d_col = half = 0.0
    for lane, piece in enumerate(pieces):
        rest = lane_numbers() >= lane
        row, col = where(rest, piece.row, row), where(rest, piece.col, col)
        d_row, d_col = where(rest, piece.d_row, d_row), where(rest, piece.d_col, d_col)
        half = where(rest, piece.half, half)
    lines.row, lines.col, lines.d_row, lines.d_col, lines.half = row, col, d_row, d_col, half


@helper
def _measure_steps(line: Line, planes: Planes, steps: NDArray) -> tuple[Lanes, Lanes]:
    """Fill `steps` with each plane's step across the line.

    Returns the sum of their squares, and the lesser slope beside the line over that across it.
    """
    samples = min(2 + as_int(line.half / 8), _MOST_SAMPLES)
    power = ahead = behind = 0.0
    for plane in range(len(planes)):
        step = rise_ahead = rise_behind = 0.0
        for sample in range(highest(samples)):
            position = line.half * ((2 * sample + 1) / samples - 1)
            weight = (sample < samples) / samples
            front = value_at(line, planes, plane, position, _ASIDE)
            back = value_at(line, planes, plane, position, -_ASIDE)
            step += weight * (front - back)
            rise_ahead += weight * (value_at(line, planes, plane, position, _FLANK) - front)
            rise_behind += weight * (back - value_at(line, planes, plane, position, -_FLANK))
        steps[plane] = step
        power += step * step
        ahead, behind = ahead + step * rise_ahead, behind + step * rise_behind
    ahead = where(_inside(planes, line, _FLANK), ahead, max(ahead, behind))
    behind = where(_inside(planes, line, -_FLANK), behind, ahead)
    return power, min(ahead, behind) / (power + 1e-20) * (2 * _ASIDE / (_FLANK - _ASIDE))


@helper
def _inside(planes: Planes, line: Line, aside: float) -> Lanes:
    row, col = point_at(line, 0.0, aside)
    return (min(row, col) >= 0) & (row <= planes.shape[1] - 1) & (col <= planes.shape[2] - 1)


@helper
def _extension(line: Line, planes: Planes, steps: NDArray, power: Lanes, way: float) -> Lanes:
    """How far beyond an end the step has halved."""
    previous, extension, going = 1.0, where(power > 0, float(_MAX_EXTENSION), 0.0), power > 0
    for beyond in range(_MAX_EXTENSION + 1):
        position, share = way * (line.half + beyond), 0.0
        for plane in range(len(planes)):
            share += steps[plane] * step_across(line, planes, plane, position, _ASIDE) / power
        halved = going & (share < 0.5)
        extension = where(halved, beyond - (0.5 - share) / (previous - share), extension)
        previous, going = share, going & ~halved
    return extension
