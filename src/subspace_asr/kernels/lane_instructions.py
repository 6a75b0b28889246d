"""Teaches numba the vectors of `lanes`: their type, and the LLVM instruction for each operation."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

from subspace_asr.kernels.elementary import MANTISSA_BITS, ROOT_HALF_BITS
from subspace_asr.kernels.lanes import LANES, any_lane, copysign, exponent, filled, in_lanes, mantissa, sqrt, where

_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


class _Vector(types.Type):
    def __init__(self, element: types.Type) -> None:
        self.element = element
        super().__init__(f"{element}x{LANES}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.element).get_value_type(), LANES))


def _type_in_lanes(_: Any) -> Callable:
    return lambda array: (
        types.Array(_Vector(array.dtype), array.ndim - 1, "C", aligned=False) if array.layout == "C" else None
    )


def _in_lanes(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (array,), view = signature.args, signature.return_type
    source, result = (
        context.make_array(array)(context, builder, arguments[0]),
        context.make_array(view)(context, builder),
    )
    shape, strides = cgutils.unpack_tuple(builder, source.shape), cgutils.unpack_tuple(builder, source.strides)
    data = builder.bitcast(source.data, result.data.type)
    size = context.get_constant(types.intp, LANES * array.dtype.bitwidth // 8)
    populate_array(result, data, shape[:-1], strides[:-1], itemsize=size, meminfo=source.meminfo)
    if context.enable_nrt:  # a `kernel_part` counts no references
        context.nrt.incref(builder, view, result._getvalue())
    return result._getvalue()


def _float_vector(*operands: types.Type) -> _Vector | None:
    return next((kind for kind in operands if isinstance(kind, _Vector) and kind.element != types.boolean), None)


def _broadcast(context: Any, builder: Any, value: Any, kind: types.Type, vector: _Vector) -> Any:
    if isinstance(kind, _Vector):
        return value
    first = builder.insert_element(
        context.get_constant_undef(vector), context.cast(builder, value, kind, vector.element), ir.IntType(32)(0)
    )
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _elementwise(function: Callable, emit: Callable, *operands: tuple[type, ...], compares: bool = False) -> None:
    """Teach numba `function` on vectors. `emit(builder, *values)` makes the instruction."""

    def result_type(*kinds: types.Type) -> _Vector | None:
        vector = _float_vector(*kinds)
        return _Vector(types.boolean) if vector and compares else vector

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _float_vector(*signature.args)
        assert vector is not None
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_broadcast(context, builder, value, kind, vector) for value, kind in pairs))

    typers: list[Callable] = [
        lambda a: result_type(a),
        lambda a, b: result_type(a, b),
        lambda a, b, c: result_type(a, b, c),
    ]
    type_callable(function)(lambda _: typers[len(operands[0]) - 1])  # numba needs a fixed number of arguments
    for kinds in operands:
        lower_builtin(function, *kinds)(generate)


def _instruction(name: str) -> Callable:
    return lambda builder, *values: getattr(builder, name)(*values, flags=("contract",))


def _comparison(sign: str) -> Callable:
    return lambda builder, left, right: builder.fcmp_ordered(sign, left, right)


def _llvm_function(name: str) -> Callable:
    def emit(builder: Any, *values: Any) -> Any:
        vector = values[0].type
        full_name = f"llvm.{name}.v{LANES}{vector.element.intrinsic_name}"
        prototype = ir.FunctionType(vector, [vector] * len(values))
        return builder.call(cgutils.get_or_insert_function(builder.module, prototype, full_name), values)

    return emit


def _whole_exponent(builder: Any, x: Any) -> Any:
    assert x.type.element == ir.FloatType()
    return builder.ashr(builder.sub(builder.bitcast(x, _INTEGERS), _INTEGERS(ROOT_HALF_BITS)), _INTEGERS(MANTISSA_BITS))


def _without_exponent(builder: Any, x: Any) -> Any:
    exponent_bits = builder.shl(_whole_exponent(builder, x), _INTEGERS(MANTISSA_BITS))
    return builder.bitcast(builder.sub(builder.bitcast(x, _INTEGERS), exponent_bits), x.type)


def _any_lane(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return cgutils.is_not_null(builder, builder.bitcast(arguments[0], ir.IntType(LANES)))


def _filled(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _broadcast(context, builder, arguments[1], signature.args[1], signature.return_type)


type_callable(in_lanes)(_type_in_lanes)
lower_builtin(in_lanes, types.Array)(_in_lanes)
type_callable(any_lane)(lambda _: lambda condition: types.boolean)
lower_builtin(any_lane, _Vector)(_any_lane)
type_callable(filled)(lambda _: lambda array, number: array.dtype)
lower_builtin(filled, types.Array, types.Any)(_filled)


_PAIRS = (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)
for _name, _operators in {
    "fadd": (operator.add, operator.iadd),
    "fsub": (operator.sub, operator.isub),
    "fmul": (operator.mul, operator.imul),
    "fdiv": (operator.truediv, operator.itruediv),
}.items():
    for _operator in _operators:
        _elementwise(_operator, _instruction(_name), *_PAIRS)
_elementwise(operator.neg, _instruction("fneg"), (_Vector,))
_elementwise(operator.lt, _comparison("<"), *_PAIRS, compares=True)
_elementwise(operator.gt, _comparison(">"), *_PAIRS, compares=True)
_elementwise(max, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b), *_PAIRS)
_elementwise(abs, _llvm_function("fabs"), (_Vector,))
_elementwise(sqrt, _llvm_function("sqrt"), (_Vector,))
_elementwise(exponent, lambda builder, x: builder.sitofp(_whole_exponent(builder, x), x.type), (_Vector,))
_elementwise(mantissa, _without_exponent, (_Vector,))
_elementwise(copysign, _llvm_function("copysign"), *_PAIRS)
_elementwise(where, lambda builder, *values: builder.select(*values), *[(_Vector, *pair) for pair in _PAIRS])
