"""Linework's own JSON format, which keeps a layer exactly. `docs/formats.md` describes it."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, FiniteFloat, ValidationError, model_validator

from napari_linework.calibration.placement import Placement
from napari_linework.io.documents import read_document
from napari_linework.sheets.sheet import MEASURED, MODES, OBSERVED, OTHER, Sheet

FORMAT, VERSION = "napari-linework", 1
MAX_BYTES = 2 << 30
_CORNERS = {
    "point": (1, 1),
    "line": (2, 2),
    "rectangle": (4, 4),
    "ellipse": (4, 4),
    "path": (2, math.inf),
    "polygon": (2, math.inf),
}

Vertices = list[list[Annotated[float, Field(ge=-1e12, le=1e12)]]]


def write_native(path: Path, sheets: Sequence[Sheet]) -> None:
    document = {
        "format": FORMAT,
        "version": VERSION,
        "layers": [_encoded(sheet) for sheet in sheets],
    }
    # Shapes become lists one at a time: all at once, they keep the garbage collector busy.
    text = json.dumps(document, allow_nan=False, default=np.ndarray.tolist)
    path.write_text(text, encoding="ascii")


def read_native(path: Path) -> list[Sheet]:
    """The sheets in a file. A file that is damaged, foreign or too new raises ValueError."""
    document = read_document(path, FORMAT, VERSION, MAX_BYTES)
    try:
        return [layer.sheet() for layer in _Document.model_validate(document).layers]
    except ValidationError as error:
        first = error.errors()[0]
        place = "/".join(map(str, first["loc"]))
        raise ValueError(f"{path} is damaged at {place}: {first['msg']}") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{path} is damaged: {error}") from error


def _encoded(sheet: Sheet) -> dict[str, Any]:
    return {
        "name": sheet.name,
        "kind": sheet.kind,
        "image": sheet.image,
        "image_shape": sheet.image_shape,
        "axes": sheet.axes,
        "placement": asdict(sheet.placement),
        "settings": dict(sheet.settings),
        "limits": {name: [_plain(end) for end in ends] for name, ends in sheet.limits.items()},
        "next_id": sheet.next_id,
        "types": sheet.types,
        "vertices": sheet.vertices,
        "rejected": sheet.rejected,
        "features": [_encoded_column(name, column) for name, column in sheet.features.items()],
    }


def _encoded_column(name: Any, column: "pd.Series[Any]") -> dict[str, Any]:
    encoded = {
        "name": _plain(name),
        "dtype": str(column.dtype),
        "values": [_plain(value) for value in column.tolist()],
    }
    if isinstance(column.dtype, pd.CategoricalDtype):
        encoded["categories"] = [_plain(value) for value in column.cat.categories]
        encoded["ordered"] = column.cat.ordered
    return encoded


def _plain(value: Any) -> Any:
    """A cell as strict JSON holds it. Infinities become text that reads back as a float."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, str | int):
        return value
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    return None if pd.isna(value) else str(value)


class _Column(BaseModel):
    name: str | int | float
    dtype: Annotated[
        str,
        Field(
            pattern=r"^(?i:bool|boolean|u?int\d+|float\d+|object|str|string|category|(datetime|timedelta)64\[.*\])$"
        ),
    ]
    values: list[Any]
    categories: list[Any] = []
    ordered: bool = False

    def series(self) -> "pd.Series[Any]":
        if self.dtype == "category":
            return pd.Series(pd.Categorical(self.values, self.categories, self.ordered))
        values = self.values
        if self.dtype.lower().startswith("float"):
            values = [math.nan if value is None else float(value) for value in values]
        return pd.Series(
            values, dtype=object if self.dtype == "str" and pd.__version__ < "3" else self.dtype
        )


class _Layer(BaseModel):
    name: str
    kind: Literal["segments", "rectangles", "modes", "other"]
    image: str
    image_shape: tuple[Annotated[int, Field(ge=0)], ...]
    axes: tuple[int, int]
    placement: Placement
    settings: dict[str, str | bool | int | FiniteFloat | None]
    limits: dict[str, tuple[float, float]]
    next_id: Annotated[int, Field(ge=0, lt=2**53)]
    types: list[str]
    vertices: list[Vertices]
    rejected: list[Vertices]
    features: list[_Column]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        self.placement.check()
        ndim, count = self.placement.ndim, len(self.vertices)
        if len(set(self.axes) & set(range(ndim))) != 2 or len(self.image_shape) not in (0, ndim):
            raise ValueError("its axes do not fit its placement")
        if {len(self.types), *(len(column.values) for column in self.features)} != {count}:
            raise ValueError("its shapes, types and features differ in number")
        for kind, shape in zip(self.types, self.vertices, strict=True):
            least, most = _CORNERS.get(kind, (1, 0))
            if (
                not least <= len(shape) <= most
                or (kind == "point") != (self.types[0] == "point")
                or (self.kind != OTHER and (kind == "point") != (self.kind == MODES))
            ):
                raise ValueError(f"it has a {kind!r} with {len(shape)} vertices")
        if any(
            not shape or {len(point) for point in shape} != {ndim}
            for shape in self.vertices + self.rejected
        ):
            raise ValueError(f"not every vertex has {ndim} coordinates")
        return self

    def sheet(self) -> Sheet:
        features = pd.DataFrame(
            {column.name: column.series() for column in self.features}, index=range(len(self.types))
        )
        if self.kind != OTHER:
            _check_own_columns(features, self.kind, self.next_id)
        vertices, rejected = (
            [np.array(shape) for shape in shapes] for shapes in (self.vertices, self.rejected)
        )
        return Sheet(
            self.kind, vertices, self.types, features, self.placement, self.axes, self.image,
            self.image_shape, self.settings, rejected, self.limits, self.next_id, self.name,
        )  # fmt: skip


def _check_own_columns(features: pd.DataFrame, kind: str, next_id: int) -> None:
    for name in ("id", *MEASURED[kind], "origin"):
        if name not in features:
            raise ValueError(f"the feature {name!r} is missing")
    for name in ("id", *MEASURED[kind], *OBSERVED[kind]):
        if name in features and features[name].dtype.kind not in "iuf":
            raise ValueError(f"the feature {name!r} is not a number")
    if not (features["id"].is_unique and (features["id"] < next_id).all()):
        raise ValueError("its ids are not unique")


class _Document(BaseModel):
    layers: list[_Layer]
