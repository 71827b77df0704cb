"""Segments along the edges of an image."""

from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np

from napari_linework.edge_map import Level, blank_level
from napari_linework.edges.filters import despeckle, shrink
from napari_linework.edges.gradient import gradient_edges
from napari_linework.edges.intensity import Intensity, Planes, load, survey
from napari_linework.lines import Lines, concatenate, heaviest_first, no_lines, pick
from napari_linework.pipeline.drawings import find_drawn
from napari_linework.pipeline.job import HALO, TILE, Job, keep
from napari_linework.pipeline.methods import EDGES
from napari_linework.pipeline.tiles import Tile, cut, stitch, to_level
from napari_linework.segments.doubles import join_hairlines, settle_levels
from napari_linework.segments.edge_ends import refine_edges
from napari_linework.segments.seams import worth_keeping
from napari_linework.segments.significance import score_edges
from napari_linework.spatial import build_grid
from napari_linework.threads import Team

_SMALLEST_LEVEL = 12
_COARSEST = 16
_COARSE_MARGIN = 2.0  # at a coarse level any row of details looks like an edge


class _Found(NamedTuple):
    """One level's segments, in its own pixels."""

    segments: Lines
    scale: int
    level: Level | None


def find_edges(job: Job) -> Lines:
    """The plane's edge segments, in no order."""
    intensity = survey(job.plane)
    if intensity.levels == 1:
        return no_lines()
    if intensity.levels == 2 or job.options.labels:
        return find_drawn(job, intensity)

    def read(rows: slice, cols: slice) -> Planes:
        planes = load(job.plane, intensity, rows, cols)
        despeckle(planes)
        return planes

    finest, *coarser = _levels(job, intensity, read, job.shape, 1, job.team.share(0, 0.9))
    segments = _accepted(job, finest)
    for found in coarser:
        coarse = _accepted(job, found)
        if len(coarse):
            coarse["mode"] += segments["mode"].max(initial=-1) + 1
            kept = settle_levels(segments, build_grid(segments, 32.0), coarse, job.level_step)
            segments = concatenate([pick(segments, kept[0]), pick(coarse, kept[1])])
    return segments


def _accepted(job: Job, found: _Found) -> Lines:
    """The segments that pass, in the image's pixels."""
    segments, scale, level = found
    if job.on_level is not None and level is not None:
        score_edges(segments)
        job.on_level(level, segments, scale)
    if not len(segments):
        return segments
    segments = job.clip(to_level(segments, scale) if scale > 1 else segments, EDGES)
    score_edges(segments)
    return job.accepted(segments, _COARSE_MARGIN * (scale > 1))


def _levels(
    job: Job,
    intensity: Intensity,
    read: Callable[[slice, slice], Planes],
    shape: tuple[int, int],
    scale: int,
    team: Team,
) -> list[_Found]:
    """The segments of one level and of all coarser ones.

    Each tile first adds its share to the next level. That level is the last task, so it runs while
    the last tiles are still at work.
    """
    step, tiles = job.level_step, cut(shape, TILE, HALO)
    level = None if job.on_level is None else blank_level(intensity.units, shape)
    deeper = job.method.thorough and scale < _COARSEST and min(shape) >= step * _SMALLEST_LEVEL
    size = (shape[0] // step, shape[1] // step) if deeper else (0, 0)
    coarser = np.empty((len(intensity.units), *size), np.float32)
    shrunk: SimpleQueue[bool] = SimpleQueue()
    rest: list[_Found] = []

    def work(tile: Tile | None) -> Lines:
        if tile is None:
            if all(shrunk.get() for _ in tiles):
                window = partial(_window, coarser)
                rest.extend(_levels(job, intensity, window, size, scale * step, Team(team.workers)))
            return no_lines()
        try:
            planes = read(*tile.window)
            if deeper:
                inner_rows, inner_cols = tile.core_in_window
                rows, cols = (slice(span.start // step, span.stop // step) for span in tile.core)
                shrink(planes, step, inner_rows.start, inner_cols.start, coarser[:, rows, cols])
        except BaseException:
            shrunk.put(False)
            raise
        shrunk.put(True)
        return _tile_segments(job, intensity, planes, tile, scale, level)

    parts = team.map(work, (*tiles, None) if deeper else tiles)[: len(tiles)]
    return [_Found(stitch(tiles, parts, _gap(job)), scale, level), *rest]


def _window(planes: Planes, rows: slice, cols: slice) -> Planes:
    return np.ascontiguousarray(planes[:, rows, cols])


def _gap(job: Job) -> float:
    """The largest gap between ends that have been refined."""
    return job.gap(EDGES) - EDGES.end_shortfall


def _tile_segments(
    job: Job, intensity: Intensity, planes: Planes, tile: Tile, scale: int, level: Level | None
) -> Lines:
    edges = gradient_edges(planes, float(intensity.units[0] / intensity.units[-1]))
    if level is not None:
        keep(level, tile, edges, planes)
    segments = job.join([job.pieces(edges, EDGES, tile, scale)], EDGES)
    score_edges(segments)
    # Refining adds up to 4 px, and only ever lowers a score.
    least_score = _COARSE_MARGIN * (scale > 1 and level is None) - job.options.sensitivity
    shortest = job.options.min_length / scale - 4
    segments = worth_keeping(segments, least_score, shortest, tile.seams_in_window, _gap(job))
    if not len(segments):
        return segments
    refine_edges(segments, planes, intensity.units)
    if job.method.thorough and scale == 1:
        order, grid = heaviest_first(segments), build_grid(segments, 24.0)
        segments = pick(segments, join_hairlines(segments, order, grid))
    return tile.own(segments)
