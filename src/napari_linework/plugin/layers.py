"""Between sheets and napari's layers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from napari.layers import Layer, Points, Shapes, Vectors

from napari_linework.calibration.georeference import Georeference
from napari_linework.calibration.placement import Placement, as_matrix
from napari_linework.geometry import Floats
from napari_linework.sheets.sheet import COLOURS, MODES, OTHER, Sheet

TRANSFORM = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")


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
    layer = Shapes(
        list(sheet.vertices) or None,
        shape_type=sheet.types or "line",
        edge_color=colour,
        face_color="transparent",
        edge_width=stroke_width(sheet),
        opacity=0.9,
        **common,
    )
    layer.current_edge_color, layer.current_face_color = colour, "transparent"
    return layer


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
