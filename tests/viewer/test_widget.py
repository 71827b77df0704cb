"""The real widget in a real viewer."""

import gc
import threading
import weakref

import numpy as np
import pandas as pd
import pytest
import tifffile
from drawing import crossing, noisy
from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QApplication, QFileDialog

import napari_linework as lw
from napari_linework import cli
from napari_linework.plugin import widget as widget_module
from napari_linework.plugin.demo import open_demo


class Gate:
    """An array whose reading waits until the test lets it."""

    def __init__(self, pixels):
        self.pixels, self.shape, self.dtype, self.ndim = pixels, pixels.shape, pixels.dtype, 2
        self.size, self.open, self.error = pixels.size, threading.Event(), None

    def __getitem__(self, key):
        if threading.current_thread() is not threading.main_thread():
            self.open.wait(60)
            if self.error:
                raise self.error
        return self.pixels[key]


@pytest.fixture
def gate(viewer):
    array = Gate(crossing())
    viewer.add_image(array, name="slow")
    yield array
    array.open.set()


def runs_ended():
    return not any(thread.name == "linework-run" for thread in threading.enumerate())


@pytest.mark.parametrize(
    ("sample", "counts"),
    [("aerial", {"rectangles": 28}), ("microscopy", {"rectangles": 4, "segments": 18})],
)
def test_the_demo(viewer, wait, sample, counts):
    dock = open_demo(viewer, sample)
    wait(lambda: not dock.runner.is_busy)
    name = viewer.layers[0].name
    assert len(viewer.layers) == 4
    for kind, count in counts.items():
        assert len(viewer.layers[f"{name} {kind}"].data) == pytest.approx(count, abs=1)
    assert (
        viewer.open_sample("napari-linework", sample)[0].data.shape == viewer.layers[0].data.shape
    )


def test_a_second_run_updates_the_layers(viewer, boxes, widget, press_run):
    press_run(widget)
    layers = list(viewer.layers)
    widget.form.controls["min_length"].value = 40
    press_run(widget)
    assert list(viewer.layers) == layers
    assert [len(layer.data) for layer in layers[1:]] == [4, 2, 4]


@pytest.mark.parametrize("method", ["bandera", "liu"])
def test_the_papers_can_be_picked(viewer, boxes, widget, press_run, method):
    widget.form.controls["method"].value = method
    press_run(widget)
    expected = lw.detect_segments(boxes.data, method=method).coords
    np.testing.assert_allclose(viewer.layers["boxes segments"].data, expected, atol=1e-4)


def test_large_results_are_built_in_the_background(viewer, boxes, widget, press_run, monkeypatch):
    monkeypatch.setattr(widget_module, "_BUILD_IN_BACKGROUND", 0)
    press_run(widget)
    viewer.layers["boxes segments"].add_lines([[120, 5], [120, 60]])
    widget.form.controls["method"].value = "liu"
    press_run(widget)
    assert [layer.name for layer in viewer.layers] == [
        "boxes",
        "boxes segments",
        "boxes rectangles",
        "boxes modes",
    ]
    assert "manual" in set(viewer.layers["boxes segments"].features.origin)
    assert widget.review.target.layer is viewer.layers["boxes segments"]
    assert widget.review.target.undo()


def test_batch_equals_viewer(viewer, widget, press_run, tmp_path):
    path, frames = tmp_path / "movie.tif", [noisy(crossing(), 3, seed) for seed in range(3)]
    tifffile.imwrite(
        path,
        np.array(frames, "f4"),
        imagej=True,
        resolution=(5, 5),
        metadata={"axes": "TYX", "unit": "um"},
    )
    viewer.open(path)
    widget.form.settings = lw.Settings("segments", {"feature": "bright"})
    widget.form.planes.value = "all"
    press_run(widget)
    lw.save_settings(tmp_path / "settings.json", widget.form.settings)
    viewer.layers["movie segments"].save(str(tmp_path / "viewer.csv"), plugin="napari-linework")
    assert (
        cli.main(
            [
                "segments",
                str(path),
                "--settings",
                str(tmp_path / "settings.json"),
                "-o",
                str(tmp_path / "batch.csv"),
            ]
        )
        == 0
    )
    batch, shown = (
        pd.read_csv(tmp_path / name).drop(columns="file") for name in ("batch.csv", "viewer.csv")
    )
    assert sorted(batch.frame) == [0, 0, 1, 1, 2, 2]
    pd.testing.assert_frame_equal(batch, shown)


def test_sizes_show_their_unit(viewer, boxes, widget):
    boxes.scale, boxes.units = (0.5, 0.5), ("um", "um")
    control = widget.form.controls["min_length"]
    assert (control.value, control.native.suffix()) == (5, " µm")
    assert widget.form.settings == lw.Settings()
    control.value = 20
    assert widget.form.settings.options == {"min_length": 40}


def test_copied_python_repeats_the_run(viewer, boxes, widget):
    widget.form.controls["min_length"].value = 40
    widget.files.buttons["Copy as Python"].click()
    exec(QApplication.clipboard().text(), {"viewer": viewer})
    assert len(viewer.layers["boxes segments"].data) == 4


def test_the_file_buttons(viewer, boxes, widget, press_run, geotiff, tmp_path, monkeypatch):
    def press(text, path):
        for dialog in ("getOpenFileName", "getSaveFileName"):
            monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(path), "Table (*.csv)"))
        widget.files.buttons[text].click()

    widget.form.settings = chosen = lw.Settings("rectangles", {"max_skew": 10, "min_size": 9})
    press("Save settings…", tmp_path / "mine.json")
    widget.form.settings = lw.Settings()
    press("Load settings…", tmp_path / "mine.json")
    assert widget.form.settings == chosen
    press("Open image…", geotiff())
    press_run(widget)
    press("Save shapes…", tmp_path / "out")
    assert pd.read_csv(tmp_path / "out.csv").area.max() == pytest.approx(252, abs=0.1)


def test_the_preview_shows_the_newest_request(viewer, boxes, widget, wait, press_run):
    widget.previewing.value = True
    for length in (20, 27, 40):
        widget.form.controls["min_length"].value = length
        widget.update_preview()
    wait(lambda: not widget.previewer.is_busy)
    assert len(widget.preview.layers["segments"].data) == 4
    press_run(widget)
    assert [type(layer).__name__ for layer in viewer.layers] == [
        "Image",
        "Shapes",
        "Shapes",
        "Points",
    ]


def test_the_table_sliders_and_plots(viewer, boxes, widget, press_run, qtbot):
    press_run(widget)
    review, segments = widget.review, viewer.layers["boxes segments"]
    review.table.horizontalHeader().setSortIndicator(1, Qt.SortOrder.AscendingOrder)
    review.table.selectRow(0)
    assert segments.features.length[list(segments.selected_data)].tolist() == [
        segments.features.length.min()
    ]
    segments.selected_data = {int(segments.features.length.idxmax())}
    assert [index.row() for index in review.table.selectionModel().selectedRows()] == [7]
    review.sliders["Angle from"].value, review.sliders["Angle to"].value = 175, 5
    assert (len(review.table.frame), review.histogram.counts.sum()) == (2, 2)
    assert review.rose.totals[0] == pytest.approx(160, abs=2)
    review.sliders["Angle from"].value, review.sliders["Angle to"].value = 0, 180
    assert len(review.table.frame) == 8
    review.colour.value = "angle"
    assert len(np.unique(segments.edge_color.round(1), axis=0)) >= 4
    modes = viewer.layers["boxes modes"].features
    x, y = review.hough.positions(modes[["theta", "rho"]].to_numpy())[3]
    qtbot.mouseClick(review.hough, Qt.MouseButton.LeftButton, pos=QPoint(round(x), round(y)))
    assert segments.features["mode"][list(segments.selected_data)].tolist() == [modes["id"][3]]
    review.buttons["Split"].click()
    assert len(review.table.frame) == 9
    assert not any(plot.grab().isNull() for plot in (review.hough, review.rose, review.histogram))


def test_the_dock_fits_a_small_screen(widget):
    assert widget.minimumSizeHint().height() < 400
    assert widget.review.minimumSizeHint().height() < 500
    assert widget.sizeHint().width() < 400


def test_an_error_names_its_cause(gate, widget, press_run, notices):
    gate.error = RuntimeError("the disk is gone")
    gate.open.set()
    press_run(widget)
    assert notices()[-1] == "Linework: the disk is gone"
    assert widget.run_button.isEnabled()


def test_running_with_no_image(widget, notices):
    widget.run_button.click()
    assert notices()[-1] == "Linework: Open an image first."


def test_cancel(viewer, gate, widget, wait):
    widget.run_button.click()
    widget.cancel_button.click()
    assert widget.run_button.isEnabled()
    gate.open.set()
    wait(runs_ended)
    QApplication.processEvents()
    assert len(viewer.layers) == 1


def test_renaming_during_a_run(viewer, gate, widget, wait):
    widget.run_button.click()
    viewer.layers[0].name = "new"
    gate.open.set()
    wait(lambda: "new segments" in viewer.layers)


def test_removing_during_a_run(viewer, gate, widget, wait, notices):
    widget.run_button.click()
    viewer.layers.clear()
    gate.open.set()
    wait(lambda: not widget.runner.is_busy)
    assert (len(viewer.layers), notices()[-1]) == (0, "Linework: slow was removed during the run.")


def test_closing_during_a_run(viewer, gate, wait, qtbot):
    dock, widget = viewer.window.add_plugin_dock_widget("napari-linework", "Linework")
    widget.run_button.click()
    dock.destroyOnClose()
    gate.open.set()
    wait(runs_ended)
    qtbot.wait(50)
    viewer.add_image(np.zeros((8, 8)))
    assert len(viewer.layers) == 2


def test_two_widgets_share_the_layers(viewer, boxes, widget, wait):
    other = widget_module.LineworkWidget(viewer)
    viewer.window.add_dock_widget(other, name="other")
    widget.run_button.click()
    other.run_button.click()
    wait(lambda: not (widget.runner.is_busy or other.runner.is_busy))
    assert [len(layer.data) for layer in viewer.layers[1:]] == [8, 2, 8]


def test_runs_leave_nothing_behind(viewer, boxes, widget, press_run, wait):
    press_run(widget)
    threads, first = threading.active_count(), weakref.ref(lw.live(viewer.layers[1]))
    for layer in list(viewer.layers[1:]):
        viewer.layers.remove(layer)
    del layer
    for _ in range(10):
        press_run(widget)
    wait(runs_ended)
    gc.collect()
    assert threading.active_count() <= threads
    assert first() is None
