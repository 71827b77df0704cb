"""How quickly the viewer responds. It needs a display.

The window is not shown: without a graphics card, painting would be all that the times told.
"""

import gc
import threading
import time

import napari
import numpy as np
import psutil
import workloads
from features import wait_for
from qtpy.QtWidgets import QApplication

import napari_linework as lw
from napari_linework.plugin.widget import LineworkWidget


def timed(call):
    start = time.perf_counter()
    call()
    return f"{time.perf_counter() - start:.3f} s"


def run(widget):
    """The time to the result, and the longest stretch in which the window could not respond."""
    start = last = time.perf_counter()
    widget.run()
    longest = 0
    while widget.runner.is_busy:
        time.sleep(0.001)
        QApplication.processEvents()
        now = time.perf_counter()
        longest, last = max(longest, now - last), now
    return f"{last - start:.2f} s, blocking at most {longest:.2f} s ({widget.status.text()})"


def load(widget, image, settings):
    widget.viewer.layers.clear()
    widget.viewer.add_image(image)
    widget.form.settings = settings
    QApplication.processEvents()


def main():
    widget = LineworkWidget(viewer := napari.Viewer(show=False))
    viewer.window.add_dock_widget(widget)
    wait_for(widget.previewer)
    load(widget, workloads.village((1000, 1000)), lw.Settings())
    run(widget)
    widget.previewing.value = True
    for _ in range(3):
        took = timed(lambda: (widget.update_preview(), wait_for(widget.previewer)))
    print("preview of 1 MP, lines and rectangles:", took)
    widget.previewing.value = False
    load(widget, workloads.village((1728, 2304)), lw.Settings())
    print("run on 4 MP:", run(widget))
    dashes = np.zeros((2000, 1200), bool)
    dashes[4::8] = np.arange(1200) % 30 < 20
    load(widget, dashes, lw.Settings("segments"))
    print("10,000 shapes:", run(widget))
    print("  a slider:", timed(lambda: setattr(widget.review.sliders["Angle from"], "value", 20)))
    print("  and back:", timed(lambda: setattr(widget.review.sliders["Angle from"], "value", 0)))
    print("  a deletion:", timed(lambda: viewer.layers[1].remove([5])))
    print("  its undo:", timed(widget.review.target.undo))
    print("  running again:", run(widget))
    for name, settings in (
        ("rectangles", lw.Settings()),
        ("bright lines", lw.Settings("segments", {"feature": "bright"})),
    ):
        load(widget, workloads.village((3360, 4480)), settings)
        waits = []
        for delay in (0.02, 0.1, 0.2, 0.4):
            widget.run()
            time.sleep(delay)
            waits.append(timed(lambda: (widget.cancel(), widget.runner._thread.join())))
        print(f"from Cancel to idle cores, {name} at 15 MP: at most", max(waits))
    load(widget, workloads.village((480, 640)), lw.Settings())
    for count in (60, 200):
        for _ in range(count):
            run(widget)
        gc.collect()
        megabytes = psutil.Process().memory_info().rss / 2**20
        print(f"after {count} more runs: {megabytes:.0f} MB, {threading.active_count()} threads")


if __name__ == "__main__":
    main()
