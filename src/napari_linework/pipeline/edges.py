"""Segments along the edges of an image."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Planes
from napari_linework.edges.filters import despeckle, shrink
from napari_linework.edges.gradient import gradient_edges
from napari_linework.edges.intensity import Intensity, load, survey
from napari_linework.execution.compiled import kernel
from napari_linework.execution.threads import Gate, scratch
from napari_linework.pipeline.drawings import find_drawn
from napari_linework.pipeline.job import HALO, TILE, Job, LevelSegments, keep
from napari_linework.pipeline.methods import EDGES
from napari_linework.pipeline.tiles import Tile, cut, stitch
from napari_linework.primitives.edge_map import Level, empty_level
from napari_linework.primitives.lines import Lines, no_lines
from napari_linework.primitives.packed_planes import (
    PackedPlanes,
    empty_planes,
    get_planes,
    put_planes,
)
from napari_linework.primitives.spatial import build_grid
from napari_linework.segments.doubles import join_hairlines, settle_levels
from napari_linework.segments.edge_ends import refine_edges
from napari_linework.segments.seams import Bounds, worth_keeping
from napari_linework.segments.significance import score_edges

_SMALLEST_LEVEL = 12
_COARSEST = 16
_COARSE_MARGIN = 2.0  # at a coarse level any row of details looks like an edge
_MOST_REFINED = 4  # pixels that refining its ends may add to a segment


class _Layer(NamedTuple):
    """One level of the pyramid, while its tiles are at work."""

    scale: int
    tiles: tuple[Tile, ...]
    planes: PackedPlanes | None
    """None at the finest level, whose tiles read the image, unless the level is kept."""
    level: Level | None
    shrunk: list[Gate]
    """Each opens when its tile has added its share to the next level's planes."""
    parts: list[Lines]
    finished: Iterator[int]
    """Counts the tiles, so that the last can stitch while other threads go on to the next level."""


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
    layers = _pyramid(job, intensity)
    tasks = [
        (depth, tile) for depth, layer in enumerate(layers) for tile in range(len(layer.tiles))
    ]
    found = job.team.share(0, 0.9).map(partial(_work, job, intensity, layers), tasks)
    return [level for level in found if level is not None]


def merge_levels(job: Job, levels: list[LevelSegments]) -> Lines:
    """The segments that pass the false-alarm test, each edge from the level that suits it."""
    segments = job.accepted(levels[0].segments) if levels else no_lines()
    for level in levels[1:]:
        coarse = job.accepted(level.segments, _COARSE_MARGIN)
        if len(coarse):
            segments = settle_levels(segments, build_grid(segments), coarse, job.level_step)
    return segments


def _pyramid(job: Job, intensity: Intensity) -> list[_Layer]:
    scales = [1]
    while job.method.thorough and (scale := scales[-1] * job.level_step) <= _COARSEST:
        if min(job.shape) // scale < _SMALLEST_LEVEL:
            break
        scales.append(scale)
    span = np.inf
    if job.keeps_levels and len(intensity.units) > 1:
        span = job.plane.span or float(np.ptp(job.plane.pixels))
    return [_layer(job, intensity.units, span, scale) for scale in scales]


def _layer(job: Job, units: NDArray[np.float32], span: float, scale: int) -> _Layer:
    shape = job.shape[0] // scale, job.shape[1] // scale
    tiles, planes, level = cut(shape, TILE, HALO), None, None
    if scale > 1 or job.keeps_levels:
        planes = empty_planes(shape, units, span)
        level = empty_level(planes, units) if job.keeps_levels else None
    shrunk = [Gate() for _ in tiles]
    return _Layer(
        scale, tiles, planes, level, shrunk, [no_lines()] * len(tiles), itertools.count(1)
    )


def _window(job: Job, intensity: Intensity, layers: list[_Layer], depth: int, tile: Tile) -> Planes:
    """A tile's planes. They go to the next level at once, so that it need not wait for the rest."""
    planes = layers[depth].planes
    if depth == 0:
        window = load(job.plane, intensity, *tile.window)
        despeckle(window)
        if planes is not None:
            put_planes(window, tile.origin, tile.core_bounds, planes)
    else:
        assert planes is not None
        for share in layers[depth - 1].shrunk:
            share.wait()
        sizes = (span.stop - span.start for span in tile.window)
        window = scratch("planes", (len(intensity.units), *sizes), np.float32)
        get_planes(planes, tile.origin, window)
    if depth + 1 < len(layers) and (coarser := layers[depth + 1].planes) is not None:
        step = job.level_step
        top, bottom, left, right = (bound // step for bound in tile.core_bounds)
        small = scratch("shrunk", (len(window), bottom - top, right - left), np.float32)
        shrink(window, step, tile.core_in_window[0].start, tile.core_in_window[1].start, small)
        put_planes(small, (top, left), (top, bottom, left, right), coarser)
    return window


def _work(
    job: Job, intensity: Intensity, layers: list[_Layer], task: tuple[int, int]
) -> LevelSegments | None:
    depth, number = task
    layer = layers[depth]
    layer.parts[number] = _tile_segments(job, intensity, layers, depth, number)
    return _stitched(job, layer) if next(layer.finished) == len(layer.tiles) else None


def _tile_segments(
    job: Job, intensity: Intensity, layers: list[_Layer], depth: int, number: int
) -> Lines:
    scale, tiles, _, level, shrunk, *_ = layers[depth]
    tile, units = tiles[number], intensity.units
    try:
        planes = _window(job, intensity, layers, depth, tile)
    finally:
        shrunk[number].open()
    edges = gradient_edges(planes, float(units[0]) / float(units[-1]))
    if level is not None:
        keep(level, tile, edges)
    segments = job.join([job.pieces(edges, EDGES, tile, scale)], EDGES)
    # Refining only ever lowers a score.
    least_score = _COARSE_MARGIN * (depth > 0 and level is None) + job.least_score
    least = least_score, job.options.min_length / scale - _MOST_REFINED
    hairlines = job.method.thorough and depth == 0
    return tile.own(
        _measured(segments, planes, units, least, tile.seams_in_window, _gap(job), hairlines)
    )


@kernel
def _measured(
    segments: Lines,
    planes: Planes,
    units: NDArray[np.float32],
    least: tuple[float, float],
    seams: Bounds,
    gap: float,
    hairlines: bool,
) -> Lines:
    """Refine the segments that may reach the `least` score and length."""
    score_edges(segments)
    segments = worth_keeping(segments, least[0], least[1], seams, gap)
    refine_edges(segments, planes, units)
    return join_hairlines(segments) if hairlines else segments


def _stitched(job: Job, layer: _Layer) -> LevelSegments:
    segments = stitch(layer.tiles, layer.parts, _gap(job))
    if len(segments):
        segments = job.clip(segments, EDGES, layer.scale)
        score_edges(segments)
    return LevelSegments(segments, layer.scale, layer.level)


def _gap(job: Job) -> float:
    """The largest gap between ends that have been refined."""
    return job.gap(EDGES) - EDGES.end_shortfall
