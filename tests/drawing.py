"""Small pictures with known answers. Points are (row, col)."""

import numpy as np
from skimage import draw

SIZE = 128


def line(start, stop, size=SIZE):
    image = np.zeros((size, size), bool)
    image[draw.line(*start, *stop)] = True
    return image


def ridge(start, stop, sigma=1.5, size=SIZE):
    """A Gaussian profile of height 1 that stops dead at both ends."""
    start, stop = np.array(start, float), np.array(stop, float)
    length = np.linalg.norm(stop - start)
    direction = (stop - start) / length
    grid = np.stack(np.mgrid[:size, :size], -1) - start
    along, across = grid @ direction, grid @ [direction[1], -direction[0]]
    return np.exp(-(across**2) / (2 * sigma**2)) * (along >= -1e-9) * (along <= length + 1e-9)


def crossing():
    return 20 + 100 * (ridge((20, 20), (108, 108)) + ridge((20, 108), (108, 20)))


def corners(centre, length, width, angle, skew=0):
    first, second = np.radians([angle, angle + 90 - skew])
    u = np.array([-np.sin(first), np.cos(first)]) * length / 2
    v = np.array([-np.sin(second), np.cos(second)]) * width / 2
    return np.array(centre) + np.array([-u - v, u - v, u + v, -u + v])


def polygon(vertices, size=SIZE):
    """The share of each pixel that a convex polygon covers."""
    vertices = np.asarray(vertices, float)
    grid = np.stack(np.mgrid[:size, :size], -1)
    cover = np.ones((size, size))
    for start, stop in zip(vertices, np.roll(vertices, -1, 0), strict=True):
        normal = (stop - start)[::-1] * [1, -1] / np.linalg.norm(stop - start)
        normal *= np.sign((vertices.mean(0) - start) @ normal)
        cover *= np.clip((grid - start) @ normal + 0.5, 0, 1)
    return cover


def rect(centre, length, width, angle, skew=0, size=SIZE):
    return 200 * polygon(corners(centre, length, width, angle, skew), size)


def disc(centre, radius, size=SIZE):
    distance = np.linalg.norm(np.stack(np.mgrid[:size, :size], -1) - centre, axis=-1)
    return np.clip(radius - distance + 0.5, 0, 1)


def outline(top, left, bottom, right, size=SIZE):
    image = np.zeros((size, size), bool)
    image[[top, bottom], left : right + 1] = image[top : bottom + 1, [left, right]] = True
    return image


def noisy(image, sigma, seed=0):
    return image + np.random.default_rng(seed).normal(0, sigma, np.shape(image))


def vertex_error(found, expected):
    """The largest distance from an expected vertex to the nearest found one."""
    found, expected = np.reshape(found, (-1, 2)), np.reshape(expected, (-1, 2))
    return np.linalg.norm(found[:, None] - expected, axis=2).min(0).max()
