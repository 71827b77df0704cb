"""Make the pictures in the README and the docs. It needs a display."""

import sys
import time
from pathlib import Path

import napari
import numpy as np
from PIL import Image, ImageDraw
from qtpy.QtWidgets import QApplication

import napari_linework as lw
from napari_linework import samples
from napari_linework.edges.gradient import gradient_edges
from napari_linework.plugin.demo import open_demo
from napari_linework.primitives.edge_map import NORMALS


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


def stages(path):
    """Edge points by direction, segments with modes, and labelled sides with rectangles."""
    image, zoom = samples.aerial()[0].array[60:240, 400:600], 2
    found = lw.detect_rectangles(image)
    points, _ = gradient_edges(np.ascontiguousarray(np.moveaxis(image, -1, 0), "f4"))
    normals = NORMALS[points & 255]
    hues = np.dstack([abs(normals), normals.prod(-1) + 0.5]) * 255
    edges = hues * (points > np.percentile(points[points > 0], 72))[..., None]
    panels = [
        Image.fromarray(pixels.astype("u1")).resize((200 * zoom, 180 * zoom), 0)
        for pixels in (edges, image // 2, image // 2)
    ]

    def draw(panel, shapes, colour, width):
        for shape in (shapes[..., ::-1] + 0.5) * zoom:
            ImageDraw.Draw(panel).line(np.r_[shape, shape[:1]].ravel().tolist(), colour, width)

    draw(panels[1], found.segments.coords, "cyan", 1)
    draw(panels[1], found.segments.modes.coords[:, None] + [[-1, 0], [1, 0]], "magenta", 5)
    draw(panels[2], found.coords, "yellow", 4)
    draw(panels[2], found.segments.coords[found.segments.features.label == 1], "red", 1)
    titles = ("edge points", "segments and modes", "MRF sides (red) and rectangles")
    for panel, title in zip(panels, titles, strict=True):
        ImageDraw.Draw(panel).text((6, 4), title, font_size=16, stroke_width=2, stroke_fill="black")
    Image.fromarray(np.hstack(panels)).save(path)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    stages(folder / "stages.png")
    shoot(folder / "viewer.png", "aerial", "dark", 0)
    shoot(folder / "review.png", "microscopy", "dark", 1, 0, "angle")
    shoot(folder / "hough.png", "aerial", "light", 1, 1)
    shoot(folder / "statistics.png", "microscopy", "light", 1, 2, "length")
