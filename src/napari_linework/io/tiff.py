"""TIFF, OME-TIFF and ImageJ hyperstacks, through tifffile."""

from functools import partial
from pathlib import Path
from typing import Any

import tifffile

from napari_linework.extras import require
from napari_linework.io.axes import Size, described
from napari_linework.io.geotiff import open_geotiff
from napari_linework.io.lazy import FileArray
from napari_linework.planes import check_shape
from napari_linework.source import Source

_SMALL = 256 << 20
_ALPHA = (tifffile.EXTRASAMPLE.ASSOCALPHA, tifffile.EXTRASAMPLE.UNASSALPHA)


def open_tiff(path: Path, level: int) -> Source:
    with tifffile.TiffFile(path) as tiff:
        if tiff.is_geotiff and not level:
            return open_geotiff(path)
        series = tiff.series[0]
        page, labels = series.keyframe, list(series.axes.lower())
        samples = labels.index("s") if "s" in labels else None
        check_shape(
            tuple(n for axis, n in enumerate(series.shape) if axis != samples), page.samplesperpixel
        )
        _check_whole(tiff, page)
        if page.compression not in tifffile.TIFF.DECOMPRESSORS:
            require("imagecodecs", "files")
        if not 0 <= level < len(series.levels):
            raise ValueError(
                f"it has no level {level}: its levels are 0 to {len(series.levels) - 1}"
            )
        arrays = [
            FileArray(
                partial(
                    _pixels,
                    path,
                    number,
                    part.nbytes <= _SMALL and part.ndim <= 2 + (samples is not None),
                ),
                part.shape,
                part.dtype,
            )
            for number, part in enumerate(series.levels)
        ]
        alpha = (
            series.shape[-1] == 4
            and labels[-1] == "s"
            and any(kind in _ALPHA for kind in page.extrasamples)
        )
        source = described(path, arrays[0], labels, _sizes(tiff, page), samples, alpha)
    return source.at_level(arrays[level]) if level else source


def _check_whole(tiff: Any, page: Any) -> None:
    ends = (
        start + size for start, size in zip(page.dataoffsets, page.databytecounts, strict=False)
    )
    too_few = len(page.dataoffsets) < page.chunked[0] or (
        page.compression == 1 and 0 < 8 * sum(page.databytecounts) < page.size * page.bitspersample
    )
    if too_few or max(ends, default=0) > tiff.filehandle.size:
        raise ValueError("it is cut short: its header promises more pixels than it holds")


def _pixels(path: Path, level: int, at_once: bool) -> Any:
    if at_once:
        return tifffile.imread(path, level=level)
    return require("zarr", "files").open(tifffile.imread(path, level=level, aszarr=True), mode="r")


def _sizes(tiff: Any, page: Any) -> dict[str, Size]:
    if tiff.is_ome:
        images = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]
        pixels = (images[0] if isinstance(images, list) else images)["Pixels"]
        names = {
            "x": "PhysicalSizeX",
            "y": "PhysicalSizeY",
            "z": "PhysicalSizeZ",
            "t": "TimeIncrement",
        }
        return {
            axis: (float(pixels[name]), pixels.get(f"{name}Unit", "s" if axis == "t" else "µm"))
            for axis, name in names.items()
            if name in pixels
        }
    across, down = (1 / value if value else 0.0 for value in page.resolution)
    if tiff.is_imagej and "unit" in (about := tiff.imagej_metadata):
        unit = about["unit"]
        return {
            "x": (across, unit),
            "y": (down, about.get("yunit", unit)),
            "z": (about.get("spacing", 1.0), about.get("zunit", unit)),
            "t": (about.get("finterval", 0.0), about.get("tunit", "s")),
        }
    # Dots per inch describe a screen or a printer, not the specimen.
    unit = {3: "cm", 4: "mm", 5: "µm"}.get(page.resolutionunit)
    if unit is None:
        return {}
    to_micrometres = {"cm": 1e4, "mm": 1e3, "µm": 1}[unit]
    return {"x": (across * to_micrometres, "µm"), "y": (down * to_micrometres, "µm")}
