"""The fast kernels against slow, obvious references."""

import numba
import numpy as np
import pytest
import shapely
from drawing import corners
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from napari_linework.edges.filters import despeckle, shrink
from napari_linework.edges.gradient import gradient_edges
from napari_linework.execution import compiled
from napari_linework.primitives import edge_map
from napari_linework.primitives.lines import LINE, endpoints
from napari_linework.primitives.packed_planes import empty_planes, get_planes, put_planes
from napari_linework.primitives.spatial import build_grid, gather
from napari_linework.rectangles.mrf import label_sides
from napari_linework.rectangles.neighbours import find_neighbours
from napari_linework.rectangles.selection import overlaps
from napari_linework.segments import modes as mean_shift

RNGS = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def as_lines(ends):
    ends = np.asarray(ends, float)
    lines, steps = np.zeros(len(ends), LINE), ends[:, 1] - ends[:, 0]
    lengths = np.linalg.norm(steps, axis=1)
    lines["row"], lines["col"] = ends.mean(1).T
    lines["d_row"], lines["d_col"] = steps.T / lengths
    lines["half"], lines["votes"], lines["bandwidth"] = lengths / 2, lengths, 1
    return lines


@given(RNGS, st.sampled_from([1, 3, 6]))
def test_the_colour_gradient_is_the_largest_eigenvalue(rng, channels):
    planes = rng.normal(0, 50, (channels, 24, 37)).astype("f4")
    smooth, derive = [0.04, 0.2387, 0.4426, 0.2387, 0.04], [-0.1, -0.3, 0, 0.3, 0.1]
    down, right = (
        ndimage.correlate1d(ndimage.correlate1d(planes, derive, axis), smooth, 3 - axis)
        for axis in (1, 2)
    )
    jacobian = np.stack([down, right], -1)
    values, vectors = np.linalg.eigh(np.einsum("cyxi,cyxj->yxij", jacobian, jacobian))
    inner = np.s_[3:-3, 3:-3]
    points = gradient_edges(planes).points[inner]
    found = points != 0
    strength = ((points >> 18 << 15) + edge_map._WEAKEST).astype("i4").view("f4")
    np.testing.assert_allclose(strength[found], values[inner][found, 1] ** 0.5, rtol=0.005)
    agreement = (edge_map.NORMALS[points & 255] * vectors[inner][..., 1]).sum(-1)
    assert found.sum() > 50
    assert abs(agreement[found]).min() > np.cos(np.radians(1))


@given(RNGS)
def test_despeckle_clamps_to_the_neighbours(rng):
    planes = rng.normal(size=(2, rng.integers(2, 9), rng.integers(2, 80))).astype("f4")
    ring = np.array([[[1, 1, 1], [1, 0, 1], [1, 1, 1]]])
    low, high = (
        extreme(planes, footprint=ring, mode="mirror")
        for extreme in (ndimage.minimum_filter, ndimage.maximum_filter)
    )
    expected = planes.clip(low, high)
    despeckle(planes)
    np.testing.assert_array_equal(planes, expected)


@given(RNGS, st.sampled_from([2, 4]))
def test_shrink_takes_means(rng, factor):
    planes, out = rng.normal(size=(2, 30, 90)).astype("f4"), np.empty((2, 5, 20), "f4")
    shrink(planes, factor, 3, 7, out)
    squares = planes[:, 3 : 3 + 5 * factor, 7 : 7 + 20 * factor].reshape(2, 5, factor, 20, factor)
    np.testing.assert_allclose(out, squares.mean((2, 4)), atol=1e-5)


@numba.njit
def near_first(grid, lines, margin):
    visits, found = np.full(len(lines), -1, np.int32), np.empty(len(lines) + 1, np.int32)
    return found[
        : gather(grid, lines[0], -lines[0].half, lines[0].half, margin, 0, visits, found, 0)
    ]


@given(RNGS)
def test_the_grid_misses_no_near_end(rng):
    starts = rng.uniform(0, 300, (200, 1, 2))
    lines = as_lines(starts + rng.normal(0, 30, (200, 2, 2)))
    ends = endpoints(lines)
    distances = shapely.distance(shapely.linestrings(ends[0]), shapely.multipoints(ends))
    assert set(np.flatnonzero(distances < 12)) <= set(near_first(build_grid(lines), lines, 12.0))


@given(RNGS)
def test_overlap_is_shapelys(rng):
    boxes = np.array(
        [
            corners(
                rng.uniform(0, 30, 2), *rng.uniform(5, 40, 2), rng.choice([0, rng.uniform(0, 180)])
            )
            for _ in range(9)
        ]
    )
    shapes = shapely.polygons(boxes)
    expected = shapely.area(shapely.intersection(shapes, shapes[0])) / shapely.area(
        shapely.union(shapes, shapes[0])
    )
    np.testing.assert_allclose(overlaps(boxes, boxes[0]), expected, atol=1e-6)


@given(RNGS, st.sampled_from([0, 90, 180, 33]), st.sampled_from([0, 1e5]))
def test_modes_mind_neither_the_seam_nor_the_origin(rng, angle, origin):
    """Ten jittered pieces, facing either way, on each of two lines that are 5 px apart."""
    along, across = (
        np.arange(10)[:, None] * 24 + [0, 20],
        np.array([0, 5])[:, None, None] + rng.normal(0, 0.15, (2, 10, 2)),
    )
    places = ((along + 1j * across) * np.exp(1j * np.radians(angle))).reshape(20, 2)
    ends = origin + np.stack([places.imag, places.real], -1)
    ends[::3] = ends[::3, ::-1]
    modes, members, starts = numba.njit(lambda votes, reach: mean_shift.find_modes(votes, reach))(
        as_lines(ends), 16.0
    )
    assert sorted(sorted(part) for part in np.split(members, starts[1:-1])) == [
        list(range(10)),
        list(range(10, 20)),
    ]
    assert modes["half"] == pytest.approx(118, abs=0.1)


@given(RNGS)
def test_the_mrf_labels_sides_and_little_clutter(rng):
    box = corners((256, 256), *rng.uniform(30, 150, 2), rng.uniform(0, 180))
    clutter = rng.uniform(0, 512, (150, 1, 2)) + rng.normal(0, 12, (150, 2, 2))
    lines = as_lines(np.r_[np.stack([box, np.roll(box, -1, 0)], 1), clutter])
    label_sides(lines, *find_neighbours(lines, build_grid(lines), 4, (5.0, 512.0), 0.6))
    assert (lines["label"][:4] > 0.9).all()
    assert (lines["label"][4:] > 0.5).sum() <= 3


def test_kernels_work_with_no_writable_cache(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])

    def double(value):
        return 2 * value

    assert compiled.kernel(double)(4) == 8


@given(RNGS, st.integers(1, 8), st.sampled_from([255, 4095, 1e7]))
def test_packed_planes_lose_under_a_quarter_of_a_step(rng, count, span):
    units = np.array([1, *rng.uniform(1 / 3, 1, count - 1)], "f4") * (1 if span < 1e7 else 3)
    values = rng.uniform(-span, span, (count, 9, 50)).clip(-0.9 * span, None)
    values[:, 2, 3], values[:, 2, 4] = span, -span
    planes = (values / units[:, None, None]).astype("f4")
    packed, back = empty_planes((20, 70), units, span), np.empty((count, 6, 40), "f4")
    put_planes(planes, (5, 10), (7, 13, 13, 53), packed)
    get_planes(packed, (7, 13), back)
    assert len(packed.words) == -(-count // {255: 3, 4095: 2, 1e7: 1}[span])
    assert back * units[:, None, None] == pytest.approx(values[:, 2:8, 3:43], abs=0.25, rel=1e-6)
