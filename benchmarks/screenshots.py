"""Make the pictures in the README and the tutorials, from the real viewer. It needs a display."""

import sys
import time
from pathlib import Path

import napari
from qtpy.QtWidgets import QApplication

from napari_linework.plugin.demo import open_demo


def settle(widget):
    deadline = time.monotonic() + 0.5
    while widget.runner.is_busy or time.monotonic() < deadline:
        QApplication.processEvents()
        time.sleep(0.01)


def shoot(path, sample, theme, tab, view=0, colour=None):
    viewer = napari.Viewer(title="Linework")
    viewer.theme = theme
    widget = open_demo(viewer, sample)
    settle(widget)
    viewer.window.resize(1366, 700)
    widget.tabs.setCurrentIndex(tab)
    widget.review.views.setCurrentIndex(view)
    widget.review.target.colour_by(colour)
    settle(widget)
    viewer.reset_view()
    settle(widget)
    viewer.window.screenshot(str(path), flash=False)
    viewer.close()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    shoot(folder / "viewer.png", "aerial", "dark", 0)
    shoot(folder / "review.png", "microscopy", "dark", 1, 0, "angle")
    shoot(folder / "hough.png", "aerial", "light", 1, 1)
    shoot(folder / "statistics.png", "microscopy", "light", 1, 2, "length")
