"""Awkward arrays with random options. As a script it runs a range of seeds."""

import sys

import numpy as np
from drawing import corners, polygon, ridge

import napari_linework as lw

TYPES = ["?", "u1", "i1", "u2", ">u2", "i2", "i4", "u8", "f2", "f4", ">f4", "f8", "g"]


def picture(rng, size):
    image = np.zeros((size, size))
    for _ in range(rng.integers(5)):
        place, other = rng.uniform(-5, size + 5, (2, 2))
        if rng.random() < 0.5:
            image += rng.normal() * ridge(place, other, rng.uniform(0.3, 5), size)
        else:
            image += rng.normal() * polygon(
                corners(
                    place, *rng.uniform(1, size + 2, 2), rng.choice([0, 45, rng.uniform(0, 180)])
                ),
                size,
            )
    if rng.random() < 0.2:
        image += np.indices(image.shape).__floordiv__(rng.integers(1, 12)).sum(0) % 2
    return image + rng.normal(0, rng.choice([0, 0, 0.01, 0.3]), image.shape)


def awkward_array(rng):
    height, width = (
        int(
            rng.choice(
                [rng.integers(8), rng.integers(8, 70), rng.integers(8, 130), 290],
                p=[0.15, 0.45, 0.38, 0.02],
            )
        )
        for _ in "yx"
    )
    channels = rng.choice([1, 1, 1, 2, 3, 5])
    image = np.dstack(
        [picture(rng, max(height, width, 1))[:height, :width] for _ in range(channels)]
    )
    dtype = np.dtype(rng.choice(TYPES))
    with np.errstate(all="ignore"):
        if dtype.kind == "f":
            image = (image + rng.choice([0, 1e4])) * 10.0 ** rng.uniform(-9, 12)
            image[rng.random(image.shape) < rng.choice([0, 0, 0.01, 0.9])] = rng.choice(
                [np.nan, np.inf, -3e38]
            )
        else:
            image = (
                image > 0.3
                if dtype.kind == "b"
                else (image * rng.choice([2, 50, 1e4])).clip(
                    0, 2 ** (8 * min(dtype.itemsize, 4) - 1) - 1
                )
            )
        image = image.astype(dtype, order=rng.choice(["C", "F"]))[:: rng.choice([1, -1])]
    return (
        np.ma.masked_array(image, rng.random(image.shape) < 0.05) if rng.random() < 0.1 else image
    )


def random_options(rng, shape):
    rectangles = rng.random() < 0.4
    choices = {
        "method": ["auto", "liu"] + ["bandera"] * (not rectangles),
        "sensitivity": [-5, 2, 5],
        "min_length": [2, 5, 1e6],
        "max_gap": [0, 1, 30, 1000],
        "mask": [rng.random(shape[:2]) < 0.95, np.indices(shape[:2])[0] > 9],
        "labels": [shape[2] == 1],
    }
    if rectangles:
        choices |= {
            "min_size": [3, 20],
            "max_size": [20, 1e6],
            "max_aspect": [1, 3],
            "max_skew": [10, 45],
        }
    else:
        choices |= {
            "feature": ["bright", "dark"],
            "width": [1, 6, 200],
            "m_min": [3],
            "m_max": [10, 200],
            "d_min": [1, 30],
            "k": [1, 500],
        }
    options = {
        name: values[rng.integers(len(values))]
        for name, values in choices.items()
        if rng.random() < 0.35
    }
    return lw.detect_rectangles if rectangles else lw.detect_segments, options


def check(seed):
    """The results are finite, sorted and in the image."""
    rng = np.random.default_rng(seed)
    image = awkward_array(rng)
    detect, options = random_options(rng, image.shape)
    found = detect(image, channel_axis=-1, **options)
    slack = 3 if detect is lw.detect_rectangles else 0.5 + 1e-6
    assert (
        (found.coords >= -slack) & (found.coords <= np.array(image.shape[:2]) - 1 + slack)
    ).all()
    numbers = found.features.drop(
        columns="width" if detect is lw.detect_segments else []
    ).to_numpy()
    assert np.isfinite(numbers).all()
    assert found.features.score.is_monotonic_decreasing
    assert np.isfinite(getattr(found, "segments", found).modes.features.to_numpy()).all()


if __name__ == "__main__":
    failures = 0
    for seed in range(*map(int, sys.argv[1:])):
        try:
            check(seed)
        except Exception as error:
            failures += 1
            print(
                seed, repr(error)[:200], "line", error.__traceback__.tb_next.tb_lineno, flush=True
            )
    sys.exit(failures > 0)
