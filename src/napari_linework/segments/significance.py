"""The false-alarm test.

A score is minus the log10 of how many segments as good turn up in ten 512 x 512 frames of noise.
On noise that count falls exponentially with the evidence, so each formula has a slope and a zero,
which `benchmarks/calibration.py` measures. The frame is fixed, so cropping an image changes no score.
"""

import math

from napari_linework.compiled import kernel
from napari_linework.lines import Lines

EDGE_EVIDENCE = 23.5, 0.25
STROKE_EVIDENCE = 8.0, 0.25
_CLUTTER_COST = 7.0
_SPARSE = 3e-4


@kernel
def score_edges(segments: Lines) -> None:
    """Evidence is the supported length, weighted mildly by how far it stands out of the noise."""
    zero, slope = EDGE_EVIDENCE
    for line in segments:
        line.score = slope * (line.votes / line.scale * (line.strength / line.noise) ** 0.4 - zero)


@kernel
def score_strokes(segments: Lines, ink: int, area: int) -> None:
    """Evidence is the inked length, less a part of the gaps.

    A drawing's noise is its clutter: the part of its `ink` that lies on no line worth the name.
    """
    zero, slope = STROKE_EVIDENCE
    clutter = float(ink)
    for line in segments:
        if line.votes >= zero:
            clutter -= 1.1 * line.votes * max(abs(line.d_row), abs(line.d_col))
    zero += _CLUTTER_COST * math.log10(1 + max(clutter, 0.0) / (_SPARSE * area))
    for line in segments:
        line.score = slope * (line.votes - 0.5 * max(2 * line.half - line.votes, 0.0) - zero)
