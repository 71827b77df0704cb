"""The default search for rectangles: score the candidates, choose among them, and fit those."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Flags, Floats
from napari_linework.edges.drawing import label_numbers
from napari_linework.execution.compiled import kernel
from napari_linework.execution.threads import Team
from napari_linework.options import RectangleOptions
from napari_linework.pipeline.candidates import Candidates, distinct, find_candidates
from napari_linework.pipeline.found import Found, allowed, beside_outlines
from napari_linework.pipeline.job import Job
from napari_linework.planes import Plane
from napari_linework.primitives.edge_map import Level
from napari_linework.primitives.lines import Lines
from napari_linework.rectangles.boxes import copy_box
from napari_linework.rectangles.fit import fit_boxes
from napari_linework.rectangles.grids import grid_cells
from napari_linework.rectangles.polish import polish
from napari_linework.rectangles.score import (
    BIAS,
    CELL_SUPPORT,
    RIM,
    RUN_ON,
    SUPPORT,
    WEIGHTS,
    Cues,
    weighed,
)
from napari_linework.rectangles.selection import choose

_SURE = 4.0
_FRAMED_RUN_ON, _FRAMED_SUPPORT = 0.1, 0.75
_SLACK = 0.15  # the share by which the final fit may change a size
_ONE_LABEL = 0.8
_REACH = 2.0
_BATCH = 256


def search(job: Job, options: RectangleOptions) -> tuple[Found, Lines]:
    """The plane's rectangles, and its segments with their labels."""
    candidates, levels, segments = find_candidates(job, options)
    settled = partial(_settled, job, options, candidates, levels)
    found, lines = job.team.share(0.9, 1).run([settled, segments])
    return found, lines


def _settled(
    job: Job, options: RectangleOptions, candidates: Candidates, levels: dict[int, Level]
) -> Found:
    candidates = distinct(candidates)
    if options.labels:
        candidates = candidates.take(np.flatnonzero(_of_one_object(candidates.boxes, job.plane)))
        candidates.cues[:, RUN_ON] = 0  # past a corner, it is another object's side
    kept, score = select(candidates, options)
    found = Found(candidates.boxes[kept], np.zeros((len(kept), 4)), score)
    fit = partial(refine, found, candidates.scales[kept], levels, options.max_skew > 0)
    batches = [slice(first, first + _BATCH) for first in range(0, len(kept), _BATCH)]
    Team(job.team.workers).map(fit, batches)
    return found.take(allowed(found.boxes, options) & np.isfinite(found.score))


def _of_one_object(boxes: Floats, plane: Plane) -> Flags:
    """Which boxes are lined with one label, and so are no union of touching objects."""
    lining = label_numbers(beside_outlines(boxes, -1.5, plane.pixels)).swapaxes(0, 1)
    lining = np.sort(lining.reshape(len(boxes), math.prod(lining.shape[1:])))
    typical = lining[:, [lining.shape[1] // 2]]
    return ((lining == typical) | (lining == 0)).mean(1) > _ONE_LABEL


def select(
    candidates: Candidates, options: RectangleOptions, weights: Cues = WEIGHTS, bias: float = BIAS
) -> tuple[NDArray[np.intp], Floats]:
    """A consistent set of candidates, and their scores."""
    boxes, table, _ = candidates
    rim = table[:, RIM] * weights.rim  # it may trim a roof of its shadow, but costs no roof
    score, bar = weighed(table, weights, bias) - rim, -options.sensitivity
    excused = score - table[:, RUN_ON] * weights.run_on
    cells = (table[:, SUPPORT] > CELL_SUPPORT) & (excused > bar + _SURE / 2)
    cells[cells] = grid_cells(boxes[cells])
    score = np.where(cells, excused, score)
    kept = np.flatnonzero(score > bar)
    # A box that is too small still has its say, or its sides would be free to make a larger one.
    if options.max_size or options.max_skew:
        kept = kept[allowed(boxes[kept], replace(options, min_size=3, max_aspect=None), _SLACK)]
    sure = score[kept] > _SURE
    framed = (
        sure & (table[kept, RUN_ON] < _FRAMED_RUN_ON) & (table[kept, SUPPORT] > _FRAMED_SUPPORT)
    )
    kept = kept[choose(boxes[kept], score[kept], sure, cells[kept], framed, (score + rim)[kept])]
    return kept, score[kept]


def refine(
    found: Found, scales: NDArray[np.intp], levels: dict[int, Level], skewed: bool, batch: slice
) -> None:
    """Fit some boxes in place: at their own level, then at finer ones while those support them."""
    (boxes, support, score), scales = found.take(batch), scales[batch]
    going = np.ones(len(scales), bool)
    for scale in sorted(levels, reverse=True):
        now = np.flatnonzero(going & (scales >= scale))
        if len(now):
            level, shift = levels[scale], (scale - 1) / 2
            before = (boxes[now] - shift) / scale
            fitted = before.copy()
            sides, filled = fit_boxes(fitted, level.points, level.noise, _REACH, skewed)
            going[now] = _keep_better(fitted, before, sides, now, support, score)
            last = filled if scale == 1 else filled & ~going[now]
            if last.any():
                polish(fitted, last, level.planes, level.units, skewed)
            boxes[now] = fitted * scale + shift


@kernel
def _keep_better(
    fitted: Floats,
    before: Floats,
    sides: Floats,
    indices: NDArray[np.intp],
    support: Floats,
    score: Floats,
) -> Flags:
    """Take the support of the fits that are as good as the coarser ones, and undo the others.

    If a finer level sees some sides clearly and another not at all, only blur made a rectangle of
    the shape, and it loses its score.
    """
    better = np.empty(len(indices), np.bool_)
    for slot, index in enumerate(indices):
        total, coarser, clear, missing, finite = 0.0, 0.0, 0, False, True
        for side in range(4):
            total, coarser = total + sides[slot, side], coarser + support[index, side]
            clear, missing = clear + (sides[slot, side] > 0.9), missing or sides[slot, side] < 0.3
            finite &= np.isfinite(fitted[slot, side, 0] + fitted[slot, side, 1])
        better[slot] = finite and total >= 0.95 * coarser
        if coarser > 0 and clear >= 2 and missing:
            score[index] = -np.inf
        if better[slot]:
            for side in range(4):
                support[index, side] = sides[slot, side]
        else:
            copy_box(before[slot], fitted[slot])
    return better
