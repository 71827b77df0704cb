"""Every option, with its default, its range and its description, stated once.

The functions, the widget, the command line and the settings file all read these classes.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import Field, dataclass, field, fields, replace
from functools import cache
from numbers import Integral, Real
from typing import Any, ClassVar, Self


def _option(default: Any, label: str, text: str, **rules: Any) -> Any:
    return field(default=default, metadata={"label": label, "help": text, **rules})


def _pixels(default: float | None, label: str, text: str, low: float, high: float = 1e6) -> Any:
    return _option(default, label, text, range=(low, high), unit="px")


def _bandera(default: int, label: str, text: str, low: int, high: int) -> Any:
    return _option(default, label, text, range=(low, high), whole=True, method="bandera")


@dataclass(frozen=True, kw_only=True)
class Options:
    """What segments and rectangles have in common. Sizes are in pixels."""

    METHODS: ClassVar[tuple[str, ...]] = ("auto", "bandera", "liu")

    method: str = _option(
        "auto", "Method", "'auto' is the most accurate. The others follow one paper each."
    )
    sensitivity: float = _option(
        0.0,
        "Sensitivity",
        "Raise it to find fainter shapes, and more false ones. Each step of 1 lets in about ten"
        " times as many chance lines.",
        range=(-5, 5),
    )
    min_length: float = _pixels(10.0, "Shortest line", "Shorter segments are left out.", 2)
    max_gap: float | None = _pixels(
        None, "Largest gap", "A line carries on across a gap up to this long.", 0, 1000
    )
    labels: bool = _option(
        False, "Label image", "The pixels are object numbers, with 0 for none.", flag=True
    )

    def __post_init__(self) -> None:
        for option in _fields(type(self)):
            value = getattr(self, option.name)
            if value is not option.default:
                object.__setattr__(self, option.name, self._checked(option, value))

    @classmethod
    def choices(cls, option: "Field[Any]") -> tuple[str, ...]:
        """The words that an option takes; none if it takes no words."""
        return cls.METHODS if option.name == "method" else option.metadata.get("choices", ())

    @classmethod
    def _checked(cls, option: "Field[Any]", value: Any) -> Any:
        rules, name = option.metadata, option.name
        if choices := cls.choices(option):
            if not isinstance(value, str) or value not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}; got {value!r}")
            return value
        if rules.get("flag"):
            if value not in (True, False):
                raise TypeError(f"{name} must be True or False; got {value!r}")
            return bool(value)
        kind, words = (Integral, "a whole number") if rules.get("whole") else (Real, "a number")
        if isinstance(value, bool) or not isinstance(value, kind):
            raise TypeError(f"{name} must be {words}; got {value!r}")
        low, high = rules["range"]
        if not low <= value <= high:
            raise ValueError(f"{name} must be from {low:g} to {high:g}; got {value!r}")
        return math.floor(value) if kind is Integral else float(value)

    def _require_order(self, low: str, high: str) -> None:
        if getattr(self, low) > (getattr(self, high) or math.inf):
            raise ValueError(f"{low} must not be greater than {high}")

    def in_pixels_of(self, size: float) -> Self:
        """These options for a level whose pixels are `size` times as large."""
        changes = {}
        for option in _fields(type(self)):
            value = getattr(self, option.name)
            if option.metadata.get("unit") == "px" and value is not None:
                changes[option.name] = max(value / size, option.metadata["range"][0])
        return replace(self, **changes)

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = {option: getattr(self, option.name) for option in _fields(type(self))}
        return {option.name: value for option, value in values.items() if value != option.default}

    @classmethod
    def known(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        """Those of `values` that this class takes."""
        return {
            option.name: values[option.name] for option in _fields(cls) if option.name in values
        }


@dataclass(frozen=True, kw_only=True)
class SegmentOptions(Options):
    """The options of `detect_segments`."""

    feature: str = _option(
        "edge",
        "Lines are",
        "Edges lie between two regions. Bright and dark lines are filaments, tracks or roads, and"
        " are found along their middle.",
        choices=("edge", "bright", "dark"),
    )
    width: float | None = _pixels(
        None, "Line width", "Look only for bright or dark lines of about this width.", 1, 200
    )
    m_min: int = _bandera(10, "Smallest window", "Bandera's m_min, in pixels.", 3, 200)
    m_max: int = _bandera(50, "Largest window", "Bandera's m_max, in pixels.", 3, 200)
    d_min: int = _bandera(5, "Closest pair", "Bandera's d_min, in pixels.", 1, 300)
    d_max: int = _bandera(30, "Farthest pair", "Bandera's d_max, in pixels.", 1, 300)
    k: int = _bandera(20, "Neighbours", "Bandera's k: the neighbour that sets a bandwidth.", 1, 500)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_order("m_min", "m_max")
        self._require_order("d_min", "d_max")


@dataclass(frozen=True, kw_only=True)
class RectangleOptions(Options):
    """The options of `detect_rectangles`."""

    METHODS: ClassVar[tuple[str, ...]] = ("auto", "liu")

    min_size: float | None = _pixels(
        None, "Shortest side", "Rectangles with a shorter side are left out.", 3
    )
    max_size: float | None = _pixels(
        None, "Longest side", "Rectangles with a longer side are left out.", 3
    )
    max_aspect: float | None = _option(
        None, "Longest shape", "The largest ratio of length to width.", range=(1, 1e6)
    )
    max_skew: float = _option(
        0.0,
        "Slant",
        "Also find parallelograms, whose corners are up to this far from a right angle.",
        range=(0, 45),
        unit="°",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_size is not None:
            self._require_order("min_size", "max_size")


_fields: Callable[[Any], tuple["Field[Any]", ...]] = cache(fields)


def option_fields() -> dict[str, "Field[Any]"]:
    """Every option of either detector, by name."""
    return {
        option.name: option
        for kind in (SegmentOptions, RectangleOptions)
        for option in _fields(kind)
    }
