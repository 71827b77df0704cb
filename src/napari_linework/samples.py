"""Two sample images, drawn by code."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from napari_linework.arrays import Floats
from napari_linework.calibration.placement import Placement
from napari_linework.settings import Settings
from napari_linework.source import Frame, Source

_ROOFS = [(178, 74, 60), (196, 200, 205), (70, 110, 160), (205, 150, 110), (235, 232, 225)]


def _frame_at(shape: tuple[int, int], centre: Floats, angle: float) -> tuple[Floats, Floats]:
    """Each pixel's position along and across a direction."""
    rows, cols = np.ogrid[: shape[0], : shape[1]]
    rise, run = rows - centre[0], cols - centre[1]
    return rise * np.sin(angle) + run * np.cos(angle), rise * np.cos(angle) - run * np.sin(angle)


def _band(offsets: Floats, size: float) -> Floats:
    return np.clip(size / 2 - abs(offsets) + 0.5, 0, 1)


def _mottle(rng: np.random.Generator, shape: tuple[int, int], grain: float) -> Floats:
    field = ndimage.gaussian_filter(rng.normal(size=shape), grain)
    return field / field.std()


def _source(pixels: np.ndarray, size: float, unit: str, name: str) -> Source:
    placement = Placement.plain((size, size), (unit, unit), ("y", "x"))
    return Source(pixels, "auto", Frame(pixels.shape[:2], placement, (0, 1), name))


def microscopy() -> tuple[Source, Settings]:
    """Fluorescent filaments and a few crystals on an uneven background, with shot noise."""
    rng, shape = np.random.default_rng(5), (512, 640)
    light = 80 + 8 * _mottle(rng, shape, 60)
    for _ in range(18):
        along, across = _frame_at(shape, rng.uniform((90, 90), (420, 400)), rng.uniform(0, np.pi))
        light += rng.uniform(35, 90) * _band(along, rng.uniform(50, 170)) * _band(across, 2.5)
    for row in (80, 200, 320, 440):
        along, across = _frame_at(
            shape, np.array([row, rng.uniform(540, 580)]), rng.uniform(0, np.pi)
        )
        light += 70 * _band(along, rng.uniform(56, 76)) * _band(across, rng.uniform(44, 54))
    pixels = (rng.poisson(ndimage.gaussian_filter(light, 1.0)) + 100).astype(np.uint16)
    return _source(pixels, 0.108, "micrometer", "filaments"), Settings(
        options={"feature": "bright"}
    )


def aerial() -> tuple[Source, Settings]:
    """A village from above: gabled roofs with shadows, roads, and trees that hide some corners."""
    rng, shape = np.random.default_rng(2), (600, 800)
    ground = np.array([96, 118, 70]) + _mottle(rng, shape, 25)[..., None] * [7, 4, 3]
    ground += 5 * _mottle(rng, shape, 1.2)[..., None]

    def paint(cover: Floats, colour: Floats | tuple[int, ...]) -> None:
        ground[:] += cover[..., None] * (np.asarray(colour) - ground)

    tilt, middle = 0.2, np.array([300, 400])
    along, across = _frame_at(shape, middle, tilt)
    paint(np.maximum(_band(across, 24), _band(along + 50, 18)), (150, 144, 136))
    trees = []
    for ahead in (-310, -210, -115, 20, 115, 210, 305):
        for aside in (-175, -70, 70, 175):
            centre = (
                middle
                + ahead * np.array([np.sin(tilt), np.cos(tilt)])
                + aside * np.array([np.cos(tilt), -np.sin(tilt)])
            )
            angle = tilt + rng.choice([0, np.pi / 2]) + rng.normal(0, 0.08)
            length, width, colour = (
                rng.uniform(44, 68),
                rng.uniform(26, 38),
                np.array(_ROOFS[rng.integers(5)]),
            )
            u, v = _frame_at(shape, centre + 3, angle)
            paint(0.45 * _band(u, length) * _band(v, width), (20, 25, 30))
            u, v = _frame_at(shape, centre, angle)
            paint(
                _band(u, length) * _band(v, width),
                colour * (1 - 0.12 * np.clip(v + 0.5, 0, 1))[..., None],
            )
            trees.append(centre + rng.choice([-1, 1], 2) * rng.uniform(24, 44, 2))
    for centre in trees:
        distance = (
            np.hypot(*_frame_at(shape, centre, 0))
            + 1.5 * _mottle(rng, (64, 64), 2)[np.ix_(np.arange(600) % 64, np.arange(800) % 64)]
        )
        paint(np.clip(rng.uniform(7, 12) - distance, 0, 1), (44, 76, 42))
    pixels = ndimage.gaussian_filter(ground, (0.7, 0.7, 0)) + rng.normal(0, 2, ground.shape)
    return _source(pixels.clip(0, 255).astype(np.uint8), 0.3, "meter", "village"), Settings()


SAMPLES: dict[str, Callable[[], tuple[Source, Settings]]] = {
    "aerial": aerial,
    "microscopy": microscopy,
}
