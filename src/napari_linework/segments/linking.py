"""Elementary segments by gradient-directed linking (Liu 2007, section 4.1)."""

import numpy as np

from napari_linework.arrays import Noise, Points
from napari_linework.execution.compiled import kernel
from napari_linework.primitives.edge_map import NORMALS, faces, heading_of, is_signless
from napari_linework.primitives.lines import LINE, Lines
from napari_linework.segments.moments import fit_pixels

_FEWEST = 3


@kernel
def link_pieces(points: Points, noise: Noise, turn: int) -> Lines:
    """Scan the map, and join to each new piece the connected points that face its way.

    The paper's bins of 1 px by 2 degrees shatter a line, so a point joins if its normal is within
    `turn` 256ths of a turn of the piece's mean normal.
    """
    height, width = points.shape
    total = np.count_nonzero(points)
    pieces, pixels = np.empty(total // _FEWEST, LINE), np.empty((total, 2), np.int32)
    free = np.ones((height, width), np.bool_)
    count = 0
    for start in range(height * width):
        row, col = divmod(start, width)
        if not (points[row, col] and free[row, col]):
            continue
        heading, signless = points[row, col] & 255, is_signless(points[row, col])
        normal_row, normal_col = NORMALS[heading, 0], NORMALS[heading, 1]
        pixels[0, 0], pixels[0, 1], free[row, col] = row, col, False
        size, done = 1, 0
        while done < size:
            row, col = pixels[done, 0], pixels[done, 1]
            done += 1
            for y in range(max(row - 1, 0), min(row + 2, height)):
                for x in range(max(col - 1, 0), min(col + 2, width)):
                    point = points[y, x]
                    if point and free[y, x] and faces(point, heading, turn, signless):
                        pixels[size, 0], pixels[size, 1], free[y, x] = y, x, False
                        size += 1
                        way = 1 if faces(point & 255, heading, 64, False) else -1
                        normal_row += way * NORMALS[point & 255, 0]
                        normal_col += way * NORMALS[point & 255, 1]
                        heading = heading_of(normal_row, normal_col)
        if size >= _FEWEST:
            piece = pieces[count]
            fit_pixels(piece, points, noise, pixels[:size])
            if piece.d_col * normal_row < piece.d_row * normal_col:
                piece.d_row, piece.d_col = -piece.d_row, -piece.d_col
            piece.polarity = not signless
            count += 1
    return pieces[:count]
