"""The buttons that open an image, and that save or load settings and shapes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from napari.utils.notifications import show_info
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QApplication, QFileDialog, QGridLayout, QPushButton, QWidget

from napari_linework.io.documents import load_settings, save_settings
from napari_linework.io.export import SUFFIXES, refuse_to_overwrite
from napari_linework.io.images import open_image
from napari_linework.plugin.files import image_layer, write_layers
from napari_linework.plugin.form import Form
from napari_linework.plugin.live import live, live_or_none
from napari_linework.sheets.sheet import MODES

_SETTINGS_FILTER = "Settings (*.json)"
_FILTERS = {
    ".json": "Linework, opens again",
    ".csv": "Table",
    ".gpkg": "GeoPackage",
    ".geojson": "GeoJSON",
    ".zip": "ImageJ ROIs",
    ".txt": "YOLO oriented boxes",
    ".png": "Overlay",
}


class FileButtons(QWidget):
    failed = Signal(object)
    said = Signal(str)

    def __init__(self, viewer: Any, form: Form) -> None:
        super().__init__()
        self.viewer, self.form = viewer, form
        self.buttons: dict[str, QPushButton] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(3)
        self._add("Open image…", self._ask_image, "Open a file with its pixel size, bands and CRS.")
        self._add("Copy as Python", self._copy_as_python, "Copy the call that repeats this run.")
        self._add("Load settings…", self._ask_load, "Read options from a file.")
        self._add("Save settings…", self._ask_save, "Write options, also for the command line.")
        tip = "Save all the Linework layers. To save some, use File > Save Selected Layers."
        self._add("Save shapes…", self._ask_export, tip)

    def _add(self, text: str, action: Callable[[], None], tip: str) -> None:
        button = QPushButton(text)
        button.setToolTip(tip)
        button.clicked.connect(partial(self._guarded, action))
        self._grid.addWidget(button, *divmod(len(self.buttons), 2))
        self.buttons[text] = button

    def _guarded(self, action: Callable[[], None], *_: Any) -> None:
        try:
            action()
        except Exception as error:
            self.failed.emit(error)

    def _copy_as_python(self) -> None:
        form = self.form
        names = [f"viewer.layers[{layer.name!r}]" for layer in form.images]
        if not names:
            raise ValueError("Open an image first.")
        values = {**form.settings.as_dict(), "planes": form.planes.value}
        if form.level.value:
            values["level"] = form.level.value
        words = [f"{name}={value!r}" for name, value in values.items()]
        if form.region is not None:
            words.append(f"inside=viewer.layers[{form.region.name!r}]")
        layer = names[0] if len(names) == 1 else f"[{', '.join(names)}]"
        call = f"lw.annotate(viewer, {layer}, {', '.join(words)})"
        QApplication.clipboard().setText(f"import napari_linework as lw\n\n{call}\n")
        self.said.emit("Copied.")

    def _ask_image(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Open an image")[0]:
            # A Zarr image is a folder, and is picked by any file at its top.
            chosen = Path(path).parent if Path(path).parent.suffix == ".zarr" else Path(path)
            layer = self.viewer.add_layer(image_layer(open_image(chosen)))
            self.form.image.value = layer

    def _ask_load(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Load settings", "", _SETTINGS_FILTER)[0]:
            self.form.settings = load_settings(path)

    def _ask_save(self) -> None:
        path, _ = QFileDialog.getSaveFileName(
            self, "Save settings", "settings.json", _SETTINGS_FILTER
        )
        if path:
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
