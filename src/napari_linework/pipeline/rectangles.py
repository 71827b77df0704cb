"""From a plane to its rectangles."""

import numpy as np

from napari_linework.options import RectangleOptions
from napari_linework.pipeline.edges import find_edges
from napari_linework.pipeline.found import Found, allowed, beside_outlines
from napari_linework.pipeline.job import Job
from napari_linework.pipeline.search import search
from napari_linework.primitives.lines import Lines
from napari_linework.primitives.spatial import build_grid
from napari_linework.rectangles.assembly import assemble
from napari_linework.rectangles.mrf import label_sides
from napari_linework.rectangles.neighbours import find_neighbours
from napari_linework.rectangles.selection import choose

_LIU_TOLERANCE = 4.0
_SURE_SUPPORT = 0.85
_IN_MASK = 0.7  # of each side


def find_rectangles(job: Job, options: RectangleOptions) -> tuple[Found, Lines]:
    """The plane's rectangles, and its segments with their labels."""
    if job.method.thorough:
        found, segments = search(job, options)
    else:
        segments = find_edges(job)
        least = options.min_size or max(5.0, min(job.shape) / 100)  # Liu's MIS and MRS
        found = from_four_sides(
            segments, options, (least, options.max_size or float(max(job.shape)))
        )
    return _inside(found, job), segments


def from_four_sides(
    segments: Lines, options: RectangleOptions, sizes: tuple[float, float]
) -> Found:
    """Liu's rectangles, which need no look at the image. The segments get their labels."""
    tolerance = _LIU_TOLERANCE + options.max_skew
    overlap = -np.inf if options.max_skew else 0.6  # slanted sides need not face each other
    graph = find_neighbours(segments, build_grid(segments), tolerance, sizes, overlap)
    label_sides(segments, *graph)
    boxes, support = assemble(
        segments, graph.partners, graph.cups, sizes, overlap, options.max_skew > 0
    )
    found = Found(boxes, support, support.mean(1)).take(allowed(boxes, options))
    sure, never = found.support.min(1) > _SURE_SUPPORT, np.zeros(len(found.score), bool)
    return found.take(choose(found.boxes, found.score, sure, never, sure, found.score))


def _inside(found: Found, job: Job) -> Found:
    """The rectangles whose corners are in the image, and whose outlines are in the mask."""
    size = np.array(job.shape)
    keep = ((found.boxes > -2) & (found.boxes < size + 1)).all((1, 2))
    if job.plane.wanted is not None:
        keep &= beside_outlines(found.boxes, 1.0, job.plane.wanted).mean(0).min(1) > _IN_MASK
    return found.take(keep)
