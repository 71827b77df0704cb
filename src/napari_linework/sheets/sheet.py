"""One layer's worth of shapes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from napari_linework import geometry
from napari_linework.arrays import Flags, Floats
from napari_linework.calibration.placement import Placement
from napari_linework.results import Modes, Rectangles, Segments

SEGMENTS, RECTANGLES, MODES = "segments", "rectangles", "modes"
OTHER = "other"
"""The kind of a layer that Linework neither made nor measures."""
DETECTED, EDITED, MANUAL = "detected", "edited", "manual"
MEASURED = {
    SEGMENTS: ("length", "angle"),
    RECTANGLES: ("centre_row", "centre_col", "length", "width", "angle", "area", "skew"),
    MODES: (),
    OTHER: (),
}
"""The columns that follow from a shape's vertices."""
OBSERVED = {
    SEGMENTS: ("contrast", "width", "score", "mode", "label"),
    RECTANGLES: ("support_0", "support_1", "support_2", "support_3", "score"),
    MODES: ("rho", "theta", "votes", "segments"),
    OTHER: (),
}
"""The columns that came from the image, and that an edit makes unknown."""
SHAPE_TYPES = {SEGMENTS: "line", RECTANGLES: "rectangle", MODES: "point"}
COLOURS = {SEGMENTS: "#00e5ff", RECTANGLES: "#ffd400", MODES: "#ff4fd8"}
_IN_UNITS = ("length", "width", "area")

Rows = NDArray[np.intp] | Flags | Sequence[int]


@dataclass(frozen=True, eq=False)
class Sheet:
    """Shapes with their features, their place in the world, and what is known of how they came."""

    kind: str
    vertices: list[Floats]
    """For each shape, (K, ndim) pixel coordinates."""
    types: list[str]
    features: pd.DataFrame
    placement: Placement
    axes: tuple[int, int]
    """The axes that are a plane's rows and columns."""
    image: str = ""
    """The name of the layer or file that was searched."""
    image_shape: tuple[int, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    rejected: list[Floats] = field(default_factory=list)
    """Detections that the user deleted or changed, which another run must not bring back."""
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """The range of each feature that is shown. A range of angles may wrap, as (175, 5) does."""
    next_id: int = 0
    """No shape has ever had this id or a higher one."""
    name: str = ""
    """The layer's name."""

    def __len__(self) -> int:
        return len(self.vertices)

    @property
    def unit(self) -> str:
        return self.placement.unit(self.axes)

    @property
    def other_axes(self) -> list[int]:
        return [axis for axis in range(self.placement.ndim) if axis not in self.axes]

    @property
    def user_columns(self) -> list[Any]:
        ours = {"id", "origin", *MEASURED[self.kind], *OBSERVED[self.kind]}
        return [name for name in self.features if name not in ours]

    def take(self, rows: Rows) -> "Sheet":
        numbers = np.arange(len(self))[np.asarray(rows, None if len(rows) else np.intp)]
        return replace(
            self,
            vertices=[self.vertices[number] for number in numbers],
            types=[self.types[number] for number in numbers],
            features=self.features.iloc[numbers].reset_index(drop=True),
        )

    def plus(self, other: "Sheet") -> "Sheet":
        """These shapes, then another sheet's. A column that either lacks is left blank."""
        return replace(
            self,
            vertices=self.vertices + other.vertices,
            types=self.types + other.types,
            features=stacked(self.features, other.features),
            next_id=max(self.next_id, other.next_id),
        )

    def shown(self) -> Flags:
        """Which shapes are within the limits. An unknown value is."""
        shown = np.ones(len(self), bool)
        for name, (low, high) in self.limits.items():
            if name in self.features:
                values = self.features[name].to_numpy(float, na_value=np.nan)
                under, over = values < low, values > high
                shown &= ~(under & over if low > high else under | over)
        return shown

    def planar(self, count: int) -> tuple[NDArray[np.intp], Floats]:
        """Which shapes have `count` vertices, and their (N, count, 2) places in the plane."""
        rows = np.flatnonzero([len(shape) == count for shape in self.vertices])
        shapes = np.array([self.vertices[row] for row in rows], float)
        return rows, shapes.reshape(len(rows), count, self.placement.ndim)[..., list(self.axes)]

    def placed(self, placement: Placement) -> "Sheet":
        """The same shapes, measured under another transform. Limits on sizes no longer apply."""
        if placement == self.placement:
            return self
        limits = {name: ends for name, ends in self.limits.items() if name not in _IN_UNITS}
        sheet = replace(self, placement=placement, limits=limits)
        if self.kind == SEGMENTS and "width" in self.features:
            rows, ends = self.planar(2)
            before, after = (
                geometry.width_scales(ends, place.matrix(self.axes, ends.mean(1)))
                for place in (self.placement, placement)
            )
            width = self.features["width"].to_numpy(float, copy=True)
            width[rows] *= after / np.maximum(before, 1e-300)
            sheet = replace(sheet, features=self.features.assign(width=width))
        return sheet.measured()

    def measured(self) -> "Sheet":
        """The sheet with its measurements taken afresh."""
        if not MEASURED[self.kind]:
            return self
        columns = {name: np.full(len(self), np.nan) for name in MEASURED[self.kind]}
        rows, shapes = self.planar(2 if self.kind == SEGMENTS else 4)
        are_lines = self.kind == SEGMENTS
        measure = geometry.measure_segments if are_lines else geometry.measure_rectangles
        matrix = self.placement.matrix(self.axes, shapes.mean(1))
        for name, values in measure(shapes, matrix).items():
            columns[name][rows] = values
        for row in np.flatnonzero(np.array(self.types, object) != SHAPE_TYPES[self.kind]):
            for name, value in self._measure_other(int(row)).items():
                if name in columns:
                    columns[name][row] = value
        return replace(self, features=self.features.assign(**columns))

    def _measure_other(self, row: int) -> dict[str, float]:
        """What can be said of a shape that the user drew with another tool."""
        points, kind = self.vertices[row][:, list(self.axes)], self.types[row]
        matrix = self.placement.matrix(self.axes, points.mean(0, keepdims=True)).reshape(2, 2)
        world = (points - points.mean(0)) @ matrix.T
        if kind in ("line", "path"):
            length = geometry.lengths(np.diff(world, axis=0)).sum()
            angle = float(geometry.screen_angles(world[-1] - world[0]))
            return dict.fromkeys(MEASURED[self.kind], np.nan) | {"length": length, "angle": angle}
        area = abs(geometry.cross(world, np.roll(world, -1, 0)).sum()) / 2
        centre = dict(zip(("centre_row", "centre_col"), points.mean(0), strict=True))
        return {"area": area * (np.pi / 4 if kind == "ellipse" else 1), **centre}


def stacked(*tables: pd.DataFrame) -> pd.DataFrame:
    """Tables one after another, with the columns of all. An empty one changes no column's type."""
    columns = list(dict.fromkeys(name for table in tables for name in table))
    parts = [table for table in tables if len(table)] or tables[:1]
    return pd.concat(parts, ignore_index=True).reindex(columns=columns)


def from_results(
    results: Segments | Rectangles | Modes, settings: Mapping[str, Any] | None = None
) -> Sheet:
    """The sheet of a detector's result."""
    kind = {Segments: SEGMENTS, Rectangles: RECTANGLES, Modes: MODES}[type(results)]
    frame, count = results.frame, len(results)
    coords = results.coords[:, None] if kind == MODES else results.coords
    return Sheet(
        kind,
        list(coords[..., np.argsort(frame.order)]),
        [SHAPE_TYPES[kind]] * count,
        results.features.assign(origin=DETECTED),
        frame.placement,
        frame.axes,
        frame.name,
        frame.shape,
        settings or {},
        next_id=count,
    )


def adopted(sheet: Sheet) -> Sheet:
    """Shapes that were drawn without Linework, as a sheet of segments or rectangles."""
    if sheet.kind != OTHER:
        return sheet
    kind = SEGMENTS if {*sheet.types} <= {"line", "path"} else RECTANGLES
    ours = {"id", "origin", *MEASURED[kind], *OBSERVED[kind]}
    features = sheet.features.rename(columns={name: f"{name} (own)" for name in ours})
    features = features.reindex(range(len(sheet))).assign(id=np.arange(len(sheet)), origin=MANUAL)
    return replace(sheet, kind=kind, features=features, next_id=len(sheet)).measured()
