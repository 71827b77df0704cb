"""GeoPackage and GeoJSON, through pyogrio."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from napari_linework.arrays import Floats
from napari_linework.calibration.georeference import WGS84, Georeference
from napari_linework.calibration.placement import Placement
from napari_linework.extras import require
from napari_linework.geometry import outline
from napari_linework.io.tables import attributes
from napari_linework.sheets.sheet import MODES, RECTANGLES, SEGMENTS, Sheet, stacked

_GEOMETRY = {SEGMENTS: "LineString", RECTANGLES: "Polygon", MODES: "Point"}


def georeference_of(placement: Placement, axes: tuple[int, int], image: str) -> Georeference:
    geo = placement.georeference
    if geo is None or axes != (placement.ndim - 2, placement.ndim - 1):
        raise ValueError(
            f"{image or 'The image'} has no coordinate reference system, so its shapes have no"
            " place on a map. Save them as .csv or .json, in pixels."
        )
    return geo


def _on_map(sheet: Sheet) -> Georeference:
    return georeference_of(sheet.placement, sheet.axes, sheet.image)


def write_geopackage(path: Path, sheets: Sequence[Sheet]) -> None:
    """A layer for each kind of shape, in the coordinate system of the first image."""
    with _drafted(path) as draft:
        for kind in dict.fromkeys(sheet.kind for sheet in sheets):
            alike = [sheet for sheet in sheets if sheet.kind == kind]
            _write(draft, alike, _on_map(sheets[0]).crs, driver="GPKG", layer=kind)


def write_geojson(path: Path, sheets: Sequence[Sheet]) -> None:
    options = {"RFC7946": "YES", "COORDINATE_PRECISION": "10"}
    with _drafted(path) as draft:
        _write(
            draft, sheets, WGS84, driver="GeoJSON", layer=_text(path.stem), layer_options=options
        )


@contextmanager
def _drafted(path: Path) -> Iterator[Path]:
    """pyogrio reads a path as a URI, so one with a ! or a ; in it would be written elsewhere."""
    with TemporaryDirectory() as folder:
        yield (draft := Path(folder, f"shapes{path.suffix}"))
        shutil.copyfile(draft, path)


def _write(path: Path, sheets: Sequence[Sheet], crs: str, **options: Any) -> None:
    shapely, raw = require("shapely", "geo"), require("pyogrio.raw", "geo")
    shapes = [shape for sheet in sheets for shape in _geometries(sheet, crs)]
    table = stacked(*(attributes(_in_metres(sheet)) for sheet in sheets))
    kinds = {shape.geom_type for shape in shapes} or {_GEOMETRY[sheets[0].kind]}
    raw.write(
        path,
        shapely.to_wkb(np.array(shapes, object)),
        [_field(column) for _, column in table.items()],
        _field_names(table),
        geometry_type=kinds.pop() if len(kinds) == 1 else "Unknown",
        crs=crs,
        **options,
    )


def _in_metres(sheet: Sheet) -> Sheet:
    """On a map, measurements are the map's, whatever scale the layer was given."""
    geo, place = _on_map(sheet), sheet.placement
    scale, units = (*place.scale[:-2], *geo.pixel_size), (*place.units[:-2], "meter", "meter")
    return sheet.placed(place.plain(scale, units, place.axis_labels, geo))


def _geometries(sheet: Sheet, crs: str) -> list[Any]:
    shapely, geo = require("shapely", "geo"), _on_map(sheet)
    outlines = [
        outline(shape[:, -2:], kind)
        for shape, kind in zip(sheet.vertices, sheet.types, strict=True)
    ]
    if not outlines:
        return []
    places = np.split(
        geo.to_map(np.concatenate(outlines), crs), np.cumsum([len(o) for o in outlines])[:-1]
    )
    return [
        _geometry(shapely, points, kind) for points, kind in zip(places, sheet.types, strict=True)
    ]


def _geometry(shapely: Any, points: Floats, kind: str) -> Any:
    if kind == "point":
        return shapely.points(points[0])
    is_open = kind in ("line", "path") or len(points) < 3
    return shapely.linestrings(points) if is_open else shapely.polygons(points)


def _field(column: "pd.Series[Any]") -> np.ndarray:
    """A column in a type that GDAL has."""
    kind = column.dtype.kind
    too_large = kind == "u" and (column >= 2**63).any()
    if kind == "f" or too_large or (kind in "biu" and column.hasnans):
        return column.to_numpy(float, na_value=np.nan)
    if kind in "biu":
        return column.to_numpy(bool if kind == "b" else np.int64)
    cells = zip(column, column.isna(), strict=True)
    return np.array([None if missing else _text(value) for value, missing in cells], object)


def _text(value: Any) -> str:
    """A file's name may hold bytes that are no UTF-8."""
    return str(value).encode(errors="backslashreplace").decode()


def _field_names(table: pd.DataFrame) -> list[str]:
    """GeoPackage ignores case, and keeps two names for itself."""
    names, taken = [], {"fid", "geom"}
    for name in map(_text, table.columns):
        while name.lower() in taken:
            name += "_"
        names.append(name)
        taken.add(name.lower())
    return names
