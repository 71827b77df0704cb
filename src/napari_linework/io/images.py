"""Open an image file, with its calibration, without reading more of it than is needed."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from napari_linework.extras import require
from napari_linework.io.axes import check_level, described, undescribed
from napari_linework.io.lazy import FileArray
from napari_linework.io.ome_zarr import open_zarr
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
        raise ValueError(f"Cannot read {path}: {str(error) or type(error).__name__}") from error
    return source


def is_image(path: Path) -> bool:
    return path.suffix.lower() in _READERS


def files_of(path: Path) -> frozenset[Path]:
    """The files that hold an image. All the parts of a split OME-TIFF give the same answer."""
    if _READERS.get(path.suffix.lower()) is _tiff:
        from napari_linework.io.ome_tiff import files_read_with

        with suppress(Exception):  # opening it will say what is wrong
            return files_read_with(path)
    return frozenset([path.resolve()])


def _single(reader: Callable[[Path], Source]) -> Callable[[Path, int], Source]:
    def read(path: Path, level: int) -> Source:
        check_level(level, 1)
        return reader(path)

    return read


def _picture(path: Path) -> Source:
    """The pixels as stored, which is how napari shows them: it ignores the EXIF orientation."""
    from PIL import Image

    with Image.open(path) as picture:
        if picture.format == "PNG" and getattr(picture, "n_frames", 1) > 1:
            raise ValueError("it is an animation. Save its frames as a TIFF stack.")
        is_gray = picture.mode in ("1", "L", "I", "I;16", "F")
        mode = picture.mode if is_gray else "RGBA" if picture.has_transparency_data else "RGB"
        sample = np.asarray(Image.new(mode, (1, 1)))
        shape = (picture.height, picture.width, *sample.shape[2:])
        if not is_gray and ";16" in str(picture.tile[0][3]):  # Pillow would keep only the high byte
            return undescribed(path, FileArray(partial(_deep_colours, path), shape, np.uint16))
    return undescribed(path, FileArray(partial(_decoded, path, mode), shape, sample.dtype))


def _decoded(path: Path, mode: str) -> Any:
    from PIL import Image

    with Image.open(path) as picture:
        return np.asarray(picture if picture.mode == mode else picture.convert(mode))


def _deep_colours(path: Path) -> Any:
    pixels = require("imagecodecs", "files").png_decode(path.read_bytes())
    return pixels[..., [0, 0, 0, 1]] if pixels.shape[-1] == 2 else pixels


def _npy(path: Path) -> Source:
    opener = partial(np.load, path, mmap_mode="r")
    array = opener()
    return undescribed(path, FileArray(opener, array.shape, array.dtype))


def _mrc(path: Path) -> Source:
    with require("mrcfile", "files").mmap(path, permissive=True) as mrc:
        if mrc.data is None:
            raise ValueError("it is cut short, or is no MRC file")
        shape, dtype, offset = mrc.data.shape, mrc.data.dtype, mrc.data.offset
        if dtype == np.int8 and mrc.header.dmax > 127:  # IMOD and others store unsigned bytes so
            dtype = np.dtype(np.uint8)
        sizes = {axis: (float(mrc.voxel_size[axis]), "angstrom") for axis in "xyz"}
    array = FileArray(partial(np.memmap, path, dtype, "r", offset, shape), shape, dtype)
    return described(path, array, list("tzyx"[-len(shape) :]), sizes)


def _tiff(path: Path, level: int) -> Source:
    from napari_linework.io.tiff import open_tiff

    return open_tiff(path, level)


_READERS = {
    **dict.fromkeys((".png", ".jpg", ".jpeg"), _single(_picture)),
    **dict.fromkeys((".tif", ".tiff", ".btf"), _tiff),
    **dict.fromkeys((".mrc", ".mrcs"), _single(_mrc)),
    ".zarr": open_zarr,
    ".npy": _single(_npy),
}
