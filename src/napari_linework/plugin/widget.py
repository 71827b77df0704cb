"""The dock widget."""

from functools import partial
from typing import Any

import numpy as np
from magicgui import widgets
from napari.utils.notifications import show_error
from napari.viewer import Viewer
from qtpy.QtCore import QEvent, QSize, Qt, QTimer
from qtpy.QtWidgets import (
    QHBoxLayout,
    QLabel,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from napari_linework.execution.compiled import COMPILING, compile_notice
from napari_linework.plugin.annotate import Run
from napari_linework.plugin.calibrate import calibrate
from napari_linework.plugin.file_buttons import FileButtons
from napari_linework.plugin.form import Form
from napari_linework.plugin.layers import layer_for
from napari_linework.plugin.links import Links
from napari_linework.plugin.live import LiveLayer, live_or_none
from napari_linework.plugin.preview import Preview, visible
from napari_linework.plugin.review import Review
from napari_linework.plugin.runner import Runner
from napari_linework.settings import Settings
from napari_linework.sheets.sheet import MODES, Sheet

_BUILD_IN_BACKGROUND = 1500  # more new shapes than this would freeze the window noticeably


class LineworkWidget(QWidget):
    """Find, review and save lines and rectangles."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        # napari hands plugins a proxy, which would wrap every layer that passes through it.
        self.viewer: Any = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self.form, self.review = Form(self.viewer), Review(self.viewer)
        self.files, self.preview = FileButtons(self.viewer, self.form), Preview(self.viewer)
        self.runner, self.previewer = Runner(self), Runner(self)
        self.previewing = widgets.CheckBox(
            text="Preview", tooltip="Show what Run would find in view, as the options change."
        )
        self.run_button, self.cancel_button = QPushButton("Run"), QPushButton("Cancel")
        self.run_button.setToolTip(
            "Search the image. Shapes that you drew, edited or deleted stay that way."
        )
        self.bar, self.status = QProgressBar(), QLabel()
        self._soon, self._settled, self._ticker = QTimer(self), QTimer(self), QTimer(self)
        self._soon.setSingleShot(True)
        self._settled.setSingleShot(True)
        self._settled.timeout.connect(self._calibrate)
        self._lay_out()
        self.run_button.clicked.connect(self.run)
        self.cancel_button.clicked.connect(self.cancel)
        self.runner.progressed.connect(self._on_progress)
        self.runner.failed.connect(self._on_error)
        self.files.failed.connect(self._on_error)
        self.files.said.connect(self.status.setText)
        self.previewer.failed.connect(self._on_preview_error)
        self._soon.timeout.connect(self.update_preview)
        self._ticker.timeout.connect(self._say_if_compiling)
        self.form.changed.connect(self._preview_soon)
        self.form.image.changed.connect(self._on_image)
        self.previewing.changed.connect(self._preview_soon)
        self._links, self._image_links = Links(), Links()
        self._link()
        self._set_busy(False, "")
        self.previewer.start(_warm_up, lambda _: None)

    def _lay_out(self) -> None:
        self.status.setTextFormat(Qt.TextFormat.PlainText)
        self.status.setWordWrap(True)
        self.bar.setMaximumHeight(14)
        page = QWidget()
        column = QVBoxLayout(page)
        column.setContentsMargins(4, 4, 4, 4)
        column.addWidget(self.form.native)
        column.addWidget(self.files)
        column.addStretch()
        self.tabs = QTabWidget()
        for title, content in (("Find", page), ("Review", self.review)):
            scroll = QScrollArea()
            scroll.setWidgetResizable(True)
            scroll.setFrameShape(QScrollArea.Shape.NoFrame)
            scroll.setWidget(content)
            self.tabs.addTab(scroll, title)
        actions = QHBoxLayout()
        for part in (self.previewing.native, self.run_button, self.cancel_button):
            actions.addWidget(part, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 2, 4, 2)
        layout.setSpacing(4)
        layout.addWidget(self.tabs, 1)
        layout.addLayout(actions)
        layout.addWidget(self.bar)
        layout.addWidget(self.status)
        self.setMinimumWidth(330)

    def sizeHint(self) -> QSize:
        return QSize(340, 560)

    def _link(self) -> None:
        layers, dims = self.viewer.layers, self.viewer.dims
        camera = getattr(self.viewer, "scene", self.viewer).camera
        for event in (layers.events.inserted, layers.events.removed, layers.events.renamed):
            self._links.add(event, self._on_layers)
        for event in (camera.events.center, camera.events.zoom):
            self._links.add(event, self._preview_soon)
        for event in (dims.events.point, dims.events.order):
            self._links.add(event, self._preview_soon)
        self._links.add(layers.selection.events.active, self._on_active)
        self._on_image()

    def changeEvent(self, event: QEvent) -> None:
        """napari closes a dock by taking its widget out, and tells the widget nothing else."""
        super().changeEvent(event)
        if event.type() != QEvent.Type.ParentChange:
            return
        if self.parent() is None:
            self._links.clear()
            self._image_links.clear()
            self.review.release()
            self.previewer.cancel()
            self.previewing.value = False
            self.cancel()
        elif not self._links:
            self._link()
            self._on_layers()

    def run(self) -> None:
        """Search in the background, and show the result."""
        try:
            run = self._prepare(self.form.planes.value)
        except Exception as error:
            self._on_error(error)
            return
        self.previewing.value = False
        self._set_busy(True, "Searching…")
        self.runner.start(run.detect, partial(self._merge, run))

    def cancel(self) -> None:
        self.runner.cancel()
        self._set_busy(False, "Cancelled.")

    def update_preview(self) -> None:
        if not (self.previewing.value and self.form.images):
            self.preview.clear()
            return
        try:
            window = visible(self.viewer, self.form.images[0], self.form.level.value)
            self.previewer.start(self._prepare("current", window).detect, self._show_preview)
        except Exception as error:
            self._on_preview_error(error)

    def _prepare(self, planes: str, window: Any = None) -> Run:
        form = self.form
        return Run.prepare(
            self.viewer, form.images, form.settings, planes, form.region, form.level.value, window
        )

    def _merge(self, run: Run, found: dict[str, Sheet]) -> None:
        """Merge with the layers as they are now, and build large ones in the background."""
        sheets = run.merge(found)
        large, then = _slow_to_build(sheets, run.existing()), _state_of(run)

        def show(built: dict[str, Any]) -> None:
            if not _is_same(_state_of(run), then):
                self._merge(run, found)  # the user was editing meanwhile
                return
            run.show(sheets, built)
            self._set_busy(False, f"{_counted(sheets)}.")
            self.review.retarget()

        if large:
            self.status.setText("Drawing…")
            self.runner.start(lambda _: {kind: layer_for(sheets[kind]) for kind in large}, show)
        else:
            show({})

    def _show_preview(self, sheets: dict[str, Sheet]) -> None:
        if self.previewing.value:
            self.preview.show(sheets)
            self.status.setText(f"In view: {_counted(sheets)}.")

    def _preview_soon(self, *_: Any) -> None:
        if self.previewing.value:
            self._soon.start(10)  # one request for a burst of events
        else:
            self.preview.clear()

    def _set_busy(self, busy: bool, text: str) -> None:
        self.run_button.setEnabled(not busy)
        self.cancel_button.setEnabled(busy)
        self.bar.setValue(0)
        self.bar.setVisible(busy)
        self.status.setText(text)
        if busy:
            self._ticker.start(300)
        else:
            self._ticker.stop()

    def _say_if_compiling(self) -> None:
        if compile_notice.active:
            self.status.setText(COMPILING)

    def _on_progress(self, done: float) -> None:
        self.bar.setValue(max(self.bar.value(), round(100 * done)))

    def _on_error(self, error: Exception) -> None:
        cause = str(error) or type(error).__name__
        if not self.runner.is_busy:
            self._set_busy(False, cause)
        show_error(f"Linework: {cause}")

    def _on_preview_error(self, error: Exception) -> None:
        self.preview.clear()
        self.status.setText(str(error))

    def _on_layers(self, *_: Any) -> None:
        self.form.refresh()
        self._on_image()
        self.review.retarget()

    def _on_active(self, *_: Any) -> None:
        if live_or_none(self.viewer.layers.selection.active) not in (None, self.review.target):
            self.review.retarget()

    def _on_image(self, *_: Any) -> None:
        """Calibrate the chosen layer, so that sizes are typed in its units, and watch its scale."""
        self._image_links.clear()
        for layer in self.form.images[:1]:
            for event in (layer.events.scale, layer.events.units):
                self._image_links.add(event, self.form.refresh)
        self._settled.start(0)  # calibrates, but not while napari is still adding the layer

    def _calibrate(self) -> None:
        try:
            for layer in self.form.images[:1]:
                calibrate(self.viewer, layer)
        except (ValueError, ImportError) as error:
            self.status.setText(str(error))


def _slow_to_build(sheets: dict[str, Sheet], existing: dict[str, LiveLayer]) -> list[str]:
    def new_shapes(kind: str) -> int:
        sheet = sheets[kind]
        return existing[kind].new_shape_count(sheet) if kind in existing else len(sheet)

    return [kind for kind in sheets if kind != MODES and new_shapes(kind) > _BUILD_IN_BACKGROUND]


def _state_of(run: Run) -> list[Any]:
    """Enough to tell whether the user has changed a run's layers."""
    return [(each, each.revision, each.sheet.features) for each in run.existing().values()]


def _is_same(now: list[Any], then: list[Any]) -> bool:
    pairs = zip(now, then, strict=False)
    return len(now) == len(then) and all(a[:2] == b[:2] and a[2].equals(b[2]) for a, b in pairs)


def _counted(sheets: dict[str, Sheet]) -> str:
    return ", ".join(f"{len(sheet):,} {kind}" for kind, sheet in sheets.items() if kind != MODES)


def _warm_up(progress: Any) -> None:
    """Compile, or load from the cache, while the user is still choosing options."""
    image = np.random.default_rng(0).integers(0, 20, (96, 96), np.uint8)
    image[30:60, 20:70] += 100
    Settings().detect(image, progress)
    Settings("segments", {"feature": "bright"}).detect(image, progress)
