"""Formats that belong to one image: ImageJ ROIs, oriented-box labels and overlays."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_linework.extras import require
from napari_linework.geometry import outline
from napari_linework.io.tables import frames, plane_indices
from napari_linework.pipeline.tiles import cut
from napari_linework.planes import Stack
from napari_linework.sheets.sheet import COLOURS, MODES, Sheet

_LARGEST, _SMALLEST = 4096, 768
_OPEN_ROIS = {"line": "LINE", "path": "POLYLINE", "point": "POINT"}


def write_rois(path: Path, sheets: Sequence[Sheet]) -> None:
    roifile = require("roifile", "files")
    roifile.roiwrite(path, (roi for sheet in sheets for roi in _rois(roifile, sheet)), mode="w")


def _rois(roifile: Any, sheet: Sheet) -> Iterator[Any]:
    """ImageJ counts a line's coordinates from pixel centres, and an area's from pixel corners."""
    rows = zip(sheet.vertices, sheet.types, sheet.features["id"], _positions(sheet), strict=True)
    for shape, kind, number, position in rows:
        points = outline(shape[:, list(sheet.axes)], kind)[:, ::-1] + 0.5 * (kind not in _OPEN_ROIS)
        roi = roifile.ImagejRoi.frompoints(points, name=f"{sheet.kind}-{number}", **position)
        roi.roitype = roifile.ROI_TYPE[_OPEN_ROIS.get(kind, "POLYGON")]
        if kind == "line":
            roi.x1, roi.y1, roi.x2, roi.y2 = points.ravel().tolist()
            roi.n_coordinates, roi.integer_coordinates, roi.subpixel_coordinates = 0, None, None
        yield roi


def _positions(sheet: Sheet) -> list[dict[str, int]]:
    """Each shape's place in a hyperstack, or else in a plain stack."""
    labels = [sheet.placement.axis_labels[axis] for axis in sheet.other_axes]
    if len(labels) > 1 and set(labels) <= set("czt"):
        indices = plane_indices(sheet).tolist()
        return [
            dict.fromkeys("czt", 0) | dict(zip(labels, index, strict=True)) for index in indices
        ]
    return [{"position": frame} if labels else {} for frame in frames(sheet).tolist()]


def write_yolo(path: Path, sheets: Sequence[Sheet]) -> None:
    """A line for each box: class 0, and its corners as shares of the image's width and height."""
    lines = []
    for sheet in sheets:
        if not sheet.image_shape:
            raise ValueError(
                "YOLO labels need the image's size. Save the image layer along with them."
            )
        size = np.array(sheet.image_shape)[list(sheet.axes)]
        for box in sheet.planar(4)[1]:
            corners = ((box + 0.5) / size).clip(0, 1)[:, ::-1]
            lines.append(" ".join(["0", *(f"{value:.7f}" for value in corners.ravel())]) + "\n")
    path.write_text("".join(lines), encoding="ascii")


def write_overlay(
    path: Path, sheets: Sequence[Sheet], stack: Stack, index: tuple[int, ...]
) -> None:
    """The shapes drawn on one plane, which is scaled to fit a screen."""
    from PIL import Image, ImageDraw

    picture = Image.fromarray(_thumbnail(stack, index)).convert("RGB")
    full = (
        np.array(sheets[0].image_shape)[list(sheets[0].axes)]
        if sheets[0].image_shape
        else np.array(stack.shape[-2:])
    )
    grow = max(_SMALLEST // max(picture.size), 1)
    size = np.array(picture.size) * grow
    smooth = 2 if size.max() <= _LARGEST // 2 else 1  # drawn large and reduced, for antialiasing
    picture = picture.resize(tuple(size * smooth), Image.Resampling.BICUBIC)
    pen, zoom = ImageDraw.Draw(picture), size * smooth / full[::-1]
    for sheet in sheets:
        for shape, kind in zip(sheet.vertices, sheet.types, strict=True):
            points = (outline(shape[:, list(sheet.axes)], kind)[:, ::-1] + 0.5) * zoom - 0.5
            if sheet.kind == MODES or kind == "point":
                pen.ellipse([*(points[0] - 2 * smooth), *(points[0] + 2 * smooth)], COLOURS[MODES])
            else:
                closed = points if kind in ("line", "path") else np.r_[points, points[:1]]
                pen.line(closed.ravel().tolist(), COLOURS[sheet.kind], smooth + 1)
    picture.reduce(smooth).save(path, "PNG", compress_level=1)


def _thumbnail(stack: Stack, index: tuple[int, ...]) -> NDArray[np.uint8]:
    height, width = stack.shape[-2:]
    stride, channels = -(-max(height, width) // _LARGEST), 3 if stack.channels >= 3 else 1
    small = np.empty((-(-height // stride), -(-width // stride), channels), np.float32)
    for block in cut((height, width), (_LARGEST, _LARGEST), 0):
        plane = stack.read(index, *block.core)
        kept = tuple(slice(-span.start % stride, None, stride) for span in block.core)
        pixels = plane.pixels[kept][..., :channels].astype(np.float32)
        if plane.valid is not None:
            pixels[~plane.valid[kept]] = np.nan
        top, left = (-(-span.start // stride) for span in block.core)
        small[top : top + len(pixels), left : left + pixels.shape[1]] = pixels
    sample = small[:: 1 + len(small) // 512, :: 1 + small.shape[1] // 512]
    values = sample[np.isfinite(sample)]
    low, high = np.percentile(values, [0.2, 99.8]) if values.size else (0, 1)
    if high <= low:
        low, high = np.nanmin(small, initial=low), np.nanmax(small, initial=high)
    shades = np.nan_to_num((small - low) / ((high - low) or 1)).clip(0, 1) * 255
    return shades.astype(np.uint8).reshape(small.shape[: 2 + (channels == 3)])
