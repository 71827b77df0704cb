"""The dock widget."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from magicgui import widgets
from napari.utils.notifications import show_error, show_info
from napari.viewer import Viewer
from qtpy.QtCore import QEvent, QSize, Qt, QTimer
from qtpy.QtWidgets import (
    QApplication,
    QFileDialog,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from napari_linework.compiled import COMPILING, compile_notice
from napari_linework.io.documents import load_settings, save_settings
from napari_linework.io.export import SUFFIXES, refuse_to_overwrite
from napari_linework.io.images import open_image
from napari_linework.plugin.annotate import Run
from napari_linework.plugin.calibrate import calibrate
from napari_linework.plugin.files import image_layer, write_layers
from napari_linework.plugin.form import Form
from napari_linework.plugin.live import layer_for, live, live_or_none
from napari_linework.plugin.preview import Preview, visible
from napari_linework.plugin.review import Review
from napari_linework.plugin.runner import Runner
from napari_linework.settings import Settings
from napari_linework.sheets.sheet import MODES, Sheet

_BUILD_IN_BACKGROUND = 1500  # more new shapes than this would freeze the window noticeably
_FILTERS = {
    ".json": "Linework, opens again",
    ".csv": "Table",
    ".gpkg": "GeoPackage",
    ".geojson": "GeoJSON",
    ".zip": "ImageJ ROIs",
    ".txt": "YOLO oriented boxes",
    ".png": "Overlay",
}


class LineworkWidget(QWidget):
    """Find, review and save lines and rectangles."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        # napari hands plugins a proxy, which would wrap every layer that passes through it.
        self.viewer: Any = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self.form, self.review, self.preview = (
            Form(self.viewer),
            Review(self.viewer),
            Preview(self.viewer),
        )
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
        self.previewer.failed.connect(self._on_preview_error)
        self._soon.timeout.connect(self.update_preview)
        self._ticker.timeout.connect(self._say_if_compiling)
        self.form.changed.connect(self._preview_soon)
        self.form.image.changed.connect(self._on_image)
        self.previewing.changed.connect(self._preview_soon)
        self._links: list[tuple[Any, Any]] = []
        self._image_links: list[tuple[Any, Any]] = []
        self._link()
        self._set_busy(False, "")
        self.previewer.start(_warm_up, lambda _: None)

    def _lay_out(self) -> None:
        self.status.setTextFormat(Qt.TextFormat.PlainText)
        self.status.setWordWrap(True)
        self.bar.setMaximumHeight(14)
        files = QGridLayout()
        files.setSpacing(3)
        self.buttons = {}
        for number, (text, action, tip) in enumerate(
            (
                ("Open image…", self._ask_image, "Open a file with its pixel size, bands and CRS."),
                ("Copy as Python", self.copy_as_python, "Copy the call that repeats this run."),
                ("Load settings…", self._ask_load, "Read options from a file."),
                (
                    "Save settings…",
                    self._ask_save,
                    "Write the options to a file, which the command line reads too.",
                ),
                (
                    "Save shapes…",
                    self._ask_export,
                    "Save all the Linework layers. To save some, use File > Save Selected Layers.",
                ),
            )
        ):
            self.buttons[text] = button = QPushButton(text)
            button.setToolTip(tip)
            button.clicked.connect(partial(self._guarded, action))
            files.addWidget(button, *divmod(number, 2))
        page = QWidget()
        column = QVBoxLayout(page)
        column.setContentsMargins(4, 4, 4, 4)
        column.addWidget(self.form.native)
        column.addLayout(files)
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
        self._links = [
            *(
                (event, self._on_layers)
                for event in (layers.events.inserted, layers.events.removed, layers.events.renamed)
            ),
            (layers.selection.events.active, self._on_active),
            *(
                (event, self._preview_soon)
                for event in (
                    camera.events.center,
                    camera.events.zoom,
                    dims.events.point,
                    dims.events.order,
                )
            ),
        ]
        for event, callback in self._links:
            event.connect(callback)
        self._on_image()

    def changeEvent(self, event: QEvent) -> None:
        """napari closes a dock by taking its widget out, and tells the widget nothing else."""
        super().changeEvent(event)
        if event.type() != QEvent.Type.ParentChange:
            return
        if self.parent() is None:
            _unlink(self._links)
            _unlink(self._image_links)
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

    def copy_as_python(self) -> None:
        form = self.form
        names = [f"viewer.layers[{layer.name!r}]" for layer in form.images]
        if not names:
            raise ValueError("Open an image first.")
        values = {**form.settings.as_dict(), "planes": form.planes.value, "level": form.level.value}
        words = [
            f"{name}={value!r}" for name, value in values.items() if (name, value) != ("level", 0)
        ]
        if form.region is not None:
            words.append(f"inside=viewer.layers[{form.region.name!r}]")
        layer = names[0] if len(names) == 1 else f"[{', '.join(names)}]"
        QApplication.clipboard().setText(
            f"import napari_linework as lw\n\nlw.annotate(viewer, {layer}, {', '.join(words)})\n"
        )
        self.status.setText("Copied.")

    def _prepare(self, planes: str, window: Any = None) -> Run:
        form = self.form
        return Run.prepare(
            self.viewer, form.images, form.settings, planes, form.region, form.level.value, window
        )

    def _merge(self, run: Run, found: dict[str, Sheet]) -> None:
        """Merge with the layers as they are now, and build large ones in the background."""
        sheets, before = run.merge(found), run.existing()
        large = {
            kind: sheet
            for kind, sheet in sheets.items()
            if kind != MODES
            and (before[kind].new_shape_count(sheet) if kind in before else len(sheet))
            > _BUILD_IN_BACKGROUND
        }

        def state() -> list[Any]:
            return [(each, each.revision, each.sheet.features) for each in run.existing().values()]

        then = state()

        def show(built: dict[str, Any]) -> None:
            now = state()
            if len(now) != len(then) or any(
                a[:2] != b[:2] or not a[2].equals(b[2]) for a, b in zip(now, then, strict=True)
            ):
                self._merge(run, found)  # the user was editing meanwhile
                return
            run.show(sheets, built)
            self._set_busy(False, f"{_counted(sheets)}.")
            self.review.retarget()

        if large:
            self.status.setText("Drawing…")
            self.runner.start(
                lambda _: {kind: layer_for(sheet) for kind, sheet in large.items()}, show
            )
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
        _unlink(self._image_links)
        for layer in self.form.images[:1]:
            self._image_links += [
                (event, self.form.refresh) for event in (layer.events.scale, layer.events.units)
            ]
        for event, callback in self._image_links:
            event.connect(callback)
        self._settled.start(0)  # calibrates, but not while napari is still adding the layer

    def _calibrate(self) -> None:
        try:
            for layer in self.form.images[:1]:
                calibrate(self.viewer, layer)
        except (ValueError, ImportError) as error:
            self.status.setText(str(error))

    def _guarded(self, action: Any, *_: Any) -> None:
        try:
            action()
        except Exception as error:
            self._on_error(error)

    def _ask_image(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Open an image")[0]:
            # A Zarr image is a folder, and is picked by any file at its top.
            chosen = Path(path).parent if Path(path).parent.suffix == ".zarr" else Path(path)
            layer = self.viewer.add_layer(image_layer(open_image(chosen)))
            self.form.image.value = layer

    def _ask_load(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Load settings", "", "Settings (*.json)")[0]:
            self.form.settings = load_settings(path)

    def _ask_save(self) -> None:
        if path := QFileDialog.getSaveFileName(
            self, "Save settings", "settings.json", "Settings (*.json)"
        )[0]:
            save_settings(path, self.form.settings)

    def _ask_export(self) -> None:
        layers = [layer for layer in self.viewer.layers if live_or_none(layer)]
        if not layers:
            raise ValueError("There are no shapes to save yet.")
        filters = {f"{name} (*{suffix})": suffix for suffix, name in _FILTERS.items()}
        name, chosen = QFileDialog.getSaveFileName(self, "Save shapes", "", ";;".join(filters))
        if not name:
            return
        path = Path(name)
        if path.suffix.lower() not in SUFFIXES:
            path = path.with_name(path.name + filters.get(chosen, ".json"))
            refuse_to_overwrite([path])  # the dialog asked about another name
        if path.suffix.lower() != ".json":
            layers = [layer for layer in layers if live(layer).kind != MODES]
        written = write_layers(str(path), [layer.as_layer_data_tuple() for layer in layers])
        show_info(f"Saved {written[0]}" + f" and {len(written) - 1} more" * (len(written) > 1))


def _counted(sheets: dict[str, Sheet]) -> str:
    return ", ".join(f"{len(sheet):,} {kind}" for kind, sheet in sheets.items() if kind != MODES)


def _unlink(links: list[tuple[Any, Any]]) -> None:
    while links:
        event, callback = links.pop()
        event.disconnect(callback)


def _warm_up(progress: Any) -> None:
    """Compile, or load from the cache, while the user is still choosing options."""
    image = np.random.default_rng(0).integers(0, 20, (96, 96), np.uint8)
    image[30:60, 20:70] += 100
    Settings().detect(image, progress)
    Settings("segments", {"feature": "bright"}).detect(image, progress)
