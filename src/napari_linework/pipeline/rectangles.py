"""From a plane to its rectangles."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_linework.edge_map import Level
from napari_linework.geometry import Floats, measure_rectangles
from napari_linework.lines import Lines, concatenate, pick
from napari_linework.options import RectangleOptions
from napari_linework.pipeline.edges import find_edges
from napari_linework.pipeline.job import Job
from napari_linework.planes import Mask
from napari_linework.rectangles import cues
from napari_linework.rectangles.assembly import assemble
from napari_linework.rectangles.boxes import Boxes
from napari_linework.rectangles.fit import fit_boxes
from napari_linework.rectangles.mrf import label_sides
from napari_linework.rectangles.neighbours import find_neighbours
from napari_linework.rectangles.polish import polish
from napari_linework.rectangles.proposals import propose
from napari_linework.rectangles.screening import distinct, glance
from napari_linework.rectangles.selection import choose, grid_cells
from napari_linework.spatial import build_grid

_LEAST_SIZE = 6.0
_LEAST_COARSE_SIZE = 4.5
_SIDE_SENSITIVITY = 4.3  # a side need not pass the false-alarm test by itself
_SHORTEST_SIDE = 5.0
_CORNER_TOLERANCE = 12.0
_LIU_TOLERANCE = 4.0
_BATCH = 192
_DOUBT = 5.0  # how much a glance may underrate a box
_SURE = 4.0
_WELL_SUPPORTED = 0.85


class Found(NamedTuple):
    """Rectangles in a plane."""

    boxes: Boxes
    support: Floats
    """(N, 4): the share of each side that edge points cover."""
    score: Floats

    def take(self, chosen: NDArray) -> "Found":
        return Found(*(column[chosen] for column in self))


def merged(parts: list[Found]) -> Found:
    nothing = Found(np.empty((0, 4, 2)), np.empty((0, 4)), np.empty(0))
    return Found(*map(np.concatenate, zip(nothing, *parts, strict=True)))


def find_rectangles(job: Job, options: RectangleOptions) -> tuple[Found, Lines]:
    """The plane's rectangles, and its segments with their labels."""
    if job.method.thorough:
        search = Search(job, options)
        segments = search.run()
        return _inside(search.best(), job), segments
    segments = find_edges(job)
    return _inside(from_four_sides(segments, options, job.shape), job), segments


def from_four_sides(segments: Lines, options: RectangleOptions, shape: tuple[int, int]) -> Found:
    """Liu's rectangles, which need no look at the image. The segments get their labels."""
    sizes = options.min_size or max(5.0, min(shape) / 100), options.max_size or float(max(shape))
    tolerance = _LIU_TOLERANCE + options.max_skew
    overlap = -np.inf if options.max_skew else 0.6  # slanted sides need not face each other
    graph = find_neighbours(segments, build_grid(segments, 16.0), tolerance, sizes, overlap)
    label_sides(segments, *graph)
    boxes, support = assemble(segments, graph.partners, graph.cups, sizes, overlap, options.max_skew > 0)
    found = Found(boxes, support, support.mean(1)).take(allowed(boxes, options))
    sure, never = found.support.min(1) > _WELL_SUPPORTED, np.zeros(len(found.score), bool)
    return found.take(choose(found.boxes, found.score, sure, never, never))


def allowed(boxes: Boxes, options: RectangleOptions, slack: float = 0.0) -> Mask:
    """Which boxes are within the user's limits, or within the share `slack` of them."""
    sizes = measure_rectangles(boxes, np.eye(2))
    length, width = sizes["length"], sizes["width"]
    return (
        (width >= (options.min_size or _LEAST_SIZE) * (1 - slack))
        & (length <= (options.max_size or np.inf) * (1 + slack))
        & (length <= width * (options.max_aspect or np.inf) * (1 + slack))
        & (sizes["skew"] <= options.max_skew + 0.5)
    )


def _inside(found: Found, job: Job) -> Found:
    """The rectangles whose corners are in the image, and whose outlines are in the mask."""
    size = np.array(job.shape)
    keep = ((found.boxes > -2) & (found.boxes < size + 1)).all((1, 2))
    if job.plane.wanted is not None:
        steps = np.roll(found.boxes, -1, 1) - found.boxes
        outward = steps[..., ::-1] * [1, -1] / np.linalg.norm(steps, axis=2, keepdims=True)
        shares = np.linspace(0, 1, 9)[:, None, None, None]
        at = np.rint(found.boxes + outward + shares * steps).astype(int).clip(0, size - 1)
        keep &= job.plane.wanted[at[..., 0], at[..., 1]].mean(0).min(1) > 0.7
    return found.take(keep)


class Search:
    """Gathers candidates from each level of the pyramid as its segments are found."""

    def __init__(self, job: Job, options: RectangleOptions) -> None:
        self.job, self.options = job, options
        self.skewed = options.max_skew > 0
        self.levels: dict[int, Level] = {}
        self.boxes: list[Boxes] = [np.empty((0, 4, 2))]
        self.cues: list[Floats] = [np.empty((0, len(cues.WEIGHTS)))]
        self.scales: list[NDArray[np.intp]] = [np.empty(0, np.intp)]

    def run(self) -> Lines:
        """Gather the candidates, and return the segments."""
        sensitivity = min(self.options.sensitivity + _SIDE_SENSITIVITY, 5.0)
        eager = replace(self.job.options, sensitivity=sensitivity, min_length=_SHORTEST_SIDE)
        team = self.job.team.share(0, 0.3)
        job = replace(self.job, options=eager, team=team, level_step=2, on_level=self._gather)
        segments = find_edges(job)
        # A faint or short segment is worth showing if it is a side.
        return concatenate([self.job.accepted(pick(segments, segments["label"] <= 0.5)), pick(segments, segments["label"] > 0.5)])

    def _gather(self, level: Level, segments: Lines, scale: int) -> None:
        self.levels[scale] = level
        usable = (segments["score"] > -_SIDE_SENSITIVITY) & (segments["half"] > _SHORTEST_SIDE / 2)
        sides = pick(segments, usable)
        grid = build_grid(sides, 16.0)
        least = max((self.options.min_size or _LEAST_SIZE) / scale, _LEAST_COARSE_SIZE)
        tolerance = _CORNER_TOLERANCE + self.options.max_skew
        graph = find_neighbours(sides, grid, tolerance, (least, np.inf), 0.3)
        label_sides(sides, *graph)
        segments["label"][usable] = sides["label"]

        def screen(first: int) -> tuple[Boxes, Floats]:
            stop = min(first + _BATCH, len(sides))
            rough, cells = propose(sides, grid, graph.partners, level.points, first, stop, least, self.skewed)
            boxes = np.concatenate([rough, cells])
            weakest, run_on, width = glance(boxes, level.points, level.noise).T
            run_on[len(rough) :] *= weakest[len(rough) :] < _WELL_SUPPORTED
            hope = cues.rough_score(weakest, run_on, width * scale)
            hopeful = (hope > -_DOUBT - self.options.sensitivity) & (weakest > 0.25)
            return boxes[hopeful], hope[hopeful]

        if not len(sides):
            return
        team = self.job.team.share(*((0.3, 0.8) if scale == 1 else (0.8, 0.8)))
        screened = team.share(0, 0.5).map(screen, range(0, len(sides), _BATCH))
        rough, hope = map(np.concatenate, zip(*screened, strict=True))
        rough = distinct(rough, np.argsort(-hope, kind="stable"))
        batches = [rough[first : first + _BATCH] for first in range(0, len(rough), _BATCH)]
        examined = team.share(0.5, 1).map(lambda batch: cues.examine(batch, *level, scale, self.skewed), batches)
        for boxes, table in examined:
            self.boxes.append(boxes * scale + (scale - 1) / 2)
            self.cues.append(table)
            self.scales.append(np.full(len(boxes), scale))

    def best(self, weights: cues.Cues = cues.WEIGHTS, bias: float = cues.BIAS) -> Found:
        """Score the candidates, choose among them, and fit those chosen."""
        boxes, table, scales = map(np.concatenate, (self.boxes, self.cues, self.scales))
        score = table @ np.array(weights, float) + bias
        # In a grid the sides of every cell run on.
        excused = score - table[:, cues.RUN_ON] * weights.run_on
        bar = -self.options.sensitivity
        cells = (table[:, cues.WEAKEST] > _WELL_SUPPORTED) & (excused > bar + _SURE / 2)
        cells[cells] = grid_cells(boxes[cells])
        score = np.where(cells, excused, score)
        kept = np.flatnonzero(score > bar)
        kept = kept[allowed(boxes[kept], self.options, 0.15)]
        framed = (table[kept, cues.RUN_ON] < 0.1) & (score[kept] > _SURE)
        kept = kept[choose(boxes[kept], score[kept], score[kept] > _SURE, cells[kept], framed)]
        found = Found(boxes[kept], np.zeros((len(kept), 4)), score[kept])
        batches = np.array_split(np.arange(len(kept)), 1 + len(kept) // 32)
        self.job.team.share(0.85, 1).map(partial(self._fit, found, scales[kept]), batches)
        return found.take(allowed(found.boxes, self.options) & np.isfinite(found.score))

    def _fit(self, found: Found, scales: NDArray[np.intp], batch: NDArray[np.intp]) -> None:
        """Fit each box at its own level, then at finer ones for as long as they support it.

        If a finer level sees some sides clearly and another not at all, only blur made a rectangle
        of the shape, and it loses its score.
        """
        going = np.ones(len(batch), bool)
        for scale in sorted(self.levels, reverse=True):
            now = going & (scales[batch] >= scale)
            if not now.any():
                continue
            chosen, shift, level = batch[now], (scale - 1) / 2, self.levels[scale]
            before = (found.boxes[chosen] - shift) / scale
            boxes = before.copy()
            support, filled = fit_boxes(boxes, level.points, level.noise, 2.0, self.skewed)
            better = support.mean(1) >= 0.95 * found.support[chosen].mean(1)
            better &= np.isfinite(boxes).all((1, 2))
            ranked = np.sort(support)
            found.score[chosen[(ranked[:, 2] > 0.9) & (ranked[:, 0] < 0.3)]] = -np.inf
            boxes[~better] = before[~better]
            polish(boxes, filled, level.planes, (level.units / level.units[0]) ** 2, self.skewed)
            found.boxes[chosen] = boxes * scale + shift
            found.support[chosen[better]] = support[better]
            going[now] = better
