"""The cues that speak for or against a box, and the score that weighs them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Floats
from napari_linework.execution.compiled import helper
from napari_linework.execution.lanes import Lanes


class Cues(NamedTuple):
    """The columns of a table of cues."""

    support: float
    """The support of the worst side, blended with that of the whole outline; 0 to 1."""
    turn: float
    """How far, in radians, the sides are from square."""
    size: float
    """Log of the width in the image's pixels, up to `LARGE`: chance makes small boxes."""
    run_on: float
    """How much of the sides' edges goes on past the corners, 0 to 1."""
    hollow: float
    """How far the corners are like the outside, as an ellipse's are."""
    distinct: float
    """How far the inside differs from what lies beyond every side."""
    shadow: float
    """In a colour image, how far the box is just darker than its surroundings."""
    rim: float
    """How far some sides, but not all, have a dark band inside: the object's own shadow."""
    coarse: float
    """How far the box is a mere blob at a level beyond the second."""


# All but `rim` were fitted by `benchmarks/fit_score.py`. A box is a rectangle if its score is above
# 0.
WEIGHTS = Cues(
    support=20.8,
    turn=-38.3,
    size=4.9,
    run_on=-18.5,
    hollow=-30.8,
    distinct=7.3,
    shadow=-6.9,
    rim=-8.0,
    coarse=-5.2,
)
BIAS = -23.4
CUES = len(WEIGHTS)
SUPPORT, TURN, SIZE, RUN_ON, HOLLOW, DISTINCT, SHADOW, RIM, COARSE = range(CUES)
LARGE = 48.0
CELL_SUPPORT = 0.88
"""A box with this much support may be a cell of a grid, where every side runs on."""


@helper
def weigh(cues: NDArray) -> Lanes:
    """The score of lanes of cues."""
    score = BIAS
    for cue in range(CUES):
        score += WEIGHTS[cue] * cues[cue]
    return score


def weighed(table: Floats, weights: Cues = WEIGHTS, bias: float = BIAS) -> Floats:
    """The scores of a table of cues. A matrix product would wake BLAS's threads."""
    return np.einsum("nc,c->n", table, weights) + bias


def outline_score(support: Floats, width: Floats) -> Floats:
    """The score of boxes of which only these cues are known; `width` is in the image's pixels."""
    return BIAS + WEIGHTS.support * support + WEIGHTS.size * np.log(np.clip(width, 1, LARGE))
