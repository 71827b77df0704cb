"""Segments of a drawing, an edge map or a label image."""

import numpy as np

from napari_linework.edges.drawing import (
    LABEL_TURNS,
    ink_of,
    label_colours,
    label_numbers,
    outline_edges,
    stroke_edges,
)
from napari_linework.edges.intensity import Intensity
from napari_linework.pipeline.job import HALO, TILE, Job, LevelSegments, keep, without_doubles
from napari_linework.pipeline.methods import OUTLINES, STROKES
from napari_linework.pipeline.tiles import Tile, cut
from napari_linework.primitives.edge_map import empty_level
from napari_linework.primitives.lines import Lines, concatenate, no_lines, pick
from napari_linework.primitives.packed_planes import empty_planes, put_planes
from napari_linework.segments.edge_ends import refine_edges
from napari_linework.segments.grouping import join
from napari_linework.segments.significance import score_strokes
from napari_linework.segments.stroke_ends import follow_strokes

_WORTH_FOLLOWING = 7
_DOUBLES_GAP = 3.0


def find_drawn(job: Job, intensity: Intensity) -> LevelSegments:
    """Segments along the middles of strokes and the outlines of filled regions, in no order."""
    labels = (
        label_numbers(job.plane.pixels) if job.options.labels and intensity.levels > 2 else None
    )
    if labels is not None and job.plane.valid is not None:
        labels = np.where(job.plane.valid, labels, 0)
    ink = ink_of(job.plane) if labels is None else (labels != 0).view(np.uint8)
    kinds, level = ink.copy(), None
    if job.keeps_levels:
        units = np.ones(1 if labels is None else len(LABEL_TURNS), np.float32)
        level = empty_level(empty_planes(job.shape, units), units)
        level.points[:] = level.planes.words[:] = 0

    def work(tile: Tile) -> tuple[Lines, Lines, int]:
        strokes, filled = stroke_edges(np.ascontiguousarray(ink[tile.window]))
        outline_pieces = no_lines()
        if filled is not None:
            kinds[tile.core] += filled[tile.core_in_window]
            colours = None if labels is None else label_colours(labels[tile.window])
            outlines, planes = outline_edges(filled, colours)
            if level is not None:
                keep(level, tile, outlines)
                put_planes(planes, tile.origin, tile.core_bounds, level.planes)
            outline_pieces = job.pieces(outlines, OUTLINES, tile)
            refine_edges(outline_pieces, planes, np.ones(len(planes), np.float32))
        middles = strokes.points[tile.core_in_window]
        if level is not None:
            np.copyto(level.points[tile.core], middles, where=middles != 0)
            level.points[0, 0] = 0
        count = int(np.count_nonzero(middles))
        return tile.own(job.pieces(strokes, STROKES, tile)), tile.own(outline_pieces), count

    found = job.team.share(0, 0.9).map(work, cut(job.shape, TILE, HALO))
    stroke_pieces, outline_pieces, counts = zip(*found, strict=True)
    segments = job.join(stroke_pieces, STROKES)
    segments = pick(segments, segments["votes"] >= min(_WORTH_FOLLOWING, job.options.min_length))
    follow_strokes(segments, kinds, job.gap(STROKES))
    segments = join(without_doubles(segments, segments["votes"], _DOUBLES_GAP), job.gap(STROKES))
    segments = job.clip(segments, STROKES)
    score_strokes(segments, sum(counts), ink.size)
    if any(map(len, outline_pieces)):
        outlines = job.clip(job.join(outline_pieces, OUTLINES), OUTLINES)
        score_strokes(outlines, 0, ink.size)
        outlines["mode"] += segments["mode"].max(initial=-1) + 1
        segments = concatenate([segments, outlines])
    segments["contrast"] = 1
    return LevelSegments(segments, 1, level)
