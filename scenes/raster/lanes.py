"""Sixteen float32 values as one numba value, with ordinary operators.

Most Gaussians cover a few dozen pixels, too few for a loop vectoriser. These are LLVM's own vectors, which it maps to
AVX-512, AVX2 or NEON. numba's cache does not see this file change: touch `composite.py` after editing it.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

# Its first argument is not passed by callers, which type checkers can't know.
intrinsic: Any = extending.intrinsic

WIDTH = 16
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)


class _Vector(types.Type):
    """`lanes` holds numbers; `flags` holds the results of comparing them."""


lanes, flags = _Vector("lanes"), _Vector("flags")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, _FLOATS if kind == lanes else ir.VectorType(ir.IntType(1), WIDTH))


def _broadcast(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if isinstance(kind, _Vector):
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS([0] * WIDTH))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    """numba's code generator for `emit(builder, *vectors)`; plain numbers among the arguments fill every lane."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(
            builder, *(_broadcast(context, builder, *each) for each in zip(values, signature.args, strict=True))
        )

    return lower


def _call(builder: Any, name: str, result: Any, *values: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v16f32"), values, **options)


def _unary(result: Any, emit: Callable[..., Any]) -> Any:
    return intrinsic(lambda _, value: (result(value), _lowering(emit)))


def _define(function: Callable[..., Any], result: Any, emit: Callable[..., Any]) -> None:
    apply = intrinsic(lambda _, left, right: (result(left, right), _lowering(emit)))

    @overload(function)
    def _(left: Any, right: Any) -> Any:
        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation if isinstance(left, _Vector) or isinstance(right, _Vector) else None


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _function in (getattr(operator, _name), getattr(operator, f"i{_name}")):
        _define(_function, lanes, lambda b, x, y, name=_instruction: getattr(b, name)(x, y, flags=("contract",)))
_define(operator.lt, flags, lambda builder, x, y: builder.fcmp_ordered("<", x, y))
_define(operator.gt, flags, lambda builder, x, y: builder.fcmp_ordered(">", x, y))
_define(operator.and_, flags, lambda builder, x, y: builder.and_(x, y))


def _power_of_two(builder: Any, whole: Any) -> Any:
    exponent = builder.add(builder.fptosi(whole, _INTEGERS), _INTEGERS([127] * WIDTH))
    return builder.bitcast(builder.shl(exponent, _INTEGERS([23] * WIDTH)), _FLOATS)


def _sum(builder: Any, value: Any) -> Any:
    return _call(builder, "vector.reduce.fadd", ir.FloatType(), ir.FloatType()(-0.0), value, fastmath=("reassoc",))


def _any(builder: Any, value: Any) -> Any:
    return builder.icmp_unsigned("!=", builder.bitcast(value, ir.IntType(WIDTH)), ir.IntType(WIDTH)(0))


filled = _unary(lanes, lambda _, value: value)
magnitude = _unary(lanes, lambda builder, value: _call(builder, "fabs", _FLOATS, value))
total = _unary(types.float32, _sum)
any_lane = _unary(types.boolean, _any)
_floor = _unary(lanes, lambda builder, value: _call(builder, "floor", _FLOATS, value))
_two_to = _unary(lanes, _power_of_two)
where = intrinsic(lambda _, test, yes, no: (lanes(test, yes, no), _lowering(lambda b, *values: b.select(*values))))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(builder.bitcast(data, _FLOATS.as_pointer()), [values[1]])


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """One row of a contiguous float32 array that is sixteen wide."""
    return lanes(array, types.intp), lambda *call: call[1].load(_address(*call), align=4, typ=_FLOATS)


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.void(array, types.intp, lanes), lower


@njit(inline="always")
def exp2(power: Any) -> Any:
    """Two to a power between -126 and 127, to a relative error of 2e-7."""
    whole = _floor(power)
    x = power - whole
    fraction = (
        (((0.0018775767 * x + 0.0089893397) * x + 0.055826318) * x + 0.24015361) * x + 0.69315308
    ) * x + 0.99999994
    return fraction * _two_to(whole)
