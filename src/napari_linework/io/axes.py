"""From the axes and pixel sizes that a file declares to a `Source`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from napari_linework.calibration.placement import PIXEL, Placement
from napari_linework.planes import as_stack
from napari_linework.source import Frame, Source

Size = tuple[float, str]
SERIES = "series"
"""The label of the axis along which a file's separate images are stacked."""

_SPELLINGS = {
    "micrometer": ("µm", "μm", "um", "micron", "microns", "\\u00b5m", "micrometre"),
    "nanometer": ("nm", "nanometre"),
    "millimeter": ("mm", "millimetre"),
    "centimeter": ("cm", "centimetre"),
    "meter": ("m", "metre"),
    "kilometer": ("km", "kilometre"),
    "angstrom": ("å",),
    "inch": ("in", "inches"),
    "second": ("s", "sec"),
    "millisecond": ("ms", "msec"),
    "minute": ("min",),
}
_UNITS = {spelling: name for name, others in _SPELLINGS.items() for spelling in (name, *others)}


def check_level(level: int, levels: int) -> None:
    if not 0 <= level < levels:
        held = f"its levels are 0 to {levels - 1}" if levels > 1 else "it is no pyramid"
        raise ValueError(f"it has no level {level}: {held}")


def described(
    path: Path,
    array: Any,
    labels: list[str],
    sizes: Mapping[str, Size],
    samples: int | None = None,
    alpha: bool = False,
) -> Source:
    """`labels` names each axis, and `samples` is the axis of a pixel's colours if there is one.

    A size in no known unit is left out: it would only turn pixels into unnamed numbers.
    """
    kept = [axis for axis in range(len(labels)) if axis != samples]
    known = []
    for axis in kept:
        size, unit = sizes.get(labels[axis], (1.0, PIXEL))
        name = _UNITS.get(str(unit).lower())
        known.append((float(size), name) if name and 0 < size < float("inf") else (1.0, PIXEL))
    scale, units = zip(*known, strict=True) if known else ((), ())
    placement = Placement.plain(scale, units, tuple(labels[axis] for axis in kept))
    shape, ndim = tuple(int(array.shape[axis]) for axis in kept), len(kept)
    frame = Frame(shape, placement, (ndim - 2, ndim - 1), str(path))
    return Source(array, "auto" if alpha else samples, frame)


def undescribed(path: Path, array: Any) -> Source:
    """An array that says nothing about its axes."""
    stack = as_stack(array)
    labels = [str(axis) for axis in range(-len(stack.shape), 0)]
    labels += ["s"] * (stack.channel_axis is not None)
    return described(path, array, labels, {}, stack.channel_axis, stack.has_alpha)
