"""A layer that stays measured, remembers corrections, and can be filtered and undone."""

from collections import deque
from collections.abc import Iterator, MutableSequence, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Layer, Points, Shapes, Vectors
from psygnal import Signal

from napari_linework.plugin.colours import colours_for
from napari_linework.plugin.layers import (
    TRANSFORM,
    editable_first,
    layer_for,
    move_to,
    new_vectors,
    placement_of,
    places_in,
    plain_sheet,
    refill,
    vectors_of,
)
from napari_linework.plugin.links import Links
from napari_linework.sheets import edits
from napari_linework.sheets.sheet import COLOURS, Sheet, adopted

KEY = "linework"
_UNDO_STEPS = 50


class _Past(NamedTuple):
    sheet: Sheet
    modes: "tuple[LiveLayer, Sheet] | None" = None
    """The modes that went with it, if the same run changed both."""


def live(layer: Layer) -> "LiveLayer":
    """The controller of a Linework layer. Any other Shapes layer is measured from now on."""
    if (found := live_or_none(layer)) is not None:
        return found
    if not isinstance(layer, Shapes):
        raise TypeError(f"{layer.name} is not a Shapes layer")
    data, meta, _ = layer.as_layer_data_tuple()
    return LiveLayer(adopted(plain_sheet(data, meta, "shapes")), layer)


def live_or_none(layer: Layer | None) -> "LiveLayer | None":
    found = None if layer is None else layer.metadata.get(KEY)
    return found if isinstance(found, LiveLayer) and found.layer is layer else None


class LiveLayer:
    """Keeps a sheet and its layer in step, whichever of them changes.

    Attributes
    ----------
    layer : Shapes or Points
        Its shapes are the sheet's first rows.
    rest : Vectors or None
        Shows the rows past `MAX_EDITABLE`.
    images : list of Layer
        The layers that were searched, whose transform this one follows.
    """

    changed = Signal()

    def __init__(self, sheet: Sheet, layer: Shapes | Points | None = None) -> None:
        self.rest: Vectors | None = None
        self.images: list[Layer] = []
        self.level = 0
        self.segments: LiveLayer | None = None
        """For modes, the segments that picking one selects."""
        self.colour_feature: str | None = None
        self.revision = 0
        self._sheet: Sheet
        self._undo: deque[_Past] = deque(maxlen=_UNDO_STEPS)
        self._redo: list[_Past] = []
        self._links, self._image_links = Links(), Links()
        self._writing = self._drawing = self._painted = False
        self._take_over(layer_for(sheet) if layer is None else layer, sheet)

    def __deepcopy__(self, memo: Any) -> None:
        """A duplicate of the layer is a plain one."""

    @property
    def sheet(self) -> Sheet:
        """Every shape, hidden ones too, with the user's columns as they are in the layer now."""
        self._pull_columns()
        return replace(self._sheet, name=self.layer.name)

    @property
    def kind(self) -> str:
        return self._sheet.kind

    @property
    def selected_rows(self) -> list[int]:
        return sorted(self.layer.selected_data)

    def select(self, rows: Sequence[int] | np.ndarray) -> None:
        """Select those of these rows of the sheet that are in the layer and are shown."""
        self.layer.selected_data = {
            int(row) for row in rows if row < self._count and self._shown[row]
        }

    def commit(
        self, sheet: Sheet, built: Shapes | Points | None = None, modes: "LiveLayer | None" = None
    ) -> None:
        """Make a change that can be undone. `built`, from `layer_for`, replaces the layer.

        Undoing it also takes `modes` back to what they are now.
        """
        self._remember(_Past(self.sheet, None if modes is None else (modes, modes.sheet)))
        if built is None:
            self._show(sheet)
        else:
            self._links.clear()
            del self.layer.metadata[KEY]
            self._take_over(built, sheet)

    def undo(self) -> bool:
        """Take back the last change, and say whether there was one."""
        return self._step(self._undo, self._redo)

    def redo(self) -> bool:
        return self._step(self._redo, self._undo)

    def filter(self, **limits: tuple[float, float] | None) -> None:
        """Show only shapes within these ranges, such as ``angle=(175, 5)``. None lifts one."""
        merged = {**self._sheet.limits, **limits}
        self._sheet = replace(
            self.sheet, limits={name: ends for name, ends in merged.items() if ends}
        )
        self._refresh()

    def colour_by(self, feature: str | None) -> None:
        """Colour the shapes by a feature, or all alike if it is None."""
        if feature is not None and feature not in self.sheet.features:
            raise ValueError(f"{self.layer.name} has no feature named {feature!r}")
        if feature is None and isinstance(self.layer, Shapes) and self._count:
            self.layer.edge_color = COLOURS[self._sheet.kind]
        self.colour_feature = feature
        self._refresh()

    def follow(self, images: Sequence[Layer]) -> None:
        """Stay on these image layers when the first one is moved or scaled."""
        self._image_links.clear()
        for name in TRANSFORM:
            self._image_links.add(getattr(images[0].events, name), self._on_image_moved)
        self.images = list(images)

    def new_shape_count(self, sheet: Sheet) -> int:
        """How many shapes the layer would have to build to show a sheet."""
        sheet, count = editable_first(sheet)
        return int((places_in(self._sheet, self._count, sheet, count) < 0).sum())

    def _take_over(self, layer: Shapes | Points, sheet: Sheet) -> None:
        from napari_linework.plugin.corrections import bind_keys  # it builds on this module

        self.layer, self._painted = layer, False
        self._sheet, self._count = editable_first(sheet)
        layer.metadata[KEY] = self
        for name in TRANSFORM:
            self._links.add(getattr(layer.events, name), self._on_moved)
        self._links.add(layer.events.data, self._on_data)
        self._links.add(layer.events.features, self._on_features)
        self._links.add(layer.selected_data.events.items_changed, self._on_selection)
        if isinstance(layer, Shapes):
            bind_keys(layer)
        self._push()

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        """Change the layer without taking that for the user's edit."""
        before, self._writing = self._writing, True
        try:
            yield
        finally:
            self._writing = before

    def _remember(self, past: _Past) -> None:
        self._undo.append(past)
        self._redo.clear()

    def _step(self, source: MutableSequence[_Past], target: MutableSequence[_Past]) -> bool:
        if not source:
            return False
        (sheet, modes), now = source.pop(), self.sheet
        target.append(_Past(now, modes and (modes[0], modes[0].sheet)))
        self._show(edits.restored(sheet, now))
        if modes is not None:
            modes[0].commit(edits.restored(modes[1], modes[0].sheet))
        return True

    def _show(self, sheet: Sheet) -> None:
        sheet, count = editable_first(sheet)
        with self._quietly():
            sheet = refill(self.layer, self._sheet, self._count, sheet, count)
        self._sheet, self._count = sheet, count
        self._push()

    def _push(self) -> None:
        """Write the features to the layer. A shape that is drawn next starts with blank ones."""
        features = self._sheet.features.iloc[: self._count]
        with self._quietly():
            self.layer.features = features.copy()
            self.layer.feature_defaults = edits.blank_row(features)
        self.revision += 1
        self._refresh()

    def _refresh(self) -> None:
        """Apply the filter and the colours. A hidden shape is transparent, which is quick."""
        sheet = self._sheet
        self._shown = sheet.shown()
        if isinstance(self.layer, Shapes):
            special = self.colour_feature in sheet.features or not self._shown.all()
            if self._count and (special or self._painted):
                colours = self.layer.edge_color.copy()
                if self.colour_feature in sheet.features:
                    colours = colours_for(sheet.features[self.colour_feature])[: self._count]
                colours[:, 3] = self._shown[: self._count]
                self.layer.edge_color = colours
            self._painted = special
            self._on_selection()
            self._show_rest()
        self.changed.emit()

    def _show_rest(self) -> None:
        rows = self._count + np.flatnonzero(self._shown[self._count :])
        if self.rest is None and self._count < len(self._sheet):
            self.rest = new_vectors(self._sheet, f"{self.layer.name} (the rest)")
        if self.rest is not None:
            self.rest.data = vectors_of(self._sheet.take(rows))
            move_to(self.rest, self._sheet.placement)

    def _pull_columns(self) -> None:
        """A column may be set in place, which napari does not announce."""
        if len(self.layer.features) == self._count:
            self._sheet = edits.with_user_columns(self._sheet, self.layer.features)

    def _on_data(self, event: Any) -> None:
        if self._writing:
            return
        self._drawing = str(event.action).endswith("ing")
        if self._drawing:
            self._pull_columns()
        else:
            self._absorb(
                getattr(event, "data_indices", ()) if str(event.action) == "removed" else None
            )

    def _on_features(self) -> None:
        """Pasting announces new features and nothing else."""
        if not (self._writing or self._drawing):
            self._absorb(None)

    def _absorb(self, removed: Sequence[int] | None) -> None:
        """Take what the user did to the layer into the sheet."""
        layer = self.layer
        shapes = [np.atleast_2d(shape) for shape in layer.data]
        has_other_axes = bool(shapes) and shapes[0].shape[1] != self._sheet.placement.ndim
        if len(layer.features) != len(shapes) or has_other_axes:
            return
        types = layer.shape_type if isinstance(layer, Shapes) else ["point"] * len(shapes)
        before = self._sheet
        self._sheet, is_edit = edits.absorbed(
            before, self._count, shapes, types, layer.features, removed
        )
        self._count = len(shapes)
        if is_edit:
            self._remember(_Past(before))
        self._push()

    def _on_selection(self, *_: Any) -> None:
        rows = [row for row in self.layer.selected_data if row < len(self._shown)]
        if self._writing or self._drawing or len(self.layer.features) != self._count:
            return
        if hidden := {row for row in rows if not self._shown[row]}:
            self.layer.selected_data = set(self.layer.selected_data) - hidden
        elif self.segments is not None and "mode" in (features := self.segments.sheet.features):
            self.segments.select(
                np.flatnonzero(features["mode"].isin(self._sheet.features["id"].iloc[rows]))
            )

    def _on_image_moved(self) -> None:
        placement = placement_of(self.images[0])
        if placement.ndim > self.layer.ndim:  # the image's bands are an axis that results lack
            placement = placement.without(placement.ndim - 3)
        move_to(self.layer, placement)

    def _on_moved(self) -> None:
        placement = placement_of(self.layer, self._sheet.placement.georeference)
        if not self._writing and placement != self._sheet.placement:
            self._sheet = self.sheet.placed(placement)
            self._push()
