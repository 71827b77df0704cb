"""Cut a plane into overlapping tiles. The cut depends on its shape alone, never on the workers."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from napari_linework.lines import Lines, concatenate, pick, place
from napari_linework.pipeline.methods import MODE_REACH, join
from napari_linework.segments.seams import Bounds, on_seam_modes

_OVERLAP = 1.5  # a line along a seam is then whole in at least one tile


class Tile(NamedTuple):
    """A window, and the part of it that no other tile answers for."""

    rows: slice
    cols: slice
    core_rows: slice
    core_cols: slice
    seams: Bounds
    """The core's borders with other tiles."""

    @property
    def window(self) -> tuple[slice, slice]:
        return self.rows, self.cols

    @property
    def core(self) -> tuple[slice, slice]:
        return self.core_rows, self.core_cols

    @property
    def core_in_window(self) -> tuple[slice, slice]:
        return _shifted(self.core_rows, self.rows.start), _shifted(self.core_cols, self.cols.start)

    @property
    def seams_in_window(self) -> Bounds:
        top, bottom, left, right = self.seams
        return (
            top - self.rows.start,
            bottom - self.rows.start,
            left - self.cols.start,
            right - self.cols.start,
        )

    def own(self, lines: Lines) -> Lines:
        """Move lines from the window to the plane, and cut them to the core."""
        top, bottom, left, right = self.seams
        box = top - _OVERLAP, bottom + _OVERLAP, left - _OVERLAP, right + _OVERLAP
        return place(lines, float(self.rows.start), float(self.cols.start), 1.0, box)


def _shifted(span: slice, origin: int) -> slice:
    return slice(span.start - origin, span.stop - origin)


@lru_cache(64)
def cut(shape: tuple[int, int], most: tuple[int, int], halo: int) -> tuple[Tile, ...]:
    """Tiles of about equal size, at most about `most`, whose cores start at multiples of 16."""
    return tuple(
        Tile(rows, cols, core_rows, core_cols, (*row_seams, *col_seams))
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
    inner, outer, modes = [], [], 0
    for tile, part in zip(tiles, parts, strict=True):
        on_seam = on_seam_modes(part, tile.seams, max(max_gap, MODE_REACH), modes)
        inner.append(pick(part, ~on_seam))
        outer.append(pick(part, on_seam))
        modes = int(part["mode"].max(initial=modes - 1)) + 1
    joined = join(concatenate(outer), max_gap)
    joined["mode"] += modes
    return concatenate([*inner, joined])


def to_level(lines: Lines, factor: float) -> Lines:
    """Move lines, in place, to a grid whose pixels are `factor` times as many on a side."""
    shift = (factor - 1) / 2
    return place(lines, shift, shift, float(factor), (-np.inf, np.inf, -np.inf, np.inf))


def within(lines: Lines, shape: tuple[int, ...]) -> Lines:
    """Cut lines to the image."""
    return place(lines, 0.0, 0.0, 1.0, (-0.5, shape[0] - 0.5, -0.5, shape[1] - 0.5))
