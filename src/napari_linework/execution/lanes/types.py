"""Lanes as numba types: how they are held, and what turns into them."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.typeconv import Conversion
from numba.extending import lower_cast, models, register_model

LANES = 16
Lanes = Any
"""Sixteen numbers, inside a kernel."""


class LanesType(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"{dtype}x{LANES}")

    def unify(self, typing_context: Any, other: types.Type) -> types.Type | None:
        """A variable that starts as a plain number may go on as lanes."""
        return common_type(self, other)

    def can_convert_from(self, typing_context: Any, other: types.Type) -> Conversion | None:
        return Conversion.safe if common_type(self, other) == self else None


FLOATS: Any = LanesType(types.float32)
INTS: Any = LanesType(types.int32)
FLAGS: Any = LanesType(types.boolean)


def common_type(*kinds: types.Type) -> Any:
    """The lanes that hold all these lanes and numbers; None if they are not such a mix."""
    elements = [kind.dtype if isinstance(kind, LanesType) else kind for kind in kinds]
    if elements == list(kinds) or not all(map(_is_real, elements)):
        return None
    if any(isinstance(element, types.Float) for element in elements):
        return FLOATS
    return INTS if any(isinstance(element, types.Integer) for element in elements) else FLAGS


def _is_real(kind: types.Type) -> bool:
    return isinstance(kind, types.Float | types.Integer | types.Boolean)


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    """In an array the vector is wrapped in a packed struct, so that it needs no alignment."""

    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.dtype].get_value_type(), LANES))

    def get_data_type(self) -> ir.Type:
        return ir.LiteralStructType([self.be_type], packed=True)

    def as_data(self, builder: Any, value: Any) -> Any:
        return builder.insert_value(self.get_data_type()(ir.Undefined), value, 0)

    def from_data(self, builder: Any, value: Any) -> Any:
        return builder.extract_value(value, 0)


@lower_cast(types.Boolean, LanesType)
@lower_cast(types.Number, LanesType)
def _repeat(context: Any, builder: Any, source: Any, target: LanesType, value: Any) -> Any:
    vector = context.get_value_type(target)(ir.Undefined)
    number = context.cast(builder, value, source, target.dtype)
    first = builder.insert_element(vector, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, vector, context.get_value_type(INTS)(None))


@lower_cast(LanesType, LanesType)
def _convert(context: Any, builder: Any, source: LanesType, target: LanesType, value: Any) -> Any:
    conversions = {
        (FLAGS, INTS): builder.zext,
        (FLAGS, FLOATS): builder.uitofp,
        (INTS, FLOATS): builder.sitofp,
        (FLOATS, INTS): builder.fptosi,
    }
    return conversions[source, target](value, context.get_value_type(target))


class _LanesRecord(types.Record):
    @property
    def dtype(self) -> np.dtype:
        return np.dtype([(name, np.float32, LANES) for name in self.fields])


register_model(_LanesRecord)(models.RecordModel)


def in_lanes(record: np.dtype) -> Any:
    """A record like this one with lanes of floats for its fields, for `np.empty` in a kernel."""
    size = 4 * LANES
    fields: list[Any] = [
        (name, {"type": FLOATS, "offset": size * number})
        for number, name in enumerate(record.names or ())
    ]
    return _LanesRecord(fields, size * len(fields), aligned=True)
