"""TIFF, OME-TIFF and ImageJ hyperstacks, through tifffile."""

import struct
import weakref
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from napari_linework.extras import require
from napari_linework.io.axes import SERIES, Size, check_level, described
from napari_linework.io.geotiff import open_geotiff
from napari_linework.io.lazy import FileArray
from napari_linework.io.palettes import coloured
from napari_linework.planes import check_shape
from napari_linework.source import Source

_SMALL = 256 << 20  # bytes; a single plane up to this size is read at once
_THUMBNAIL = 0.25  # of the largest image's area
_ALPHA = (tifffile.EXTRASAMPLE.ASSOCALPHA, tifffile.EXTRASAMPLE.UNASSALPHA)
_MICROMETRES = {3: 1e4, 4: 1e3, 5: 1.0}  # by resolution unit; inches describe a screen or a printer
_OME_SIZES = {
    "x": "PhysicalSizeX",
    "y": "PhysicalSizeY",
    "z": "PhysicalSizeZ",
    "t": "TimeIncrement",
}


def open_tiff(path: Path, level: int) -> Source:
    with tifffile.TiffFile(path) as tiff:
        check_shape((tiff.pages.first.imagelength, tiff.pages.first.imagewidth), 1)
        _check_whole(tiff)
        if tiff.is_geotiff or "GDAL_NODATA" in tiff.pages.first.tags:
            return open_geotiff(path, level)
        numbers = _main_series(tiff)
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
        source = described(path, arrays[0], labels, _sizes(tiff, numbers[0]), samples, has_alpha)
    return source.at_level(arrays[1]) if level else source


def _check_whole(tiff: Any) -> None:
    """tifffile only logs that a file is cut short, and goes on with the frames that are left."""
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    link = tiff.filehandle.read(tiff.tiff.offsetsize).ljust(tiff.tiff.offsetsize, b"\0")
    goes_on = struct.unpack(tiff.tiff.offsetformat, link)[0] >= tiff.filehandle.size
    frames_lost = (
        tiff.is_imagej
        and tiff.imagej_metadata.get("images", 1) > 1
        and tiff.series[0].kind != "imagej"
    )
    last = tiff.pages.get(len(tiff.pages) - 1).aspage()
    if goes_on or frames_lost or not (_is_whole(tiff.pages.first) and _is_whole(last)):
        raise ValueError("it is cut short: its header promises more pixels than it holds")


def _is_whole(page: Any) -> bool:
    starts, sizes = page.dataoffsets, page.databytecounts
    end = max((start + size for start, size in zip(starts, sizes, strict=False)), default=0)
    is_sparse = 0 in sizes
    too_small = page.compression == 1 and 8 * sum(sizes) < page.size * page.bitspersample
    return (
        len(starts) >= page.chunked[0]
        and end <= page.parent.filehandle.size
        and (is_sparse or not too_small)
    )


def _main_series(tiff: Any) -> list[int]:
    """The numbers of a file's stage positions or appended frames, but not of its thumbnails."""
    areas = [series.keyframe.imagelength * series.keyframe.imagewidth for series in tiff.series]
    least = _THUMBNAIL * max(areas)
    numbers = [number for number, area in enumerate(areas) if area > least]
    kinds = {(tiff.series[n].shape, tiff.series[n].dtype) for n in numbers}
    if len(kinds) > 1 or (
        tiff.series[0].kind == "ome"
        and len({str(sizes) for sizes in _ome_sizes(tiff, numbers)}) > 1
    ):
        raise ValueError(
            f"its {len(numbers)} images differ in shape, type or pixel size. Save each by itself."
        )
    return numbers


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


def _sizes(tiff: Any, number: int) -> dict[str, Size]:
    if tiff.series[number].kind == "ome":
        return _ome_sizes(tiff, [number])[0]
    page = tiff.series[number].keyframe
    across, down = (1 / value if value else 0.0 for value in page.resolution)
    if tiff.is_imagej and "unit" in (about := tiff.imagej_metadata):
        unit = about["unit"]
        return {
            "x": (across, unit),
            "y": (down, about.get("yunit", unit)),
            "z": (about.get("spacing", 1.0), about.get("zunit", unit)),
            "t": (about.get("finterval", 0.0), about.get("tunit", "s")),
        }
    size = _MICROMETRES.get(page.resolutionunit, 0.0)
    return {"x": (across * size, "µm"), "y": (down * size, "µm")}


def _ome_sizes(tiff: Any, numbers: list[int]) -> list[dict[str, Size]]:
    images = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]
    images = images if isinstance(images, list) else [images]
    return [
        {
            axis: (float(pixels[name]), pixels.get(f"{name}Unit", "s" if axis == "t" else "µm"))
            for axis, name in _OME_SIZES.items()
            if name in pixels
        }
        for pixels in (images[number]["Pixels"] for number in numbers)
    ]
