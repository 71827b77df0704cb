"""A row for each shape: the CSV file, and the attributes of the other formats."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from napari_linework.sheets.sheet import SEGMENTS, Sheet, stacked

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def plane_indices(sheet: Sheet) -> np.ndarray:
    """(N, ndim - 2): the plane of each shape."""
    firsts = np.reshape([shape[0] for shape in sheet.vertices], (len(sheet), sheet.placement.ndim))
    return np.rint(firsts[:, sheet.other_axes]).astype(int)


def frames(sheet: Sheet) -> np.ndarray:
    """The number of each shape's plane, counted from 0 with the last axis running fastest."""
    indices = plane_indices(sheet)
    sizes = (
        np.array(sheet.image_shape)[sheet.other_axes]
        if sheet.image_shape
        else indices.max(0, initial=0) + 1
    )
    return indices @ np.cumprod([1, *sizes[:0:-1]])[::-1][: len(sizes)]


def attributes(sheet: Sheet) -> pd.DataFrame:
    """The features, with where each shape is from and the unit of its measurements."""
    where: dict[str, Any] = {"file": sheet.image, "frame": frames(sheet)}
    if len(sheet.other_axes) > 1:
        for axis, indices in zip(sheet.other_axes, plane_indices(sheet).T, strict=True):
            where[f"index_{sheet.placement.axis_labels[axis].lstrip('-') or axis}"] = indices
    where |= {"kind": sheet.kind, "unit": sheet.unit}
    return _beside(pd.DataFrame(where, index=range(len(sheet))), sheet.features)


def _beside(ours: pd.DataFrame, features: pd.DataFrame) -> pd.DataFrame:
    """A user's column keeps its values under another name if we need that one."""
    return pd.concat(
        [ours, features.rename(columns={name: f"{name} (own)" for name in ours})], axis=1
    )


def write_csv(path: Path, sheets: Sequence[Sheet]) -> None:
    tables = [_with_vertices(sheet) for sheet in sheets]
    table = stacked(*tables) if tables else pd.DataFrame(columns=["file", "frame", "kind", "unit"])
    for name in table.columns[[kind.kind not in "biuf" for kind in table.dtypes]]:
        table[name] = table[name].astype(object).map(_as_text)
    # The byte-order mark is what makes Excel read µm as UTF-8.
    table.rename(columns=_as_text).to_csv(
        path, index=False, encoding="utf-8-sig", errors="backslashreplace"
    )


def _with_vertices(sheet: Sheet) -> pd.DataFrame:
    count = max(
        (len(shape) for shape in sheet.vertices if len(shape) <= 4),
        default=2 if sheet.kind == SEGMENTS else 4,
    )
    points = np.full((len(sheet), count, 2), np.nan)
    for corners in range(1, count + 1):
        rows, shapes = sheet.planar(corners)
        points[rows, :corners] = shapes
    names = [f"{axis}_{corner}" for corner in range(count) for axis in ("row", "col")]
    vertices = pd.DataFrame(points.reshape(len(sheet), 2 * count), columns=names)
    if any(len(shape) > 4 for shape in sheet.vertices):
        flat = (shape[:, list(sheet.axes)].tolist() for shape in sheet.vertices)
        vertices["vertices"] = [str(shape) if len(shape) > 4 else "" for shape in flat]
    table = _beside(vertices, attributes(sheet))
    return table[[*table.columns[vertices.shape[1] :], *vertices.columns]]


def _as_text(value: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    return (
        f"'{value}"
        if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
        else value
    )
