"""The boxes that are worth a score, from every level of a plane's pyramid."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Floats, Indices
from napari_linework.execution.threads import Once
from napari_linework.options import RectangleOptions
from napari_linework.pipeline.edges import edge_levels, merge_levels
from napari_linework.pipeline.found import LEAST_SIZE
from napari_linework.pipeline.job import Job, LevelSegments
from napari_linework.pipeline.tiles import to_level
from napari_linework.primitives.edge_map import Level
from napari_linework.primitives.lines import Lines, concatenate, pick
from napari_linework.primitives.spatial import Grid, build_grid
from napari_linework.rectangles.bands import boxes_from_bands, find_opposites
from napari_linework.rectangles.boxes import Boxes
from napari_linework.rectangles.corners import boxes_from_corners
from napari_linework.rectangles.doubles import without_doubles
from napari_linework.rectangles.ladders import boxes_from_ladders
from napari_linework.rectangles.mrf import label_sides
from napari_linework.rectangles.neighbours import find_neighbours
from napari_linework.rectangles.outline import examine_outlines
from napari_linework.rectangles.score import CUES, weighed
from napari_linework.rectangles.surface import examine_surfaces

_LEAST_COARSE_SIZE = 4.5
_SIDE_SCORE = -4.3  # a side need not pass the false-alarm test by itself
_SIDE_SENSITIVITY = 2.0  # and it may be fainter than a segment
_SHORTEST_SIDE = 5.0
_CORNER_TOLERANCE = 12.0
_ARM_OVERLAP = 0.3
_BATCH = 512


class Candidates(NamedTuple):
    """Boxes in the image's pixels, with their cues."""

    boxes: Boxes
    cues: Floats
    scales: NDArray[np.intp]
    """The scale of the level that each was found at."""

    def take(self, rows: NDArray[np.intp]) -> "Candidates":
        return Candidates(self.boxes.take(rows, 0), self.cues.take(rows, 0), self.scales.take(rows))


_NONE = Candidates(np.empty((0, 4, 2)), np.empty((0, CUES)), np.empty(0, np.intp))


def pooled(parts: list[Candidates]) -> Candidates:
    return Candidates(*map(np.concatenate, zip(_NONE, *parts, strict=True)))


def distinct(candidates: Candidates) -> Candidates:
    """Without the doubles that different tasks have found."""
    return candidates.take(without_doubles(candidates.boxes, weighed(candidates.cues)))


def find_candidates(
    job: Job, options: RectangleOptions
) -> tuple[Candidates, dict[int, Level], Callable[[], Lines]]:
    """All levels' candidates, the levels by scale, and a task that gives the labelled segments."""
    sensitivity = min(options.sensitivity + _SIDE_SENSITIVITY, 5.0)
    eager = replace(
        job,
        options=replace(job.options, sensitivity=sensitivity, min_length=_SHORTEST_SIDE),
        team=job.team.share(0, 0.5),
        level_step=2,
        leniency=-_SIDE_SCORE - _SIDE_SENSITIVITY,
        keeps_levels=True,
    )
    found = edge_levels(eager)
    searches = [_Search(level, options) for level in found]
    # Labelling starts first and what needs the labels comes last, so that no thread waits long.
    labelling = [search.partners for search in searches]
    bands = [partial(search.bands, *batch) for search in searches for batch in search.batches]
    corners = [partial(search.corners, batch) for search in searches for batch in search.batches]
    results = job.team.share(0.5, 0.9).run([*labelling, *bands, *corners])
    levels = {search.scale: search.level for search in searches}
    return pooled(results[len(labelling) :]), levels, partial(_shown, job, eager, searches)


def examine(rough: Boxes, level: Level, scale: int, skewed: bool, bar: float) -> Candidates:
    """Fit rough boxes in a level's pixels, and keep those that have a chance to score `bar`."""
    boxes, cues, strengths = examine_outlines(rough, level.points, level.noise, scale, skewed, bar)
    kept = without_doubles(boxes, weighed(cues))
    boxes, cues, strengths = boxes.take(kept, 0), cues.take(kept, 0), strengths.take(kept)
    count = examine_surfaces(boxes, cues, strengths, level.planes, level.units, scale)
    return Candidates(boxes[:count] * scale + (scale - 1) / 2, cues[:count], np.full(count, scale))


class _Search:
    """The search at one level, as tasks for any thread."""

    def __init__(self, found: LevelSegments, options: RectangleOptions) -> None:
        assert found.level is not None
        self.found, self.scale, self.level, self.options = found, found.scale, found.level, options
        self.least = _LEAST_COARSE_SIZE
        if found.scale == 1:
            self.least = min(options.min_size or LEAST_SIZE, LEAST_SIZE)
        score, length = found.segments["score"], 2 * found.segments["half"] / found.scale
        self.usable = (score > _SIDE_SCORE) & (length > _SHORTEST_SIDE)
        self.sides = to_level(pick(found.segments, self.usable), 1 / found.scale)
        count = -(-len(self.sides) // _BATCH)
        starts = [len(self.sides) * number // count for number in range(count)]
        self.batches = list(pairwise([*starts, len(self.sides)]))
        self.grid = Once(partial(build_grid, self.sides))
        self.partners = Once(partial(_label, self.sides, self.grid, self.least, options.max_skew))

    def bands(self, first: int, stop: int) -> Candidates:
        opposites = find_opposites(self.sides, self.grid(), first, stop, self.least)
        bands = boxes_from_bands(self.sides, opposites, first, self.level.points, self.least)
        cells = boxes_from_ladders(self.sides, self.grid(), opposites, first, self.least)
        return self._examined(np.concatenate([bands, cells]))

    def corners(self, batch: tuple[int, int]) -> Candidates:
        skewed, points = self.options.max_skew > 0, self.level.points
        rough = boxes_from_corners(self.sides, self.partners(), batch, points, self.least, skewed)
        return self._examined(rough)

    def labelled(self) -> LevelSegments:
        self.partners()
        self.found.segments["label"][self.usable] = self.sides["label"]
        return self.found

    def _examined(self, rough: Boxes) -> Candidates:
        skewed, bar = self.options.max_skew > 0, -self.options.sensitivity
        if self.options.labels:  # whose sides may all run on
            bar = -np.inf
        return examine(rough, self.level, self.scale, skewed, bar)


def _label(sides: Lines, grid: Once[Grid], least: float, max_skew: float) -> Indices:
    """Label the sides with the MRF, and return their partners at corners."""
    graph = find_neighbours(
        sides, grid(), _CORNER_TOLERANCE + max_skew, (least, np.inf), _ARM_OVERLAP
    )
    label_sides(sides, *graph)
    return graph.partners


def _shown(job: Job, eager: Job, searches: list[_Search]) -> Lines:
    """The segments that are worth showing. A faint or short one is, if it is a side."""
    segments = merge_levels(eager, [search.labelled() for search in searches])
    sides = segments["label"] > 0.5
    return concatenate([pick(segments, sides), job.accepted(pick(segments, ~sides))])
