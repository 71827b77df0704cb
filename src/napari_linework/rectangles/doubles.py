"""A clear rectangle is proposed from every corner and side. Keep one of the boxes that agree."""

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Floats
from napari_linework.execution.compiled import helper, kernel
from napari_linework.rectangles.boxes import Box, Boxes

_CLOSE = 0.7
_CELL = 4.0


@kernel
def without_doubles(boxes: Boxes, merits: Floats) -> NDArray[np.intp]:
    """The indices of the boxes that stay: of those whose corners are close, the one of most merit.

    Only boxes whose centres share a cell are compared, so a few doubles slip through.
    """
    buckets = 1
    while buckets < 2 * len(boxes):
        buckets *= 2
    heads, links = np.full(buckets, -1, np.int32), np.empty(len(boxes), np.int32)
    kept, count = np.empty(len(boxes), np.intp), 0
    for index in range(len(boxes)):
        box = boxes[index]
        # The odd offset keeps the cells' borders off the centres of pixels.
        row, col = (box[0, 0] + box[2, 0]) / 2 + 0.77, (box[0, 1] + box[2, 1]) / 2 + 0.77
        bucket = (int(row / _CELL) * 92821 + int(col / _CELL)) & (buckets - 1)
        slot = heads[bucket]
        while slot >= 0 and not _alike(box, boxes[kept[slot]]):
            slot = links[slot]
        if slot < 0:
            kept[count], links[count], heads[bucket] = index, heads[bucket], count
            count += 1
        elif merits[index] > merits[kept[slot]]:
            kept[slot] = index
    return kept[:count]


@helper
def _alike(first: Box, second: Box) -> bool:
    for corner in range(3):
        nearest = np.inf
        for other in range(4):
            rise, run = first[corner, 0] - second[other, 0], first[corner, 1] - second[other, 1]
            nearest = min(nearest, rise * rise + run * run)
        if nearest > _CLOSE**2:
            return False
    return True
