"""Between sheets and napari's layers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Layer, Points, Shapes, Vectors

from napari_linework.arrays import Floats
from napari_linework.calibration.georeference import Georeference
from napari_linework.calibration.placement import Placement, as_matrix
from napari_linework.sheets.sheet import COLOURS, DETECTED, MODES, OTHER, Sheet

TRANSFORM = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")
MAX_EDITABLE = 10_000
"""Past this many shapes napari's Shapes layer crawls, so the weakest go to a Vectors layer."""


def placement_of(
    layer: Layer | Mapping[str, Any], georeference: Georeference | None = None
) -> Placement:
    """The transform of a layer, or of the description that napari gives a writer."""
    parts = (
        layer if isinstance(layer, Mapping) else {name: getattr(layer, name) for name in TRANSFORM}
    )
    shear = np.asarray(parts["shear"], float)
    return Placement(
        tuple(map(float, parts["scale"])),
        tuple(map(float, parts["translate"])),
        as_matrix(parts["rotate"]),
        tuple(
            shear[np.triu_indices(len(shear), 1)].tolist() if shear.ndim == 2 else shear.tolist()
        ),
        as_matrix(np.asarray(parts["affine"])),
        tuple(map(str, parts["units"])),
        tuple(map(str, parts["axis_labels"])),
        georeference,
    )


def transform_of(placement: Placement) -> dict[str, Any]:
    """The arguments that put a layer there."""
    parts = {name: getattr(placement, name) for name in TRANSFORM}
    arrays = {name: np.array(parts[name]) for name in ("rotate", "shear", "affine")}
    return parts | arrays | {"units": tuple(unit or "pixel" for unit in placement.units)}


def move_to(layer: Layer, placement: Placement) -> None:
    now = placement_of(layer)
    for name, value in transform_of(placement).items():
        if getattr(now, name) != getattr(placement, name):
            setattr(layer, name, value)


def stroke_width(sheet: Sheet) -> float:
    """In pixels of the image: thin enough to check a fit, and visible when the whole is in view."""
    size = (
        max((sheet.image_shape[axis] for axis in sheet.axes), default=0) if sheet.image_shape else 0
    )
    return float(np.clip(size / 600, 1, 4))


def new_layer(sheet: Sheet) -> Shapes | Points:
    """A plain layer of a sheet's shapes. It may be built in any thread."""
    ndim, colour = sheet.placement.ndim, COLOURS.get(sheet.kind, "white")
    common = {
        "name": sheet.name or None,
        "ndim": ndim,
        "features": sheet.features.copy(),
        **transform_of(sheet.placement),
    }
    if sheet.kind == MODES or (sheet.kind == OTHER and sheet.types[:1] == ["point"]):
        size = 4 * stroke_width(sheet)
        return Points(points_of(sheet), size=size, face_color=colour, border_width=0, **common)
    shapes, types = list(sheet.vertices) or None, sheet.types or "line"
    layer = Shapes(shapes, shape_type=types, opacity=0.9, **_style(sheet), **common)
    layer.current_edge_color, layer.current_face_color = colour, "transparent"
    return layer


def plain_sheet(data: Any, meta: Mapping[str, Any], layer_type: str) -> Sheet:
    """The sheet of a Shapes or Points layer that is not ours."""
    placement = placement_of(meta)
    vertices = [np.atleast_2d(np.asarray(shape, float)) for shape in data]
    types = list(meta["shape_type"]) if layer_type == "shapes" else ["point"] * len(vertices)
    features = meta["features"].reindex(range(len(types)))
    axes = placement.ndim - 2, placement.ndim - 1
    return Sheet(OTHER, vertices, types, features, placement, axes, name=meta["name"])


def editable_first(sheet: Sheet) -> tuple[Sheet, int]:
    """The sheet with the shapes that belong in the layer first, and how many those are."""
    if sheet.kind == MODES or len(sheet) <= MAX_EDITABLE:
        return sheet, len(sheet)
    by_hand = (sheet.features["origin"] != DETECTED).to_numpy()
    score = sheet.features.get("score", pd.Series(0.0, sheet.features.index)).to_numpy(float)
    return sheet.take(np.lexsort((-score, ~by_hand))), max(MAX_EDITABLE, int(by_hand.sum()))


def layer_for(sheet: Sheet) -> Shapes | Points:
    """The layer for a `LiveLayer` of this sheet. It may be built in any thread."""
    sheet, count = editable_first(sheet)
    return new_layer(sheet.take(np.arange(count)))


def places_in(held: Sheet, held_count: int, sheet: Sheet, count: int) -> np.ndarray:
    """For each of a sheet's first rows, the row of the very same shape in `held`, or -1."""
    old = zip(held.vertices[:held_count], held.types, strict=False)
    rows = {(shape.tobytes(), kind): row for row, (shape, kind) in enumerate(old)}
    new = zip(sheet.vertices[:count], sheet.types, strict=False)
    return np.array([rows.pop((shape.tobytes(), kind), -1) for shape, kind in new], int)


def refill(layer: Shapes | Points, held: Sheet, held_count: int, sheet: Sheet, count: int) -> Sheet:
    """Bring a layer from the first rows of `held` to those of a sheet.

    Building shapes is slow, so those that it has are kept. Returns the sheet in the layer's order.
    """
    layer.selected_data = set()
    move_to(layer, sheet.placement)
    if isinstance(layer, Points):
        layer.data = points_of(sheet)
        return sheet
    places = places_in(held, held_count, sheet, count)
    order = np.argsort(np.where(places < 0, held_count, places), kind="stable")
    sheet, kept = sheet.take(np.r_[order, count : len(sheet)]), int((places >= 0).sum())
    if kept:
        layer.remove(np.setdiff1d(np.arange(held_count), places).tolist())
    elif held_count:
        layer.data = []
    layer.add(sheet.vertices[kept:count], shape_type=sheet.types[kept:count], **_style(sheet))
    return sheet


def _style(sheet: Sheet) -> dict[str, Any]:
    colour = COLOURS.get(sheet.kind, "white")
    return {"edge_color": colour, "face_color": "transparent", "edge_width": stroke_width(sheet)}


def points_of(sheet: Sheet) -> Floats:
    return np.reshape(sheet.vertices, (len(sheet), sheet.placement.ndim))


def vectors_of(sheet: Sheet) -> Floats:
    """(N, 2, ndim) starts and steps that draw the sheet's lines and boxes."""
    parts = []
    for corners in (2, 4):
        shapes = np.reshape(
            [shape for shape in sheet.vertices if len(shape) == corners],
            (-1, corners, sheet.placement.ndim),
        )
        sides = np.stack([shapes, np.roll(shapes, -1, 1) - shapes], 2)
        parts.append(sides[:, : 1 if corners == 2 else 4].reshape(-1, 2, sheet.placement.ndim))
    return np.concatenate(parts)


def new_vectors(sheet: Sheet, name: str) -> Vectors:
    """An empty layer for showing shapes quickly, without editing them."""
    return Vectors(
        np.empty((0, 2, sheet.placement.ndim)),
        name=name,
        vector_style="line",
        edge_color=COLOURS[sheet.kind],
        edge_width=stroke_width(sheet),
        **transform_of(sheet.placement),
    )
