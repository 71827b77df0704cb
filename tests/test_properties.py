"""What holds for any input."""

import subprocess
import sys

import numpy as np
import pytest
import random_cases
from drawing import corners, noisy, rect, ridge, vertex_error
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

import napari_linework as lw

SEEDS = st.integers(0, 2**32 - 1)
MOVES = {
    "flip": (np.flipud, lambda points: points * [-1, 1] + [127, 0]),
    "transpose": (np.transpose, lambda points: points[..., ::-1]),
    "quarter turn": (np.rot90, lambda points: points[..., ::-1] * [-1, 1] + [127, 0]),
    "shift": (lambda image: image[5:, 3:], lambda points: points - [5, 3]),
}


@settings(max_examples=600)
@given(SEEDS)
def test_any_array_gives_a_sound_result(seed):
    random_cases.check(seed)


def scene(seed, kind):
    """A picture, its detector, the true vertices, and how far a result may be from them."""
    rng = np.random.default_rng(seed)
    box = rng.uniform(56, 72, 2), rng.uniform(40, 70), rng.uniform(16, 36), rng.uniform(0, 180)
    if kind == "bright":
        ends = corners(*box)[:2]
        return (
            noisy(60 * ridge(*ends), 2, seed),
            lambda image: lw.detect_segments(image, feature="bright"),
            ends,
            1.0,
        )
    image = noisy(ndimage.gaussian_filter(rect(*box), 0.7), 2, seed)
    return (
        (image, lw.detect_segments, corners(*box), 1.0)
        if kind == "edge"
        else (image, lw.detect_rectangles, corners(*box), 0.1)
    )


KINDS = st.sampled_from(["edge", "bright", "rectangle"])


@given(SEEDS, KINDS, st.sampled_from(list(MOVES)))
def test_results_move_with_the_image(seed, kind, move):
    image, detect, truth, tolerance = scene(seed, kind)
    on_image, on_points = MOVES[move]
    before, after = detect(image), detect(on_image(image))
    assert len(before) == len(after) == (4 if kind == "edge" else 1)
    assert vertex_error(after.coords, on_points(before.coords)) < tolerance
    assert vertex_error(before.coords, truth) < 1.5 * tolerance


@given(SEEDS, KINDS, st.floats(-9, 12), st.floats(-1e6, 1e6))
def test_gain_and_offset_change_nothing(seed, kind, power, offset):
    image, detect, _, _ = scene(seed, kind)
    before, after = detect(image), detect((image + offset) * 10**power)
    assert len(before) == len(after)
    assert vertex_error(after.coords, before.coords) < (0.3 if kind == "bright" else 0.02)


@pytest.mark.parametrize("dtype", random_cases.TYPES[1:])
def test_every_type_and_layout_gives_the_same(dtype):
    image = np.rint(scene(0, "edge")[0] / 2 + 10)
    typed = np.asfortranarray(image.astype(dtype).repeat(2, 1))[:, ::2]
    typed.flags.writeable = False
    np.testing.assert_allclose(
        lw.detect_segments(typed).coords, lw.detect_segments(image).coords, atol=1e-3
    )


@pytest.mark.parametrize("axis", range(5))
def test_channels_may_be_any_axis(axis):
    colour = np.dstack([scene(0, "edge")[0]] * 3)[None, None]
    found = lw.detect_segments(np.moveaxis(colour, -1, axis), channel_axis=axis)
    np.testing.assert_array_equal(found.coords, lw.detect_segments(colour).coords)


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (np.zeros((9, 9), complex), {}, "real numbers"),
        (np.zeros((9, 9), object), {}, "real numbers"),
        ("cells.tif", {}, "real numbers"),
        ([[1, 2], [3]], {}, "not an array"),
        (np.zeros(9), {}, "rows and columns"),
        (np.zeros((200, 200, 8)), {}, "channel_axis=-1"),
        (np.broadcast_to(0, (9, 2_000_000)), {}, "limit is 1,000,000"),
        (np.broadcast_to(0, (900_000, 900_000)), {}, "limit"),
        (np.zeros((9, 9)), {"channel_axis": 5}, "channel_axis"),
        (np.zeros((9, 9)), {"mask": np.ones((8, 9))}, "mask has shape"),
        (np.zeros((9, 9)), {"spacing": (1, 0)}, "spacing"),
        (np.zeros((9, 9)), {"workers": 0}, "workers"),
        (np.zeros((9, 9)), {"rng": "seed"}, "rng"),
        (np.zeros((9, 9)), {"min_length": np.nan}, "min_length"),
        (np.zeros((9, 9)), {"max_gap": "5"}, "max_gap"),
        (np.zeros((9, 9)), {"feature": "ridge"}, "feature"),
        (np.zeros((9, 9)), {"m_min": 60}, "m_min"),
        (np.zeros((9, 9)), {"min_lenght": 5}, "min_lenght"),
    ],
)
def test_bad_input_is_refused_by_name(image, options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        lw.detect_segments(image, **options)


def test_importing_loads_no_gui():
    code = (
        "import sys, napari_linework.detect; print({'napari', 'qtpy', 'pandas'} & set(sys.modules))"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
        == "set()\n"
    )


@given(SEEDS)
def test_a_step_between_two_pixels_is_found_though_noise_flips_its_side(seed):
    image = np.random.default_rng(seed).integers(0, 9, (64, 64), np.uint8)
    image[20:40, 10:50] += 200
    assert sorted(lw.detect_segments(image).features.length.round()) == [20, 20, 40, 40]


@given(SEEDS, st.sampled_from([45, 135]))
def test_short_diagonal_sides_are_found(seed, angle):
    centre = np.random.default_rng(seed).uniform(56, 72, 2)
    assert len(lw.detect_segments(noisy(rect(centre, 50, 15, angle), 2, seed))) == 4
