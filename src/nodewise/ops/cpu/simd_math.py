"""Functions of vectors: choices, the exponential, and the dropout hash."""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from nodewise.ops.cpu.simd import F32, I32, I64, Vector, call, elementwise, shuffle, stretch
from nodewise.ops.noise import MULTIPLIERS, ROW, SHIFTS


def _vector_function(arity: int) -> Callable[[Callable[..., Any]], Any]:
    def define(emit: Callable[..., Any]) -> Any:
        elementwise(emit, arity, emit)
        return emit

    return define


@_vector_function(4)
def if_greater(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


@_vector_function(4)
def if_equal(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("==", a, b), then, otherwise)


@_vector_function(1)
def sqrt(builder: Any, x: Any) -> Any:
    return call(builder, f"llvm.sqrt.v{x.type.count}f32", x.type, x)


@_vector_function(1)
def exp(builder: Any, x: Any) -> Any:
    """``e**x`` for x up to 88, to float precision; 0 below -80, so that no denormal appears."""
    integers = ir.VectorType(I32, x.type.count)

    def multiply_add(a: Any, b: Any, c: Any) -> Any:
        return call(builder, f"llvm.fmuladd.v{x.type.count}f32", x.type, a, b, c)

    # Adding 1.5 * 2**23 rounds to a whole n, and leaves n + 127 in the low bits.
    shift = x.type(1.5 * 2**23 + 127)
    shifted = multiply_add(x, x.type(1 / math.log(2)), shift)
    n = builder.fsub(shifted, shift)
    coarse = 355 / 512  # log 2 in two parts, of which the first multiplies exactly
    rest = multiply_add(n, x.type(coarse - math.log(2)), multiply_add(n, x.type(-coarse), x))
    series = x.type(1 / math.factorial(6))
    for power in range(5, -1, -1):
        series = multiply_add(series, rest, x.type(1 / math.factorial(power)))
    scale = builder.bitcast(builder.shl(builder.bitcast(shifted, integers), integers(23)), x.type)
    return if_greater(builder, x.type(-80.0), x, x.type(None), builder.fmul(series, scale))


def _mix(builder: Any, value: Any) -> Any:
    for shift, multiplier in zip(SHIFTS, (*MULTIPLIERS, 1), strict=True):
        value = builder.xor(value, builder.lshr(value, value.type(shift)))
        value = builder.mul(value, value.type(multiplier))
    return value


@intrinsic
def scramble(typing: Any, value: Any) -> Any:
    """:func:`nodewise.ops.noise.mix`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(_mix(builder, builder.trunc(args[0], I32)), args[0].type)

    return types.int64(types.int64), emit


@intrinsic
def kept(typing: Any, token: Any, noise: Any, row: Any, start: Any, step: Any) -> Any:
    """Dropout's factor (0 or the gain) for one row, lane ``l`` hashing ``start + l * step``."""
    count = 1 << len(token)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        seed, threshold, gain = (builder.extract_value(args[1], field) for field in range(3))
        seed, threshold, node, first, stride = (
            builder.trunc(value, I32) for value in (seed, threshold, *args[2:])
        )
        key = builder.add(_mix(builder, builder.add(seed, builder.mul(node, I32(ROW)))), first)
        positions = ir.VectorType(I32, count)(list(range(count)))
        steps = builder.mul(positions, stretch(builder, stride, count))
        hashed = _mix(builder, builder.add(stretch(builder, key, count), steps))
        keep = builder.icmp_unsigned(">=", hashed, stretch(builder, threshold, count))
        gains = stretch(builder, builder.fptrunc(gain, F32), count)
        return builder.select(keep, gains, gains.type(None))

    return Vector(count)(token, noise, types.int64, types.int64, types.int64), emit


@intrinsic
def nonzero_lanes(typing: Any, vector: Any) -> Any:
    """For up to 64 lanes, an integer with a bit set for each that is not zero, NaN included."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.fcmp_unordered("!=", args[0], args[0].type(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(vector.count)), I64)

    return types.int64(vector), emit


@intrinsic
def repeated(typing: Any, token: Any, vector: Any) -> Any:
    """``[a, b]`` as ``[a, b, a, b]``, up to the token's length."""
    picks = [lane % vector.count for lane in range(1 << len(token))]
    return Vector(len(picks))(token, vector), lambda _, builder, __, args: shuffle(
        builder, args[1], picks
    )
