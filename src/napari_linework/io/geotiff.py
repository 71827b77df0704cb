"""GeoTIFF and COG, through rasterio."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_linework.calibration.georeference import Georeference
from napari_linework.calibration.placement import Placement
from napari_linework.extras import require
from napari_linework.io.lazy import FileArray
from napari_linework.source import Frame, Source

_CACHE_MEGABYTES = 64


@contextmanager
def _dataset(path: Path) -> Iterator[Any]:
    rasterio = require("rasterio", "geo")
    with (
        rasterio.Env(GDAL_CACHEMAX=_CACHE_MEGABYTES),
        rasterio.open(path, driver="GTiff") as dataset,
    ):
        yield dataset


@dataclass(frozen=True)
class _Bands:
    """(rows, columns, bands), masked where the file has no data."""

    path: Path
    bands: tuple[int, ...]
    masked: bool

    def __getitem__(self, key: tuple[Any, ...]) -> Any:
        with _dataset(self.path) as dataset:  # opened anew, as threads cannot share a dataset
            spans = [range(size)[part] for size, part in zip(dataset.shape, key, strict=False)]
            window = tuple((span.start, span.stop) for span in spans)
            pixels = np.moveaxis(dataset.read(self.bands, window=window), 0, -1)
            if self.masked:
                # A black pixel that is 0 in one band is data; no-data is so in all of them.
                missing = ~dataset.read_masks(self.bands, window=window).any(0)
                pixels = np.ma.masked_array(
                    pixels, np.broadcast_to(missing[..., None], pixels.shape)
                )
        return pixels[..., key[2] if len(key) > 2 else 0]


def open_geotiff(path: Path) -> Source:
    with warnings.catch_warnings(action="ignore"), _dataset(path) as dataset:
        roles = [role.name for role in dataset.colorinterp]
        alpha = roles.index("alpha") + 1 if "alpha" in roles else None
        flags = {flag.name for flag in dataset.mask_flag_enums[0]}
        if alpha and not _looks_like_alpha(dataset, alpha):
            alpha, flags = None, {"all_valid"} if "alpha" in flags else flags
        bands = tuple(band for band in dataset.indexes if band != alpha)
        shape, dtype = dataset.shape, dataset.dtypes[0]
        placement = Placement.plain((1.0, 1.0), axis_labels=("y", "x"))
        if dataset.crs and not dataset.transform.is_identity:
            geo = Georeference(dataset.crs.to_wkt(), tuple(dataset.transform)[:6], shape)
            placement = Placement.plain(geo.pixel_size, ("meter",) * 2, ("y", "x"), geo)
    has_gaps = "all_valid" not in flags
    opener = partial(_Bands, path, bands, has_gaps)
    array = FileArray(opener, shape if len(bands) == 1 else (*shape, len(bands)), dtype, has_gaps)
    return Source(array, None if len(bands) == 1 else 2, Frame(shape, placement, (0, 1), str(path)))


def _looks_like_alpha(dataset: Any, band: int) -> bool:
    """GDAL labels any fourth byte band as alpha, near-infrared too. True alpha is all or
    nothing."""
    height, width = dataset.shape
    corners = {(int(height * share), int(width * share)) for share in (0.1, 0.3, 0.5, 0.7)}
    windows = [
        ((row, min(row + 128, height)), (col, min(col + 128, width))) for row, col in corners
    ]
    values = np.concatenate([dataset.read(band, window=window).ravel() for window in windows])
    return bool(np.isin(values, (0, 255, 65535)).mean() > 0.9)
