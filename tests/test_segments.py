"""Segments with known answers."""

import subprocess
import sys

import numpy as np
import pytest
from drawing import crossing, disc, line, noisy, rect, ridge, vertex_error
from scipy import ndimage
from skimage import data, feature

import napari_linework as lw

METHODS = ["auto", "bandera", "liu"]


def bright(image, **options):
    return lw.detect_segments(image, feature="bright", **options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("angle", [0, 90])
def test_level_and_upright_lines(method, angle):
    image = np.zeros((100, 100), bool)
    image[30] = True
    found = lw.detect_segments(image.T if angle else image, method=method)
    assert (len(found), len(found.modes)) == (1, 1)
    assert found.features.angle[0] == pytest.approx(angle, abs=0.01)
    mode = found.modes.features.iloc[0]
    assert (mode.theta, mode.rho, mode.segments) == pytest.approx((angle, 30, 1), abs=0.01)
    assert sorted(found.modes.coords[0]) == pytest.approx([30, 49.5], abs=0.01)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("angle", [-0.5, 0, 0.5, 45])
def test_no_line_splits_at_the_angle_seam(method, angle):
    found = lw.detect_segments(rect((64, 64), 60, 60, angle), method=method)
    assert (len(found), len(found.modes)) == (4, 4)
    assert found.features.length.to_numpy() == pytest.approx(60, abs=1 if method == "auto" else 3)


@pytest.mark.parametrize("method", METHODS)
def test_close_strokes_stay_apart(method):
    found = lw.detect_segments(line((60, 14), (60, 114)) | line((66, 14), (66, 114)), method=method)
    assert (len(found), len(found.modes)) == (2, 2)


def test_close_ridges_stay_apart():
    found = bright(noisy(100 * (ridge((60, 14), (60, 114)) + ridge((66, 14), (66, 114))), 3))
    assert sorted(found.coords[..., 0].mean(1)) == pytest.approx([60, 66], abs=0.3)


def test_type_and_range_change_nothing():
    box = np.zeros((128, 128), bool)
    box[40:90, 30:100] = True
    expected = lw.detect_segments(box).coords
    assert len(expected) == 4
    assert vertex_error(expected, [[39.5, 29.5], [39.5, 99.5], [89.5, 29.5], [89.5, 99.5]]) < 0.1
    for image in (
        box.astype(np.uint8),
        box.astype(np.uint16) * 100 + 1000,
        box.astype(np.int64),
        box.astype(np.float32) * 1e-6,
    ):
        np.testing.assert_allclose(lw.detect_segments(image).coords, expected, atol=0.01)


@pytest.mark.parametrize("method", METHODS)
def test_workers_change_nothing(method):
    one, two = (lw.detect_segments(data.brick(), method=method, workers=n).coords for n in (1, 2))
    assert len(one) > 50
    np.testing.assert_array_equal(one, two)


def test_another_process_gets_the_same():
    code = (
        "import sys, skimage.data, napari_linework as lw;"
        "sys.stdout.buffer.write(lw.detect_segments(skimage.data.brick()).coords.tobytes())"
    )
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert output == lw.detect_segments(data.brick()).coords.tobytes()


def test_rng_seeds_the_random_windows():
    first, again, other = (
        lw.detect_segments(data.camera(), method="bandera", rng=seed).coords for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_length_is_euclidean():
    found = lw.detect_segments(line((10, 10), (70, 70)), min_length=75)
    assert list(found.features.length) == pytest.approx([84.9], abs=1)


@pytest.mark.parametrize(
    "paint", [bool, np.uint8, lambda ink: 255 * ink, lambda ink: 255 - 255 * ink]
)
def test_an_edge_map_gives_one_segment_on_its_pixels(paint):
    ink = line((20, 10), (90, 110))
    found = lw.detect_segments(ink.astype(paint) if isinstance(paint, type) else paint(ink))
    assert len(found) == 1
    assert vertex_error(found.coords, [(20, 10), (90, 110)]) < 0.6


@pytest.mark.parametrize("thickness", [2, 3])
@pytest.mark.parametrize("stop", [(20, 110), (70, 110), (110, 100)])
def test_a_thick_stroke_gives_its_middle(thickness, stop):
    found = lw.detect_segments(ridge((20, 10), stop, thickness / 2.355) >= 0.51)
    assert len(found) == 1
    assert vertex_error(found.coords, [(20, 10), stop]) < 2


def test_canny_output_is_a_drawing():
    found = lw.detect_segments(feature.canny(rect((64, 64), 80, 50, 20)))
    assert sorted(found.features.length) == pytest.approx([50, 50, 80, 80], abs=3)


def test_touching_labels_have_a_border():
    labels = np.zeros((128, 128), np.int32)
    labels[30:90, 20:60], labels[30:90, 60:110] = 7, 8
    labels[110, 20:100] = 3
    found = lw.detect_segments(labels, labels=True)
    upright = found.coords[abs(found.features.angle - 90) < 1]
    assert sorted(upright[..., 1].mean(1)) == pytest.approx([19.5, 59.5, 109.5], abs=0.1)
    assert (abs(found.coords[..., 0] - 110) < 3).all(1).sum() == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("max_gap", "count"), [(6, 1), (2, 2)])
def test_gaps(method, max_gap, count):
    image = np.zeros((128, 128), bool)
    image[64, 10:60] = image[64, 64:118] = True
    found = lw.detect_segments(image, max_gap=max_gap, method=method)
    assert (len(found), len(found.modes)) == (count, 1)


@pytest.mark.parametrize("width", [1, 5, 13, 29])
def test_a_bar_gives_its_middle_and_width(width):
    image = np.zeros((200, 200))
    image[100 - width // 2 : 101 + width // 2, 24:174] = 200
    for found in (
        bright(image),
        lw.detect_segments(-image, feature="dark"),
        bright(image, width=width),
    ):
        assert len(found) == 1
        assert found.coords[0, :, 0] == pytest.approx(100, abs=0.1 + width / 50)
        assert found.features.length[0] == pytest.approx(150, abs=1 + width / 15)
        assert found.features.width[0] == pytest.approx(width, abs=0.5 + width / 30)
        assert found.features.contrast[0] == pytest.approx(200, rel=0.1)


def test_width_picks_one_scale():
    image = noisy(100 * (ridge((30, 14), (30, 114), 1) + ridge((85, 14), (85, 114), 6)), 2)
    assert len(bright(image)) == 2
    assert bright(image, width=2.5).coords[..., 0].ravel() == pytest.approx([30, 30], abs=0.5)
    assert bright(image, width=14).coords[..., 0].ravel() == pytest.approx([85, 85], abs=0.5)


@pytest.mark.parametrize("method", METHODS)
def test_lines_carry_on_through_a_crossing(method):
    assert list(bright(crossing(), method=method).features.length) == pytest.approx(
        [124.5] * 2, abs=2
    )


def test_a_shallow_crossing():
    ends = [(120, 20), (140, 236)], [(140, 20), (120, 236)]
    found = bright(noisy(sum(50 * ridge(*pair, size=256) for pair in ends), 5))
    assert len(found) == 2
    assert vertex_error(found.coords, ends) < 2


@pytest.mark.parametrize("brightness", [1, 0.5])
def test_hot_pixels_and_bleaching(brightness):
    image = np.random.default_rng(0).poisson(brightness * crossing()).astype(np.uint16)
    image[[10, 40, 100], [64, 41, 70]] = 65535
    assert list(bright(image).features.length) == pytest.approx([124.5] * 2, abs=2)


def test_each_line_is_judged_by_its_own_evidence():
    image = 40 * ridge((30, 14), (30, 114)) + 10 * ridge((90, 44), (90, 84))
    found = bright(noisy(image, 3))
    assert found.coords[..., 0].mean(1) == pytest.approx([30, 90], abs=0.3)
    assert found.features.score[0] > found.features.score[1]
    assert found.modes.coords[found.features["mode"], 0] == pytest.approx([30, 90], abs=0.3)


def test_a_line_that_is_faint_at_every_pixel():
    found = bright(noisy(ridge((40, 20), (200, 230), size=256), 1))
    assert len(found) == 1
    assert vertex_error(found.coords, [(40, 20), (200, 230)]) < 15


def test_angles_and_spacing():
    image = 100 * ridge((100, 20), (40, 80))
    plain, stretched = bright(image), bright(image, spacing=(1, 2))
    assert list(plain.features.angle) == pytest.approx([45], abs=0.1)
    assert list(stretched.features.angle) == pytest.approx([26.57], abs=0.1)
    assert stretched.features.length[0] == pytest.approx(np.hypot(60, 120), abs=2)
    np.testing.assert_array_equal(plain.coords, stretched.coords)


def test_a_mask_does_not_move_a_line():
    image, mask = 100 * ridge((33, 14), (33, 114)), np.zeros((128, 128), bool)
    mask[31:61] = True
    np.testing.assert_allclose(bright(image, mask=mask).coords, bright(image).coords, atol=0.05)


def test_a_mask_cuts_lines_and_makes_none():
    image, mask = np.zeros((128, 128)), np.zeros((128, 128), bool)
    mask[:, 40:] = True
    image[:, 40:], image[64:, 40:] = 100, 200
    found = lw.detect_segments(noisy(image, 2), mask=mask)
    assert len(found) == 1
    assert vertex_error(found.coords, [(63.5, 40), (63.5, 127)]) < 2


@pytest.mark.parametrize("feature", ["edge", "bright", "dark"])
@pytest.mark.parametrize("kind", ["nan", "inf", "alpha", "masked"])
def test_missing_data_make_no_edge(kind, feature):
    image, missing = noisy(np.full((128, 128), 100.0), 2), np.indices((128, 128))[1] < 40
    image[missing] = {"nan": np.nan, "inf": np.inf}.get(kind, 0)
    if kind == "alpha":
        image = np.dstack([image, image, image, 255 * ~missing]).astype(np.uint8)
    if kind == "masked":
        image = np.ma.masked_array(image, missing)
    assert len(lw.detect_segments(image, feature=feature)) == 0


@pytest.mark.parametrize("image", [np.full((64, 64), 7), np.ones((1, 1)), np.ones((0, 0))])
def test_nothing_there(image):
    found, boxes = lw.detect_segments(image), lw.detect_rectangles(image)
    assert (found.coords.shape, found.modes.coords.shape) == ((0, 2, 2), (0, 2))
    assert boxes.coords.shape == (0, 4, 2)
    assert [len(part.features) for part in (found, found.modes, boxes, boxes.segments)] == [0] * 4


@pytest.mark.parametrize(("blur", "height"), [(0, 1.5), (3, 30), (8, 30), (20, 60)])
def test_faint_and_blurred_edges(blur, height):
    step = ndimage.gaussian_filter(height * (np.indices((400, 400))[1] > 199) * 1.0, blur)
    found = lw.detect_segments(noisy(step, 1))
    assert len(found) == 1
    assert found.coords[0, :, 1] == pytest.approx(199.5, abs=1 + blur / 10)
    assert found.features.length[0] > 360


def test_an_edge_of_colour_alone():
    image = np.where(np.indices((128, 128, 3))[0] < 64, [200, 0, 50], [0, 200, 50])
    found = lw.detect_segments(noisy(image, 3))
    assert len(found) == 1
    assert found.features.contrast[0] == pytest.approx(200 * (2 / 3) ** 0.5, rel=0.05)


def test_a_hairline_is_one_segment():
    found = lw.detect_segments(noisy(100 * ridge((30, 14), (80, 114), 0.5), 1))
    assert len(found) == 1
    assert vertex_error(found.coords, [(30, 14), (80, 114)]) < 1.5


@pytest.mark.parametrize("feature", ["edge", "bright"])
def test_a_curve_becomes_chords(feature):
    image = disc((500, 128), 400, 256)
    if feature == "bright":
        image = ndimage.gaussian_filter(
            disc((500, 128), 401.5, 256) - disc((500, 128), 398.5, 256), 1
        )
    found = lw.detect_segments(noisy(100 * image, 2), feature=feature)
    points = np.linspace(found.coords[:, 0], found.coords[:, 1], 9)
    assert abs(np.linalg.norm(points - (500, 128), axis=-1) - 400).max() < 2.5
    assert found.features.length.sum() == pytest.approx(260, rel=0.1)


@pytest.mark.parametrize("feature", ["edge", "bright"])
@pytest.mark.parametrize("slope", [0, 0.3, 1, 5])
def test_noise_and_uneven_light_give_nothing(feature, slope):
    image = noisy(slope * np.indices((256, 256)).sum(0), 1)
    image[100, 100] = 1e4
    assert len(lw.detect_segments(image, feature=feature)) == 0


def test_sensitivity_moves_the_threshold():
    counts = [len(lw.detect_segments(data.camera(), sensitivity=level)) for level in (-3, 0, 3)]
    assert counts[0] < counts[1] < counts[2]


def test_no_buffer_caps_the_results():
    image = np.zeros((1200, 1200), bool)
    image[4::8] = np.arange(1200) % 30 < 20
    assert len(lw.detect_segments(image)) == 150 * 40


def test_planes_lead_the_coordinates():
    stack = np.zeros((2, 3, 128, 128), bool)
    stack[1, 2], stack[0, 1] = line((20, 10), (20, 110)), line((40, 10), (40, 60))
    found = lw.detect_segments(stack, channel_axis=None)
    assert found.coords[:, 0, :3].tolist() == [[1, 2, 20], [0, 1, 40]]
    assert found.modes.coords[found.features["mode"], :3].tolist() == [[1, 2, 20], [0, 1, 40]]


def test_progress_rises_and_can_cancel():
    seen = []
    lw.detect_rectangles(data.camera(), progress=seen.append)
    assert seen == sorted(seen)
    assert seen[-1] == 1

    def cancel(done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lw.detect_segments(data.camera(), progress=cancel)
