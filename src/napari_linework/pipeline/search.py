"""The default search for rectangles: propose at every level, score, choose, fit."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_linework.edge_map import Level
from napari_linework.geometry import Floats
from napari_linework.lines import Lines, concatenate, pick
from napari_linework.options import RectangleOptions
from napari_linework.pipeline.edges import edge_levels, merge_levels
from napari_linework.pipeline.found import LEAST_SIZE, Found, allowed
from napari_linework.pipeline.job import Job, LevelSegments
from napari_linework.pipeline.tiles import to_level
from napari_linework.rectangles.boxes import Boxes
from napari_linework.rectangles.fit import fit_boxes
from napari_linework.rectangles.mrf import label_sides
from napari_linework.rectangles.neighbours import find_neighbours
from napari_linework.rectangles.outline import examine_outlines
from napari_linework.rectangles.polish import polish
from napari_linework.rectangles.bands import boxes_from_bands, find_opposites
from napari_linework.rectangles.corners import boxes_from_corners
from napari_linework.rectangles.ladders import boxes_from_ladders
from napari_linework.rectangles.score import (
    BIAS,
    CELL_SUPPORT,
    CUES,
    RUN_ON,
    SUPPORT,
    WEIGHTS,
    Cues,
)
from napari_linework.rectangles.selection import choose, grid_cells
from napari_linework.rectangles.surface import examine_surfaces
from napari_linework.spatial import build_grid

Indices = NDArray[np.intp]

_LEAST_COARSE_SIZE = 4.5
_SIDE_SENSITIVITY = 4.3  # a side need not pass the false-alarm test by itself
_SHORTEST_SIDE = 5.0
_CORNER_TOLERANCE = 12.0
_BATCH = 384
_SURE = 4.0


class Candidates(NamedTuple):
    """Boxes that are worth a score, in the image's pixels."""

    boxes: Boxes
    cues: Floats
    scales: Indices
    """The scale of the level that each was found at."""


_NO_CANDIDATES = Candidates(np.empty((0, 4, 2)), np.empty((0, CUES)), np.empty(0, np.intp))


def pooled(parts: list[Candidates]) -> Candidates:
    return Candidates(*map(np.concatenate, zip(_NO_CANDIDATES, *parts, strict=True)))


def search(job: Job, options: RectangleOptions) -> tuple[Found, Lines]:
    """The plane's rectangles, and its segments with their labels."""
    candidates, levels, segments = gather(job, options)
    kept, score = select(candidates, options)
    found = Found(candidates.boxes[kept], np.zeros((len(kept), 4)), score)
    fit = partial(refine, found, candidates.scales[kept], levels, options.max_skew > 0)
    job.team.share(0.85, 1).map(fit, np.array_split(np.arange(len(kept)), 1 + len(kept) // 256))
    return found.take(allowed(found.boxes, options) & np.isfinite(found.score)), segments


def gather(job: Job, options: RectangleOptions) -> tuple[Candidates, dict[int, Level], Lines]:
    """The candidates of all levels, the levels by their scale, and the segments."""
    sensitivity = min(options.sensitivity + _SIDE_SENSITIVITY, 5.0)
    eager = replace(
        job,
        options=replace(job.options, sensitivity=sensitivity, min_length=_SHORTEST_SIDE),
        team=job.team.share(0, 0.4),
        level_step=2,
        keeps_levels=True,
    )
    found = edge_levels(eager)
    searches = job.team.share(0.4, 0.45).map(partial(_level_searches, options), found)
    tasks = [partial(merge_levels, eager, found), *(task for level in searches for task in level)]
    segments, *parts = job.team.share(0.45, 0.85).map(lambda task: task(), tasks)
    # A faint or short segment is worth showing if it is a side.
    sides = segments["label"] > 0.5
    segments = concatenate([pick(segments, sides), job.accepted(pick(segments, ~sides))])
    return pooled(parts), {scale: level for _, scale, level in found if level}, segments


def _level_searches(options: RectangleOptions, found: LevelSegments) -> list[Callable[[], Any]]:
    """Label a level's segments, and return tasks that each give a batch of its candidates."""
    segments, scale, level = found
    usable = (segments["score"] > -_SIDE_SENSITIVITY) & (
        segments["half"] > scale * _SHORTEST_SIDE / 2
    )
    sides, skewed = to_level(pick(segments, usable), 1 / scale), options.max_skew > 0
    if level is None or not len(sides):
        return []
    grid = build_grid(sides)
    least = min(options.min_size or LEAST_SIZE, LEAST_SIZE) if scale == 1 else _LEAST_COARSE_SIZE
    graph = find_neighbours(sides, grid, _CORNER_TOLERANCE + options.max_skew, (least, np.inf), 0.3)
    label_sides(sides, *graph)
    segments["label"][usable] = sides["label"]

    def batch(first: int) -> Candidates:
        stop = min(first + _BATCH, len(sides))
        opposites = find_opposites(sides, grid, first, stop, least)
        rough = [
            boxes_from_corners(sides, graph.partners, (first, stop), level.points, least, skewed),
            boxes_from_bands(sides, opposites, first, level.points, least),
            boxes_from_ladders(sides, grid, opposites, first, least),
        ]
        return examine(np.concatenate(rough), level, scale, skewed, -options.sensitivity)

    return [partial(batch, first) for first in range(0, len(sides), _BATCH)]


def examine(rough: Boxes, level: Level, scale: int, skewed: bool, bar: float) -> Candidates:
    """Fit rough boxes in a level's pixels, and keep those that have a chance to score `bar`."""
    boxes, cues, strengths = examine_outlines(rough, level.points, level.noise, scale, skewed, bar)
    kept = examine_surfaces(boxes, cues, strengths, level.planes, level.units, scale)
    boxes = boxes[kept] * scale + (scale - 1) / 2
    return Candidates(boxes, cues[kept], np.full(len(boxes), scale))


def select(
    candidates: Candidates, options: RectangleOptions, weights: Cues = WEIGHTS, bias: float = BIAS
) -> tuple[Indices, Floats]:
    """A consistent set of candidates, and their scores."""
    boxes, table, _ = candidates
    score, bar = (table * weights).sum(1) + bias, -options.sensitivity
    excused = score - table[:, RUN_ON] * weights.run_on
    cells = (table[:, SUPPORT] > CELL_SUPPORT) & (excused > bar + _SURE / 2)
    cells[cells] = grid_cells(boxes[cells])
    score = np.where(cells, excused, score)
    kept = np.flatnonzero(score > bar)
    # A box that is too small still has its say, or its sides would be free to make a larger one.
    kept = kept[allowed(boxes[kept], replace(options, min_size=3, max_aspect=None), 0.15)]
    sure = score[kept] > _SURE
    framed = sure & (table[kept, RUN_ON] < 0.1) & (table[kept, SUPPORT] > 0.75)
    kept = kept[choose(boxes[kept], score[kept], sure, cells[kept], framed)]
    return kept, score[kept]


def refine(
    found: Found, scales: Indices, levels: dict[int, Level], skewed: bool, batch: Indices
) -> None:
    """Fit some boxes in place: at their own level, then at finer ones while those support them.

    If a finer level sees some sides clearly and another not at all, only blur made a rectangle of
    the shape, and it loses its score.
    """
    going = np.ones(len(batch), bool)
    for scale in sorted(levels, reverse=True):
        now = going & (scales[batch] >= scale)
        if not now.any():
            continue
        chosen, shift, level = batch[now], (scale - 1) / 2, levels[scale]
        before = (found.boxes[chosen] - shift) / scale
        boxes = before.copy()
        support, filled = fit_boxes(boxes, level.points, level.noise, 2.0, skewed)
        better = support.mean(1) >= 0.95 * found.support[chosen].mean(1)
        better &= np.isfinite(boxes).all((1, 2))
        ranked = np.sort(support)
        blurred = (ranked[:, 2] > 0.9) & (ranked[:, 0] < 0.3) & (scales[chosen] > scale)
        found.score[chosen[blurred]] = -np.inf
        boxes[~better] = before[~better]
        polish(boxes, filled, level.planes, level.units, skewed)
        found.boxes[chosen] = boxes * scale + shift
        found.support[chosen[better]] = support[better]
        going[now] = better
