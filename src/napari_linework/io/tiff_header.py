"""What a TIFF file says about itself, and whether the file bears that out."""

import math
import struct
from typing import Any

import tifffile

from napari_linework.io.axes import Size
from napari_linework.planes import check_shape

_MICROMETRES = {3: 1e4, 4: 1e3, 5: 1.0}  # by resolution unit; inches describe a screen or a printer
_OME_SIZES = {
    "x": "PhysicalSizeX",
    "y": "PhysicalSizeY",
    "z": "PhysicalSizeZ",
    "t": "TimeIncrement",
}


def check_claims(tiff: Any) -> None:
    """Refuse a file past the limits or cut short, before tifffile makes a list of its frames."""
    planes = sum(
        math.prod(pixels.get(f"Size{axis}", 1) for axis in "ZCT") for pixels in _ome_pixels(tiff)
    )
    check_shape((planes or 1, tiff.pages.first.imagelength, tiff.pages.first.imagewidth), 1)
    _check_whole(tiff)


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


def pixel_sizes(tiff: Any, number: int) -> dict[str, Size]:
    """The size of a pixel along the axes of one series."""
    if tiff.series[number].kind == "ome":
        return _ome_sizes(_ome_pixels(tiff)[number])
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


def have_one_pixel_size(tiff: Any, numbers: list[int]) -> bool:
    if tiff.series[0].kind != "ome":
        return len({tiff.series[number].keyframe.resolution for number in numbers}) == 1
    images = _ome_pixels(tiff)
    return (
        len({(images[n].get("PhysicalSizeX"), images[n].get("PhysicalSizeY")) for n in numbers})
        == 1
    )


def _ome_pixels(tiff: Any) -> list[dict[str, Any]]:
    images = tifffile.xml2dict(tiff.ome_metadata)["OME"].get("Image", []) if tiff.is_ome else []
    return [image["Pixels"] for image in (images if isinstance(images, list) else [images])]


def _ome_sizes(pixels: dict[str, Any]) -> dict[str, Size]:
    return {
        axis: (float(pixels[name]), pixels.get(f"{name}Unit", "s" if axis == "t" else "µm"))
        for axis, name in _OME_SIZES.items()
        if name in pixels
    }
