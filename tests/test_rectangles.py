"""Rectangles with known answers."""

import numpy as np
import pytest
from drawing import corners, disc, noisy, outline, polygon, rect, vertex_error
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import napari_linework as lw

METHODS = ["auto", "liu"]


def photographed(image):
    return noisy(ndimage.gaussian_filter(np.asarray(image, float), 0.6), 2)


def sizes(found):
    return sorted(found.features[["length", "width"]].round().to_numpy().tolist())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("angle", [-0.5, 0, 0.5, 45])
def test_a_square_at_the_angle_seam(method, angle):
    found = lw.detect_rectangles(rect((64, 64), 60, 60, angle), method=method)
    assert len(found) == 1
    assert vertex_error(found.coords, corners((64, 64), 60, 60, angle)) < 0.15
    assert list(found.segments.features.label) == [1] * 4


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("angle", [0, 30, 90, 135])
def test_conventions(method, angle):
    found = lw.detect_rectangles(rect((64, 64), 60, 20, angle), method=method)
    row = found.features.iloc[0]
    assert (row.length, row.width, row.angle) == pytest.approx((60, 20, angle), abs=0.2)
    assert (row.centre_row, row.centre_col) == pytest.approx((64, 64), abs=0.1)
    assert row.area == pytest.approx(1200, rel=0.01)
    np.testing.assert_allclose(found.coords, corners((64, 64), 60, 20, angle)[None], atol=0.2)


def test_spacing_changes_the_measurements():
    row = lw.detect_rectangles(rect((64, 64), 60, 20, 0), spacing=(4, 0.5)).features.iloc[0]
    assert (row.length, row.width, row.angle) == pytest.approx((80, 30, 90), abs=0.3)


@pytest.mark.parametrize(
    ("length", "width", "size"), [(7, 7, 128), (10, 7, 128), (1180, 1100, 1200), (900, 12, 1200)]
)
def test_from_tiny_to_the_whole_image(length, width, size):
    found = lw.detect_rectangles(
        noisy(rect((size / 2, size / 2), length, width, 0.4, size=size), 2)
    )
    assert sizes(found) == [[length, width]]


@pytest.mark.parametrize("method", METHODS)
def test_colour_alone(method):
    cover = rect((64, 64), 60, 30, 20)[..., None] / 200
    image = cover * [200, 0, 0] + (1 - cover) * [0, 102, 0]
    assert sizes(lw.detect_rectangles(image.astype(np.uint8), method=method)) == [[60, 30]]


def test_a_hidden_corner():
    truth = corners((64, 64), 70, 40, 20)
    found = lw.detect_rectangles(rect((64, 64), 70, 40, 20) * (1 - disc(truth[2], 11)))
    assert len(found) == 1
    assert vertex_error(found.coords, truth) < 0.3
    support = found.features.filter(like="support").to_numpy()[0]
    assert list(support < 0.95) == [False, True, True, False]


def test_rounded_corners():
    rounded = ndimage.gaussian_filter(rect((64, 64), 70, 50, 15), 5) > 100
    assert sizes(lw.detect_rectangles(photographed(200 * rounded))) == [[70, 50]]


def test_mild_perspective():
    assert (
        len(
            lw.detect_rectangles(
                photographed(200 * polygon([(30, 28), (30, 100), (100, 105), (100, 23)]))
            )
        )
        == 1
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_parallelogram_needs_max_skew(method):
    image = rect((64, 64), 70, 40, 10, skew=20)
    assert len(lw.detect_rectangles(image, method=method)) == 0
    found = lw.detect_rectangles(image, max_skew=25, method=method)
    assert list(found.features["skew"]) == pytest.approx([20], abs=0.3)
    assert vertex_error(found.coords, corners((64, 64), 70, 40, 10, 20)) < 0.3


def hash_sign():
    image = np.zeros((128, 128), bool)
    image[[44, 84], 20:108] = image[20:108, [44, 84]] = True
    return image


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "image",
    [
        photographed(200 * disc((64, 64), 30)),
        photographed(200 * ndimage.zoom(disc((64, 64), 40), (0.4, 1), order=1)),
        photographed(200 * polygon([(20, 20), (100, 20), (100, 110)])),
        hash_sign(),
        photographed(200 * hash_sign()),
        noisy(np.zeros((256, 256)), 1),
    ],
    ids=["disc", "ellipse", "triangle", "drawn #", "photographed #", "noise"],
)
def test_other_shapes_are_rejected(image, method):
    assert len(lw.detect_rectangles(image, method=method)) == 0


@pytest.mark.parametrize("finish", [np.asarray, photographed])
def test_a_checkerboard_gives_its_squares(finish):
    board = np.pad(
        np.kron(np.indices((8, 8)).sum(0) % 2 * 200, np.ones((25, 25))), 20, constant_values=100
    )
    found = sizes(lw.detect_rectangles(finish(board)))
    assert found[:64] == [[25, 25]] * 64
    assert found[64:] in ([], [[200, 200]])


@pytest.mark.parametrize("finish", [np.asarray, lambda ink: photographed(200 * ink)])
def test_a_ruled_grid_gives_its_cells(finish):
    ink = np.zeros((160, 200), bool)
    ink[20:141:30, 20:181] = ink[20:141, 20:181:40] = True
    found = sizes(lw.detect_rectangles(finish(ink)))
    assert found[:16] == [[40, 30]] * 16
    assert found[16:] in ([], [[160, 120]])


@pytest.mark.parametrize("finish", [np.asarray, lambda ink: photographed(200 * ink)])
def test_overlapping_outlines(finish):
    found = lw.detect_rectangles(finish(outline(20, 20, 80, 90) | outline(50, 50, 110, 114)))
    assert sizes(found) == [[64, 60], [70, 60]]


def test_nested_rectangles_are_both_kept():
    image = rect((64, 64), 100, 70, 10) - rect((64, 64), 40, 24, 10) / 2
    assert sizes(lw.detect_rectangles(photographed(image))) == [[40, 24], [100, 70]]


def test_neighbours_share_a_wall():
    image = rect((64, 40), 40, 70, 0) + rect((64, 82), 44, 40, 0) / 2
    assert sizes(lw.detect_rectangles(photographed(image))) == [[44, 40], [70, 40]]


@pytest.mark.parametrize("stripes", [2, 6])
def test_a_gabled_or_striped_roof_is_one(stripes):
    shade = 1 - 0.3 * ((np.arange(128) - 34) * stripes // 60 % 2)[:, None]
    assert sizes(lw.detect_rectangles(photographed(shade * rect((63.5, 64), 90, 60, 0)))) == [
        [90, 60]
    ]


@pytest.mark.parametrize("method", METHODS)
def test_size_and_aspect_limits(method):
    image = rect((30, 64), 100, 14, 0) + rect((85, 40), 50, 40, 0) + rect((85, 100), 20, 20, 0)

    def find(**limits):
        return sizes(lw.detect_rectangles(photographed(image), method=method, **limits))

    assert find() == [[20, 20], [50, 40], [100, 14]]
    assert find(min_size=30) == [[50, 40]]
    assert find(max_size=30) == [[20, 20]]
    assert find(max_aspect=2) == [[20, 20], [50, 40]]


def test_a_mask_keeps_rectangles_inside_it_and_is_none_itself():
    image = noisy(rect((40, 40), 40, 30, 0) + rect((100, 100), 30, 30, 0), 2)
    mask = rect((44, 44), 70, 70, 0) > 0
    assert sizes(lw.detect_rectangles(image, mask=mask)) == [[40, 30]]
    assert len(lw.detect_rectangles(np.where(mask, noisy(np.full((128, 128), 99), 2), np.nan))) == 0


def test_workers_change_nothing():
    image = np.tile(photographed(rect((64, 64), 60, 20, 30)), (5, 5))
    one, two = (lw.detect_rectangles(image, workers=count) for count in (1, 2))
    assert len(one) == 25
    np.testing.assert_array_equal(one.coords, two.coords)


def test_a_brick_wall_gives_its_bricks():
    rows, cols = np.indices((203, 243))
    wall = (rows % 20 > 2) & ((cols + rows // 20 % 2 * 20) % 40 > 2)
    found = lw.detect_rectangles(photographed(100 * wall)).features
    assert (abs(found.area - 750) < 130).sum() == 5 * 6 + 5 * 5


@given(st.lists(st.integers(1, 60000), min_size=3, max_size=3, unique=True))
def test_touching_labels_are_each_a_rectangle(numbers):
    labels = np.zeros((64, 128), np.int32)
    labels[10:50, 10:102] = np.repeat(numbers, [30, 12, 50])
    found = lw.detect_rectangles(labels, labels=True)
    assert sorted(found.features.area) == pytest.approx([480, 1200, 2000], rel=0.03)


@pytest.mark.parametrize("angle", [0, 26, 45])
def test_a_narrow_shadow_does_not_move_a_side(angle):
    roof, shadow = (rect((row, 64), 60, 30, angle) for row in (64, 69))
    ground = 100 - 60 * shadow / shadow.max()
    image = ground + (180 - ground) * roof / roof.max()
    assert lw.detect_rectangles(photographed(image)).features.width[0] == pytest.approx(30, abs=0.2)
