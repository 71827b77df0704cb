"""Segments along the edges of an image."""

from collections.abc import Callable
from functools import partial

import numpy as np

from napari_linework.edge_map import blank_level
from napari_linework.edges.filters import despeckle, shrink
from napari_linework.edges.gradient import gradient_edges
from napari_linework.edges.intensity import Intensity, Planes, load, survey
from napari_linework.lines import Lines, concatenate, no_lines, pick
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

    segments, coarser = _level(job, intensity, read, job.shape, 1, job.team.share(0, 0.9))
    scale = 1
    while coarser is not None:
        scale *= job.level_step
        read_level, shape = partial(_window, coarser), coarser.shape[1:]
        coarse, coarser = _level(job, intensity, read_level, shape, scale, job.team.share(0.9, 0.9))
        if len(coarse):
            coarse["mode"] += segments["mode"].max(initial=-1) + 1
            kept = settle_levels(segments, build_grid(segments, 32.0), coarse, job.level_step)
            segments = concatenate([pick(segments, kept[0]), pick(coarse, kept[1])])
    return segments


def _window(planes: Planes, rows: slice, cols: slice) -> Planes:
    return np.ascontiguousarray(planes[:, rows, cols])


def _level(
    job: Job,
    intensity: Intensity,
    read: Callable[[slice, slice], Planes],
    shape: tuple[int, int],
    scale: int,
    team: Team,
) -> tuple[Lines, Planes | None]:
    """One level's accepted segments in the image's pixels, and the next level if there is one."""
    channels, coarser, level = len(intensity.mixing), None, None
    if job.method.thorough and scale < _COARSEST and min(shape) >= job.level_step * _SMALLEST_LEVEL:
        coarser = np.zeros((channels, shape[0] // job.level_step, shape[1] // job.level_step), np.float32)
    if job.on_level is not None:
        level = blank_level(intensity.units, shape)

    quantum = float(intensity.units[0] / intensity.units[-1])
    margin, gap = _COARSE_MARGIN * (scale > 1), job.gap(EDGES) - EDGES.end_shortfall

    least_score = (margin if job.on_level is None else 0.0) - job.options.sensitivity

    def work(tile: Tile) -> Lines:
        planes = read(*tile.window)
        if coarser is not None:
            inner_rows, inner_cols = tile.core_in_window
            rows, cols = (slice(s.start // job.level_step, s.stop // job.level_step) for s in tile.core)
            shrink(planes, job.level_step, inner_rows.start, inner_cols.start, coarser[:, rows, cols])
        edges = gradient_edges(planes, quantum)
        if level is not None:
            keep(level, tile, edges, planes)
        segments = job.join([job.pieces(edges, EDGES, tile, scale)], EDGES)
        score_edges(segments)
        # Refining adds up to 4 px, and only ever lowers a score.
        shortest, seams = job.options.min_length / scale - 4, tile.seams_in_window
        segments = worth_keeping(segments, least_score, shortest, seams, gap)
        refine_edges(segments, planes, intensity.units)
        if job.method.thorough and scale == 1:
            order = np.argsort(-segments["half"], kind="stable")
            segments = pick(segments, join_hairlines(segments, order, build_grid(segments, 24.0)))
        return tile.own(segments)

    tiles = cut(shape, TILE, HALO)
    segments = stitch(tiles, team.map(work, tiles), gap)
    if job.on_level is not None and level is not None:
        score_edges(segments)
        job.on_level(level, segments, scale)
    segments = job.clip(to_level(segments, scale) if scale > 1 else segments, EDGES)
    score_edges(segments)
    return job.accepted(segments, margin), coarser
