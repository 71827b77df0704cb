"""Images whose pixels are indices into a table of colours."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from napari_linework.io.lazy import FileArray


def coloured(indices: FileArray, palette: NDArray) -> FileArray:
    """The RGB pixels, or the indices themselves if the (N, 3) palette is a ramp of intensity."""
    used = palette[: np.flatnonzero(palette.any(1)).max(initial=0) + 1].astype(int)
    if (np.diff(used, axis=0) >= 0).all() and len(used) > 16:
        return indices
    return indices.mapped(
        partial(_looked_up, palette.astype(np.uint8)), (*indices.shape, 3), np.uint8
    )


def _looked_up(palette: NDArray[np.uint8], window: NDArray) -> NDArray[np.uint8]:
    colours = palette.take(np.ma.getdata(window), 0, mode="clip")
    if not np.ma.is_masked(window):
        return colours
    return np.ma.masked_array(colours, np.ma.getmaskarray(window)[..., None].repeat(3, -1))
