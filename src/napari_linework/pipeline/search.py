"""The default search for rectangles: propose at every level, score, choose, fit."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_linework.edge_map import Level
from napari_linework.geometry import Floats
from napari_linework.lines import Lines, concatenate, pick
from napari_linework.options import RectangleOptions
from napari_linework.pipeline.edges import find_edges
from napari_linework.pipeline.found import LEAST_SIZE, Found, allowed
from napari_linework.pipeline.job import Job
from napari_linework.rectangles import cues
from napari_linework.rectangles.boxes import Boxes
from napari_linework.rectangles.fit import fit_boxes
from napari_linework.rectangles.mrf import label_sides
from napari_linework.rectangles.neighbours import find_neighbours
from napari_linework.rectangles.polish import polish
from napari_linework.rectangles.proposals import propose
from napari_linework.rectangles.screening import distinct, glance
from napari_linework.rectangles.selection import choose, grid_cells
from napari_linework.spatial import build_grid
from napari_linework.threads import Team

Indices = NDArray[np.intp]

_LEAST_COARSE_SIZE = 4.5
_SIDE_SENSITIVITY = 4.3  # a side need not pass the false-alarm test by itself
_SHORTEST_SIDE = 5.0
_CORNER_TOLERANCE = 12.0
_BATCH = 192
_DOUBT = 5.0  # how much a glance may underrate a box
_SURE = 4.0
_CELL_SUPPORT = 0.88


class Candidates(NamedTuple):
    """Boxes that are worth a score, in the image's pixels."""

    boxes: Boxes
    cues: Floats
    scales: Indices
    """The scale of the level that each was found at."""


def search(job: Job, options: RectangleOptions) -> tuple[Found, Lines]:
    """The plane's rectangles, and its segments with their labels."""
    candidates, levels, segments = gather(job, options)
    kept, score = select(candidates, options)
    found = Found(candidates.boxes[kept], np.zeros((len(kept), 4)), score)
    fit = partial(refine, found, candidates.scales[kept], levels, options.max_skew > 0)
    job.team.share(0.85, 1).map(fit, np.array_split(np.arange(len(kept)), 1 + len(kept) // 64))
    return found.take(allowed(found.boxes, options) & np.isfinite(found.score)), segments


def gather(job: Job, options: RectangleOptions) -> tuple[Candidates, dict[int, Level], Lines]:
    """The candidates of all levels, the levels by their scale, and the segments."""
    levels: dict[int, Level] = {}
    parts = [
        Candidates(np.empty((0, 4, 2)), np.empty((0, len(cues.WEIGHTS))), np.empty(0, np.intp))
    ]

    def on_level(level: Level, segments: Lines, scale: int) -> None:
        levels[scale] = level
        team = job.team.share(0.3 if scale == 1 else 0.8, 0.8)
        for boxes, table in _level_candidates(level, segments, scale, options, team):
            parts.append(
                Candidates(boxes * scale + (scale - 1) / 2, table, np.full(len(boxes), scale))
            )

    sensitivity = min(options.sensitivity + _SIDE_SENSITIVITY, 5.0)
    eager = replace(job.options, sensitivity=sensitivity, min_length=_SHORTEST_SIDE)
    segments = find_edges(
        replace(job, options=eager, team=job.team.share(0, 0.3), level_step=2, on_level=on_level)
    )
    # A faint or short segment is worth showing if it is a side.
    sides = segments["label"] > 0.5
    segments = concatenate([pick(segments, sides), job.accepted(pick(segments, ~sides))])
    return Candidates(*map(np.concatenate, zip(*parts, strict=True))), levels, segments


def _level_candidates(
    level: Level, segments: Lines, scale: int, options: RectangleOptions, team: Team
) -> list[tuple[Boxes, Floats]]:
    """Label a level's segments, and return batches of its boxes with their cues."""
    usable = (segments["score"] > -_SIDE_SENSITIVITY) & (segments["half"] > _SHORTEST_SIDE / 2)
    sides, skewed = pick(segments, usable), options.max_skew > 0
    if not len(sides):
        return []
    grid = build_grid(sides, 16.0)
    least = min(options.min_size or LEAST_SIZE, LEAST_SIZE) if scale == 1 else _LEAST_COARSE_SIZE
    graph = find_neighbours(sides, grid, _CORNER_TOLERANCE + options.max_skew, (least, np.inf), 0.3)
    label_sides(sides, *graph)
    segments["label"][usable] = sides["label"]

    def screen(first: int) -> tuple[Boxes, Floats]:
        stop = min(first + _BATCH, len(sides))
        rough, cells = propose(
            sides, grid, graph.partners, level.points, first, stop, least, skewed
        )
        boxes = np.concatenate([rough, cells])
        support, run_on, width = glance(boxes, level.points, level.noise).T
        run_on[len(rough) :] *= support[len(rough) :] < _CELL_SUPPORT
        hope = cues.rough_score(support, run_on, width * scale)
        hopeful = hope > -_DOUBT - options.sensitivity
        return boxes[hopeful], hope[hopeful]

    screened = team.share(0, 0.5).map(screen, range(0, len(sides), _BATCH))
    rough, hope = map(np.concatenate, zip(*screened, strict=True))
    rough = distinct(rough, np.argsort(-hope, kind="stable"))
    return team.share(0.5, 1).map(
        lambda first: cues.examine(rough[first : first + _BATCH], *level, scale, skewed),
        range(0, len(rough), _BATCH),
    )


def select(
    candidates: Candidates,
    options: RectangleOptions,
    weights: cues.Cues = cues.WEIGHTS,
    bias: float = cues.BIAS,
) -> tuple[Indices, Floats]:
    """A consistent set of candidates, and their scores."""
    boxes, table, _ = candidates
    score, bar = (table * weights).sum(1) + bias, -options.sensitivity
    excused = score - table[:, cues.RUN_ON] * weights.run_on  # in a grid, every side runs on
    cells = (table[:, cues.SUPPORT] > _CELL_SUPPORT) & (excused > bar + _SURE / 2)
    cells[cells] = grid_cells(boxes[cells])
    score = np.where(cells, excused, score)
    kept = np.flatnonzero(score > bar)
    # A box that is too small still has its say, or its sides would be free to make a larger one.
    kept = kept[allowed(boxes[kept], replace(options, min_size=3, max_aspect=None), 0.15)]
    sure = score[kept] > _SURE
    framed = sure & (table[kept, cues.RUN_ON] < 0.1) & (table[kept, cues.SUPPORT] > 0.75)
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
        polish(boxes, filled, level.planes, (level.units / level.units[0]) ** 2, skewed)
        found.boxes[chosen] = boxes * scale + shift
        found.support[chosen[better]] = support[better]
        going[now] = better
