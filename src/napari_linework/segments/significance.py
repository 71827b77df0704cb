"""The false-alarm test.

A score is about minus the log10 of how many segments as good turn up in ten 512 x 512 frames of
noise. That count falls exponentially with the evidence, so each formula has a zero and a slope,
which `benchmarks/calibration.py` checks. The frame is fixed, so an image's size changes no score.
"""

import math

import numpy as np

from napari_linework.execution.compiled import F32, kernel
from napari_linework.primitives.lines import LINE, Lines, cosine, point_at
from napari_linework.primitives.spatial import build_grid, gather, new_search

# The evidence that scores 0, and the score of each further unit of it.
EDGE_EVIDENCE = 26.0, 0.25
RIDGE_EVIDENCE = 6.2, 1.25
STROKE_EVIDENCE = 8.0, 0.25
_CLUTTER_COST = 7.0  # pixels of ink that a stroke needs for each tenfold rise in clutter
_BEND_COST = 13.0  # in squared standard deviations
_SPARSE = 3e-4  # clutter on a smaller share of the pixels hardly matters


@kernel
def score_edges(segments: Lines) -> None:
    """Evidence is the supported length, weighted mildly by how far it stands out of the noise."""
    zero, slope = EDGE_EVIDENCE
    for line in segments:
        line.score = slope * (
            line.votes / line.scale * (line.strength / line.noise) ** F32(0.4) - zero
        )


@kernel
def passing(segments: Lines, least_score: float, least_length: float) -> Lines:
    """A copy of the segments that are good and long enough."""
    kept, count = np.empty(len(segments), LINE), 0
    for line in segments:
        kept[count] = line
        count += (line.score >= least_score) & (2 * line.half >= least_length)
    return kept[:count]


@kernel
def add_chain_support(segments: Lines) -> None:
    """Let the chords of one curve vouch for each other. Scores come and go as significances.

    Squared significances add, less a cost for the freedom of a bend. A chord gains at most half.
    """
    own = np.empty(len(segments))
    for index, line in enumerate(segments):
        own[index] = line.score
    grid, (visits, near) = build_grid(segments), new_search(segments)
    for index, line in enumerate(segments):
        squares, reach = own[index] ** 2, line.width + 2.0
        for side, way in enumerate((-1.0, 1.0)):
            end, best = way * line.half, 0.0
            row, col = point_at(line, end, 0.0)
            found = gather(grid, line, end, end, reach, 2 * index + side, visits, near, 0)
            for slot in range(found):
                other = segments[near[slot]]
                forward = way * cosine(line, other)
                start_row, start_col = point_at(other, -math.copysign(other.half, forward), 0.0)
                alike = (
                    0.5 < other.width / line.width < 2
                    and 0.4 < other.contrast / line.contrast < 2.5
                )
                joined = math.hypot(start_row - row, start_col - col) < reach
                if near[slot] != index and abs(forward) > 0.6 and alike and joined:
                    best = max(best, own[near[slot]] ** 2 - _BEND_COST)
            squares += best
        line.score = min(math.sqrt(squares), 1.5 * own[index])


def score_ridges(segments: Lines) -> None:
    """Evidence is the fit's significance, less the part that lies on better lines."""
    zero, slope = RIDGE_EVIDENCE
    own = np.minimum(segments["votes"] / (2 * segments["half"]), 1)
    segments["score"] = slope * (segments["score"] * own**0.5 - zero)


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
