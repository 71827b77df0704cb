"""Corrections by hand. Each takes a sheet and returns a new one, so undo is keeping the old."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from napari_linework.arrays import Floats
from napari_linework.geometry import corner_order, cross, lengths, squared_up
from napari_linework.sheets.sheet import (
    DETECTED,
    EDITED,
    MANUAL,
    OBSERVED,
    RECTANGLES,
    SHAPE_TYPES,
    Sheet,
    stacked,
)


def _rejecting(sheet: Sheet, rows: Sequence[int]) -> list[Floats]:
    """The rejected shapes, once these rows are gone or changed."""
    origin = sheet.features["origin"].to_numpy()
    return sheet.rejected + [sheet.vertices[row] for row in rows if origin[row] != MANUAL]


def _forget_observations(features: pd.DataFrame, kind: str, rows: Sequence[int]) -> None:
    for name in OBSERVED[kind]:
        if name in features:
            features.loc[list(rows), name] = -1 if name == "mode" else np.nan


def removed(sheet: Sheet, rows: Sequence[int]) -> Sheet:
    kept = np.setdiff1d(np.arange(len(sheet)), rows)
    return replace(sheet.take(kept), rejected=_rejecting(sheet, rows))


def reshaped(sheet: Sheet, shapes: Mapping[int, tuple[Floats, str]]) -> Sheet:
    """Give some rows new vertices and types."""
    rows, vertices, types = list(shapes), list(sheet.vertices), list(sheet.types)
    for row, (points, kind) in shapes.items():
        vertices[row], types[row] = np.asarray(points, float), kind
    features = sheet.features.copy()
    detected = [row for row in rows if features.at[row, "origin"] == DETECTED]
    features.loc[detected, "origin"] = EDITED
    _forget_observations(features, sheet.kind, rows)
    rejected = _rejecting(sheet, detected)
    return replace(
        sheet, vertices=vertices, types=types, features=features, rejected=rejected
    ).measured()


def added(
    sheet: Sheet,
    vertices: Sequence[Floats],
    types: Sequence[str],
    features: pd.DataFrame,
    origin: str = MANUAL,
) -> Sheet:
    """Append shapes, with new ids. Of their `features`, only the user's own columns count."""
    ids = sheet.next_id + np.arange(len(vertices))
    features = features.reset_index(drop=True).assign(id=ids, origin=origin)
    _forget_observations(features, sheet.kind, range(len(features)))
    points = [np.asarray(shape, float) for shape in vertices]
    new = replace(
        sheet, vertices=points, types=list(types), features=features, next_id=int(ids[-1]) + 1
    )
    return sheet.plus(new.measured())


def _flat(sheet: Sheet, row: int) -> Floats:
    return sheet.vertices[row][:, list(sheet.axes)]


def lifted(sheet: Sheet, row: int, points: Floats) -> tuple[Floats, str]:
    """A line or box given by rows and columns, as a shape in the plane of one of the sheet's."""
    if len(points) == 4:
        points = points[corner_order(points[None])[0]]
    vertices = np.repeat(sheet.vertices[row][:1], len(points), 0)
    vertices[:, list(sheet.axes)] = points
    return vertices, SHAPE_TYPES[sheet.kind]


def merged(sheet: Sheet, rows: Sequence[int]) -> Sheet:
    """One shape that spans several. It takes the first one's id and user's columns."""
    if len(rows) < 2:
        raise ValueError("Select two or more shapes to merge.")
    if np.ptp([sheet.vertices[row][0, sheet.other_axes] for row in rows], axis=0).any():
        raise ValueError("Shapes in different planes cannot be merged.")
    shapes = [_flat(sheet, row) for row in rows]
    points = np.concatenate(shapes)
    if sheet.kind == RECTANGLES:
        # A box has the same direction after a quarter turn, so angles are averaged fourfold.
        sides = np.concatenate([np.diff(shape, axis=0) for shape in shapes]) @ [1, 1j]
        angle = np.angle((sides**4 / np.maximum(abs(sides), 1e-9) ** 2).sum()) / 4
        frame = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        (top, left), (bottom, right) = (points @ frame.T).min(0), (points @ frame.T).max(0)
        whole = np.array([[top, left], [bottom, left], [bottom, right], [top, right]]) @ frame
    else:
        spread = np.concatenate(
            [np.linspace(s[0], s[-1], 2 + int(lengths(s[-1] - s[0]))) for s in shapes]
        )
        centre = spread.mean(0)
        direction = np.linalg.svd(spread - centre, full_matrices=False)[2][0]
        positions = (points - centre) @ direction
        whole = centre + np.outer([positions.min(), positions.max()], direction)
    return removed(reshaped(sheet, {rows[0]: lifted(sheet, rows[0], whole)}), rows[1:])


def split(sheet: Sheet, rows: Sequence[int], at: Floats | None = None) -> Sheet:
    """Cut shapes across: by the point `at` (row, col) if it is beside them, else in the middle."""
    require_corners(sheet, rows, 4 if sheet.kind == RECTANGLES else 2, "split")
    firsts, seconds = {}, []
    for row in rows:
        points = _flat(sheet, row)
        if len(points) == 4 and lengths(points[1] - points[0]) < lengths(points[2] - points[1]):
            points = np.roll(points, -1, 0)
        step, share = points[1] - points[0], 0.5
        if at is not None and step.any():
            position, aside = (at - points[0]) @ step, cross(at - points.mean(0), step)
            if 0.02 < position / (step @ step) < 0.98 and abs(aside) < 0.5 * step @ step:
                share = position / (step @ step)
        first, second = points.copy(), points.copy()
        first[1] = second[0] = points[0] + share * step
        if len(points) == 4:
            first[2] = second[3] = points[3] + share * (points[2] - points[3])
        firsts[row] = lifted(sheet, row, first)
        seconds.append(lifted(sheet, row, second))
    vertices, types = zip(*seconds, strict=True)
    return added(reshaped(sheet, firsts), vertices, types, sheet.features.iloc[list(rows)], EDITED)


def squared(sheet: Sheet, rows: Sequence[int]) -> Sheet:
    """Give boxes right angles again: in the world, so also where pixels are not square."""
    require_corners(sheet, rows, 4, "square up")
    shapes = {}
    for row in rows:
        points = _flat(sheet, row)
        matrix = sheet.placement.matrix(sheet.axes, points.mean(0, keepdims=True)).reshape(2, 2)
        square = squared_up(points @ matrix.T) @ np.linalg.inv(matrix).T
        shapes[row] = lifted(sheet, row, square)[0], "rectangle"
    return reshaped(sheet, shapes)


def require_corners(sheet: Sheet, rows: Sequence[int], corners: int, verb: str) -> None:
    if not rows or any(len(sheet.vertices[row]) != corners for row in rows):
        raise ValueError(f"Select {'lines' if corners == 2 else 'four-cornered shapes'} to {verb}.")


def blank_row(features: pd.DataFrame) -> pd.DataFrame:
    """One row that says nothing, in each column's own type."""
    blanks = {"b": False, "i": -1, "u": 0}
    return pd.DataFrame(
        {
            name: pd.Series([blanks.get(column.dtype.kind)], dtype=column.dtype)
            for name, column in features.items()
        },
        index=[0],
    )


def with_user_columns(sheet: Sheet, table: pd.DataFrame) -> Sheet:
    """The sheet with the user's columns of a table, which holds its first rows."""
    own = sheet.features.drop(columns=sheet.user_columns)
    theirs = table.drop(columns=own.columns, errors="ignore")
    if len(table) < len(sheet):
        theirs = stacked(theirs, sheet.features.iloc[len(table) :].filter(theirs.columns))
    features = own.join(theirs.reset_index(drop=True))
    order = [name for name in sheet.features if name in features]
    return replace(sheet, features=features[list(dict.fromkeys([*order, *features]))])


def absorbed(
    sheet: Sheet,
    count: int,
    shapes: Sequence[Floats],
    types: Sequence[str],
    table: pd.DataFrame,
    deleted: Sequence[int] | None,
) -> tuple[Sheet, bool]:
    """The sheet once its first `count` rows have become these shapes, and whether any changed.

    A layer appends new shapes and keeps the order of the others. `deleted` names rows that it lost.
    """
    gone: Sequence[int] = range(len(shapes), count)
    if deleted is not None and len(set(deleted)) == count - len(shapes):
        gone = sorted(deleted)
    if gone:
        sheet = removed(sheet, gone)
    count -= len(gone)
    sheet = with_user_columns(sheet, table.iloc[:count])
    # A layer holds float32, so a shape has moved only if it differs at that precision.
    moved = {
        row: (shapes[row], types[row])
        for row in range(count)
        if types[row] != sheet.types[row]
        or shapes[row].tobytes() != sheet.vertices[row].astype(shapes[row].dtype).tobytes()
    }
    if moved:
        sheet = reshaped(sheet, moved)
    if len(shapes) > count:
        total, new = len(sheet), table.iloc[count:].reindex(columns=sheet.features.columns)
        sheet = added(sheet, shapes[count:], types[count:], new)
        sheet = sheet.take(np.r_[:count, total : len(sheet), count:total])
    return sheet, bool(gone or moved or len(shapes) > count)


def restored(earlier: Sheet, now: Sheet) -> Sheet:
    """An earlier state's shapes, with the transform, filter and user's columns of now."""
    features = earlier.features.drop(columns=earlier.user_columns)
    gone = earlier.features[~earlier.features["id"].isin(now.features["id"])]
    notes = stacked(now.features, gone)[["id", *now.user_columns]]
    sheet = replace(
        earlier,
        features=features.merge(notes, "left", "id"),
        next_id=max(now.next_id, earlier.next_id),
    )
    return replace(sheet.placed(now.placement), limits=now.limits)
