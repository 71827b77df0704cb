"""What an OME-TIFF's XML says: pixel sizes, and which files each image is spread over."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import tifffile

from napari_linework.io.axes import Size

Pixels = dict[str, Any]
"""The XML element that describes one image."""

_SIZES = {"x": "PhysicalSizeX", "y": "PhysicalSizeY", "z": "PhysicalSizeZ", "t": "TimeIncrement"}


def all_images(tiff: Any) -> list[Pixels]:
    """Each file of a set describes the images of the whole set."""
    return [image["Pixels"] for image in _listed(_root(tiff).get("Image", []))]


def own_series(tiff: Any) -> dict[int, Pixels]:
    """tifffile's series that have frames in this file, by number, with what the XML says of them.

    A copy that has no UUID still names its original, and then all series count.
    """
    if tiff.series[0].kind != "ome":
        return {number: {} for number in range(len(tiff.series))}
    numbers = [
        number
        for number, series in enumerate(tiff.series)
        if any(page is not None and page.parent is tiff for page in series)
    ]
    if numbers and (images := _own_images(tiff)):
        return dict(zip(numbers, images, strict=False))
    return dict(enumerate(all_images(tiff)[: len(tiff.series)]))


def check_companions(tiff: Any) -> None:
    """tifffile would fill a missing file's frames with zeros, in which nothing is found."""
    for image in _own_images(tiff):
        for name in _files(tiff, image):
            if not Path(tiff.filehandle.dirname, name).exists():
                raise ValueError(f"some of its frames are in {name}, which is not beside it")


def files_read_with(path: Path) -> frozenset[Path]:
    """The files that opening this one reads frames from."""
    with tifffile.TiffFile(path) as tiff:
        names = {name for image in _own_images(tiff) for name in _files(tiff, image)}
    return frozenset((path.parent / name).resolve() for name in names | {path.name})


def sizes_of(image: Pixels) -> dict[str, Size]:
    return {
        axis: (float(image[name]), image.get(f"{name}Unit", "s" if axis == "t" else "µm"))
        for axis, name in _SIZES.items()
        if name in image
    }


def _own_images(tiff: Any) -> list[Pixels]:
    return [image for image in all_images(tiff) if tiff.filename in _files(tiff, image)]


def _files(tiff: Any, image: Pixels) -> set[str]:
    """A file knows itself by its UUID, so it may have been renamed."""
    own = _root(tiff).get("UUID")
    links = [data.get("UUID") if data else None for data in _listed(image.get("TiffData", []))]
    return {
        str(link["FileName"])
        if isinstance(link, dict) and link.get("value") != own
        else tiff.filename
        for link in links
    }


def _root(tiff: Any) -> dict[str, Any]:
    return _parsed(tiff.ome_metadata) if tiff.is_ome else {}


@lru_cache(1)
def _parsed(xml: str) -> dict[str, Any]:
    return dict(tifffile.xml2dict(xml)["OME"])


def _listed(elements: Any) -> list[Any]:
    return elements if isinstance(elements, list) else [elements]
