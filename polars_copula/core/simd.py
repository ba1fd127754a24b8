"""Short vectors for compiled loops, as portable LLVM vector instructions.

LLVM will not vectorise a loop whose body loops over columns or tree levels, so those loops work
on `Lanes` by hand. Lanes take `+ - * /` with each other and with scalars. Loads and stores are
unchecked: an array read this way ends in `PADDING` spare elements.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

Lanes: TypeAlias = Any

_WIDTHS = {types.float64: 8, types.int64: 8, types.float32: 32}
PADDING = max(_WIDTHS.values())
_FUSE = ("contract",)
_INT32 = ir.IntType(32)


def aligned_zeros(shape: tuple[int, ...], dtype: type[np.generic]) -> NDArray[Any]:
    """Allocate zeros that start on a cache line, so that no load of lanes straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, _WIDTHS[lanes.dtype]))


def _first_lanes(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _LanesType)), None)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, lanes: _LanesType) -> Any:
    if isinstance(kind, _LanesType):
        return value
    vector = context.get_value_type(lanes)
    scalar = context.cast(builder, value, kind, lanes.dtype)
    first = builder.insert_element(vector(ir.Undefined), scalar, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, vector.count)(None))


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Make code generation for an operation whose scalar arguments are broadcast."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [
            _as_vector(context, builder, value, kind, signature.return_type)
            for value, kind in zip(values, signature.args, strict=True)
        ]
        return emit(builder, *vectors)

    return generate


def _define_operator(operations: list[Any], instruction: str) -> None:
    generate = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSE))
    for operation in operations:
        type_callable(operation)(lambda _: lambda a, b: _first_lanes(a, b))
        lower_builtin(operation, _LanesType, _LanesType)(generate)
        lower_builtin(operation, _LanesType, types.Number)(generate)
        lower_builtin(operation, types.Number, _LanesType)(generate)


_define_operator([operator.add, operator.iadd], "fadd")
_define_operator([operator.sub, operator.isub], "fsub")
_define_operator([operator.mul, operator.imul], "fmul")
_define_operator([operator.truediv], "fdiv")


def _is_double(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.DoubleType)


def _call(builder: Any, name: str, vector: Any) -> Any:
    suffix = f"v{vector.type.count}f{64 if _is_double(vector) else 32}"
    kind = ir.FunctionType(vector.type, [vector.type])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.{suffix}")
    return builder.call(function, [vector])


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    kind = kinds[0]
    array = context.make_array(kind)(context, builder, values[0])
    index = context.cast(builder, values[1], kinds[1], types.intp)
    vector = context.get_value_type(_LanesType(kind.dtype))
    return builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer())


def _emit_expm1(builder: Any, x: Any) -> Any:
    """exp(x) - 1 = 2^k (exp(r) - 1) + (2^k - 1), with x = k log 2 + r and a series in r."""
    info = np.finfo(np.float64 if _is_double(x) else np.float32)
    degree = 12 if _is_double(x) else 7
    whole = ir.VectorType(ir.IntType(info.bits), x.type.count)

    def constant(value: float) -> Any:
        return x.type([float(value)] * x.type.count)

    def multiply_add(a: Any, b: Any, c: Any) -> Any:
        return builder.fadd(builder.fmul(a, b, flags=_FUSE), c, flags=_FUSE)

    x = builder.select(builder.fcmp_ordered(">", x, constant(-60)), x, constant(-60))
    # Adding this rounds to a whole number and leaves the biased exponent in the low bits.
    rounder = constant(1.5 * 2**info.nmant + info.maxexp - 1)
    rounded = multiply_add(x, constant(1 / math.log(2)), rounder)
    rest = multiply_add(builder.fsub(rounded, rounder), constant(-math.log(2)), x)
    square = builder.fmul(rest, rest)
    # Odd and even terms apart: two short chains overlap better than one long one.
    halves = []
    for lowest in (1, 2):
        *lower, highest = (constant(1 / math.factorial(k)) for k in range(lowest, degree + 1, 2))
        for coefficient in reversed(lower):
            highest = multiply_add(highest, square, coefficient)
        halves.append(highest)
    series = builder.fmul(multiply_add(halves[1], rest, halves[0]), rest)
    exponent = builder.shl(builder.bitcast(rounded, whole), whole([info.nmant] * whole.count))
    power = builder.bitcast(exponent, x.type)
    return multiply_add(power, series, builder.fsub(power, constant(1)))


@intrinsic
def width(_: Any, array: Any) -> Any:
    """The number of lanes for this array's type."""
    return types.intp(array), lambda context, *_: context.get_constant(
        types.intp, _WIDTHS[array.dtype]
    )


@intrinsic
def zeros(_: Any, array: Any) -> Any:
    """Lanes of zeros, of this array's type."""
    lanes = _LanesType(array.dtype)
    return lanes(array), lambda context, *_: context.get_value_type(lanes)(None)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The lanes that start at a flat index of a C-contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values), align=1)

    return _LanesType(array.dtype)(array, index), generate


@intrinsic
def peek(_: Any, array: Any, index: Any) -> Any:
    """The one element at a flat index of a C-contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = context.get_value_type(array.dtype).as_pointer()
        return builder.load(
            builder.bitcast(_address(context, builder, signature.args, values), element)
        )

    return array.dtype(array, index), generate


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write lanes from a flat index of a C-contiguous array on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature.args, values), align=1)

    return types.none(array, index, lanes), generate


@intrinsic
def add_masked(_: Any, array: Any, index: Any, masks: Any, mask_index: Any, value: Any) -> Any:
    """Add a value to eight 64-bit elements, in the lanes where an integer mask is all ones."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        lanes = _LanesType(array.dtype)
        target = _address(context, builder, signature.args, values)
        mask = builder.load(_address(context, builder, signature.args[2:], values[2:]), align=1)
        spread = _as_vector(context, builder, values[4], value, lanes)
        kept = builder.bitcast(builder.and_(builder.bitcast(spread, mask.type), mask), spread.type)
        add = builder.add if array.dtype == types.int64 else builder.fadd
        builder.store(add(builder.load(target, align=1), kept), target, align=1)

    return types.none(array, index, masks, mask_index, value), generate


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        vector = values[0]
        while (half := vector.type.count // 2) > 0:
            picks = ir.VectorType(_INT32, half)
            low = builder.shuffle_vector(vector, vector, picks(list(range(half))))
            high = builder.shuffle_vector(vector, vector, picks(list(range(half, 2 * half))))
            vector = builder.fadd(low, high)
        return builder.extract_element(vector, _INT32(0))

    return lanes.dtype(lanes), generate


@intrinsic
def sqrt(_: Any, lanes: Any) -> Any:
    """The square root of each lane."""
    return lanes(lanes), _lanewise(lambda builder, x: _call(builder, "sqrt", x))


@intrinsic
def expm1(_: Any, lanes: Any) -> Any:
    """exp(x) - 1 in each lane, for x whose exponential does not overflow."""
    return lanes(lanes), _lanewise(_emit_expm1)


@intrinsic
def if_equal(_: Any, left: Any, right: Any, same: Any, different: Any) -> Any:
    """In each lane, `same` where `left` equals `right`, else `different`."""

    def emit(builder: Any, a: Any, b: Any, yes: Any, no: Any) -> Any:
        return builder.select(builder.fcmp_ordered("==", a, b), yes, no)

    return left(left, right, same, different), _lanewise(emit)
