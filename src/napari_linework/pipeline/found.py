"""Rectangles as the pipeline passes them along."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_linework.geometry import Floats, measure_rectangles
from napari_linework.options import RectangleOptions
from napari_linework.planes import Mask

LEAST_SIZE = 6.0


class Found(NamedTuple):
    """Rectangles in a plane."""

    boxes: Floats
    support: Floats
    """(N, 4): the share of each side that edge points cover."""
    score: Floats

    def take(self, chosen: NDArray | slice) -> "Found":
        return Found(*(column[chosen] for column in self))


NOTHING = Found(np.empty((0, 4, 2)), np.empty((0, 4)), np.empty(0))


def merged(parts: list[Found]) -> Found:
    return Found(*map(np.concatenate, zip(NOTHING, *parts, strict=True)))


def allowed(boxes: Floats, options: RectangleOptions, slack: float = 0.0) -> Mask:
    """Which boxes are within the user's limits, or within the share `slack` of them."""
    sizes = measure_rectangles(boxes, np.eye(2))
    length, width = sizes["length"], sizes["width"]
    return (
        (width >= (options.min_size or LEAST_SIZE) * (1 - slack))
        & (length <= (options.max_size or np.inf) * (1 + slack))
        & (length <= width * (options.max_aspect or np.inf) * (1 + slack))
        & (sizes["skew"] <= options.max_skew + 0.5)
    )
