"""Explicit float vectors for Numba, which LLVM lowers to whatever registers the processor has.

A kernel takes a :func:`lanes` token and is compiled once for each vector length it meets.
Arithmetic mixes vectors and numbers freely, and a shorter vector stretches over a longer one
(``[a, b]`` acts as ``[a, a, b, b]``), which is how one number per head scales that head's channels.
"""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

F32, I32, I64 = ir.FloatType(), ir.IntType(32), ir.IntType(64)
AHEAD = 12
CACHED = 250_000  # floats; a matrix this small stays near the processor without being asked for
# AVX-512 has registers for four times as many floats as AVX2 or NEON.
WIDE = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]


@cache
def lanes(count: int) -> tuple[int, ...]:
    """The token for the shortest power of two that holds ``count``; its length is the exponent."""
    return (0,) * (count - 1).bit_length()


@cache
def lanes_for(width: int, most: int, least: int = 16) -> tuple[int, ...]:
    return lanes(min(max(width, least), most))


class Vector(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(name=f"Vector{count}")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(F32, kind.count))


def shuffle(builder: Any, vector: Any, picks: Any) -> Any:
    picks = list(picks)
    return builder.shuffle_vector(vector, vector, ir.VectorType(I32, len(picks))(picks))


def stretch(builder: Any, value: Any, count: int) -> Any:
    if not isinstance(value.type, ir.VectorType):
        value = builder.insert_element(ir.VectorType(value.type, 1)(ir.Undefined), value, I32(0))
    return shuffle(builder, value, (lane * value.type.count // count for lane in range(count)))


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def elementwise(function: Callable[..., Any], arity: int, emit: Callable[..., Any]) -> None:
    """Teach Numba ``function`` for any mix of vectors and numbers with a vector in it."""

    def longest(*kinds: Any) -> Vector | None:
        counts = [kind.count for kind in kinds if isinstance(kind, Vector)]
        return Vector(max(counts)) if counts else None

    typers = {
        1: lambda a: longest(a),
        2: lambda a, b: longest(a, b),
        4: lambda a, b, c, d: longest(a, b, c, d),
    }
    type_callable(function)(lambda context: typers[arity])

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [
            arg if isinstance(kind, Vector) else context.cast(builder, arg, kind, types.float32)
            for arg, kind in zip(args, signature.args, strict=True)
        ]
        return emit(builder, *(stretch(builder, v, signature.return_type.count) for v in values))

    if arity == 2:
        for pair in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
            lower_builtin(function, *pair)(lower)
    else:
        lower_builtin(function, *[types.Any] * arity)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    # "contract" alone: multiply-adds fuse, and NaN and infinity keep their meaning.
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=("contract",))


elementwise(operator.add, 2, _arithmetic("fadd"))
elementwise(operator.sub, 2, _arithmetic("fsub"))
elementwise(operator.mul, 2, _arithmetic("fmul"))
elementwise(operator.truediv, 2, _arithmetic("fdiv"))


@intrinsic
def zeros(typing: Any, token: Any) -> Any:
    count = 1 << len(token)
    return Vector(count)(token), lambda *_: ir.VectorType(F32, count)(None)


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


@intrinsic
def at(typing: Any, array: Any, index: Any) -> Any:
    """``array[index]`` without the test for a negative index, which costs as much as the load."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args))

    return array.dtype(array, types.int64), emit


@intrinsic
def upcoming(typing: Any, indices: Any, entry: Any) -> Any:
    """The neighbour some entries ahead, whose row should be requested from memory now."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        ahead = builder.add(args[1], I64(AHEAD))
        count = context.make_array(indices)(context, builder, args[0]).nitems
        entry = builder.select(builder.icmp_signed("<", ahead, count), ahead, args[1])
        return builder.load(_address(context, builder, indices, args[0], entry))

    return indices.dtype(indices, types.int64), emit


def _first(builder: Any, wanted: Any, count: int) -> Any:
    positions = ir.VectorType(I32, count)(list(range(count)))
    return builder.icmp_signed("<", positions, stretch(builder, builder.trunc(wanted, I32), count))


@intrinsic
def load(typing: Any, token: Any, array: Any, offset: Any, wanted: Any) -> Any:
    """Up to ``wanted`` floats from ``array[offset:]``; the lanes beyond them are zero."""
    count = 1 << len(token)
    vector = ir.VectorType(F32, count)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[1], args[2])
        address = builder.bitcast(address, vector.as_pointer())
        result = cgutils.alloca_once(builder, vector)
        with builder.if_else(builder.icmp_signed(">=", args[3], I64(count))) as (whole, part):
            with whole:
                builder.store(builder.load(address, align=4), result)
            with part:
                rest = address, I32(4), _first(builder, args[3], count), vector(None)
                name = f"llvm.masked.load.v{count}f32.p0"
                builder.store(call(builder, name, vector, *rest), result)
        return builder.load(result)

    return Vector(count)(token, array, types.int64, types.int64), emit


@intrinsic
def store(typing: Any, array: Any, offset: Any, wanted: Any, vector: Any) -> Any:
    """Write up to ``wanted`` lanes to ``array[offset:]``."""
    count = vector.count

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1])
        address = builder.bitcast(address, args[3].type.as_pointer())
        with builder.if_else(builder.icmp_signed(">=", args[2], I64(count))) as (whole, part):
            with whole:
                builder.store(args[3], address, align=4)
            with part:
                rest = args[3], address, I32(4), _first(builder, args[2], count)
                call(builder, f"llvm.masked.store.v{count}f32.p0", ir.VoidType(), *rest)

    return types.void(array, types.int64, types.int64, vector), emit


@intrinsic
def prefetch(typing: Any, token: Any, array: Any, offset: Any) -> Any:
    """Ask for the cache lines of one vector. An address past the array's end is harmless."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for line in range(0, 1 << len(token), 16):
            address = _address(context, builder, array, args[1], builder.add(args[2], I64(line)))
            call(builder, "llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1))

    return types.void(token, array, types.int64), emit


@intrinsic
def fold(typing: Any, token: Any, vector: Any) -> Any:
    """Sum runs of neighbouring lanes, down to the token's length: the inverse of stretching."""
    groups = 1 << len(token)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = args[1]
        while (count := value.type.count) > groups:
            half = count // groups // 2
            low = [lane for lane in range(count) if lane % (2 * half) < half]
            high = [lane + half for lane in low]
            value = builder.fadd(shuffle(builder, value, low), shuffle(builder, value, high))
        return value

    return Vector(groups)(token, vector), emit
