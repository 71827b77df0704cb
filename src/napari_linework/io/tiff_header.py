"""What a TIFF file says about itself, and whether the file bears that out."""

import math
import struct
from typing import Any

from napari_linework.io.axes import Size
from napari_linework.io.ome_tiff import Pixels, all_images, check_companions, sizes_of
from napari_linework.planes import check_shape

_MICROMETRES = {3: 1e4, 4: 1e3, 5: 1.0}  # by resolution unit; inches describe a screen or a printer
_HEADER_BYTES = 1 << 16


def check_claims(tiff: Any) -> None:
    """Refuse a file past the limits or cut short, before tifffile makes a list of its frames."""
    planes = sum(
        math.prod(pixels.get(f"Size{axis}", 1) for axis in "ZCT") for pixels in all_images(tiff)
    )
    planes = max(planes, _imagej_frames(tiff))
    check_shape((planes, tiff.pages.first.imagelength, tiff.pages.first.imagewidth), 1)
    check_companions(tiff)
    # tifffile only logs that a file is cut short, and goes on with the frames that are left.
    ends_are_whole = _is_whole(tiff.pages.first) and _is_whole(tiff.pages[-1])
    if _links_past_end(tiff) or not ends_are_whole or _lost_its_frames(tiff):
        raise ValueError("it is cut short: its header promises more pixels than it holds")


def _imagej_frames(tiff: Any) -> int:
    return int(tiff.imagej_metadata.get("images", 1)) if tiff.is_imagej else 1


def _links_past_end(tiff: Any) -> bool:
    if (place := tiff.pages.next_page_offset) is None:
        return False
    tiff.filehandle.seek(place)
    link = tiff.filehandle.read(tiff.tiff.offsetsize).ljust(tiff.tiff.offsetsize, b"\0")
    return bool(struct.unpack(tiff.tiff.offsetformat, link)[0] >= tiff.filehandle.size)


def _lost_its_frames(tiff: Any) -> bool:
    """ImageJ gives a large stack one page only. If frames are missing, tifffile reads just that."""
    if _imagej_frames(tiff) == 1 or tiff.series[0].size > tiff.pages.first.size:
        return False
    return bool(tiff.filehandle.size > 2 * tiff.pages.first.nbytes + _HEADER_BYTES)


def _is_whole(frame: Any) -> bool:
    starts, sizes, page = frame.dataoffsets, frame.databytecounts, frame.keyframe
    end = max((start + size for start, size in zip(starts, sizes, strict=False)), default=0)
    too_small = page.compression == 1 and 8 * sum(sizes) < page.size * page.bitspersample
    is_sparse = 0 in sizes
    return (
        len(starts) >= page.chunked[0]
        and end <= page.parent.filehandle.size
        and (is_sparse or not too_small)
    )


def pixel_sizes(tiff: Any, series: Any, image: Pixels) -> dict[str, Size]:
    """The size of a pixel along the axes of one series."""
    if series.kind == "ome":
        return sizes_of(image)
    page = series.keyframe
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


def have_one_pixel_size(tiff: Any, images: dict[int, Pixels]) -> bool:
    if tiff.series[0].kind != "ome":
        return len({tiff.series[number].keyframe.resolution for number in images}) == 1
    sizes = {(image.get("PhysicalSizeX"), image.get("PhysicalSizeY")) for image in images.values()}
    return len(sizes) == 1
