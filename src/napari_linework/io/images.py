"""Open an image file, with its calibration, without reading more of it than is needed."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_linework.extras import require
from napari_linework.io.axes import described
from napari_linework.io.lazy import FileArray
from napari_linework.planes import as_stack
from napari_linework.source import Source


def open_image(path: str | os.PathLike[str], *, level: int = 0) -> Source:
    """Open a PNG, JPEG, TIFF, OME-TIFF, GeoTIFF, Zarr, OME-Zarr, MRC or .npy image.

    `level` picks a level of a pyramid. Coordinates are in full-resolution pixels all the same.

    Raises
    ------
    ValueError
        If the file is no such image, is damaged or is past the limits. The message names it.
    ImportError
        If a library is missing. The message names the extra that installs it.
    """
    path = Path(path).absolute()
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist")
    if not is_image(path):
        raise ValueError(f"Cannot read {path}: its name ends in none of {', '.join(_READERS)}")
    try:
        source = _READERS[path.suffix.lower()](path, level)
        as_stack(source.array, source.channel_axis)
    except (ImportError, PermissionError):
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise ValueError(f"Cannot read {path}: {error or type(error).__name__}") from error
    return source


def is_image(path: Path) -> bool:
    return path.suffix.lower() in _READERS


def _single(reader: Callable[[Path], Source]) -> Callable[[Path, int], Source]:
    def read(path: Path, level: int) -> Source:
        if level:
            raise ValueError(f"it has no level {level}, as it is no pyramid")
        return reader(path)

    return read


def _plain(path: Path, array: Any) -> Source:
    """An array that says nothing about its axes."""
    stack = as_stack(array)
    labels = [str(axis) for axis in range(-len(stack.shape), 0)] + ["s"] * (
        stack.channel_axis is not None
    )
    return described(path, array, labels, {}, stack.channel_axis, stack.has_alpha)


def _picture(path: Path) -> Source:
    """The pixels as stored, which is how napari shows them: it ignores the EXIF orientation."""
    from PIL import Image

    with Image.open(path) as picture:
        is_gray = picture.mode in ("1", "L", "I", "I;16", "F")
        mode = picture.mode if is_gray else "RGBA" if picture.has_transparency_data else "RGB"
        sample = np.asarray(Image.new(mode, (1, 1)))
        shape = (picture.height, picture.width, *sample.shape[2:])
    return _plain(path, FileArray(partial(_decoded, path, mode), shape, sample.dtype))


def _decoded(path: Path, mode: str) -> Any:
    from PIL import Image

    with Image.open(path) as picture:
        return np.asarray(picture.convert(mode))


def _npy(path: Path) -> Source:
    opener = partial(np.load, path, mmap_mode="r")
    array = opener()
    return _plain(path, FileArray(opener, array.shape, array.dtype))


def _mrc(path: Path) -> Source:
    with require("mrcfile", "files").mmap(path, permissive=True) as mrc:
        if mrc.data is None:
            raise ValueError("it is cut short, or is no MRC file")
        shape, dtype, offset = mrc.data.shape, mrc.data.dtype, mrc.data.offset
        sizes = {axis: (float(mrc.voxel_size[axis]), "angstrom") for axis in "xyz"}
    array = FileArray(partial(np.memmap, path, dtype, "r", offset, shape), shape, dtype)
    return described(path, array, list("tzyx"[-len(shape) :]), sizes)


def _tiff(path: Path, level: int) -> Source:
    from napari_linework.io.tiff import open_tiff

    return open_tiff(path, level)


def _zarr(path: Path, level: int) -> Source:
    zarr = require("zarr", "files")
    root = zarr.open(path, mode="r")
    if isinstance(root, zarr.Array):
        return _single(partial(_plain, array=root))(path, level)
    attributes = dict(root.attrs)
    pyramids = attributes.get("ome", attributes).get("multiscales")
    if not pyramids:
        raise ValueError("it is a Zarr group without an OME-Zarr image")
    pyramid, datasets = pyramids[0], pyramids[0]["datasets"]
    if not 0 <= level < len(datasets):
        raise ValueError(f"it has no level {level}: its levels are 0 to {len(datasets) - 1}")
    array = root[datasets[0]["path"]]
    axes = [
        axis if isinstance(axis, dict) else {"name": axis} for axis in pyramid.get("axes", "tczyx")
    ]
    steps = datasets[0].get("coordinateTransformations", []) + pyramid.get(
        "coordinateTransformations", []
    )
    scale = np.prod([np.ones(len(axes)), *(step["scale"] for step in steps if "scale" in step)], 0)
    sizes = {
        axis["name"]: (size, axis.get("unit", "")) for axis, size in zip(axes, scale, strict=True)
    }
    labels = [axis["name"] for axis in axes]
    source = described(path, array, labels, sizes, len(labels) - 1 if labels[-1] == "c" else None)
    return source.at_level(root[datasets[level]["path"]]) if level else source


_READERS = {
    **dict.fromkeys((".png", ".jpg", ".jpeg"), _single(_picture)),
    **dict.fromkeys((".tif", ".tiff", ".btf"), _tiff),
    **dict.fromkeys((".mrc", ".mrcs"), _single(_mrc)),
    ".zarr": _zarr,
    ".npy": _single(_npy),
}
