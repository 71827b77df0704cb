"""The planes of a whole level, as whole numbers with up to three in each int32.

An 8-bit colour image then takes a third of the memory, and one read brings all of a pixel's planes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Planes, Row
from napari_linework.execution.compiled import F32, I32, columns, helper, kernel, subkernel
from napari_linework.execution.lanes import FLOATS, LANES, Lanes, as_float, as_int, nearest, store
from napari_linework.primitives.lines import Line, point_at
from napari_linework.primitives.sampling import Orders, Pair, blend, cell_of, delivered, fetch

Colour = NDArray
"""(planes,) lanes."""
Probe = tuple[NDArray, Orders]
"""Places, as (n, 2) lanes, and room for the pixels around them."""

_FINEST = 1 / 128  # with this quantum, an int32 holds the largest value that a plane may have


class PackedPlanes(NamedTuple):
    words: NDArray[np.int32]
    """(words, H, W). A word's bits are shared equally by consecutive planes, lowest first."""
    quanta: Row
    """What 1 in each plane's field stands for."""


def empty_planes(shape: tuple[int, int], units: Row, span: float = np.inf) -> PackedPlanes:
    """Planes share a word if no value is beyond `span`, and that loses under half of a step.

    `span` and `units`, the first of which is the image's step, are in the image's values.
    """
    for fields in (3, 2):
        words = -(-len(units) // fields)
        largest = 2 ** (32 // fields - 1) - 1
        if words < len(units) and span / largest < units[0] / 2:
            return PackedPlanes(np.empty((words, *shape), I32), F32(span / largest) / units)
    return PackedPlanes(np.empty((len(units), *shape), I32), np.full(len(units), _FINEST, F32))


@helper
def _fields(packed: PackedPlanes) -> int:
    return -(-len(packed.quanta) // len(packed.words))


@helper
def _shifts(fields: int, number: int) -> tuple[int, int]:
    """A field is moved up to the top of its word and then down, which keeps its sign."""
    bits = 32 // fields
    return I32(32 - bits * (number + 1)), I32(32 - bits)


@helper
def _field(word: Lanes, shifts: tuple[int, int]) -> Lanes:
    return as_float(as_int(as_int(word << (shifts[0] & 31)) >> (shifts[1] & 31)))


@kernel
def put_planes(
    planes: Planes, origin: tuple[int, int], part: tuple[int, int, int, int], packed: PackedPlanes
) -> None:
    """Store a (top, bottom, left, right) part of the level, from `planes` that start at
    `origin`."""
    top, bottom, left, right = part
    fields = _fields(packed)
    bits = 32 // fields
    mask = I32((1 << bits) - 1)
    for row in range(top, bottom):
        for plane in range(len(planes)):
            source = planes[plane, row - origin[0], left - origin[1] :]
            out = packed.words[plane // fields, row, left:right]
            gain, shift = F32(1) / packed.quanta[plane], I32(bits * (plane % fields))
            for col in columns(out):
                field = as_int((nearest(gain * source[col]) & mask) << (shift & 31))
                out[col] = field | out[col] if shift else field


@kernel
def get_planes(packed: PackedPlanes, origin: tuple[int, int], planes: Planes) -> None:
    """Fill `planes` with the window that starts at `origin`."""
    fields = _fields(packed)
    for plane in range(len(planes)):
        quantum, shifts = packed.quanta[plane], _shifts(fields, plane % fields)
        for row in range(planes.shape[1]):
            source = packed.words[plane // fields, origin[0] + row, origin[1] :]
            out = planes[plane, row]
            for col in columns(out):
                out[col] = quantum * _field(source[col], shifts)


@subkernel
def new_probe(most: int) -> Probe:
    """For a mean over up to `most` places."""
    return np.empty((most, 2), FLOATS), np.empty((4 * most, LANES), np.int32)


@helper
def mean_at(packed: PackedPlanes, probe: Probe, count: int, out: Colour) -> None:
    """Set `out` to the mean of the planes, interpolated at the probe's first `count` places."""
    (places, orders), words, fields = probe, packed.words, _fields(packed)
    _, height, width = words.shape
    for word in range(len(words)):
        for place in range(count):
            at = cell_of(height, width, places[place, 0], places[place, 1])[0]
            for pixel in range(4):
                store(orders, (4 * place + pixel) * LANES, at + (pixel >> 1) * width + (pixel & 1))
        fetch(words[word], orders[: 4 * count])
        for field in range(min(fields, len(out) - word * fields)):
            plane, shifts, total = word * fields + field, _shifts(fields, field), 0.0
            for place in range(count):
                _, down, right = cell_of(height, width, places[place, 0], places[place, 1])
                upper, lower = (
                    _pair(orders, 4 * place, shifts),
                    _pair(orders, 4 * place + 2, shifts),
                )
                total += blend(upper, lower, down, right)
            out[plane] = total * (packed.quanta[plane] / count)


@helper
def _pair(orders: Orders, slot: int, shifts: tuple[int, int]) -> Pair:
    return _field(delivered(orders, slot), shifts), _field(delivered(orders, slot + 1), shifts)


@helper
def mean_beside(
    packed: PackedPlanes,
    probe: Probe,
    line: Line,
    run: tuple[Lanes, Lanes, int],
    aside: float,
    out: Colour,
) -> None:
    """The mean over a `run` of positions along a line: the first, the step and their number."""
    first, step, count = run
    for place in range(count):
        probe[0][place, 0], probe[0][place, 1] = point_at(line, first + place * step, aside)
    mean_at(packed, probe, count, out)
