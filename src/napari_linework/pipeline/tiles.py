"""Cut a plane into overlapping tiles. The cut depends on its shape alone, never on the workers."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from napari_linework.lines import Lines, place

_OVERLAP = 1.5  # a line along a seam is then whole in at least one tile


class Tile(NamedTuple):
    """A window, and the part of it that no other tile answers for."""

    rows: slice
    cols: slice
    core_rows: slice
    core_cols: slice

    @property
    def window(self) -> tuple[slice, slice]:
        return self.rows, self.cols

    @property
    def core(self) -> tuple[slice, slice]:
        return self.core_rows, self.core_cols

    @property
    def core_in_window(self) -> tuple[slice, slice]:
        return _shifted(self.core_rows, self.rows.start), _shifted(self.core_cols, self.cols.start)

    def own(self, lines: Lines) -> Lines:
        """Move lines from the window to the plane, and cut them to the core."""
        box = (
            self.core_rows.start - 0.5 - _OVERLAP,
            self.core_rows.stop - 0.5 + _OVERLAP,
            self.core_cols.start - 0.5 - _OVERLAP,
            self.core_cols.stop - 0.5 + _OVERLAP,
        )
        return place(lines, float(self.rows.start), float(self.cols.start), 1.0, box)


def _shifted(span: slice, origin: int) -> slice:
    return slice(span.start - origin, span.stop - origin)


@lru_cache(64)
def cut(shape: tuple[int, int], most: tuple[int, int], halo: int) -> tuple[Tile, ...]:
    """Tiles of about equal size, at most about `most`, whose cores start at multiples of 16."""
    spans = []
    for size, limit in zip(shape, most, strict=True):
        count = -(-size // limit)
        cuts = [round(size * n / count / 16) * 16 for n in range(count)]
        spans.append(
            [
                (slice(max(start - halo, 0), min(stop + halo, size)), slice(start, stop))
                for start, stop in pairwise([*cuts, size])
            ]
        )
    return tuple(Tile(rows, cols, core, side) for rows, core in spans[0] for cols, side in spans[1])


def to_level(lines: Lines, factor: float) -> Lines:
    """Move lines, in place, to a grid whose pixels are `factor` times as many on a side."""
    shift = (factor - 1) / 2
    return place(lines, shift, shift, float(factor), (-np.inf, np.inf, -np.inf, np.inf))


def within(lines: Lines, shape: tuple[int, ...]) -> Lines:
    """Cut lines to the image."""
    return place(lines, 0.0, 0.0, 1.0, (-0.5, shape[0] - 0.5, -0.5, shape[1] - 0.5))
