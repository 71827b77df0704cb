"""Measurements of shapes. Points are (row, col); angles are as the user sees them."""

import numpy as np
from numpy.typing import NDArray

from napari_linework.arrays import Floats


def lengths(vectors: Floats) -> Floats:
    return np.hypot(vectors[..., 0], vectors[..., 1])


def cross(first: Floats, second: Floats) -> Floats:
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


def screen_angles(vectors: Floats) -> Floats:
    """Degrees anticlockwise on screen from the +col axis, in [0, 180)."""
    angles = np.degrees(np.arctan2(-vectors[..., 0], vectors[..., 1])) % 180
    # A level line with a rounding error in its slope reads 0, not 179.9999.
    return np.where(angles > 180 - 1e-3, 0.0, angles)


def measure_segments(ends: Floats, matrix: Floats) -> dict[str, Floats]:
    """Length and angle of (N, 2, 2) segments.

    `matrix` takes a step in pixels to a step in the world: (2, 2), or (N, 2, 2) if it varies.
    """
    steps = _apply(matrix, ends[:, 1] - ends[:, 0])
    return {"length": lengths(steps), "angle": screen_angles(steps)}


def width_scales(ends: Floats, matrix: Floats) -> Floats:
    """The world width of a band one pixel wide along each segment."""
    steps = ends[:, 1] - ends[:, 0]
    world = np.maximum(lengths(_apply(matrix, steps)), 1e-300)
    return abs(np.linalg.det(matrix)) * lengths(steps) / world


def measure_rectangles(corners: Floats, matrix: Floats) -> dict[str, Floats]:
    """Measurements of (N, 4, 2) quadrilaterals; opposite sides are averaged.

    The centre stays in pixels. `skew` is how far the corners are from right angles, in degrees.
    """
    first = _apply(matrix, corners[:, 1] - corners[:, 0] + corners[:, 2] - corners[:, 3]) / 2
    second = _apply(matrix, corners[:, 3] - corners[:, 0] + corners[:, 2] - corners[:, 1]) / 2
    longer = (lengths(first) >= lengths(second) * (1 - 1e-6))[:, None]
    long, short = np.where(longer, first, second), np.where(longer, second, first)
    area = abs(cross(first, second))
    return {
        "centre_row": corners[..., 0].mean(1),
        "centre_col": corners[..., 1].mean(1),
        "length": lengths(long),
        "width": lengths(short),
        "angle": screen_angles(long),
        "area": area,
        "skew": np.degrees(np.arctan2(abs((first * second).sum(1)), area)),
    }


def _apply(matrix: Floats, steps: Floats) -> Floats:
    return matrix[..., 0] * steps[:, :1] + matrix[..., 1] * steps[:, 1:]


def corner_order(corners: Floats) -> NDArray[np.intp]:
    """(N, 4) indices that start each anticlockwise box at the long side that runs at its angle."""
    steps = np.roll(corners, -1, 1) - corners
    sizes = lengths(steps)
    heading = (np.degrees(np.arctan2(-steps[..., 0], steps[..., 1])) + 1e-3) % 360
    long = sizes >= sizes.max(1, keepdims=True, initial=0) * (1 - 1e-6)
    return (np.where(long, heading, 720).argmin(1)[:, None] + np.arange(4)) % 4


def squared_up(corners: Floats) -> Floats:
    """The anticlockwise rectangle nearest to (4, 2) corners that run around it either way."""
    if cross(corners[2] - corners[0], corners[3] - corners[1]) < 0:
        corners = corners[[0, 3, 2, 1]]
    first = (corners[1] - corners[0] + corners[2] - corners[3]) @ [1, 1j] / 4
    second = (corners[3] - corners[0] + corners[2] - corners[1]) @ [1, 1j] / 4
    direction = np.exp(0.5j * np.angle(first**2 - second**2))
    u, v = direction * (first / direction).real, 1j * direction * (second / direction).imag
    offsets = np.array([-u - v, u - v, u + v, v - u])
    return corners.mean(0) + np.c_[offsets.real, offsets.imag]


def outline(vertices: Floats, kind: str) -> Floats:
    """The points to join for a napari shape. Only an ellipse differs from its vertices."""
    if kind != "ellipse":
        return vertices
    turns = np.linspace(0, 2 * np.pi, 64, endpoint=False)[:, None]
    first, second = (vertices[1] - vertices[0]) / 2, (vertices[3] - vertices[0]) / 2
    return vertices.mean(0) + np.cos(turns) * first + np.sin(turns) * second
