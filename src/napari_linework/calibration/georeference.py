"""Where an image lies on the Earth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_linework.arrays import Floats
from napari_linework.extras import require

WGS84 = "EPSG:4326"
_SEMI_MAJOR, _ECCENTRICITY_SQUARED = 6378137.0, 6.69437999014e-3
_FAITHFUL = 0.005


@dataclass(frozen=True)
class Georeference:
    """A coordinate reference system, and GDAL's map from pixel corners to it."""

    crs: str
    """As WKT."""
    transform: tuple[float, ...]
    """(a, b, c, d, e, f): x = a * col + b * row + c and y = d * col + e * row + f."""
    shape: tuple[int, int]

    def to_map(self, points: Floats, crs: str | None = None) -> Floats:
        """(x, y) of (..., 2) pixel centres (row, col), in the image's system or in `crs`."""
        matrix = np.reshape(self.transform, (2, 3))
        places = (points[..., ::-1] + 0.5) @ matrix[:, :2].T + matrix[:, 2]
        if crs in (None, self.crs) or not places.size:
            return places
        moved = require("rasterio.warp", "geo").transform(self.crs, crs, *places.reshape(-1, 2).T)
        return np.transpose(moved).reshape(places.shape)

    def matrices(self, points: Floats) -> Floats:
        """The maps from a step in pixels to metres (south, east), at (N, 2) points.

        They are the grid's own metres, as a GIS shows them, where the grid is true to half a
        percent (UTM, national grids). Elsewhere (degrees, Web Mercator) they are metres on the
        ground.
        """
        return self._ground(points) if self._grid is None else self._grid

    @cached_property
    def pixel_size(self) -> tuple[float, float]:
        """The height and width of a pixel at the centre, in metres."""
        height, width = np.linalg.norm(self.matrices(self._centre).reshape(2, 2), axis=0)
        return float(height), float(width)

    @property
    def _centre(self) -> Floats:
        return np.array([self.shape], float) / 2

    @cached_property
    def _grid(self) -> Floats | None:
        crs = require("rasterio.crs", "geo").CRS.from_wkt(self.crs)
        if crs.is_geographic:
            return None
        a, b, _, d, e, _ = self.transform
        grid = np.array([[-e, -d], [b, a]]) * crs.units_factor[1]
        if not crs.is_projected:  # a site's own grid, which is nowhere in particular
            return grid
        stretch = np.linalg.svd(self._ground(self._centre)[0] @ np.linalg.inv(grid))[1]
        return grid if abs(stretch - 1).max() < _FAITHFUL else None

    def _ground(self, points: Floats) -> Floats:
        around = points[:, None] + np.array([[0.5, 0], [0, 0.5], [-0.5, 0], [0, -0.5]])
        longitude, latitude = np.radians(np.moveaxis(self.to_map(around, WGS84), -1, 0))
        bulge = 1 - _ECCENTRICITY_SQUARED * np.sin(latitude[:, :1]) ** 2
        north = (latitude[:, :2] - latitude[:, 2:]) * (1 - _ECCENTRICITY_SQUARED) / bulge**1.5
        turn = (longitude[:, :2] - longitude[:, 2:] + np.pi) % (2 * np.pi) - np.pi
        east = turn * np.cos(latitude.mean(1, keepdims=True)) / bulge**0.5
        return _SEMI_MAJOR * np.stack([-north, east], 1)
