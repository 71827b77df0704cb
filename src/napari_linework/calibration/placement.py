"""How pixel coordinates lie in the world."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_linework.arrays import Floats
from napari_linework.calibration.georeference import Georeference

Matrix = tuple[tuple[float, ...], ...]
PIXEL = "pixel"
_METRES = {
    "angstrom": 1e-10,
    "nanometer": 1e-9,
    "micrometer": 1e-6,
    "millimeter": 1e-3,
    "centimeter": 1e-2,
    "meter": 1.0,
    "kilometer": 1e3,
    "inch": 0.0254,
    "foot": 0.3048,
}
_SYMBOLS = dict(
    zip([PIXEL, *_METRES], ["px", "Å", "nm", "µm", "mm", "cm", "m", "km", "in", "ft"], strict=True)
)


def as_matrix(values: Floats) -> Matrix:
    return tuple(map(tuple, np.asarray(values, float).tolist()))


def _without(values: tuple[Any, ...], axis: int) -> tuple[Any, ...]:
    return values[:axis] + values[axis + 1 :]


@dataclass(frozen=True)
class Placement:
    """A napari layer's transform, and the georeference of the file if it has one."""

    scale: tuple[float, ...]
    translate: tuple[float, ...]
    rotate: Matrix
    shear: tuple[float, ...]
    """The upper triangle, row by row."""
    affine: Matrix
    units: tuple[str, ...]
    axis_labels: tuple[str, ...]
    georeference: Georeference | None = None

    @classmethod
    def plain(
        cls,
        scale: tuple[float, ...],
        units: tuple[str, ...] | None = None,
        axis_labels: tuple[str, ...] | None = None,
        georeference: Georeference | None = None,
    ) -> "Placement":
        """A placement that only scales."""
        ndim = len(scale)
        return cls(
            scale,
            (0.0,) * ndim,
            as_matrix(np.eye(ndim)),
            (0.0,) * (ndim * (ndim - 1) // 2),
            as_matrix(np.eye(ndim + 1)),
            units or (PIXEL,) * ndim,
            axis_labels or tuple(str(axis) for axis in range(-ndim, 0)),
            georeference,
        )

    @property
    def ndim(self) -> int:
        return len(self.scale)

    def check(self) -> None:
        """Raise ValueError unless the parts fit together and can be inverted."""
        ndim, geo = self.ndim, self.georeference
        parts = (self.scale, self.translate, self.rotate, self.shear, self.affine)
        shapes = [(ndim,), (ndim,), (ndim, ndim), (ndim * (ndim - 1) // 2,), (ndim + 1, ndim + 1)]
        named = len(self.units) == len(self.axis_labels) == ndim
        if [np.shape(part) for part in parts] != shapes or not named:
            raise ValueError("the parts of its transform differ in size")
        numbers = np.concatenate([*parts, geo.transform if geo else ()], axis=None)
        if not (abs(numbers) < 1e100).all() or not self._is_invertible():
            raise ValueError("its transform cannot be inverted")
        if geo is not None and len(geo.transform) != 6:
            raise ValueError("its georeference needs six numbers")

    def without(self, axis: int) -> "Placement":
        """The placement of the other axes, which this one must not be mixed with."""
        kept = np.delete(np.arange(self.ndim), axis)
        square = self._shear_matrix()[np.ix_(kept, kept)]
        return Placement(
            _without(self.scale, axis),
            _without(self.translate, axis),
            as_matrix(np.array(self.rotate)[np.ix_(kept, kept)]),
            tuple(square[np.triu_indices(len(kept), 1)].tolist()),
            as_matrix(np.delete(np.delete(self.affine, axis, 0), axis, 1)),
            _without(self.units, axis),
            _without(self.axis_labels, axis),
            self.georeference,
        )

    def to_world(self, points: Floats) -> Floats:
        affine = np.array(self.affine)
        return points @ self._linear().T + affine[:-1, :-1] @ self.translate + affine[:-1, -1]

    def square_pixel(self, axes: tuple[int, int]) -> tuple[float, str]:
        """The side of a pixel and its unit, or 1 px if pixels are not square."""
        sides = np.linalg.svd(self.matrix(axes, np.zeros((1, 2))).reshape(2, 2))[1]
        is_square = 0 < sides[0] < 1.01 * sides[1]
        return (float(sides.mean()), self.unit(axes)) if is_square else (1.0, "px")

    def _is_invertible(self) -> bool:
        return all([*self.scale, np.linalg.det(self.rotate), np.linalg.det(self.affine)])

    def _shear_matrix(self) -> Floats:
        shear = np.eye(self.ndim)
        shear[np.triu_indices(self.ndim, 1)] = self.shear
        return shear

    def _linear(self) -> Floats:
        return (
            np.array(self.affine)[:-1, :-1]
            @ np.array(self.rotate)
            @ self._shear_matrix()
            * self.scale
        )

    def unit(self, axes: tuple[int, int]) -> str:
        """The symbol of the unit that lengths in a plane are given in."""
        return _SYMBOLS.get(self.units[axes[1]], self.units[axes[1]])

    def matrix(self, axes: tuple[int, int], points: Floats) -> Floats:
        """The (2, 2) map from a step in a plane's pixels to one in the world.

        On a map that is not true to scale, there is one for each of the (N, 2) points.
        """
        geo = self.georeference
        on_map = axes == (self.ndim - 2, self.ndim - 1)
        if geo and on_map and np.allclose(self.scale[-2:], geo.pixel_size, rtol=1e-6, atol=0):
            return geo.matrices(points)
        linear = self._linear()
        wanted = _METRES.get(self.units[axes[1]])
        if wanted is not None:
            linear *= [[_METRES.get(unit, wanted) / wanted] for unit in self.units]
        steps = linear[:, axes]
        if not np.delete(steps, axes, 0).any():
            return steps[axes, :]
        return np.linalg.qr(steps[:, ::-1])[1][::-1, ::-1]  # a tilted plane, in a frame of its own
