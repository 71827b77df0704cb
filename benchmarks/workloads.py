"""Inputs for timing. Nothing was tuned on them."""

import time

import numpy as np
from scipy import ndimage
from skimage import data

from napari_linework import samples

SIZES = {"0.3 MP": (480, 640), "4 MP": (1728, 2304), "40 MP": (5472, 7296)}


def tiled(tile, shape):
    """A picture mirrored over and over, so that its density of shapes is the same at any size."""
    extra = [(0, max(size - have, 0)) for size, have in zip(shape, tile.shape, strict=False)]
    padded = np.pad(tile, extra + [(0, 0)] * (tile.ndim - 2), "symmetric")
    return np.ascontiguousarray(padded[: shape[0], : shape[1]])


def photograph(shape):
    return tiled(data.rocket()[:, :640], shape)


def gray(shape):
    return tiled(data.camera()[:480], shape)


def village(shape):
    return tiled(samples.aerial()[0].array[60:540, 80:720], shape)


def filaments(shape):
    return tiled(samples.microscopy()[0].array[:480], shape)


def edge_map(shape):
    blobs = ndimage.gaussian_filter(data.camera()[:480].astype(float), 2) > 100
    return tiled(blobs ^ ndimage.binary_erosion(blobs), shape)


def best_time(call, budget=1.0):
    """The shortest of several calls, in seconds. The first may compile, so it never counts."""
    call()
    times, stop = [], time.perf_counter() + budget
    while not times or (time.perf_counter() < stop and len(times) < 20):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)
