"""The panel for looking through results: filters, colours, corrections, table and plots."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from magicgui import widgets
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QGridLayout, QLabel, QPushButton, QTabWidget, QVBoxLayout, QWidget

from napari_linework.geometry import measure_segments
from napari_linework.plugin.corrections import COMMANDS, Command, find_image, perform
from napari_linework.plugin.form import decimals_for
from napari_linework.plugin.links import Links
from napari_linework.plugin.live import LiveLayer, live_or_none
from napari_linework.plugin.plots import Histogram, HoughPlot, Rose
from napari_linework.plugin.table import Table
from napari_linework.sheets.sheet import MODES, SEGMENTS, Sheet

_SLIDERS = {
    "Score from": ("score", 0),
    "Shortest": ("length", 0),
    "Longest": ("length", 1),
    "Angle from": ("angle", 0),
    "Angle to": ("angle", 1),
}
_PLAIN = "one colour"


class Review(QWidget):
    """It works on the Linework layer that was selected last."""

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self._viewer = viewer
        self.target: LiveLayer | None = None
        self._modes: LiveLayer | None = None
        self._watched = Links()
        self.summary = QLabel()
        self.summary.setTextFormat(Qt.TextFormat.PlainText)
        self.summary.setWordWrap(True)
        tip = "Shapes outside are hidden, and are not exported. Angles may wrap, as 175 to 5."
        self.sliders = {label: widgets.FloatSlider(label=label, tooltip=tip) for label in _SLIDERS}
        self.colour = widgets.ComboBox(
            label="Colour by",
            choices=self._colour_choices,
            tooltip="The feature that colours the shapes.",
        )
        self._controls: Any = widgets.Container()
        self._controls.extend([*self.sliders.values(), self.colour])
        self._controls.margins = (0, 0, 0, 0)
        self._controls.native.layout().setSpacing(1)
        self.table, self.hough = Table(), HoughPlot()
        self.rose, self.histogram = Rose(), Histogram()
        self.buttons = {name: QPushButton(name) for name in COMMANDS}
        self._lay_out()
        for label, slider in self.sliders.items():
            slider.changed.connect(partial(self._on_slider, label))
        self.colour.changed.connect(self._on_colour)
        self.table.picked.connect(self._on_rows)
        self.hough.picked.connect(self._on_mode)
        self._filling = False
        self.retarget()

    def _lay_out(self) -> None:
        commands = QGridLayout()
        commands.setSpacing(3)
        for number, (name, command) in enumerate(COMMANDS.items()):
            self.buttons[name].setToolTip(f"{command.text} ({command.key}).")
            self.buttons[name].clicked.connect(partial(self._perform, command))
            commands.addWidget(self.buttons[name], *divmod(number, 3))
        statistics = QWidget()
        pair = QGridLayout(statistics)
        pair.addWidget(self.rose, 0, 0)
        pair.addWidget(self.histogram, 0, 1)
        self.views = QTabWidget()
        self.views.addTab(self.table, "Table")
        self.views.addTab(self.hough, "Hough")
        self.views.addTab(statistics, "Statistics")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 4)
        layout.setSpacing(4)
        layout.addWidget(self.summary)
        layout.addWidget(self._controls.native)
        layout.addLayout(commands)
        layout.addWidget(self.views, 1)

    def retarget(self) -> None:
        """Follow the selected layer, and let go of layers that have left the viewer."""
        layers = self._viewer.layers
        lives = [each for each in map(live_or_none, layers) if each is not None]
        active = live_or_none(layers.selection.active)
        wanted = [active and (active.segments or active), self.target, *lives]
        self.target = next(
            (each for each in wanted if each in lives and each and each.kind != MODES), None
        )
        self._modes = next(
            (each for each in lives if self.target and each.segments is self.target), None
        )
        self.release()
        for each in filter(None, (self.target, self._modes)):
            self._watched.add(each.changed, self.refresh)
            self._watched.add(each.layer.selected_data.events.items_changed, self._on_selection)
        self.refresh()

    def release(self) -> None:
        self._watched.clear()

    def refresh(self) -> None:
        self.setEnabled(self.target is not None)
        if self.target is None:
            self.summary.setText("Press Run, or open saved shapes.")
            self.table.show_rows(pd.DataFrame(), {})
            return
        sheet = self.target.sheet
        shown, unit = sheet.features[sheet.shown()], sheet.unit
        self.summary.setText(f"{sheet.name}: {len(shown):,} of {len(sheet):,} shown")
        units = {"length": unit, "width": unit, "area": f"{unit}²", "angle": "°"}
        first = [name for name in ("id", "length", "angle", "width", "score") if name in shown]
        self.table.show_rows(shown[[*first, *shown.columns.drop(first)]], units)
        angles, lengths = (shown[name].to_numpy(float) for name in ("angle", "length"))
        self.rose.set_data(angles, lengths)
        self.histogram.set_data(lengths, unit)
        self._fill_controls(sheet)
        self._on_selection()

    def _fill_controls(self, sheet: Sheet) -> None:
        if self._filling:
            return
        self._filling = True
        for label, (name, end) in _SLIDERS.items():
            values = sheet.features[name].dropna().tolist() if name in sheet.features else []
            low, high = (0, 180) if name == "angle" else (min([0, *values]), max(values, default=1))
            high = max(high, low + 1e-9)
            slider, decimals = self.sliders[label], decimals_for((high - low) / 200)
            slider.range = np.floor(low), np.ceil(high * 10**decimals) / 10**decimals
            slider.label = f"{label} ({sheet.unit})" if name == "length" else label
            slider.step = 10.0**-decimals
            slider.value = np.clip(sheet.limits.get(name, slider.range)[end], *slider.range)
        self.colour.reset_choices()
        feature = self.target and self.target.colour_feature
        self.colour.value = feature if feature in self.colour.choices else _PLAIN
        self._filling = False

    def _colour_choices(self, _: Any = None) -> list[str]:
        names = [] if self.target is None else self.target.layer.features.columns
        return [_PLAIN, *(name for name in names if isinstance(name, str) and name != "id")]

    def _on_slider(self, label: str, value: float) -> None:
        if self._filling or self.target is None:
            return
        (name, end), slider = _SLIDERS[label], self.sliders[label]
        whole = (0.0, 180.0) if name == "angle" else (-np.inf, np.inf)
        limits = list(self.target.sheet.limits.get(name, whole))
        limits[end] = (
            whole[end] if abs(value - slider.range[end]) < (slider.step or 1) / 2 else value
        )
        self._filling = True
        try:
            self.target.filter(**{name: None if tuple(limits) == whole else (limits[0], limits[1])})
        finally:
            self._filling = False

    def _on_colour(self, feature: str) -> None:
        if not self._filling and self.target is not None:
            self.target.colour_by(None if feature == _PLAIN else feature)

    def _perform(self, command: Command, *_: Any) -> None:
        if self.target is not None:
            find_image(self._viewer, self.target)
            perform(command, self.target.layer)

    def _on_rows(self, rows: list[int]) -> None:
        if self.target is None:
            return
        if len(rows) == 1:  # go to the shape's plane
            sheet, dims = self.target.sheet, self._viewer.dims
            world = self.target.layer.data_to_world(sheet.vertices[rows[0]][0])
            for axis in sheet.other_axes:
                dims.set_point(axis + dims.ndim - len(world), world[axis])
        self.target.select(rows)

    def _on_mode(self, row: int) -> None:
        if self._modes is not None:
            self._modes.select([row])

    def _on_selection(self, *_: Any) -> None:
        if self.target is None:
            return
        self.table.mark(self.target.selected_rows)
        votes, modes, selected = np.empty((0, 3)), np.empty((0, 3)), []
        if self.target.kind == SEGMENTS:
            sheet = self.target.sheet
            rows, ends = sheet.planar(2)
            ends = ends[sheet.shown()[rows]]
            sizes = measure_segments(ends, np.eye(2))
            normals = np.c_[np.cos(np.radians(sizes["angle"])), np.sin(np.radians(sizes["angle"]))]
            votes = np.c_[sizes["angle"], (ends.mean(1) * normals).sum(1), sizes["length"]]
        if self._modes is not None:
            features = self._modes.sheet.features
            modes = features.reindex(columns=["theta", "rho", "votes"]).to_numpy(float)
            selected = [row for row in self._modes.selected_rows if row < len(modes)]
        self.hough.set_data(votes, modes, selected)
