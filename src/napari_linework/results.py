"""What the detectors return."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from napari_linework import geometry
from napari_linework.arrays import Floats
from napari_linework.primitives.lines import Lines, endpoints
from napari_linework.source import Frame

if TYPE_CHECKING:
    import pandas as pd

PlaneIndices = NDArray[np.intp]
"""(N, ndim - 2): the leading indices of each shape."""


def _table(columns: dict[str, Any]) -> "pd.DataFrame":
    import pandas as pd  # slow to import, and many callers want only coordinates

    rows = len(next(iter(columns.values())))
    return pd.DataFrame({"id": np.arange(rows), **columns})


def _with_planes(planes: PlaneIndices, points: Floats) -> Floats:
    """Put the plane's indices before each (row, col) of (N, K, 2) points."""
    if not planes.shape[1]:
        return points
    return np.concatenate([np.repeat(planes[:, None], points.shape[1], 1), points], 2)


class Modes:
    """Hough modes: the base lines along which segments were joined, most votes first.

    Attributes
    ----------
    coords : (M, ndim) ndarray
        A point on each base line, at the middle of its support.
    features : DataFrame
        ``id``, ``rho``, ``theta``, ``votes`` and ``segments``, in pixels and degrees. The base line
        is ``row * cos(theta) + col * sin(theta) = rho``, so theta is the line's angle on screen.
    """

    def __init__(self, lines: Lines, planes: PlaneIndices, frame: Frame) -> None:
        self.frame = frame
        _, first, member = np.unique(lines["mode"], return_index=True, return_inverse=True)
        weights = lines["votes"].astype(float) + 1e-9

        def total(values: Any) -> Floats:
            return np.bincount(member, weights * values, len(first)).astype(float)

        votes = total(1.0)
        centre = np.c_[total(lines["row"]) / votes, total(lines["col"]) / votes]
        rise, run = lines["row"] - centre[member, 0], lines["col"] - centre[member, 1]
        # Squaring a complex offset doubles its angle, so a sum of squares gives the principal axis.
        own = (lines["d_col"] + 1j * lines["d_row"]) ** 2 * lines["half"] ** 2 / 3
        moment = (run + 1j * rise) ** 2 + own
        angle = np.arctan2(total(moment.imag), total(moment.real)) / 2
        direction = np.c_[np.sin(angle), np.cos(angle)]
        position = rise * direction[member, 0] + run * direction[member, 1]
        start, stop = np.full(len(first), np.inf), np.full(len(first), -np.inf)
        np.minimum.at(start, member, position - lines["half"])
        np.maximum.at(stop, member, position + lines["half"])
        order = np.argsort(-votes, kind="stable")
        middle = (centre + direction * (start + stop)[:, None] / 2)[order]
        self.coords = _with_planes(planes[first[order]], middle[:, None])[:, 0]
        self.of_segment: NDArray[np.intp] = np.argsort(order)[member]
        self._theta, self._votes = geometry.screen_angles(direction[order]), votes[order]

    def __len__(self) -> int:
        return len(self.coords)

    @cached_property
    def features(self) -> "pd.DataFrame":
        radians = np.radians(self._theta)
        return _table(
            {
                "rho": self.coords[:, -2] * np.cos(radians) + self.coords[:, -1] * np.sin(radians),
                "theta": self._theta,
                "votes": self._votes,
                "segments": np.bincount(self.of_segment, minlength=len(self)),
            }
        )


@dataclass(frozen=True, eq=False, repr=False)
class Segments:
    """Line segments, best first.

    Attributes
    ----------
    coords : (N, 2, ndim) ndarray
        The two ends, in pixels: the plane's indices, then row and column.
    features : DataFrame
        ``id``, ``length``, ``angle``, ``contrast``, ``width`` (centre lines only), ``score`` and
        ``mode``; for the segments of `Rectangles` also ``label``.
    modes : Modes
        The Hough modes that ``mode`` refers to.
    """

    _lines: Lines
    _planes: PlaneIndices
    frame: Frame
    _labelled: bool = False

    def __len__(self) -> int:
        return len(self._lines)

    def __repr__(self) -> str:
        return f"<{len(self)} segments>"

    @cached_property
    def coords(self) -> Floats:
        return _with_planes(self._planes, endpoints(self._lines))

    @cached_property
    def modes(self) -> Modes:
        return Modes(self._lines, self._planes, self.frame)

    @cached_property
    def features(self) -> "pd.DataFrame":
        ends, lines = self.coords[..., -2:], self._lines
        matrix = self.frame.matrix(ends)
        columns = {
            **geometry.measure_segments(ends, matrix),
            "contrast": lines["contrast"].astype(float),
            "width": lines["width"] * geometry.width_scales(ends, matrix),
            "score": lines["score"].astype(float),
            "mode": self.modes.of_segment,
        }
        if self._labelled:
            columns["label"] = (lines["label"] > 0.5).astype(float)
        return _table(columns)


@dataclass(frozen=True, eq=False, repr=False)
class Rectangles:
    """Rectangles, best first.

    Attributes
    ----------
    coords : (N, 4, ndim) ndarray
        The corners, anticlockwise on screen. The first side is a long one, and runs at ``angle``.
    features : DataFrame
        ``id``, ``centre_row``, ``centre_col``, ``length``, ``width``, ``angle``, ``area``,
        ``skew``, ``support_0`` to ``support_3`` (side k runs from corner k to the next) and
        ``score``.
    segments : Segments
        The segments that they were built from.
    """

    _corners: Floats
    _support: Floats
    _score: Floats
    _planes: PlaneIndices
    frame: Frame
    segments: Segments = field(kw_only=True)

    def __len__(self) -> int:
        return len(self._corners)

    def __repr__(self) -> str:
        return f"<{len(self)} rectangles>"

    @cached_property
    def coords(self) -> Floats:
        return _with_planes(self._planes, self._corners)

    @cached_property
    def features(self) -> "pd.DataFrame":
        support = {f"support_{side}": self._support[:, side] for side in range(4)}
        measured = geometry.measure_rectangles(self._corners, self.frame.matrix(self._corners))
        return _table({**measured, **support, "score": self._score})
