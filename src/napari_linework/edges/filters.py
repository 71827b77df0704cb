"""Filters that prepare planes for the edge and ridge detectors."""

import numpy as np

from napari_linework.arrays import Planes, Row
from napari_linework.execution.compiled import F32, columns, helper, kernel


@kernel
def despeckle(planes: Planes) -> None:
    """Clamp each pixel to the range of its eight neighbours, which removes hot and dead pixels.

    Every pixel of a line or an edge has a neighbour like itself, so those stay.
    """
    _, height, width = planes.shape
    if min(height, width) < 2:
        return
    rows = np.empty((4, width + 2), F32)
    for index in range(len(planes)):
        plane = planes[index]  # iterating would hide that rows are contiguous
        for ahead in range(-1, height + 1):
            _mirrored(plane[abs(ahead) if ahead < height else height - 2], rows[ahead & 3])
            if ahead > 0:
                _clamp(rows[ahead - 2 & 3], rows[ahead - 1 & 3], rows[ahead & 3], plane[ahead - 1])


@helper
def _mirrored(source: Row, out: Row) -> None:
    for col in columns(source):
        out[col + 1] = source[col]
    out[0], out[-1] = source[1], source[-2]


@helper
def _clamp(above: Row, middle: Row, below: Row, out: Row) -> None:
    for col in columns(out):
        a, b, c, d = above[col], above[col + 1], above[col + 2], middle[col]
        e, f, g, h = middle[col + 2], below[col], below[col + 1], below[col + 2]
        low = min(min(min(a, b), min(c, d)), min(min(e, f), min(g, h)))
        high = max(max(max(a, b), max(c, d)), max(max(e, f), max(g, h)))
        out[col] = min(max(middle[col + 1], low), high)


@kernel
def shrink(planes: Planes, factor: int, top: int, left: int, out: Planes) -> None:
    """Fill `out` with the means of squares of 2 or 4 pixels a side, from (`top`, `left`) on."""
    _, height, width = out.shape
    total, pairs = np.empty(width * factor, F32), np.empty(width * 2, F32)
    weight = F32(1 / factor**2)
    for plane in range(len(planes)):
        for row in range(height):
            for step in range(factor):
                source = planes[plane, top + row * factor + step, left:]
                for col in columns(total):
                    total[col] = weight * source[col] + (total[col] if step else F32(0))
            if factor == 4:
                _add_pairs(total, pairs)
            _add_pairs(pairs if factor == 4 else total, out[plane, row])


@helper
def _add_pairs(source: Row, out: Row) -> None:
    for col in columns(out):
        out[col] = source[2 * col] + source[2 * col + 1]
