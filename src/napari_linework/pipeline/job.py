"""One plane's detection: what its stages share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Noise
from napari_linework.execution.threads import Team
from napari_linework.options import SegmentOptions
from napari_linework.pipeline.methods import METHODS, Kind, Method
from napari_linework.pipeline.tiles import Tile, to_level
from napari_linework.planes import Plane
from napari_linework.primitives.edge_map import NOISE_CELL, EdgeMap, Level
from napari_linework.primitives.lines import Lines, concatenate, pick
from napari_linework.segments.doubles import trim_doubles
from napari_linework.segments.masking import clip_to_mask
from napari_linework.segments.significance import passing

TILE = 512, 384
HALO = 12


class LevelSegments(NamedTuple):
    """What one level of a pyramid shows."""

    segments: Lines
    """In the image's pixels, cut to the mask and scored, but not yet tested."""
    scale: int
    level: Level | None
    """Only if the job `keeps_levels`."""


def keep(level: Level, tile: Tile, edges: EdgeMap) -> None:
    """Copy a tile's points to its level. Call it before growth, which uses them up."""
    level.points[tile.core] = edges.points[tile.core_in_window]
    if tile.seams[3] == np.inf:
        level.points[tile.core[0], tile.core[1].stop :] = 0
    level.points[0, 0] = 0
    copy_noise(tile, edges.noise, level.noise)


def copy_noise(tile: Tile, noise: Noise, whole: NDArray[np.float32]) -> None:
    """Fill the plane's noise cells that start in a tile's core."""
    cells, sources = [], []
    for core, window in zip(tile.core, tile.window, strict=True):
        first, stop = -(-core.start // NOISE_CELL), -(-core.stop // NOISE_CELL)
        source = (first * NOISE_CELL - window.start) // NOISE_CELL
        cells.append(slice(first, stop))
        sources.append(slice(source, source + stop - first))
    whole[*cells] = noise[*sources]


@dataclass(frozen=True)
class Job:
    plane: Plane
    options: SegmentOptions
    seed: int
    team: Team
    level_step: int = 4
    """How many times coarser each level of the edge pyramid is than the last."""
    leniency: float = 0.0
    """By how much a segment that is kept may fail the false-alarm test."""
    keeps_levels: bool = False
    """Whether each level's edge map and planes are kept whole, for the search for rectangles."""

    @property
    def method(self) -> Method:
        return METHODS[self.options.method]

    @property
    def shape(self) -> tuple[int, int]:
        return self.plane.pixels.shape[0], self.plane.pixels.shape[1]

    @property
    def least_score(self) -> float:
        return -self.options.sensitivity - self.leniency

    def pieces(self, edges: EdgeMap, kind: Kind, tile: Tile, scale: int = 1) -> Lines:
        """The method's elementary segments in a window of a level, in the window's pixels."""
        if self.plane.valid is not None:
            level = self.plane.valid[scale // 2 :: scale, scale // 2 :: scale]
            edges.points[:] *= level[tile.window]
        seed = (self.seed + 7919 * tile.origin[0] + 104729 * tile.origin[1]) % 2**32
        return self.method.pieces(edges, kind, self.options, seed)

    def join(self, pieces: Sequence[Lines], kind: Kind) -> Lines:
        """From the tiles' pieces to segments."""
        segments = self.method.join(concatenate(pieces), kind, self.options)
        if self.method.pieces_overlap:
            segments = without_doubles(segments, segments["votes"], self.gap(kind))
        return segments

    def gap(self, kind: Kind) -> float:
        return self.method.gap(kind, self.options)

    def clip(self, segments: Lines, kind: Kind, scale: int = 1) -> Lines:
        """A level's segments in the image's pixels, cut to the image and the mask."""
        box = -0.5, self.shape[0] - 0.5, -0.5, self.shape[1] - 0.5
        return clip_to_mask(to_level(segments, scale, box), self.plane.wanted, self.gap(kind))

    def accepted(self, segments: Lines, margin: float = 0.0) -> Lines:
        """The segments that are long enough and pass the false-alarm test by `margin`."""
        return passing(segments, margin + self.least_score, self.options.min_length)


def without_doubles(segments: Lines, merit: NDArray[np.float32], max_gap: float) -> Lines:
    order = np.argsort(-merit, kind="stable")
    return pick(segments, trim_doubles(segments, order, max_gap))
