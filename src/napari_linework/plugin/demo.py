"""The samples in napari."""

from typing import Any

from napari_linework import samples
from napari_linework.source import Source


def _layer_data(source: Source) -> list[tuple[Any, dict[str, Any], str]]:
    place = source.frame.placement
    about = {
        "name": source.frame.name,
        "scale": place.scale,
        "units": place.units,
        "axis_labels": place.axis_labels,
    }
    return [(source.array, about, "image")]


def aerial() -> list[tuple[Any, dict[str, Any], str]]:
    return _layer_data(samples.aerial()[0])


def microscopy() -> list[tuple[Any, dict[str, Any], str]]:
    return _layer_data(samples.microscopy()[0])


def open_demo(viewer: Any, sample: str) -> Any:
    """Show a sample beside the widget, start a run, and return the widget."""
    source, settings = samples.SAMPLES[sample]()
    data, about, _ = _layer_data(source)[0]
    viewer.add_image(data, **about)
    widget = viewer.window.add_plugin_dock_widget("napari-linework", "Linework")[1]
    widget.form.settings = settings
    widget.run()
    return widget


def show(sample: str) -> None:
    import napari

    from napari_linework.extras import require

    require("qtpy.QtWidgets", "qt")
    open_demo(napari.Viewer(title="Linework"), sample)
    napari.run()
