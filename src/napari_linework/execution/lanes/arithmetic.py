"""Operators and functions on lanes. Each is one LLVM instruction, or little more."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, lower_builtin, type_callable

from napari_linework.execution.lanes.types import FLAGS, FLOATS, INTS, LANES, LanesType, common_type

Emit = Callable[..., Any]
"""Takes a builder and LLVM values, and returns the result's."""


def operation(describe: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function for kernels.

    `describe` takes a context and the arguments' types, and returns a signature and an emitter.
    """
    return intrinsic(describe)


def instruction(result: types.Type, operands: tuple[types.Type, ...], emit: Emit) -> Any:
    """What describes a simple `operation`. numba converts the arguments to `operands`."""
    return result(*operands), lambda context, builder, _, values: emit(builder, *values)


def call_llvm(builder: Any, name: str, result: ir.Type, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(get_or_insert_function(builder.module, kind, f"llvm.{name}"), values)


def _float_function(name: str) -> Emit:
    def emit(builder: Any, *values: Any) -> Any:
        kind = values[0].type
        suffix = f"v{LANES}f32" if isinstance(kind, ir.VectorType) else "f32"
        return call_llvm(builder, f"{name}.{suffix}", kind, *values)

    return emit


def _define(function: Any, arity: int, emitters: dict[Any, Emit], result: Any = None) -> None:
    """Let `function` take lanes, converted to the first type in `emitters` that holds them all."""
    order = [FLAGS, INTS, FLOATS]

    def working_type(kinds: tuple[types.Type, ...]) -> Any:
        common = common_type(*kinds)
        wide_enough = order[order.index(common) :] if common else []
        return next((kind for kind in wide_enough if kind in emitters), None)

    def result_type(*kinds: types.Type) -> Any:
        working = working_type(kinds)
        return working and (result or working)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        working = working_type(signature.args)
        pairs = zip(values, signature.args, strict=True)
        return emitters[working](
            builder, *(context.cast(builder, *pair, working) for pair in pairs)
        )

    if arity == 1:
        type_callable(function)(lambda context: lambda value: result_type(value))
        lower_builtin(function, LanesType)(lower)
    else:
        type_callable(function)(lambda context: lambda first, second: result_type(first, second))
        lower_builtin(function, LanesType, LanesType)(lower)
        for plain in (types.Number, types.Boolean):
            lower_builtin(function, LanesType, plain)(lower)
            lower_builtin(function, plain, LanesType)(lower)


def _comparison(sign: str) -> dict[Any, Emit]:
    return {
        INTS: lambda builder, *values: builder.icmp_signed(sign, *values),
        FLOATS: lambda builder, *values: builder.fcmp_ordered(sign, *values),
    }


def _choice(compare: Emit, builder: Any, first: Any, second: Any) -> Any:
    """As in Python, `min` and `max` return their first argument if either is NaN."""
    return builder.select(compare(builder, second, first), second, first)


_Builder = ir.IRBuilder
for _name, _emitters in {
    "add": {INTS: _Builder.add, FLOATS: _Builder.fadd},
    "sub": {INTS: _Builder.sub, FLOATS: _Builder.fsub},
    "mul": {INTS: _Builder.mul, FLOATS: _Builder.fmul},
    "truediv": {FLOATS: _Builder.fdiv},
    "pow": {FLOATS: _float_function("pow")},
    "lshift": {INTS: _Builder.shl},
    "rshift": {INTS: _Builder.ashr},
    "and": {FLAGS: _Builder.and_, INTS: _Builder.and_},
    "or": {FLAGS: _Builder.or_, INTS: _Builder.or_},
}.items():
    _define(getattr(operator, f"__{_name}__"), 2, _emitters)
    _define(getattr(operator, f"__i{_name}__"), 2, _emitters)
for _name, _sign in {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}.items():
    _define(getattr(operator, _name), 2, _comparison(_sign), FLAGS)
for _function, _sign in ((min, "<"), (max, ">")):
    _define(_function, 2, {kind: partial(_choice, it) for kind, it in _comparison(_sign).items()})
for _name in ("sqrt", "log", "log2"):
    _define(getattr(math, _name), 1, {FLOATS: _float_function(_name)})
_define(abs, 1, {FLOATS: _float_function("fabs")})
_define(operator.neg, 1, {INTS: _Builder.neg, FLOATS: _Builder.fneg})
_define(operator.invert, 1, {FLAGS: _Builder.not_})


@type_callable(operator.getitem)
def _type_of_lane(context: Any) -> Any:
    return lambda lanes, lane: lanes.dtype if isinstance(lanes, LanesType) else None


@lower_builtin(operator.getitem, LanesType, types.Integer)
def _lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_element(*values)


def _like(value: types.Type, lanes: LanesType) -> types.Type:
    """`lanes` if the value is lanes, else one of their numbers."""
    return lanes if isinstance(value, LanesType) else lanes.dtype


def _converted(value: types.Type, lanes: LanesType, emit: Emit, result: LanesType) -> Any:
    """Convert a value to be `_like` these lanes, and `emit` it with the result's LLVM type."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = context.cast(builder, values[0], value, _like(value, lanes))
        return emit(builder, number, context.get_value_type(signature.return_type))

    return _like(value, result)(value), generate


@operation
def repeated(_: Any, value: Any) -> Any:
    """A number in every lane."""
    kind = common_type(value, FLAGS)
    return instruction(kind, (kind,), lambda builder, lanes: lanes)


@operation
def as_float(_: Any, value: Any) -> Any:
    """The value as float32."""
    return _converted(value, FLOATS, _Builder.bitcast, FLOATS)


@operation
def as_int(_: Any, value: Any) -> Any:
    """The value as int32, rounded towards 0."""
    return _converted(value, INTS, _Builder.bitcast, INTS)


@operation
def nearest(_: Any, value: Any) -> Any:
    """The nearest int32."""

    def emit(builder: Any, number: Any, kind: ir.Type) -> Any:
        return builder.fptosi(_float_function("rint")(builder, number), kind)

    return _converted(value, FLOATS, emit, INTS)


@operation
def bits_of(_: Any, value: Any) -> Any:
    """The bits of a float32, as an int32."""
    return _converted(value, FLOATS, _Builder.bitcast, INTS)


@operation
def from_bits(_: Any, value: Any) -> Any:
    """The float32 that has the bits of an int32."""
    return _converted(value, INTS, _Builder.bitcast, FLOATS)


@operation
def where(typing_context: Any, condition: Any, chosen: Any, other: Any) -> Any:
    """``chosen if condition else other``, without a branch."""
    kind = common_type(condition, chosen, other) or typing_context.unify_types(chosen, other)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values[1:], (chosen, other), strict=True)
        return builder.select(values[0], *(context.cast(builder, *pair, kind) for pair in pairs))

    return kind(_like(condition, FLAGS), chosen, other), generate


def _folded(combine: Emit, builder: Any, lanes: Any) -> Any:
    """Combine halves until one number is left. The order is fixed, and so is the rounding."""
    while (half := lanes.type.count // 2) > 0:
        halves = (
            builder.shuffle_vector(lanes, lanes, ir.VectorType(ir.IntType(32), half)(list(part)))
            for part in (range(half), range(half, 2 * half))
        )
        lanes = combine(builder, *halves)
    return builder.extract_element(lanes, ir.IntType(32)(0))


@operation
def total(_: Any, lanes: Any) -> Any:
    """The sum over lanes of floats."""
    return instruction(types.float32, (FLOATS,), partial(_folded, _Builder.fadd))


@operation
def highest(_: Any, lanes: Any) -> Any:
    """The largest of the lanes."""
    larger = partial(_choice, _comparison(">")[lanes])
    return instruction(lanes.dtype, (lanes,), partial(_folded, larger))


@operation
def lane_bits(_: Any, flags: Any) -> Any:
    """A number whose bit k is lane k's flag."""

    def emit(builder: Any, value: Any) -> Any:
        return builder.zext(builder.bitcast(value, ir.IntType(LANES)), ir.IntType(64))

    return instruction(types.int64, (FLAGS,), emit)


@operation
def lowest_bit(_: Any, bits: Any) -> Any:
    """The number of the lowest bit that is set. ``bits &= bits - 1`` clears it."""
    return instruction(
        types.int64, (types.int64,), lambda builder, value: builder.cttz(value, ir.IntType(1)(0))
    )
