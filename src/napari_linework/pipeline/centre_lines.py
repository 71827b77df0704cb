"""Segments along the middles of bright or dark lines."""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Planes
from napari_linework.edges.filters import despeckle, shrink
from napari_linework.edges.intensity import load, survey
from napari_linework.edges.noise import banding
from napari_linework.edges.ridges import ridge_points
from napari_linework.pipeline.job import TILE, Job, copy_noise, without_doubles
from napari_linework.pipeline.methods import RIDGES
from napari_linework.pipeline.tiles import Tile, cut, to_level
from napari_linework.primitives.edge_map import unit_noise
from napari_linework.primitives.lines import Lines, concatenate, no_lines, pick
from napari_linework.segments.grouping import join
from napari_linework.segments.ridge_fit import fit_ridges
from napari_linework.segments.significance import add_chain_support, score_ridges

_HALO = 16
_LEVELS = 4  # the last suits lines about 30 px wide
_LEVEL_WIDTH = 3.5  # the width, in its own pixels, that a level suits best
_SMALLEST_LEVEL = 8
_FILTER_LENGTH = 8  # each point has already seen this much of its line
_WORTH_FITTING = 130  # length times the squared signal-to-noise ratio
_BATCH = 64


def find_centre_lines(job: Job) -> Lines:
    """The plane's centre lines, in no order.

    Every level of a pyramid proposes lines. Each is then measured one level finer, where the
    proposals for one object agree, and the best of them stays.
    """
    intensity = survey(job.plane, brightness_only=True)
    if intensity.levels == 1:
        return no_lines()
    if job.options.feature == "dark":
        intensity = intensity._replace(mixing=-intensity.mixing)
    pyramid = [load(job.plane, intensity, slice(0, job.shape[0]), slice(0, job.shape[1]))]
    despeckle(pyramid[0])
    numbers = _level_numbers(job.options.width)
    while len(pyramid) <= numbers[-1] + 1 and min(pyramid[-1].shape[1:]) >= 2 * _SMALLEST_LEVEL:
        _, height, width = pyramid[-1].shape
        pyramid.append(np.empty((1, height // 2, width // 2), np.float32))
        shrink(pyramid[-2], 2, 0, 0, pyramid[-1])
    levels = dict(list(enumerate(pyramid))[max(numbers[0] - 1, 0) :])
    proposals, noises = _propose(job, levels, numbers)
    if not any(map(len, proposals.values())):
        return no_lines()
    spectra = {
        number: (_noise_spectrum(noises, number), banding(levels[number][0])) for number in levels
    }
    batches = [
        (number, lines[start : start + _BATCH])
        for number, lines in proposals.items()
        for start in range(0, len(lines), _BATCH)
    ]
    fitted = job.team.share(0.5, 0.95).map(partial(_fit, job, pyramid, spectra), batches)
    lines = concatenate([no_lines(), *fitted])
    lines["contrast"] *= intensity.units[0]
    return _settle(job, lines)


def _level_numbers(width: float | None) -> range:
    if width is None:
        return range(_LEVELS)
    best = math.log2(width / _LEVEL_WIDTH)
    return range(max(math.floor(best), 0), max(math.ceil(best), 1) + 1)


def _propose(
    job: Job, levels: dict[int, Planes], searched: range
) -> tuple[dict[int, Lines], dict[int, NDArray[np.float32]]]:
    """The rough lines of the `searched` levels, and the noise of all, in their own pixels."""
    noises = {number: unit_noise(planes.shape[1:]) for number, planes in levels.items()}

    def work(task: tuple[int, Tile]) -> Lines:
        number, tile = task
        edges = ridge_points(np.ascontiguousarray(levels[number][:, *tile.window]))
        copy_noise(tile, edges.noise, noises[number])
        if number not in searched:
            return no_lines()
        return tile.own(job.pieces(edges, RIDGES, tile, 2**number))

    tasks = [
        (n, tile)
        for n, planes in levels.items()
        for tile in cut((planes.shape[1], planes.shape[2]), TILE, _HALO)
    ]
    pieces = job.team.share(0, 0.5).map(work, tasks)
    proposals = {}
    for number in sorted(levels.keys() & searched):
        lines = job.join(
            [p for p, task in zip(pieces, tasks, strict=True) if task[0] == number], RIDGES
        )
        worth = (lines["votes"] + _FILTER_LENGTH) * (lines["strength"] / lines["noise"]) ** 2
        proposals[number] = pick(lines, worth > _WORTH_FITTING * 0.7**job.options.sensitivity)
    return proposals, noises


def _noise_spectrum(noises: dict[int, NDArray[np.float32]], number: int) -> Planes:
    """The pixel noise of one level as it and the next two see it, on its own grid of cells."""
    rows, cols = np.arange(len(noises[number]))[:, None], np.arange(noises[number].shape[1])
    maps = []
    for octave in range(3):
        octave = min(octave, max(noises) - number)
        noise = noises[number + octave]
        at = (
            np.minimum(rows >> octave, len(noise) - 1),
            np.minimum(cols >> octave, noise.shape[1] - 1),
        )
        maps.append(noise[at] * 2**octave)
    return np.array(maps)


def _fit(
    job: Job,
    pyramid: list[Planes],
    spectra: dict[int, tuple[Planes, tuple[float, float]]],
    batch: tuple[int, Lines],
) -> Lines:
    number, lines = batch
    finer = max(number - 1, 0)
    lines = to_level(lines, 2 ** (number - finer))
    lines["scale"] = 1
    lines = fit_ridges(lines, pyramid[finer], *spectra[finer], job.gap(RIDGES) / 2**finer)
    return to_level(lines, 2**finer)


def _settle(job: Job, lines: Lines) -> Lines:
    """One segment for each object, from all the fits."""
    if job.options.width is not None:
        ratio = lines["width"] / max(job.options.width, 2.0)
        lines = pick(lines, (ratio < 2) & (lines["width"] > job.options.width / 2))
    # Of two fits to one line, the finer measures better.
    lines = without_doubles(lines, lines["score"] / lines["scale"] ** 0.25, job.gap(RIDGES))
    add_chain_support(lines)
    score_ridges(lines)
    lines = pick(lines, lines["score"] >= -job.options.sensitivity)
    lines["bandwidth"] = np.maximum(0.25 * lines["width"], 0.8)
    lines = job.accepted(job.clip(join(lines, job.gap(RIDGES)), RIDGES))
    return pick(lines, lines["half"] > lines["width"])
