"""The methods: each is a frozen choice among the shared stages."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from napari_linework.edges.drawing import STROKE
from napari_linework.edges.selection import hysteresis, verify
from napari_linework.options import SegmentOptions
from napari_linework.primitives.edge_map import EdgeMap
from napari_linework.primitives.lines import Lines
from napari_linework.segments.grouping import join
from napari_linework.segments.growth import Growth, grow_pieces
from napari_linework.segments.linking import link_pieces
from napari_linework.segments.modes import set_neighbour_bandwidths
from napari_linework.segments.random_windows import random_window_votes


class Kind(NamedTuple):
    """What suits one kind of edge point."""

    growth: Growth
    hysteresis: tuple[float, float]
    """The papers' high and low thresholds, over the noise."""
    bandwidth: float
    max_gap: float
    end_shortfall: float
    """How much longer than a gap the distance between two pieces' ends is."""


EDGES = Kind(
    Growth(seed=3.8, keep=1.5, fade=0.1, turn=15, distance=0.8, gap=2, points=7),
    hysteresis=(4.5, 2.5),
    bandwidth=0.8,
    max_gap=3.0,
    end_shortfall=2.0,
)
STROKES = Kind(
    Growth(seed=0.6 * STROKE, keep=1.0, fade=0.0, turn=40, distance=1.0, gap=1, points=4),
    hysteresis=(1.0, 1.0),
    bandwidth=1.3,
    max_gap=6.0,
    end_shortfall=1.0,
)
OUTLINES = STROKES._replace(
    growth=Growth(seed=2.0, keep=1.0, fade=0.1, turn=22, distance=1.0, gap=2, points=3),
    hysteresis=(2.0, 1.0),
)
RIDGES = Kind(
    Growth(seed=3.0, keep=1.5, fade=0.15, turn=16, distance=1.2, gap=3, points=6),
    hysteresis=(4.0, 2.5),
    bandwidth=1.5,
    max_gap=6.0,
    end_shortfall=0.0,
)


@dataclass(frozen=True)
class Method:
    pieces: Callable[[EdgeMap, Kind, SegmentOptions, int], Lines]
    """Elementary segments from an edge map; the last argument seeds any random choice."""
    set_bandwidths: Callable[[Lines, Kind, SegmentOptions], None]
    max_gap: float | None = None
    """The default, if it does not depend on the kind of edge point."""
    thorough: bool = False
    """Whether to look at coarser levels, join hairlines and search the image for rectangles."""
    pieces_overlap: bool = False
    """Whether several pieces may hold the same points, and so end up in different segments."""

    def gap(self, kind: Kind, options: SegmentOptions) -> float:
        """The largest distance between two pieces' ends that is bridged."""
        chosen = options.max_gap if options.max_gap is not None else self.max_gap or kind.max_gap
        return chosen + kind.end_shortfall

    def join(self, pieces: Lines, kind: Kind, options: SegmentOptions) -> Lines:
        """From pieces through Hough modes to segments."""
        self.set_bandwidths(pieces, kind, options)
        return join(pieces, self.gap(kind, options))


def _grown(edges: EdgeMap, kind: Kind, options: SegmentOptions, seed: int) -> Lines:
    growth = kind.growth
    if options.max_gap is not None:
        growth = growth._replace(gap=min(growth.gap, int(options.max_gap)))
    if options.min_length < 8:
        growth = growth._replace(points=min(growth.points, 4))
    if options.sensitivity > 0:
        ease = 0.9**options.sensitivity
        fewest = min(growth.points, max(round(growth.points * ease), 4))
        growth = growth._replace(seed=growth.seed * ease, keep=growth.keep * ease, points=fewest)
    return grow_pieces(edges, growth)


def _voted(edges: EdgeMap, kind: Kind, options: SegmentOptions, seed: int) -> Lines:
    points = hysteresis(*edges, *kind.hysteresis)
    windows, distances = (options.m_min, options.m_max), (options.d_min, options.d_max)
    rng = np.random.default_rng(seed)
    return random_window_votes(points, edges.noise, options.min_length, windows, distances, rng)


def _linked(edges: EdgeMap, kind: Kind, options: SegmentOptions, seed: int) -> Lines:
    points = verify(hysteresis(*edges, *kind.hysteresis))
    return link_pieces(points, edges.noise, min(kind.growth.turn, 16))


def _bandwidths_from_noise(pieces: Lines, kind: Kind, options: SegmentOptions) -> None:
    """A faint piece is less sure of its place."""
    pieces["bandwidth"] = kind.bandwidth + np.minimum(pieces["noise"] / pieces["strength"], 0.4)


def _bandwidths_from_neighbours(pieces: Lines, kind: Kind, options: SegmentOptions) -> None:
    set_neighbour_bandwidths(pieces, options.k, 1.4, 2.0)


def _two_pixels(pieces: Lines, kind: Kind, options: SegmentOptions) -> None:
    pieces["bandwidth"] = 2


METHODS = {
    "auto": Method(_grown, _bandwidths_from_noise, thorough=True),
    "bandera": Method(_voted, _bandwidths_from_neighbours, max_gap=5.0, pieces_overlap=True),
    "liu": Method(_linked, _two_pixels),
}
