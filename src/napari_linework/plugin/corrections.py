"""The commands that correct a layer's selected shapes, and their keys."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Shapes
from napari.utils.notifications import show_info, show_warning

from napari_linework.arrays import Floats
from napari_linework.plugin.live import LiveLayer, live
from napari_linework.plugin.sources import is_named_in, sheet_source
from napari_linework.settings import Settings
from napari_linework.sheets import edits
from napari_linework.sheets.sheet import MANUAL, OBSERVED, SEGMENTS, Sheet, from_results
from napari_linework.snapping import snap_rectangle, snap_segment


def snap(layer: Shapes) -> None:
    """Fit the selected lines or boxes to the image; with none selected, the one drawn last."""
    target = live(layer)
    sheet = target.sheet
    rows = target.selected_rows or _drawn_last(sheet)
    edits.require_corners(sheet, rows, 2 if sheet.kind == SEGMENTS else 4, "snap")
    if not target.images:
        raise ValueError(f"To snap, open {sheet.image or 'an image'} and press Run once.")
    source = sheet_source(target.images, sheet, target.level)
    settings = Settings.from_dict(sheet.settings)
    fit, options = (
        (snap_segment, settings.for_segments)
        if sheet.kind == SEGMENTS
        else (snap_rectangle, settings.for_rectangles)
    )
    rough = {row: sheet.vertices[row][:, source.frame.order] for row in rows}
    fits = {row: from_results(fit(source, shape, **options)) for row, shape in rough.items()}
    fits = {row: found.placed(sheet.placement) for row, found in fits.items() if len(found)}
    if len(fits) < len(rows):
        show_info(
            f"Nothing in the image fits {len(rows) - len(fits)} of the {len(rows)} selected shapes."
        )
    if not fits:
        return
    snapped = edits.reshaped(
        sheet, {row: (found.vertices[0], found.types[0]) for row, found in fits.items()}
    )
    features = snapped.features.copy()
    for row, found in fits.items():
        for name in OBSERVED[sheet.kind]:
            if name in found.features and name != "mode":
                features.loc[[row], name] = found.features[name].to_numpy()
    _commit(target, replace(snapped, features=features), rows)


def _drawn_last(sheet: Sheet) -> list[int]:
    newest = sheet.features["id"].where(sheet.features["origin"] == MANUAL)
    return [int(np.nanargmax(newest))] if newest.notna().any() else []


def merge(layer: Shapes) -> None:
    """Make one shape of the selected ones."""
    _apply(layer, edits.merged)


def split(layer: Shapes, at: Floats | None = None) -> None:
    """Cut the selected shapes in two: by the point `at` (row, col), or else in the middle."""
    _apply(layer, partial(edits.split, at=at))


def square(layer: Shapes) -> None:
    """Give the selected boxes right angles again."""
    _apply(layer, edits.squared)


def _apply(layer: Shapes, edit: Callable[[Sheet, list[int]], Sheet]) -> None:
    target = live(layer)
    _commit(target, edit(target.sheet, target.selected_rows), target.selected_rows)


def _commit(target: LiveLayer, sheet: Sheet, rows: list[int]) -> None:
    """Change the layer, and keep the same shapes selected."""
    ids = target.sheet.features["id"].iloc[rows]
    target.commit(sheet)
    target.select(np.flatnonzero(target.sheet.features["id"].isin(ids)))


def _split_at_pointer(layer: Shapes) -> None:
    from napari import current_viewer

    viewer, at = current_viewer(), None
    if viewer is not None and layer in viewer.layers and viewer.mouse_over_canvas:
        at = np.array(layer.world_to_data(viewer.cursor.position))[list(live(layer).sheet.axes)]
    split(layer, at)


class Command(NamedTuple):
    key: str
    act: Callable[[Shapes], Any]
    text: str


COMMANDS = {
    "Snap": Command(
        "Shift-F", snap, "Fit the selected lines or boxes, or the one just drawn, to the image"
    ),
    "Merge": Command("Shift-M", merge, "Make one shape of the selected ones"),
    "Split": Command(
        "Shift-X", _split_at_pointer, "Cut the selected shapes at the pointer, or in the middle"
    ),
    "Square": Command("Shift-R", square, "Give the selected boxes right angles again"),
    "Undo": Command("Control-Z", lambda layer: live(layer).undo(), "Take back the last change"),
    "Redo": Command("Control-Shift-Z", lambda layer: live(layer).redo(), "Make it again"),
}


def perform(command: Command, layer: Shapes) -> None:
    """Carry out a command for a key or a button. If it cannot be done, say why."""
    from napari import current_viewer

    try:
        if (viewer := current_viewer()) is not None:
            find_image(viewer, live(layer))
        command.act(layer)
    except ValueError as error:
        show_warning(str(error))


def find_image(viewer: Any, target: LiveLayer) -> None:
    """Link a reopened layer to the image that it names, if that is open."""
    if not target.images or target.images[0] not in viewer.layers:
        sheet = target.sheet
        for layer in viewer.layers:
            if hasattr(layer, "level_shapes") and is_named_in(sheet, layer):
                target.follow([layer])


def bind_keys(layer: Shapes) -> None:
    for command in COMMANDS.values():
        layer.bind_key(command.key, _on_key(command), overwrite=True)


def _on_key(command: Command) -> Callable[[Shapes], None]:
    def on_key(layer: Shapes) -> None:
        perform(command, layer)

    return on_key
