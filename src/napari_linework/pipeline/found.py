"""Rectangles as the pipeline passes them along."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Flags, Floats
from napari_linework.geometry import measure_rectangles
from napari_linework.options import RectangleOptions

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


def beside_outlines(boxes: Floats, outward: float, image: NDArray) -> NDArray:
    """(9, N, 4): an image's pixels along each side of the boxes, this far outside it."""
    steps = np.roll(boxes, -1, 1) - boxes
    normals = steps[..., ::-1] * [1, -1] / np.linalg.norm(steps, axis=2, keepdims=True)
    shares = np.linspace(0.05, 0.95, 9)[:, None, None, None]
    at = np.rint(boxes + outward * normals + shares * steps).astype(int)
    at = at.clip(0, np.array(image.shape[:2]) - 1)
    return image[at[..., 0], at[..., 1]]


def allowed(boxes: Floats, options: RectangleOptions, slack: float = 0.0) -> Flags:
    """Which boxes are within the user's limits, or within the share `slack` of them."""
    sizes = measure_rectangles(boxes, np.eye(2))
    length, width = sizes["length"], sizes["width"]
    return (
        (width >= (options.min_size or LEAST_SIZE) * (1 - slack))
        & (length <= (options.max_size or np.inf) * (1 + slack))
        & (length <= width * (options.max_aspect or np.inf) * (1 + slack))
        & (sizes["skew"] <= options.max_skew + 0.5)
    )
