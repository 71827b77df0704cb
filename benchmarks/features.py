"""Time every feature through the function, the widget and the command line. It needs a display.

Prints a Markdown table of milliseconds. "Growth" is the time per pixel at 40 MP over that at 4 MP.
"""

import argparse
import subprocess
import sys
import time
from contextlib import redirect_stdout
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import mrcfile
import napari
import numpy as np
import peers
import rasterio
import tifffile
import workloads
import zarr
from PIL import Image
from qtpy.QtWidgets import QApplication
from workloads import SIZES, best_time

import napari_linework as lw
from napari_linework.plugin.corrections import snap
from napari_linework.plugin.files import image_layer, write_layers
from napari_linework.plugin.widget import LineworkWidget

SEGMENTS = partial(lw.Settings, "segments")
RECTANGLES = partial(lw.Settings, "rectangles")
DETECTIONS = {
    "edges, uint8": (workloads.gray, SEGMENTS()),
    "edges, uint16": (lambda shape: workloads.gray(shape).astype("u2") * 200, SEGMENTS()),
    "edges, float32": (lambda shape: workloads.gray(shape).astype("f4"), SEGMENTS()),
    "edges, RGB": (workloads.photograph, SEGMENTS()),
    "edges, 8 bands": (
        lambda shape: workloads.photograph(shape)[..., [0, 1, 2] * 2 + [0, 1]],
        SEGMENTS(),
    ),
    "edges, mask": (workloads.gray, SEGMENTS()),
    "edges, stack of 4": (
        lambda shape: np.array([workloads.gray((shape[0] // 2, shape[1] // 2))] * 4),
        SEGMENTS(),
    ),
    "edges, bandera": (workloads.gray, SEGMENTS({"method": "bandera"})),
    "edges, liu": (workloads.gray, SEGMENTS({"method": "liu"})),
    "edge map": (workloads.edge_map, SEGMENTS()),
    "bright lines": (workloads.filaments, SEGMENTS({"feature": "bright"})),
    "dark lines": (lambda shape: 4000 - workloads.filaments(shape), SEGMENTS({"feature": "dark"})),
    "rectangles": (workloads.village, RECTANGLES()),
    "rectangles, liu": (workloads.village, RECTANGLES({"method": "liu"})),
}


def write_geotiff(path, image):
    place = rasterio.Affine(0.3, 0, 5e5, 0, -0.3, 54e5)
    height, width, bands = image.shape
    about = width, height, bands, "EPSG:32632", place, image.dtype
    with rasterio.open(path, "w", "GTiff", *about, tiled=True) as file:
        file.write(np.moveaxis(image, -1, 0))


def wait_for(runner):
    while runner.is_busy:
        QApplication.processEvents()
        time.sleep(0.001)
    QApplication.processEvents()


def emptied(viewer):
    viewer.layers.clear()
    QApplication.processEvents()  # napari crashes if emptied and refilled between two paints
    return viewer


def on_screen(action):
    """From an action in the viewer to its result being painted."""
    QApplication.processEvents()
    start = time.perf_counter()
    action()
    QApplication.processEvents()
    return time.perf_counter() - start


def in_new_process(folder, command):
    start = time.perf_counter()
    words = f"{command} --overwrite -q".split()
    subprocess.run([sys.executable, "-m", "napari_linework", *words], cwd=folder, check=True)
    return time.perf_counter() - start


def through_widget(widget, image, settings, mask):
    """From pressing Run to the layers being on screen."""
    viewer = emptied(widget.viewer)
    if image.shape[-1] == 8:
        layers = viewer.add_image(image, channel_axis=-1)
        widget.form.channels.value = layers[1:]
    else:
        viewer.add_image(image)
    if mask is not None:
        widget.form.inside.value = viewer.add_labels(mask.view(np.uint8))
    widget.form.settings, widget.form.planes.value = settings, "all"
    QApplication.processEvents()
    start = time.perf_counter()
    widget.run()
    wait_for(widget.runner)
    return time.perf_counter() - start


def through_command(folder, image, settings, mask):
    """A new process, from a file to a CSV file."""
    if mask is not None:
        image = np.where(mask, image, np.float32("nan"))
    if image.shape[-1] == 8:
        write_geotiff(folder / "in.tif", image)
    else:
        tifffile.imwrite(
            folder / "in.tif", image, photometric="rgb" if image.shape[-1] == 3 else "minisblack"
        )
    lw.save_settings(folder / "settings.json", settings)
    return in_new_process(folder, f"{settings.find} in.tif --settings settings.json -o out.csv")


def detection_rows(folder, shape, widget, wanted):
    for name, (make, settings) in DETECTIONS.items():
        if wanted not in name:
            continue
        image = np.ascontiguousarray(make(shape))
        mask = (
            np.hypot(*np.ogrid[-1 : 1 : shape[0] * 1j, -1 : 1 : shape[1] * 1j]) < 1
            if "mask" in name
            else None
        )
        axis = -1 if image.shape[-1] == 8 else "auto"
        own = best_time(partial(settings.detect, image, mask=mask, channel_axis=axis))
        in_widget = through_widget(widget, image, settings, mask)
        yield name, (own, in_widget, through_command(folder, image, settings, mask))


def other_rows(folder, shape, widget, wanted):
    image = workloads.village(shape)
    write_geotiff(folder / "map.tif", image)
    found = lw.detect_rectangles(lw.open_image(folder / "map.tif"))
    viewer = emptied(widget.viewer)
    shown = lw.annotate(viewer, viewer.add_layer(image_layer(lw.open_image(folder / "map.tif"))))
    peer = partial(peers.opencv_edlines, workloads.gray(shape))
    for name, call, action, command in chain(
        [("EDLines on the uint8 image", peer, None, None)],
        edits(image, found, shown, viewer),
        writers(folder, image, found, shown),
        readers(folder, image, viewer),
    ):
        if wanted in name:
            times = [best_time(call, 0.3)]
            times += [on_screen(action)] if action else []
            times += [in_new_process(folder, command)] if command else []
            yield name, times


def edits(image, found, shown, viewer):
    """Rows of a name, a call, an action in the viewer and a command. Edits have no command."""
    yield (
        "features table",
        lambda: lw.Segments(*list(vars(found.segments).values())[:3]).features,
        partial(select, viewer, shown.rectangles, shown.segments),
        None,
    )
    for name, fit, rough, layer in (
        ("snap a line", lw.snap_segment, found.segments.coords[20] + 2, shown.segments),
        ("snap a box", lw.snap_rectangle, found.coords[0] + 2, shown.rectangles),
    ):
        layer.selected_data = {0}
        yield name, partial(fit, image, rough), partial(snap, layer), None
    model = napari.components.ViewerModel()
    unseen = lw.live(lw.annotate(model, model.add_image(image), find="segments").segments)
    seen = lw.live(shown.segments)
    yield "filter", *(partial(each.filter, angle=(175, 60)) for each in (unseen, seen)), None
    seen.filter(angle=None)


def select(viewer, *layers):
    """The Review tab fills its table from the layer that is selected."""
    for layer in layers:
        viewer.layers.selection.active = layer


def writers(folder, image, found, shown):
    layers = [layer.as_layer_data_tuple() for layer in (shown.rectangles, shown.segments)]
    for suffix in (".json", ".csv", ".gpkg", ".geojson", ".zip", ".txt", ".png"):
        path = folder / f"out{suffix}"
        call = partial(lw.save, path, found, found.segments, image=image, overwrite=True)
        action = partial(write_layers, str(path), layers)
        yield f"write {suffix}", call, action, f"rectangles map.tif -o {path.name}"


def readers(folder, image, viewer):
    Image.fromarray(image).save(folder / "a.png", compress_level=1)
    Image.fromarray(image).save(folder / "a.jpg")
    tifffile.imwrite(folder / "a.tif", image)
    zarr.save_array(folder / f"{len(image)}.zarr", image)
    mrcfile.write(folder / "a.mrc", image[..., 0].copy(), overwrite=True)
    np.save(folder / "a.npy", image)
    for name in ("a.png", "a.jpg", "a.tif", "map.tif", f"{len(image)}.zarr", "a.mrc", "a.npy"):
        path = folder / name
        emptied(viewer)
        yield (
            f"read {'GeoTIFF' if name == 'map.tif' else path.suffix}",
            lambda path=path: np.asarray(lw.open_image(path).array).copy(),
            lambda path=path: viewer.add_layer(image_layer(lw.open_image(path))),
            f"segments {name} -o out.csv",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="time the rows whose name holds this")
    wanted = parser.parse_args().only
    widget = LineworkWidget(viewer := napari.Viewer())
    viewer.window.add_dock_widget(widget)
    wait_for(widget.previewer)
    through_widget(widget, workloads.gray((64, 64)), SEGMENTS(), None)
    rows = {}
    with TemporaryDirectory() as name, redirect_stdout(sys.stderr):
        for shape in SIZES.values():
            for row, times in (
                *detection_rows(Path(name), shape, widget, wanted),
                *other_rows(Path(name), shape, widget, wanted),
            ):
                rows.setdefault(row, []).append(times)
    print("| Feature |", " | ".join(SIZES), "| Growth |\n|---|--:|--:|--:|--:|")
    for row, sizes in rows.items():
        cells = (
            " / ".join(f"{1e3 * time:.{int(time < 0.01)}f}" for time in times) for times in sizes
        )
        print(f"| {row} |", " | ".join(cells), f"| {sizes[2][0] / sizes[1][0] / 10:.2f} |")


if __name__ == "__main__":
    main()
