"""Segments along the edges of an image."""

from collections.abc import Callable
from functools import partial

import numpy as np

from napari_linework.edges.filters import despeckle, shrink
from napari_linework.edges.gradient import gradient_edges
from napari_linework.edges.intensity import Intensity, Planes, load, survey
from napari_linework.lines import Lines, concatenate, no_lines, pick
from napari_linework.pipeline.drawings import find_drawn
from napari_linework.pipeline.job import HALO, TILE, Job, Level
from napari_linework.pipeline.methods import EDGES
from napari_linework.pipeline.tiles import Tile, cut, to_level
from napari_linework.segments.doubles import join_hairlines, settle_levels
from napari_linework.segments.edge_ends import refine_edges
from napari_linework.segments.significance import score_edges
from napari_linework.spatial import build_grid
from napari_linework.threads import Team

_FACTOR = 4
_SMALLEST_LEVEL = 24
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

    pieces, coarser = _level_pieces(job, intensity, read, job.shape, 1, job.team.share(0, 0.9))
    segments, scale = _level_segments(job, pieces, 1), 1
    while coarser is not None:
        scale *= _FACTOR
        read_level, shape = partial(_window, coarser), coarser.shape[1:]
        team = job.team.share(0.9, 0.9)
        pieces, coarser = _level_pieces(job, intensity, read_level, shape, scale, team)
        coarse = _level_segments(job, pieces, scale)
        if len(coarse):
            coarse["mode"] += segments["mode"].max(initial=-1) + 1
            kept = settle_levels(segments, build_grid(segments, 16.0), coarse, _FACTOR)
            segments = concatenate([pick(segments, kept[0]), pick(coarse, kept[1])])
    return segments


def _window(planes: Planes, rows: slice, cols: slice) -> Planes:
    return np.ascontiguousarray(planes[:, rows, cols])


def _level_pieces(
    job: Job,
    intensity: Intensity,
    read: Callable[[slice, slice], Planes],
    shape: tuple[int, int],
    scale: int,
    team: Team,
) -> tuple[list[Lines], Planes | None]:
    """The pieces of each tile of one level, and the next level if there is one."""
    channels, coarser, level = len(intensity.mixing), None, None
    if job.method.thorough and scale < _COARSEST and min(shape) >= _FACTOR * _SMALLEST_LEVEL:
        coarser = np.zeros((channels, shape[0] // _FACTOR, shape[1] // _FACTOR), np.float32)
    if job.levels is not None:
        job.levels.append(level := Level.blank(scale, channels, shape))

    def work(tile: Tile) -> Lines:
        planes = read(*tile.window)
        if coarser is not None:
            inner_rows, inner_cols = tile.core_in_window
            rows, cols = (slice(s.start // _FACTOR, s.stop // _FACTOR) for s in tile.core)
            shrink(planes, _FACTOR, inner_rows.start, inner_cols.start, coarser[:, rows, cols])
        edges = gradient_edges(planes)
        if level is not None:
            level.keep(tile, edges, planes)
        pieces = job.pieces(edges, EDGES, tile, scale)
        refine_edges(pieces, planes, intensity.units)
        return tile.own(pieces)

    return team.map(work, cut(shape, TILE, HALO)), coarser


def _level_segments(job: Job, pieces: list[Lines], scale: int) -> Lines:
    """Join one level's pieces, and return the accepted segments in the image's pixels."""
    segments = job.join(pieces, EDGES)
    if job.levels is not None:
        job.levels[-1].segments.append(segments.copy())
    segments = job.clip(to_level(segments, scale) if scale > 1 else segments, EDGES)
    score_edges(segments)
    segments = job.accepted(segments, _COARSE_MARGIN if scale > 1 else 0.0)
    if job.method.thorough and scale == 1:
        order = np.argsort(-segments["half"], kind="stable")
        segments = pick(segments, join_hairlines(segments, order, build_grid(segments, 16.0)))
    return segments
