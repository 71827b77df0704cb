"""A run in the viewer: from image layers to the three result layers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Labels, Layer, Points, Shapes
from napari.utils.notifications import show_info

from napari_linework.arrays import Flags, Floats
from napari_linework.execution.threads import Progress
from napari_linework.plugin.calibrate import calibrate
from napari_linework.plugin.live import LiveLayer, live_or_none
from napari_linework.plugin.regions import Region, RegionMask, region_of
from napari_linework.plugin.sources import (
    Window,
    check_images,
    current_plane,
    displayed_axes,
    is_named_in,
    source_of,
)
from napari_linework.settings import Settings
from napari_linework.sheets.rerun import with_run
from napari_linework.sheets.sheet import MODES, RECTANGLES, SEGMENTS, Sheet, from_results
from napari_linework.source import Frame, Source

PLANES = ("current", "all")


class Annotation(NamedTuple):
    """The layers of a run. `rectangles` is None if only segments were sought."""

    segments: Shapes
    rectangles: Shapes | None
    modes: Points


def annotate(
    viewer: Any,
    layer: Layer | Sequence[Layer],
    *,
    find: str = "both",
    planes: str = "current",
    inside: Layer | None = None,
    level: int = 0,
    workers: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Annotation:
    """Do what the widget's Run does. A second call updates the layers, and keeps corrections.

    Parameters
    ----------
    viewer : napari.Viewer or ViewerModel
    layer : Image, Labels, or a sequence of Image layers that are the channels of one image
    find : {"both", "segments", "rectangles"}
        With "rectangles", the segments are those that they were built from, with their labels.
    planes : {"current", "all"}
        Which planes of a stack to search. A plane lies along the two displayed axes.
    inside : Shapes or Labels, optional
        Search only in these shapes (the selected ones, if any are) or labels.
    level : int
        The level of a multiscale image.
    **options
        Those of `detect_segments` and `detect_rectangles`.
    """
    images = [layer] if isinstance(layer, Layer) else list(layer)
    run = Run.prepare(viewer, images, Settings(find, options), planes, inside, level)
    return run.show(run.merge(run.detect(progress, workers)))


@dataclass(frozen=True)
class Run:
    """The steps of a run. Only `detect` may be called outside the GUI thread."""

    viewer: Any
    images: Sequence[Layer]
    settings: Settings
    source: Source
    level: int
    region: Region | None
    is_one_plane: bool

    @classmethod
    def prepare(
        cls,
        viewer: Any,
        images: Sequence[Layer],
        settings: Settings,
        planes: str = "current",
        inside: Layer | None = None,
        level: int = 0,
        window: Window | None = None,
    ) -> "Run":
        if planes not in PLANES:
            raise ValueError(f"planes must be one of {', '.join(PLANES)}; got {planes!r}")
        check_images(images)
        calibrate(viewer, images[0])
        if isinstance(images[0], Labels):
            settings = replace(settings, options={**settings.options, "labels": True})
        axes = displayed_axes(viewer, images[0])
        plane = current_plane(viewer, images[0], axes) if planes == "current" else None
        source = source_of(images, axes, plane, level, window)
        region = None if inside is None else region_of(inside, source.frame)
        if region is not None and window is None:
            source = source_of(images, axes, plane, level, region.window)
        return cls(viewer, images, settings, source, level, region, plane is not None)

    def detect(
        self, progress: Progress | None = None, workers: int | None = None
    ) -> dict[str, Sheet]:
        mask = self.region and RegionMask(self.region, self.source)
        found = self.settings.detect(self.source, progress, mask=mask, workers=workers)
        parts = (found.segments, found.rectangles, found.segments.modes)
        sheets = [from_results(part, self.settings.as_dict()) for part in parts if part is not None]
        return {sheet.kind: sheet for sheet in sheets}

    def existing(self) -> dict[str, LiveLayer]:
        """The layers of earlier runs on this image, by kind."""
        return results_on(self.viewer, self.images[0], self.source.frame)

    def merge(self, found: dict[str, Sheet]) -> dict[str, Sheet]:
        """What the layers should hold now: the new shapes, and all that stays of the old."""
        if any(image not in self.viewer.layers for image in self.images):
            raise ValueError(f"{self.source.frame.name} was removed during the run.")
        now = source_of(self.images, self._layer_axes).frame  # it may have been renamed or moved
        label = "" if now.order == sorted(now.order) else f" (axes {now.axes[0]}, {now.axes[1]})"
        found = {
            kind: replace(
                sheet.placed(now.placement), image=now.name, name=f"{now.name} {kind}{label}"
            )
            for kind, sheet in found.items()
        }
        return with_run(
            {kind: old.sheet for kind, old in self.existing().items()}, found, self._searched
        )

    def show(
        self, sheets: dict[str, Sheet], built: Mapping[str, Shapes] | None = None
    ) -> Annotation:
        """Put merged sheets in the viewer. `built` holds layers made for them beforehand."""
        layers, lives = self.viewer.layers, self.existing()
        active, steps = layers.selection.active, self.viewer.dims.point
        for kind, sheet in sheets.items():
            ready = (built or {}).get(kind)
            if kind not in lives:
                lives[kind] = LiveLayer(sheet, ready)
                self.viewer.add_layer(lives[kind].layer)
            else:
                before = lives[kind].layer
                lives[kind].commit(sheet, ready, lives.get(MODES) if kind == SEGMENTS else None)
                if ready is not None:
                    self._swap(before, ready)
            lives[kind].follow(self.images)
            lives[kind].level = self.level
            if (rest := lives[kind].rest) is not None and rest not in layers:
                self.viewer.add_layer(rest)
        lives[MODES].segments = lives[SEGMENTS]
        self.viewer.dims.point = steps
        main = lives[RECTANGLES if self.settings.find == "rectangles" else SEGMENTS]
        layers.selection.active = (
            active if active in layers and live_or_none(active) else main.layer
        )
        if message := _notice({kind: lives[kind] for kind in sheets if kind != MODES}):
            show_info(message)
        return Annotation(
            lives[SEGMENTS].layer,
            lives[RECTANGLES].layer if RECTANGLES in sheets else None,
            lives[MODES].layer,
        )

    @property
    def _layer_axes(self) -> tuple[int, int]:
        return self.source.array.order[-2:]

    def _swap(self, before: Layer, after: Layer) -> None:
        place = self.viewer.layers.index(before)
        self.viewer.layers.remove(before)
        for name in ("name", "visible", "opacity", "blending"):
            setattr(after, name, getattr(before, name))
        self.viewer.layers.insert(place, after)

    def _searched(self, points: Floats) -> Flags:
        searched = (
            np.ones(len(points), bool) if self.region is None else self.region.contains(points)
        )
        if self.is_one_plane and self.source.origin is not None:
            searched &= (
                np.rint(points[:, self.source.frame.order[:-2]]) == self.source.origin[:-2]
            ).all(1)
        return searched


def results_on(viewer: Any, image: Layer, frame: Frame) -> dict[str, LiveLayer]:
    """An image's result layers, by kind. One that was reopened is known by the image's name."""
    found = {}
    for candidate in filter(None, map(live_or_none, viewer.layers)):
        sheet = candidate.sheet
        is_orphan = not candidate.images or candidate.images[0] not in viewer.layers
        is_its = is_named_in(sheet, image) if is_orphan else candidate.images[0] is image
        if is_its and sheet.axes == frame.axes and sheet.image_shape == frame.shape:
            found[sheet.kind] = candidate
    return found


def _notice(lives: dict[str, LiveLayer]) -> str:
    totals = {kind: len(each.sheet) for kind, each in lives.items()}
    if not any(totals.values()):
        kinds = " or ".join(totals)
        return f"Linework found no {kinds}. Try another kind of line, or a higher sensitivity."
    return " ".join(
        f"Of {total:,} {kind}, the best {editable:,} can be edited. The others are drawn in a"
        " Vectors layer, and are filtered, saved and exported with them."
        for kind, total in totals.items()
        if total > (editable := lives[kind].layer.nshapes)
    )
