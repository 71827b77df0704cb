"""Lanes against numpy."""

import math

import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from napari_linework.execution import lanes
from napari_linework.execution.lanes import LANES, load, store
from napari_linework.primitives.sampling import bilinear

RNGS = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@numba.njit
def arithmetic(floats, ints, out):
    x, n = load(floats, 0), load(ints, 0)
    store(out, 0, (2 - x) * n / 3 + abs(x) ** 2 - math.sqrt(max(-x, 0)))
    store(out, LANES, lanes.where((x > 0) & ~(n < 0) | (n == 3), min(x, n), 7))
    store(out, 2 * LANES, (n << 3 | 5) >> 2 & 0xFF)
    store(out, 3 * LANES, lanes.nearest(x) - lanes.as_int(x) + (x > 1) + lanes.lane_numbers())
    return lanes.total(x), lanes.highest(n), lanes.lane_bits(x > 0), x[5], lanes.bits_of(x)[2]


@given(RNGS)
def test_arithmetic_is_numpys(rng):
    x, n = rng.normal(0, 5, LANES).astype("f4"), rng.integers(-9, 9, LANES, "i4")
    out = np.empty((4, LANES), "f4")
    total, highest, bits, fifth, pattern = arithmetic(x, n, out)
    expected = [
        (2 - x) * n / 3 + x**2 - np.sqrt(np.maximum(-x, 0)),
        np.where((x > 0) & (n >= 0) | (n == 3), np.minimum(x, n), 7),
        (n << 3 | 5) >> 2 & 0xFF,
        np.rint(x) - np.trunc(x) + (x > 1) + np.arange(LANES),
    ]
    np.testing.assert_allclose(out, expected, atol=1e-4)
    np.testing.assert_allclose(total, x.sum(), atol=1e-4)
    assert (highest, fifth, pattern) == (n.max(), x[5], x.view("i4")[2])
    assert bits == (x > 0) @ 2 ** np.arange(LANES)


@numba.njit
def taken(values, indices, out):
    store(out, 0, lanes.take(values, load(indices, 0)))
    first, second = lanes.take_pairs(values, load(indices, 0))
    store(out, LANES, first)
    store(out, 2 * LANES, second)


@given(RNGS)
def test_take_gives_zero_outside(rng):
    values, out = np.arange(1, 11, dtype="f4"), np.empty((3, LANES), "f4")
    indices = np.r_[rng.integers(-3, 13, LANES - 2), -(2**31), 2**31 - 1].astype("i4")
    taken(values, indices, out)
    single, pair = ((indices >= 0) & (indices < size) for size in (10, 9))
    np.testing.assert_array_equal(
        out, np.where([single, pair, pair], indices + np.c_[[1, 1, 2]], 0)
    )


@numba.njit
def sampled(planes, places, out):
    store(out, 0, bilinear(planes, 1, load(places, 0), load(places, LANES)))


@given(RNGS)
def test_bilinear_is_scipys(rng):
    planes = rng.normal(size=(2, *rng.integers(2, 9, 2))).astype("f4")
    places, out = rng.uniform(-2, 10, (2, LANES)).astype("f4"), np.empty(LANES, "f4")
    sampled(planes, places, out)
    expected = ndimage.map_coordinates(planes[1], places, order=1, mode="nearest")
    np.testing.assert_allclose(out, expected, atol=1e-5)
