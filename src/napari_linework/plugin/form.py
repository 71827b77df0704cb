"""The controls that say where and how to search."""

import math
from dataclasses import Field
from typing import Any, cast

from magicgui import widgets
from napari.layers import Image, Labels, Layer, Shapes
from superqt import QCollapsible

from napari_linework.options import RectangleOptions, SegmentOptions, option_fields
from napari_linework.plugin.layers import placement_of
from napari_linework.plugin.live import live_or_none
from napari_linework.settings import Settings

_FINDS = [("lines and rectangles", "both"), ("lines", "segments"), ("rectangles", "rectangles")]
_WORDS = {
    "edge": "edges",
    "bright": "bright lines",
    "dark": "dark lines",
    "auto": "automatic",
    "bandera": "Bandera 2006",
    "liu": "Liu 2007",
}
_UPFRONT = ("feature", "sensitivity", "min_length")


class Form(widgets.Container):
    """Sizes are typed in the image's units, and kept in pixels as the detectors take them."""

    def __init__(self, viewer: Any) -> None:
        self._viewer, self._pixel = viewer, 1.0
        self.image = widgets.ComboBox(
            label="Image", choices=self._images, tooltip="The Image or Labels layer to search."
        )
        self.find = widgets.ComboBox(
            label="Find",
            choices=_FINDS,
            tooltip="With rectangles alone, the lines are those that they were built from.",
        )
        self.planes = widgets.ComboBox(
            label="Planes",
            choices=[("this one", "current"), ("all", "all")],
            tooltip="A plane lies along the two displayed axes.",
        )
        self.inside = widgets.ComboBox(
            label="Inside",
            choices=self._regions,
            tooltip="Search only in a layer's labels or shapes: the selected shapes, if any are.",
        )
        self.channels = widgets.Select(
            label="With",
            choices=self._other_channels,
            tooltip="Other channels of the same image, to search together as its colours.",
        )
        self.channels.max_height = 64
        self.level = widgets.SpinBox(
            label="Level", max=0, tooltip="The level of the pyramid to search. 0 is the finest."
        )
        self.controls = {
            name: _control(option) for name, option in option_fields().items() if name != "labels"
        }
        folded = [control for name, control in self.controls.items() if name not in _UPFRONT]
        self.more: Any = widgets.Container()
        self.more.extend([self.channels, self.level, *folded])
        self.more.margins = (0, 0, 0, 0)
        upfront = [self.controls[name] for name in _UPFRONT]
        super().__init__()
        # Unlike the constructor, this lines up the labels.
        self.extend([self.image, self.find, *upfront, self.planes, self.inside])
        self.margins = (0, 0, 0, 0)
        fold = QCollapsible("More options")
        fold.addWidget(self.more.native)
        self.native.layout().addWidget(fold)
        for box in (self.image, self.inside):
            box.native.setSizeAdjustPolicy(
                box.native.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
            )
        self.more.changed.connect(lambda: self.changed.emit(self))
        for control in (self.image, self.find, self.controls["method"], self.controls["feature"]):
            control.changed.connect(self.refresh)
        self.refresh()

    @property
    def images(self) -> list[Layer]:
        return [] if self.image.value is None else [self.image.value, *self.channels.value]

    @property
    def region(self) -> Layer | None:
        return None if isinstance(self.inside.value, str) else self.inside.value

    @property
    def settings(self) -> Settings:
        options = {name: self._value(name) for name in self.controls if self._applies(name)}
        return Settings(self.find.value, options)

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self.find.value = settings.find
        for name, control in self.controls.items():
            self._set(control, name, settings.options.get(name, option_fields()[name].default))

    def refresh(self) -> None:
        """Follow the layers, and show only the controls that have an effect."""
        with self.changed.blocked():
            for box in (self.image, self.inside, self.channels):
                box.reset_choices()
            layer = self.image.value
            self.level.max = 0 if layer is None else len(layer.level_shapes) - 1
            self._show_in_units_of(layer)
        relevant = {
            self.level: self.level.max > 0,
            self.channels: bool(self.channels.choices),
            self.planes: layer is not None and layer.ndim > 2,
        }
        relevant |= {control: self._applies(name) for name, control in self.controls.items()}
        for control, shown in relevant.items():
            control.visible = shown

    def _applies(self, name: str) -> bool:
        find, rules = self.find.value, option_fields()[name].metadata
        for_segments, for_rectangles = (
            bool(kind.known({name: None})) for kind in (SegmentOptions, RectangleOptions)
        )
        return (
            ((for_segments and find != "rectangles") or (for_rectangles and find != "segments"))
            and rules.get("method", self.controls["method"].value) == self.controls["method"].value
            and (name != "width" or self.controls["feature"].value != "edge")
        )

    def _value(self, name: str) -> Any:
        option, value = option_fields()[name], self.controls[name].value
        if option.default is None and value == self.controls[name].min:
            return None
        if option.metadata.get("unit") != "px":
            return value
        low, high = option.metadata["range"]
        return min(max(round(value / self._pixel, 2), low), high)

    def _set(self, control: Any, name: str, value: Any) -> None:
        in_pixels = option_fields()[name].metadata.get("unit") == "px"
        control.value = (
            control.min if value is None else value * self._pixel if in_pixels else value
        )

    def _show_in_units_of(self, layer: Layer | None) -> None:
        pixel, unit = 1.0, "px"
        if layer is not None:
            pixel, unit = placement_of(layer).square_pixel((layer.ndim - 2, layer.ndim - 1))
        for name, control in self.controls.items():
            option = option_fields()[name]
            if option.metadata.get("unit") != "px":
                continue
            value, (low, high) = self._value(name), option.metadata["range"]
            before, self._pixel = self._pixel, pixel
            control.native.setDecimals(decimals_for(pixel / 100 if pixel != 1 else 0.1))
            control.range = ((low - (option.default is None)) * pixel, high * pixel)
            control.step = pixel
            control.native.setSuffix(f" {unit}")
            self._set(control, name, value)
            self._pixel = before
        self._pixel = pixel

    def _images(self, _: Any = None) -> list[tuple[str, Layer]]:
        return [
            (layer.name, layer)
            for layer in self._viewer.layers
            if isinstance(layer, Image | Labels)
        ]

    def _regions(self, _: Any = None) -> list[tuple[str, Any]]:
        layers = [layer for layer in self._viewer.layers if isinstance(layer, Shapes | Labels)]
        usable = [
            layer
            for layer in layers
            if not (own := live_or_none(layer)) or own.kind == "rectangles"
        ]
        return [("the whole image", ""), *((layer.name, layer) for layer in usable)]

    def _other_channels(self, _: Any = None) -> list[tuple[str, Layer]]:
        main = self.image.value
        gray = [
            layer for layer in self._viewer.layers if isinstance(layer, Image) and not layer.rgb
        ]
        alike = [
            layer
            for layer in gray
            if main in gray and layer is not main and layer.data.shape == main.data.shape
        ]
        return [(layer.name, layer) for layer in alike]


def decimals_for(step: float) -> int:
    """How many decimals it takes to show a change of `step`."""
    return max(math.ceil(-math.log10(step)), 0)


def _control(option: "Field[Any]") -> Any:
    rules, default = option.metadata, cast(Any, option.default)
    common = {"label": rules["label"], "tooltip": rules["help"], "name": option.name}
    if choices := SegmentOptions.choices(option):
        return widgets.ComboBox(choices=[(_WORDS[choice], choice) for choice in choices], **common)
    low, high = rules["range"]
    if rules.get("whole"):
        return widgets.SpinBox(value=default, min=low, max=high, **common)
    if option.name == "sensitivity":
        return widgets.FloatSlider(value=default, min=low, max=high, step=0.5, **common)
    if option.default is None:  # one step below the range stands for "automatic"
        control = widgets.FloatSpinBox(value=low - 1, min=low - 1, max=high, step=1, **common)
        control.native.setSpecialValueText("automatic")
    else:
        control = widgets.FloatSpinBox(value=default, min=low, max=high, step=1, **common)
    control.native.setSuffix(rules.get("unit", ""))
    return control
