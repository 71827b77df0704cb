"""Move lanes to and from contiguous arrays, which are indexed as if they were flat."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from napari_linework.execution.lanes.arithmetic import call_llvm, instruction, operation
from napari_linework.execution.lanes.types import FLOATS, INTS, LANES, LanesType

_INT = ir.IntType(32)
_INDICES = ir.VectorType(_INT, LANES)


@operation
def lane_numbers(_: Any) -> Any:
    """0 to 15."""
    return instruction(INTS, (), lambda builder: _INDICES(list(range(LANES))))


def _lanes_of(array: Any) -> LanesType:
    if array.layout != "C":
        raise TypeError(f"lanes need a contiguous array, not {array}")
    return {types.float32: FLOATS, types.int32: INTS}[array.dtype]


def _address(context: Any, builder: Any, kind: Any, array: Any, start: Any) -> Any:
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    vector = context.get_value_type(_lanes_of(kind))
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())


@operation
def load(_: Any, array: Any, start: Any) -> Any:
    """The sixteen values from `start` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return _lanes_of(array)(array, types.intp), generate


@operation
def store(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Set the sixteen values from `start` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.cast(builder, values[2], lanes, _lanes_of(array))
        builder.store(vector, _address(context, builder, array, *values[:2]), align=4)

    return types.none(array, types.intp, lanes), generate


def _gathered(context: Any, builder: Any, kind: Any, array: Any, indices: Any, width: int) -> Any:
    """`width` values from each index on, as one integer a lane; 0 if they are not all inside."""
    array = context.make_array(kind)(context, builder, array)
    last = builder.sub(array.nitems, array.nitems.type(width - 1))
    inside = builder.icmp_unsigned("<", indices, context.cast(builder, last, types.intp, INTS))
    data = builder.bitcast(array.data, _INT.as_pointer())
    addresses = builder.gep(data, [indices], source_etype=_INT)
    addresses.type = ir.VectorType(data.type, LANES)  # llvmlite expects a single address
    vector = ir.VectorType(ir.IntType(32 * width), LANES)
    addresses = builder.bitcast(addresses, ir.VectorType(vector.element.as_pointer(), LANES))
    name = f"masked.gather.v{LANES}{vector.element}.v{LANES}p0"
    return call_llvm(builder, name, vector, addresses, _INT(4), inside, vector(None))


@operation
def take(_: Any, array: Any, indices: Any) -> Any:
    """The values at lanes of indices. An index outside the array gives 0."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.bitcast(_gathered(context, builder, array, values[0], values[1], 1), vector)

    return _lanes_of(array)(array, INTS), generate


@operation
def take_pairs(_: Any, array: Any, indices: Any) -> Any:
    """The values at `indices` and those after them, in the time of one `take`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        woven = ir.VectorType(context.get_value_type(array.dtype), 2 * LANES)
        both = builder.bitcast(_gathered(context, builder, array, values[0], values[1], 2), woven)
        halves = [
            builder.shuffle_vector(both, both, _INDICES(list(range(start, 2 * LANES, 2))))
            for start in (0, 1)
        ]
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(_lanes_of(array), 2)(array, INTS), generate
