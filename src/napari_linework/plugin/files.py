"""What napari's Open and Save call."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from napari.layers import Image, Layer

from napari_linework.io.export import save_sheets
from napari_linework.io.images import is_image, open_image
from napari_linework.io.native import FORMAT, read_native
from napari_linework.plugin.calibrate import remember_file
from napari_linework.plugin.layers import new_layer, placement_of, plain_sheet, transform_of
from napari_linework.plugin.live import KEY, LiveLayer
from napari_linework.plugin.sources import sheet_source
from napari_linework.sheets.sheet import MODES, OTHER, SEGMENTS, Sheet
from napari_linework.source import Source

_IN_MEMORY = 1 << 30
_CHUNK = 2048


def get_reader(path: str | list[str]) -> Callable[[str], list[Layer]] | None:
    if not isinstance(path, str):
        return None
    if is_image(Path(path)):
        return lambda path: [image_layer(open_image(path))]
    with Path(path).open("rb") as file:
        start = file.read(256)
    is_ours = f'"{FORMAT}"'.encode() in start or path.lower().endswith(".linework.json")
    return read_layers if is_ours else None


def read_layers(path: str) -> list[Layer]:
    """The layers in one of our files, live again."""
    layers: list[Layer] = []
    lives: dict[tuple[str, str], LiveLayer] = {}
    for sheet in read_native(Path(path)):
        sheet = replace(sheet, name=sheet.name or f"{Path(sheet.image).stem} {sheet.kind}".strip())
        if sheet.kind == OTHER:
            layers.append(new_layer(sheet))
            continue
        lives[sheet.image, sheet.kind] = opened = LiveLayer(sheet)
        layers += [opened.layer] if opened.rest is None else [opened.layer, opened.rest]
    for (image, kind), opened in lives.items():
        if kind == MODES:
            opened.segments = lives.get((image, SEGMENTS))
    return layers


def image_layer(source: Source) -> Image:
    """A layer that shows a file rightly, with its pixel size and with bands as bands."""
    array, placement = source.array, source.frame.placement
    if np.prod(array.shape) * array.dtype.itemsize <= _IN_MEMORY:
        data = np.asarray(array[(slice(None),) * len(array.shape)])
    else:
        chunks = (1,) * (placement.ndim - 2) + (_CHUNK, _CHUNK) + array.shape[placement.ndim :]
        data = da.from_array(array, chunks, name=False, meta=np.empty(0, array.dtype), fancy=False)
    has_channels = len(array.shape) > placement.ndim
    is_rgb = has_channels and (
        source.channel_axis == "auto" or (array.shape[-1] == 3 and array.dtype == np.uint8)
    )
    if has_channels and not is_rgb:
        at = placement.ndim - 2
        data = (
            np.moveaxis(data, -1, at)
            if isinstance(source.channel_axis, int) and source.channel_axis > at
            else data
        )
        placement = placement.plain(
            (*placement.scale[:at], 1.0, *placement.scale[at:]),
            (*placement.units[:at], "pixel", *placement.units[at:]),
            (*placement.axis_labels[:at], "band", *placement.axis_labels[at:]),
        )
    layer = Image(data, rgb=is_rgb, name=Path(source.frame.name).stem, **transform_of(placement))
    remember_file(layer, source)
    return layer


def write_layers(path: str, layers: Sequence[tuple[Any, dict[str, Any], str]]) -> list[str]:
    """Save Shapes and Points layers. An image among them tells plain layers what they lie on."""
    images = [(data, meta) for data, meta, kind in layers if kind in ("image", "labels")]
    sheets: list[Sheet] = []
    pixels: dict[str, Any] = {}
    for data, meta, kind in layers:
        owner = meta["metadata"].get(KEY)
        if isinstance(owner, LiveLayer):
            sheets.append(sheet := owner.sheet)
            if owner.images:
                pixels[sheet.image] = sheet_source(owner.images, sheet, owner.level)
        elif kind in ("shapes", "points"):
            sheets.append(_on_image(plain_sheet(data, meta, kind), images))
    for data, meta in images:
        pixels.setdefault(meta["name"], data[0] if meta["multiscale"] else data)
    # napari's dialog has already asked about overwriting the file that was named.
    return [
        str(written) for written in save_sheets(Path(path), sheets, pixels, overwrite=Path(path))
    ]


def _on_image(sheet: Sheet, images: list[tuple[Any, dict[str, Any]]]) -> Sheet:
    for data, meta in images:
        if placement_of(meta).scale == sheet.placement.scale:
            shape = (data[0] if meta["multiscale"] else data).shape[: sheet.placement.ndim]
            return replace(sheet, image=meta["name"], image_shape=tuple(shape))
    return sheet
