"""GeoTIFF and COG, through rasterio."""

import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_linework.calibration.georeference import Georeference
from napari_linework.calibration.placement import Placement
from napari_linework.extras import require
from napari_linework.io.axes import check_level
from napari_linework.io.lazy import FileArray
from napari_linework.io.palettes import coloured
from napari_linework.source import Frame, Source

_PROBE = 128


def _dataset(path: Path, level: int = 0) -> Any:
    overview = {"overview_level": level - 1} if level else {}
    rasterio = require("rasterio", "geo")
    warnings.filterwarnings("ignore", category=rasterio.errors.NodataShadowWarning, module=__name__)
    return rasterio.open(path, driver="GTiff", **overview)


@dataclass(frozen=True)
class _Bands:
    """(rows, columns, bands), masked where the file has no data."""

    path: Path
    level: int
    bands: tuple[int, ...]
    masked: bool

    def __getitem__(self, key: tuple[Any, ...]) -> Any:
        with _dataset(self.path, self.level) as dataset:  # anew, as threads cannot share a dataset
            spans = [range(size)[part] for size, part in zip(dataset.shape, key, strict=False)]
            window = tuple((span.start, span.stop) for span in spans)
            pixels = np.moveaxis(dataset.read(self.bands, window=window), 0, -1)
            if self.masked:
                gaps = dataset.read_masks(self.bands, window=window) == 0
                # A pixel may well be 0 or 255 in one band, but hardly -9999.
                missing = gaps.all(0) if dataset.nodata in (0, 255) else gaps.any(0)
                pixels = np.ma.masked_array(
                    pixels, np.broadcast_to(missing[..., None], pixels.shape)
                )
        return pixels[..., key[2] if len(key) > 2 else 0]


def open_geotiff(path: Path, level: int) -> Source:
    with _dataset(path) as dataset:
        check_level(level, 1 + len(dataset.overviews(1)))
        roles = [role.name for role in dataset.colorinterp]
        alpha = roles.index("alpha") + 1 if "alpha" in roles else None
        flags = {flag.name for flag in dataset.mask_flag_enums[0]}
        if alpha and not _looks_like_alpha(dataset, alpha):
            alpha, flags = None, {"all_valid"} if "alpha" in flags else flags
        bands = tuple(band for band in dataset.indexes if band != alpha)
        palette = (
            np.array(list(dataset.colormap(1).values()))[:, :3] if roles == ["palette"] else None
        )
        frame = Frame(dataset.shape, _placement(dataset), (0, 1), str(path))
    array_at = partial(_array, path, bands, "all_valid" not in flags, palette)
    full = array_at(0)
    source = Source(full, 2 if full.ndim > 2 else None, frame)
    return source.at_level(array_at(level)) if level else source


def _array(
    path: Path, bands: tuple[int, ...], has_gaps: bool, palette: Any, level: int
) -> FileArray:
    with _dataset(path, level) as dataset:
        shape = dataset.shape if len(bands) == 1 else (*dataset.shape, len(bands))
        array = FileArray(
            partial(_Bands, path, level, bands, has_gaps), shape, dataset.dtypes[0], has_gaps
        )
    return array if palette is None else coloured(array, palette)


def _placement(dataset: Any) -> Placement:
    if not dataset.crs or dataset.transform.is_identity:
        return Placement.plain((1.0, 1.0), axis_labels=("y", "x"))
    geo = Georeference(dataset.crs.to_wkt(), tuple(dataset.transform)[:6], dataset.shape)
    return Placement.plain(geo.pixel_size, ("meter",) * 2, ("y", "x"), geo)


def _looks_like_alpha(dataset: Any, band: int) -> bool:
    """GDAL calls any fourth byte band alpha, near-infrared too. True alpha is all or nothing."""
    height, width = dataset.shape
    values = []
    for share in (0.1, 0.3, 0.5, 0.7):
        row, col = int(height * share), int(width * share)
        window = (row, min(row + _PROBE, height)), (col, min(col + _PROBE, width))
        values.append(dataset.read(band, window=window).ravel())
    return bool(np.isin(np.concatenate(values), (0, 255, 65535)).mean() > 0.9)
