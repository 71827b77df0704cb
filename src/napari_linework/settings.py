"""A whole run: what to find, and with which options. The widget and the command line share it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from napari_linework.detect import detect_rectangles, detect_segments
from napari_linework.execution.threads import Progress, Team
from napari_linework.options import RectangleOptions, SegmentOptions, option_fields
from napari_linework.results import Rectangles, Segments

FINDS = ("both", "segments", "rectangles")


class Detection(NamedTuple):
    segments: Segments
    rectangles: Rectangles | None


@dataclass(frozen=True)
class Settings:
    """`options` holds those of `SegmentOptions` and `RectangleOptions` that are not left alone."""

    find: str = "both"
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.find not in FINDS:
            raise ValueError(f"find must be one of {', '.join(FINDS)}; got {self.find!r}")
        if unknown := sorted(set(self.options) - set(option_fields())):
            raise ValueError(f"there is no option named {unknown[0]!r}")
        changed = RectangleOptions(**self.for_rectangles).changed()
        changed |= SegmentOptions(**self.for_segments).changed()
        object.__setattr__(self, "options", changed)

    @property
    def for_segments(self) -> dict[str, Any]:
        return SegmentOptions.known(self.options)

    @property
    def for_rectangles(self) -> dict[str, Any]:
        """Bandera's method has no rectangles, so beside its segments they are found by default."""
        options = RectangleOptions.known(self.options)
        if options.get("method") == "bandera" and self.find != "rectangles":
            del options["method"]
        return options

    def as_dict(self) -> dict[str, Any]:
        return {"find": self.find, **self.options}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Settings":
        options = dict(values)
        return cls(options.pop("find", "both"), options)

    def detect(self, image: Any, progress: Progress | None = None, **shared: Any) -> Detection:
        """Run the detectors; `shared` goes to each. Alone, rectangles bring their own segments."""
        if self.find == "segments":
            return Detection(
                detect_segments(image, progress=progress, **shared, **self.for_segments), None
            )
        bar = Team(progress=progress)
        split = 0.85 if self.find == "both" else 1.0
        report = bar.share(0, split).report
        rectangles = detect_rectangles(image, progress=report, **shared, **self.for_rectangles)
        if self.find == "rectangles":
            return Detection(rectangles.segments, rectangles)
        report = bar.share(split, 1).report
        return Detection(
            detect_segments(image, progress=report, **shared, **self.for_segments), rectangles
        )
