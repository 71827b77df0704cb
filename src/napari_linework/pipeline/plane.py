"""Run the pipeline on pixels that are in memory."""

from typing import NamedTuple

from napari_linework.execution.threads import Team
from napari_linework.options import Options, RectangleOptions, SegmentOptions
from napari_linework.pipeline.centre_lines import find_centre_lines
from napari_linework.pipeline.edges import find_edges
from napari_linework.pipeline.found import NOTHING, Found
from napari_linework.pipeline.job import Job
from napari_linework.pipeline.rectangles import find_rectangles
from napari_linework.planes import Plane
from napari_linework.primitives.lines import Lines, no_lines


class Shapes(NamedTuple):
    """What a plane holds, in its own pixels and in no order."""

    segments: Lines
    rectangles: Found


def detect_in(plane: Plane, options: Options, seed: int, team: Team) -> Shapes:
    if plane.wanted is not None and not plane.wanted.any():
        return Shapes(no_lines(), NOTHING)
    if isinstance(options, RectangleOptions):
        job = Job(plane, SegmentOptions(**Options.known(vars(options))), seed, team)
        found, segments = find_rectangles(job, options)
        return Shapes(segments, found)
    assert isinstance(options, SegmentOptions)
    find = find_edges if options.feature == "edge" else find_centre_lines
    return Shapes(find(Job(plane, options, seed, team)), NOTHING)
