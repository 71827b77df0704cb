"""Sixteen numbers that a kernel handles as one.

LLVM vectorises plain loops along rows by itself, but not work that reads pixels at computed places,
as measuring a line or a box does. Such kernels use lanes, which LLVM maps to whatever vector
instructions the processor has.

Lanes hold float32, int32 or booleans. Operators, `abs`, `min`, `max` and `math.sqrt` work on them
lane by lane, and a plain number counts as the same in every lane. `where` stands in for `if`. The
functions of `arithmetic` take plain numbers too, so one helper can serve one line or sixteen.
"""

from napari_linework.execution.lanes.arithmetic import (
    as_float,
    as_int,
    bits_of,
    from_bits,
    highest,
    lane_bits,
    lowest_bit,
    nearest,
    repeated,
    total,
    where,
)
from napari_linework.execution.lanes.memory import lane_numbers, load, store, take, take_pairs
from napari_linework.execution.lanes.types import FLOATS, LANES, Lanes, in_lanes

__all__ = [
    "FLOATS",
    "LANES",
    "Lanes",
    "as_float",
    "as_int",
    "bits_of",
    "from_bits",
    "highest",
    "in_lanes",
    "lane_bits",
    "lane_numbers",
    "load",
    "lowest_bit",
    "nearest",
    "repeated",
    "store",
    "take",
    "take_pairs",
    "total",
    "where",
]
