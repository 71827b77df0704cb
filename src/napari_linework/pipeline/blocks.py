"""Stacks and huge planes: detect block by block, and join what crosses the seams.

The blocks depend on the plane's shape alone, so the result does not depend on how it is chunked.
"""

import threading
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

import numpy as np

from napari_linework.execution.scheduling import active_client, run_each
from napari_linework.execution.threads import Team
from napari_linework.geometry import measure_rectangles
from napari_linework.options import Options, RectangleOptions
from napari_linework.pipeline.found import LEAST_SIZE, NOTHING, Found, merged
from napari_linework.pipeline.plane import Shapes, detect_in
from napari_linework.pipeline.rectangles import from_four_sides
from napari_linework.pipeline.tiles import Tile, cut, stitch
from napari_linework.planes import Layout, Stack
from napari_linework.primitives.lines import Lines, pick
from napari_linework.rectangles.score import outline_score
from napari_linework.rectangles.selection import choose

BLOCK = 3584
"""The longest side of a block's core. A plane up to `WHOLE` times that square is one block."""
WHOLE = 2.0
_LONGEST = 16_384  # further from the origin, float32 is too coarse for a position
_HALO, _RECTANGLE_HALO = 64, 256
_VALUES_AT_ONCE = 110_000_000  # pixels times channels, over the blocks that are at work together

Index = tuple[int, ...]


def blocks_of(stack: Stack, options: Options) -> tuple[Tile, ...]:
    height, width = stack.shape[-2:]
    side = int(BLOCK / max(stack.channels / 4, 1) ** 0.5)
    if height * width <= WHOLE * side**2 and max(height, width) <= _LONGEST:
        return cut((height, width), (height, width), 0)
    halo = _RECTANGLE_HALO if isinstance(options, RectangleOptions) else _HALO
    return cut((height, width), (side, side), halo)


def detect_planes(
    stack: Stack, indices: list[Index], options: Options, seed: int, team: Team
) -> list[Shapes]:
    """The shapes in each of a stack's planes."""
    if not indices:
        return []
    blocks = blocks_of(stack, options)
    tasks = [(index, number) for index in indices for number in range(len(blocks))]
    if len(tasks) == 1:
        return [detect_in(stack.read(indices[0], *blocks[0].window), options, seed, team)]
    values = blocks[0].window[0].stop * blocks[0].window[1].stop * max(stack.channels, 2)
    threads = max(min(team.workers, len(tasks), _VALUES_AT_ONCE // values), 1)
    stopped = threading.Event()
    inner = Team()
    if active_client() is None:
        inner = Team(team.workers // threads, partial(_check, stopped))
    parts: dict[tuple[Index, int], Shapes] = {}

    def arguments(task: tuple[Index, int]) -> tuple[Any, ...]:
        block = blocks[task[1]]
        return *stack.window(task[0], *block.window), stack.layout, block, options, seed, inner

    def done(task: tuple[Index, int], shapes: Shapes) -> None:
        parts[task] = shapes
        try:
            team.report(len(parts) / len(tasks))
        except BaseException:
            stopped.set()
            raise

    run_each(_detect_block, tasks, arguments, threads, done)
    return [
        _joined(blocks, [parts.pop((index, number)) for number in range(len(blocks))], options)
        for index in indices
    ]


def _check(stopped: threading.Event, _: float) -> None:
    if stopped.is_set():
        raise CancelledError


def _detect_block(
    pixels: Any, mask: Any, layout: Layout, block: Tile, options: Options, seed: int, team: Team
) -> Shapes:
    """In the plane's pixels: the segments cut to the core, and the rectangles centred in it."""
    segments, found = detect_in(layout.read(pixels, mask), options, seed, team)
    if np.isinf(block.seams).all():
        return Shapes(segments.copy(), found)
    found = found._replace(boxes=found.boxes + block.origin)
    top, bottom, left, right = block.seams
    centres = found.boxes.mean(1)
    own = ((centres > [top - 2, left - 2]) & (centres < [bottom + 2, right + 2])).all(1)
    return Shapes(block.own(segments).copy(), found.take(own))


def _joined(blocks: tuple[Tile, ...], parts: list[Shapes], options: Options) -> Shapes:
    if len(parts) == 1:
        return parts[0]
    # Each block has bridged the gaps at its seams, and the parts overlap there.
    segments = stitch(blocks, [part.segments for part in parts], 0.0)
    segments = pick(
        segments, (segments["half"] >= options.min_length / 2) | (segments["label"] > 0.5)
    )
    if not isinstance(options, RectangleOptions):
        return Shapes(segments, NOTHING)
    found = merged([part.rectangles for part in parts])
    return Shapes(segments, _across_seams(blocks, found, segments, options))


def _across_seams(
    blocks: tuple[Tile, ...], found: Found, segments: Lines, options: RectangleOptions
) -> Found:
    """Assemble the rectangles that no block held whole, and settle those that cross seams."""
    sides = segments.copy()
    sizes = options.min_size or LEAST_SIZE, options.max_size or np.inf
    large = from_four_sides(sides, options, sizes)
    large = large.take(np.ptp(large.boxes, axis=1).max(1, initial=0) > 2 * _RECTANGLE_HALO - 32)
    if options.method == "auto":
        width = measure_rectangles(large.boxes, np.eye(2))["width"]
        large = large._replace(score=outline_score(large.support.mean(1), width))
    found = merged([found, large])
    low, high = found.boxes.min(1), found.boxes.max(1)
    crossing = np.zeros(len(low), bool)
    for axis in (0, 1):
        for seam in {block.seams[2 * axis] for block in blocks}:
            crossing |= (low[:, axis] < seam) & (high[:, axis] > seam)
    rivals = found.take(crossing)
    never = np.zeros(len(rivals.score), bool)
    chosen = choose(rivals.boxes, rivals.score, ~never, never, ~never, rivals.score)
    return merged([found.take(~crossing), rivals.take(chosen)])
