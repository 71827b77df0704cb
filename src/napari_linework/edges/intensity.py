"""Bring pixels of any type, gain, offset and number of channels to one float32 form."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Flags, Floats, Planes, Row
from napari_linework.execution.compiled import F32, I32, columns, helper, kernel
from napari_linework.execution.threads import scratch
from napari_linework.planes import Plane

_EVERYWHERE = np.ones((1, 1), bool)
_SAMPLES = 1500
_LARGEST = F32(1e7)  # the colour gradient takes fourth powers, which must stay finite
_MAX_COLOUR_GAIN = 3.0


class Intensity(NamedTuple):
    """How an image's values map to `Planes`: ``mixing @ (pixel - offset)``."""

    offset: NDArray[Any]
    mixing: NDArray[np.float32]
    units: NDArray[np.float32]
    """The size, in the image's values, of 1 in each plane."""
    levels: int
    """The number of distinct colours, counted up to 3."""


def survey(plane: Plane, *, brightness_only: bool = False) -> Intensity:
    """Sample a plane for its offset, its step and how its channels vary together.

    The planes are the principal components of the differences between nearby pixels. The first is
    in practice brightness. The others are amplified, by up to `_MAX_COLOUR_GAIN`, because texture
    and shading leave them quiet.
    """
    pixels, channels = plane.pixels, plane.pixels.shape[2]
    valid = _EVERYWHERE if plane.valid is None else plane.valid
    first = int(valid.argmax())
    levels, spread = _count_levels(pixels, valid.reshape(-1), first)
    offset, step, covariance = _sample(pixels, valid, first, spread)
    step = max(step, plane.span / float(_LARGEST), 1e-30)  # the sample may have missed the object
    if channels == 1 or brightness_only:
        units, mixing = np.array([step], F32), np.array([[1 / (step * channels)] * channels], F32)
    else:
        variances, vectors = np.linalg.eigh(covariance + 1e-9)
        axes = vectors.T[::-1] * math.copysign(1, vectors[:, -1].sum())
        steps = step * np.maximum(variances[::-1] / variances[-1], _MAX_COLOUR_GAIN**-2) ** 0.5
        units, mixing = steps.astype(F32), (axes / (steps[:, None] * channels**0.5)).astype(F32)
    if pixels.dtype != np.float64:
        offset = offset.astype(F32)
    return Intensity(offset, mixing, units, levels)


@kernel
def _count_levels(pixels: NDArray[Any], valid: Flags, first: int) -> tuple[int, float]:
    """Count colours up to 3 from pixel `first` on; also give how far the first two differ."""
    channels = pixels.shape[2]
    values = pixels.reshape(-1)
    count, second, spread = len(values) // channels, first, 0.0
    for start in range(first, count, 256):
        if channels == 1 and _only(values[start : start + 256], values[first], values[second]):
            continue
        for at in range(start, min(start + 256, count)):
            from_first, from_second = 0.0, 0.0
            for channel in range(channels):
                value = np.float64(values[at * channels + channel])
                from_first = max(from_first, abs(value - values[first * channels + channel]))
                from_second = max(from_second, abs(value - values[second * channels + channel]))
            if from_first > 0 and from_second > 0 and valid[min(at, len(valid) - 1)]:
                if second != first:
                    return 3, spread
                second, spread = at, from_first
    return (1 if second == first else 2), spread


@helper
def _only(values: NDArray[Any], first: float, second: float) -> bool:
    same = True
    for index in range(len(values)):
        same &= (values[index] == first) | (values[index] == second)
    return same


@kernel
def _sample(
    pixels: NDArray[Any], valid: Flags, first: int, spread: float
) -> tuple[Floats, float, Floats]:
    """A typical colour, the smallest step that can be signal, and how changes of colour point."""
    height, width, channels = pixels.shape
    offset, change = np.empty(channels), np.empty(channels)
    covariance = np.zeros((channels, channels))
    stride = max(int(math.sqrt(height * width / _SAMPLES)), 1)
    for channel in range(channels):
        offset[channel] = pixels[first // width, first % width, channel]
    quantum, largest, calmest, lowest, highest = np.inf, spread, np.inf, np.inf, -np.inf
    for row in range(min(stride, height) // 2, height, stride):
        for col in range(min(stride, width) // 2, width, stride):
            near_row, near_col = min(row + 2, height - 1), min(col + 3, width - 1)
            if valid.size > 1 and not (valid[row, col] and valid[near_row, near_col]):
                continue
            norm = 0.0
            for channel in range(channels):
                value = np.float64(pixels[row, col, channel])
                change[channel] = value - pixels[near_row, near_col, channel]
                norm += change[channel] ** 2
                quantum = min(quantum, abs(change[channel]) if change[channel] else np.inf)
            lowest, highest = min(lowest, value), max(highest, value)
            # The second largest change, so that one hot pixel does not set the range.
            size = math.sqrt(norm / channels)
            spread, largest = max(spread, min(size, largest)), max(size, largest)
            if 0 < norm < calmest:
                calmest = norm
                for channel in range(channels):
                    offset[channel] = pixels[row, col, channel]
            if channels > 1 and norm > 1e-100:
                for i in range(channels):
                    for j in range(channels):
                        covariance[i, j] += change[i] * change[j] / norm
    # A few flat tones are a picture, not quantisation; and floats have no quantum to speak of.
    step = max(min(quantum, max(highest - lowest, spread) / 24), spread * 2e-5)
    return offset, step, covariance


def load(plane: Plane, intensity: Intensity, rows: slice, cols: slice) -> Planes:
    """A window's planes, as `scratch`. A pixel with no data copies the nearest that has some."""
    shape = len(intensity.mixing), rows.stop - rows.start, cols.stop - cols.start
    planes = scratch("planes", shape, F32)
    _load(plane.pixels, rows.start, cols.start, intensity.offset, intensity.mixing, planes)
    if plane.valid is not None and not (valid := plane.valid[rows, cols]).all():
        _fill(planes, np.where(valid, I32(0), I32(1 << 30)))
    return planes


@kernel
def _fill(planes: Planes, distance: NDArray[np.int32]) -> None:
    """Two sweeps of a city-block distance transform, which carry the values along."""
    _, height, width = planes.shape
    for way in (1, -1):
        for row in range(height) if way == 1 else range(height - 1, -1, -1):
            for col in range(width) if way == 1 else range(width - 1, -1, -1):
                if distance[row, col] == 0:
                    continue
                best_row, best_col = row, col
                for near_row, near_col in ((row - way, col), (row, col - way)):
                    inside = 0 <= near_row < height and 0 <= near_col < width
                    if inside and distance[near_row, near_col] + 1 < distance[row, col]:
                        distance[row, col] = distance[near_row, near_col] + 1
                        best_row, best_col = near_row, near_col
                for plane in planes:
                    plane[row, col] = (
                        plane[best_row, best_col] if distance[row, col] < 1 << 30 else 0
                    )


@kernel
def _load(
    pixels: NDArray[Any],
    top: int,
    left: int,
    offset: NDArray[Any],
    mixing: NDArray[np.float32],
    planes: Planes,
) -> None:
    count, height, width = planes.shape
    channels = pixels.shape[2]
    flat = pixels.reshape(len(pixels), -1)
    split = np.empty((channels, width), F32)
    for row in range(height):
        source = flat[top + row, left * channels : (left + width) * channels]
        # A constant stride, with every value used, is what lets the common cases vectorise.
        if channels == 1:
            _unweave(source, 1, offset[0], split[0])
        elif channels == 3:
            _unweave_colours(source, offset, split[0], split[1], split[2])
        else:
            for channel in range(channels):
                _unweave(source[channel:], channels, offset[channel], split[channel])
        for plane in range(count):
            _mix(split, mixing[plane], planes[plane, row])


@helper
def _unweave(source: NDArray[Any], stride: int, offset: float, out: NDArray[np.float32]) -> None:
    for col in range(len(out)):
        out[col] = source[np.uintp(stride * col)] - offset


@helper
def _unweave_colours(source: NDArray[Any], offset: NDArray[Any], a: Row, b: Row, c: Row) -> None:
    red, green, blue = offset[0], offset[1], offset[2]
    for col in columns(a):
        u, v, w = source[3 * col], source[3 * col + 1], source[3 * col + 2]
        a[col], b[col], c[col] = u - red, v - green, w - blue


@helper
def _mix(split: Planes, weights: NDArray[np.float32], out: NDArray[np.float32]) -> None:
    """Three channels in each pass over the row, or one if fewer are left."""
    threes = len(weights) // 3 * 3
    for first in range(0, threes, 3):
        a, b, c = split[first], split[first + 1], split[first + 2]
        u, v, w = weights[first], weights[first + 1], weights[first + 2]
        for col in range(len(out)):
            out[col] = _limited(
                u * a[col] + v * b[col] + w * c[col] + (out[col] if first else F32(0))
            )
    for channel in range(threes, len(weights)):
        source, weight = split[channel], weights[channel]
        for col in range(len(out)):
            out[col] = _limited(weight * source[col] + (out[col] if channel else F32(0)))


@helper
def _limited(value: float) -> float:
    return min(max(value, -_LARGEST), _LARGEST)
