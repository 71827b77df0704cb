"""Cut a plane into overlapping tiles. The cut depends on its shape alone, never on the workers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from napari_linework.primitives.lines import Lines, concatenate, place
from napari_linework.segments.seams import Bounds, join_at_seams

_EVERYWHERE = -np.inf, np.inf, -np.inf, np.inf
_OVERLAP = 1.5  # a line along a seam is then whole in at least one tile


@dataclass(frozen=True)
class Tile:
    """A window, and its core: the part of it that no other tile answers for."""

    window: tuple[slice, slice]
    core: tuple[slice, slice]
    seams: Bounds
    """The core's borders with other tiles."""

    @cached_property
    def origin(self) -> tuple[int, int]:
        return self.window[0].start, self.window[1].start

    @cached_property
    def core_bounds(self) -> tuple[int, int, int, int]:
        return self.core[0].start, self.core[0].stop, self.core[1].start, self.core[1].stop

    @cached_property
    def core_in_window(self) -> tuple[slice, slice]:
        return _shifted(self.core[0], self.origin[0]), _shifted(self.core[1], self.origin[1])

    @cached_property
    def seams_in_window(self) -> Bounds:
        (top, bottom, left, right), (row, col) = self.seams, self.origin
        return top - row, bottom - row, left - col, right - col

    def own(self, lines: Lines) -> Lines:
        """Move lines from the window to the plane, and cut them to the core."""
        top, bottom, left, right = self.seams
        box = top - _OVERLAP, bottom + _OVERLAP, left - _OVERLAP, right + _OVERLAP
        return place(lines, float(self.origin[0]), float(self.origin[1]), 1.0, box)


def _shifted(span: slice, origin: int) -> slice:
    return slice(span.start - origin, span.stop - origin)


@lru_cache(64)
def cut(shape: tuple[int, int], most: tuple[int, int], halo: int) -> tuple[Tile, ...]:
    """Tiles of about equal size, at most about `most`, whose cores start at multiples of 16."""
    return tuple(
        Tile((rows, cols), (core_rows, core_cols), (*row_seams, *col_seams))
        for rows, core_rows, row_seams in _spans(shape[0], most[0], halo)
        for cols, core_cols, col_seams in _spans(shape[1], most[1], halo)
    )


def _spans(size: int, most: int, halo: int) -> list[tuple[slice, slice, tuple[float, float]]]:
    count = -(-size // most)
    cuts = [round(size * n / count / 16) * 16 for n in range(count)]
    return [
        (
            slice(max(start - halo, 0), min(stop + halo, size)),
            slice(start, stop),
            (start - 0.5 if start else -np.inf, stop - 0.5 if stop < size else np.inf),
        )
        for start, stop in pairwise([*cuts, size])
    ]


def stitch(tiles: Sequence[Tile], parts: Sequence[Lines], max_gap: float) -> Lines:
    """One table of the tiles' own segments, with those that meet at seams clustered and joined."""
    if len(parts) == 1:
        return parts[0]
    seams, sizes = np.array([tile.seams for tile in tiles]), np.array([len(part) for part in parts])
    return join_at_seams(concatenate(parts), sizes, seams, max_gap)


def to_level(lines: Lines, factor: float, box: Bounds = _EVERYWHERE) -> Lines:
    """Move lines in place to a grid `factor` times as fine, and cut them to `box`."""
    shift = (factor - 1) / 2
    return place(lines, shift, shift, float(factor), box)
