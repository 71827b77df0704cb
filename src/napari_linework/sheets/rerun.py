"""Bring a new run into a sheet without losing what the user did to the last."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from napari_linework.arrays import Flags, Floats
from napari_linework.geometry import cross, lengths, squared_up
from napari_linework.rectangles.selection import overlaps
from napari_linework.sheets.sheet import DETECTED, MODES, RECTANGLES, SEGMENTS, Sheet

Scope = Callable[[Floats], Flags]
"""Says which of (N, ndim) points were searched."""

_SAME, _ROUGHLY = 1.5, 4.0  # pixels between two lines that are one: as detected, and as drawn


def with_run(old: dict[str, Sheet], new: dict[str, Sheet], scope: Scope) -> dict[str, Sheet]:
    """The sheets after a run. Kinds that the run did not look for are left out."""
    if MODES in old or SEGMENTS in old:
        first = old[MODES].next_id if MODES in old else 0
        if SEGMENTS in old and "mode" in old[SEGMENTS].features:
            first = max(first, int(np.nanmax([-1, *old[SEGMENTS].features["mode"]])) + 1)
        new = new | _with_modes_from(first, new[SEGMENTS], new[MODES])
    result = {
        kind: _updated(old[kind], sheet, scope) if kind in old else sheet
        for kind, sheet in new.items()
        if kind != MODES
    }
    modes = new[MODES]
    if MODES in old:
        modes = replace(old[MODES].plus(modes), placement=modes.placement, settings=modes.settings)
    in_use = modes.features["id"].isin(result[SEGMENTS].features.get("mode", []))
    result[MODES] = modes.take((in_use | (modes.features["origin"] != DETECTED)).to_numpy())
    return result


def _with_modes_from(first: int, segments: Sheet, modes: Sheet) -> dict[str, Sheet]:
    """Renumber a run's modes, so that they follow those of earlier runs."""
    members = segments.features.assign(mode=segments.features["mode"] + first)
    features = modes.features.assign(id=modes.features["id"] + first)
    return {
        SEGMENTS: replace(segments, features=members),
        MODES: replace(modes, features=features, next_id=first + len(modes)),
    }


def _updated(old: Sheet, new: Sheet, scope: Scope) -> Sheet:
    """Keep corrections and what lies outside the run, and add the detections that are not those."""
    old = old.placed(new.placement)
    by_hand = (old.features["origin"] != DETECTED).to_numpy()
    searched = scope(_centres(old.vertices, old.placement.ndim)) & ~by_hand
    known = np.zeros(len(new))
    for shapes, tolerance in (
        (old.take(by_hand).vertices, _ROUGHLY),
        (old.take(~by_hand & ~searched).vertices, _SAME),
        (old.rejected, _SAME),
    ):
        for _, rows, shares in _matches(shapes, new, tolerance):
            known[rows] += shares
    new = new.take(known < 0.5)
    features = new.features.assign(id=old.next_id + np.arange(len(new)))
    new = replace(new, features=features, next_id=old.next_id + len(new))

    # A detection that the user has written about lives on: as its match, or else as it is.
    notes = old.features[old.user_columns]
    noted = np.flatnonzero(searched & (notes.notna() & (notes != "")).any(axis=1).to_numpy())
    heirs: dict[int, int] = {}
    for number, rows, shares in _matches(old.take(noted).vertices, new, _SAME):
        if shares.max(initial=0) >= 0.5:
            heirs.setdefault(int(rows[shares.argmax()]), int(noted[number]))
    inherited = old.features.iloc[list(heirs.values())].set_axis(list(heirs))
    inherited = inherited[["id", *old.user_columns]]
    features = features.join(inherited.drop(columns="id"))
    features.loc[inherited.index, "id"] = inherited["id"]
    searched[np.setdiff1d(noted, list(heirs.values()))] = False
    kept = replace(
        old.take(~searched), settings=new.settings, image=new.image, image_shape=new.image_shape
    )
    return kept.plus(replace(new, features=features))


def _centres(shapes: list[Floats], ndim: int) -> Floats:
    if not shapes:
        return np.empty((0, ndim))
    counts = np.array([len(shape) for shape in shapes])
    return np.add.reduceat(np.concatenate(shapes), np.cumsum(counts) - counts) / counts[:, None]


def _matches(
    shapes: list[Floats], new: Sheet, tolerance: float
) -> Iterator[tuple[int, NDArray[np.intp], Floats]]:
    """For each shape: its number, the new detections near it, and the share of each that it is."""
    if not shapes or not len(new):
        return
    corners = 4 if new.kind == RECTANGLES else 2
    flat = new.planar(corners)[1]
    apart = np.full(new.placement.ndim, 1e7)  # other planes are never near
    apart[list(new.axes)] = 1
    centres = _centres(new.vertices, new.placement.ndim)
    tree = KDTree(centres * apart)
    for number, shape in enumerate(shapes):
        points, centre = shape[:, list(new.axes)], np.rint(shape[0]) * apart
        centre[list(new.axes)] = points.mean(0)
        radius = lengths(points - points.mean(0)).max() + tolerance
        rows = np.array(tree.query_ball_point(centre, radius), np.intp)
        if corners == 2:
            pieces = itertools.pairwise(points)
            shares = (_covered(flat[rows], *piece, tolerance) for piece in pieces)
            yield number, rows, sum(shares, np.zeros(len(rows)))
        elif len(points) == 4:
            overlap = overlaps(np.ascontiguousarray(flat[rows]), squared_up(points))
            yield number, rows, (overlap > (0.5 if tolerance == _ROUGHLY else 0.7)).astype(float)


def _covered(lines: Floats, start: Floats, stop: Floats, tolerance: float) -> Floats:
    """The share of each line that runs along the one from `start` to `stop`."""
    length = max(float(lengths(stop - start)), 1e-9)
    direction = (stop - start) / length
    positions, distances = np.sort((lines - start) @ direction), cross(lines - start, direction)
    shared = np.minimum(positions[:, 1], length) - np.maximum(positions[:, 0], 0)
    mean, farthest = abs(distances.mean(1)), abs(distances).max(1, initial=0)
    beside = (mean < tolerance) & (farthest < 2 * tolerance)
    return np.maximum(shared, 0) / lengths(lines[:, 1] - lines[:, 0]) * beside
