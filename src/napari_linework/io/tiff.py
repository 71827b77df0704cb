"""TIFF, OME-TIFF and ImageJ hyperstacks, through tifffile."""

import weakref
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from napari_linework.extras import require
from napari_linework.io.axes import SERIES, check_level, described
from napari_linework.io.geotiff import open_geotiff
from napari_linework.io.lazy import FileArray
from napari_linework.io.ome_tiff import Pixels, own_series
from napari_linework.io.palettes import coloured
from napari_linework.io.tiff_header import check_claims, have_one_pixel_size, pixel_sizes
from napari_linework.source import Source

_SMALL = 256 << 20  # bytes; a single plane up to this size is read at once
_THUMBNAIL = 1 / 3  # of the largest image's area
_ALPHA = (tifffile.EXTRASAMPLE.ASSOCALPHA, tifffile.EXTRASAMPLE.UNASSALPHA)


def open_tiff(path: Path, level: int) -> Source:
    with tifffile.TiffFile(path) as tiff:
        check_claims(tiff)
        if tiff.is_geotiff or "GDAL_NODATA" in tiff.pages.first.tags:
            return open_geotiff(path, level)
        images = _main_series(tiff)
        numbers = list(images)
        series = tiff.series[numbers[0]]
        page, labels = series.keyframe, [SERIES] * (len(numbers) > 1) + list(series.axes.lower())
        if page.compression not in tifffile.TIFF.DECOMPRESSORS:
            require("imagecodecs", "files")
        check_level(level, len(series.levels))
        arrays = [_array(path, numbers, series, number) for number in (0, level)]
        if _has_palette(tiff, page):
            arrays = [coloured(array, np.asarray(page.colormap).T // 257) for array in arrays]
            labels += ["s"] * (arrays[0].ndim - len(labels))
        has_alpha = labels[-1] == "s" and any(kind in _ALPHA for kind in page.extrasamples)
        if has_alpha and page.samplesperpixel == 2:
            arrays = [_gray_as_rgba(array) for array in arrays]
        samples = labels.index("s") if "s" in labels else None
        has_alpha &= arrays[0].shape[-1] == 4
        sizes = pixel_sizes(tiff, series, images[numbers[0]])
        source = described(path, arrays[0], labels, sizes, samples, has_alpha)
    return source.at_level(arrays[1]) if level else source


def _main_series(tiff: Any) -> dict[int, Pixels]:
    """A file's stage positions or appended frames, by number, but not its thumbnails."""
    own = own_series(tiff)
    pages = {number: tiff.series[number].keyframe for number in own}
    areas = {number: page.imagelength * page.imagewidth for number, page in pages.items()}
    least = _THUMBNAIL * max(areas.values())
    images = {number: own[number] for number, area in areas.items() if area > least}
    kinds = {(tiff.series[n].shape, tiff.series[n].dtype) for n in images}
    if len(kinds) > 1 or not have_one_pixel_size(tiff, images):
        raise ValueError(
            f"its {len(images)} images differ in shape, type or pixel size. Save each by itself."
        )
    return images


def _has_palette(tiff: Any, page: Any) -> bool:
    """ImageJ stores intensities as palette indices, whatever colours it shows them in."""
    return page.photometric == tifffile.PHOTOMETRIC.PALETTE and not (tiff.is_imagej or tiff.is_ome)


def _gray_as_rgba(array: FileArray) -> FileArray:
    spread = partial(np.take, indices=[0, 0, 0, 1], axis=-1)
    return array.mapped(spread, (*array.shape[:-1], 4), array.dtype)


def _array(path: Path, numbers: list[int], series: Any, level: int) -> FileArray:
    part = series.levels[level]
    if len(numbers) > 1:
        return FileArray(
            partial(_Stacked, path, numbers, level), (len(numbers), *part.shape), part.dtype
        )
    at_once = part.nbytes <= _SMALL and set(part.axes) <= set("YXS")
    return FileArray(partial(_pixels, path, numbers[0], level, at_once), part.shape, part.dtype)


def _pixels(path: Path, series: int, level: int, at_once: bool) -> Any:
    pixels = tifffile.imread(path, series=series, level=level, aszarr=not at_once)
    return pixels if at_once else require("zarr", "files").open(pixels, mode="r")


class _Stacked:
    """Several series of a file, along a new first axis."""

    def __init__(self, path: Path, numbers: list[int], level: int) -> None:
        zarr, tiff = require("zarr", "files"), tifffile.TiffFile(path)
        weakref.finalize(self, tiff.close)
        self._parts = [zarr.open(tiff.series[n].aszarr(level=level), mode="r") for n in numbers]

    def __getitem__(self, key: tuple[Any, ...]) -> Any:
        if isinstance(key[0], slice):
            return np.stack([part[key[1:]] for part in self._parts[key[0]]])
        return self._parts[key[0]][key[1:]]
