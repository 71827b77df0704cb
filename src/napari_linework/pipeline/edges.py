"""Segments along the edges of an image."""

from queue import SimpleQueue

import numpy as np

from napari_linework.edge_map import Level, unit_noise
from napari_linework.edges.filters import despeckle, shrink
from napari_linework.edges.gradient import gradient_edges
from napari_linework.edges.intensity import Intensity, Planes, load, survey
from napari_linework.lines import Lines, concatenate, heaviest_first, no_lines, pick
from napari_linework.pipeline.drawings import find_drawn
from napari_linework.pipeline.job import HALO, TILE, Job, LevelSegments, keep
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
_MOST_REFINED = 4  # pixels that refining its ends may add to a segment


def find_edges(job: Job) -> Lines:
    """The plane's edge segments, in no order."""
    return merge_levels(job, edge_levels(job))


def edge_levels(job: Job) -> list[LevelSegments]:
    """The segments of each level of the plane's pyramid, finest first."""
    intensity = survey(job.plane)
    if intensity.levels == 1:
        return []
    if intensity.levels == 2 or job.options.labels:
        return [find_drawn(job, intensity)]
    return _levels(job, intensity, None, 1, job.team.share(0, 0.9))


def merge_levels(job: Job, levels: list[LevelSegments]) -> Lines:
    """The segments that pass the false-alarm test, each edge from the level that suits it."""
    segments = job.accepted(levels[0].segments) if levels else no_lines()
    for level in levels[1:]:
        coarse = job.accepted(level.segments, _COARSE_MARGIN)
        if len(coarse):
            coarse["mode"] += segments["mode"].max(initial=-1) + 1
            kept = settle_levels(segments, build_grid(segments), coarse, job.level_step)
            segments = concatenate([pick(segments, kept[0]), pick(coarse, kept[1])])
    return segments


def _levels(
    job: Job, intensity: Intensity, planes: Planes | None, scale: int, team: Team
) -> list[LevelSegments]:
    """The segments of one level and of all coarser ones. The finest has no `planes` yet.

    Each tile first adds its share to the next level. That level is the last task, so it runs while
    the last tiles are still at work.
    """
    height, width = shape = job.shape if planes is None else (planes.shape[1], planes.shape[2])
    step, tiles = job.level_step, cut(shape, TILE, HALO)
    deeper = job.method.thorough and scale < _COARSEST and min(shape) >= step * _SMALLEST_LEVEL
    coarser = np.empty((len(intensity.units), height // step, width // step), np.float32)
    level = None
    if job.keeps_levels:
        whole = np.empty((len(coarser), *shape), np.float32) if planes is None else planes
        level = Level(np.empty(shape, np.int32), unit_noise(shape), whole, intensity.units)
    shrunk: SimpleQueue[bool] = SimpleQueue()
    rest: list[LevelSegments] = []

    def work(tile: Tile | None) -> Lines:
        if tile is None:
            if all(shrunk.get() for _ in tiles):
                rest.extend(_levels(job, intensity, coarser, scale * step, Team(team.workers)))
            return no_lines()
        try:
            window = _window(job, intensity, planes, tile)
            if deeper:
                inner_rows, inner_cols = tile.core_in_window
                rows, cols = (slice(span.start // step, span.stop // step) for span in tile.core)
                shrink(window, step, inner_rows.start, inner_cols.start, coarser[:, rows, cols])
        except BaseException:
            shrunk.put(False)
            raise
        shrunk.put(True)
        return _tile_segments(job, intensity, window, tile, scale, level)

    parts = team.map(work, (*tiles, None) if deeper else tiles)[: len(tiles)]
    segments = stitch(tiles, parts, _gap(job))
    if len(segments):
        segments = job.clip(to_level(segments, scale) if scale > 1 else segments, EDGES)
        score_edges(segments)
    return [LevelSegments(segments, scale, level), *rest]


def _window(job: Job, intensity: Intensity, planes: Planes | None, tile: Tile) -> Planes:
    if planes is not None:
        return np.ascontiguousarray(planes[:, *tile.window])
    window = load(job.plane, intensity, *tile.window)
    despeckle(window)
    return window


def _gap(job: Job) -> float:
    """The largest gap between ends that have been refined."""
    return job.gap(EDGES) - EDGES.end_shortfall


def _tile_segments(
    job: Job, intensity: Intensity, planes: Planes, tile: Tile, scale: int, level: Level | None
) -> Lines:
    edges = gradient_edges(planes, float(intensity.units[0] / intensity.units[-1]))
    if level is not None:
        keep(level, tile, edges, planes if scale == 1 else None)
    segments = job.join([job.pieces(edges, EDGES, tile, scale)], EDGES)
    score_edges(segments)
    # Refining only ever lowers a score.
    least_score = _COARSE_MARGIN * (scale > 1 and level is None) - job.options.sensitivity
    shortest = job.options.min_length / scale - _MOST_REFINED
    segments = worth_keeping(segments, least_score, shortest, tile.seams_in_window, _gap(job))
    if not len(segments):
        return segments
    refine_edges(segments, planes, intensity.units)
    if job.method.thorough and scale == 1:
        order, grid = heaviest_first(segments), build_grid(segments)
        segments = pick(segments, join_hairlines(segments, order, grid))
    return tile.own(segments)
