"""Compile a row-range kernel together with the code that shares its parts among threads.

Sharing them from Python would cost about 100 µs a call in GIL hand-overs, which is all the time
that a kernel takes on a graph of ten thousand nodes.
"""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from nodewise.ops.jit import INNER, kernel

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_TASK = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
_GOMP_PARALLEL = ir.FunctionType(ir.VoidType(), [_TASK.as_pointer(), cgutils.voidptr_t, _I32, _I32])
_body: Any = None  # each launcher has its own copy of this module's names, with its kernel here


@intrinsic
def _share(
    typing: Any, body: Any, team: Any, threads: Any, first: Any, bounds: Any, args: Any
) -> Any:
    """Threads take parts from a counter until none is left. Returns whether any part raised."""
    kinds = body.get_call_type(typing, (types.int64,) * 3 + tuple(args), {}).args
    compiled = body.dispatcher.overloads[kinds]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        edges = context.make_array(bounds)(context, builder, values[4])
        fields = _I64(0), _I64(0), values[3], edges.data, edges.nitems, values[5]
        shared = cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, fields))

        task = ir.Function(builder.module, _TASK, builder.module.get_unique_name("task"))
        task.linkage = "internal"
        inner = ir.IRBuilder(task.append_basic_block())
        state = inner.bitcast(task.args[0], shared.type)
        counter, failed, *given = (cgutils.gep_inbounds(inner, state, 0, n) for n in range(6))
        offset, ends, count, arguments = map(inner.load, given)
        take, work, done = (task.append_basic_block() for _ in range(3))
        inner.branch(take)
        inner.position_at_end(take)
        part = inner.atomic_rmw("add", counter, _I64(1), "monotonic")
        after = inner.add(part, _I64(1))
        inner.cbranch(inner.icmp_signed("<", after, count), work, done)
        inner.position_at_end(work)
        span = [inner.load(inner.gep(ends, [end])) for end in (part, after)]
        context.add_linking_libs([compiled.library])
        status, _ = context.call_conv.call_function(
            inner,
            context.declare_function(builder.module, compiled.fndesc),
            compiled.signature.return_type,
            kinds,
            [inner.add(part, offset), *span, *cgutils.unpack_tuple(inner, arguments)],
        )
        with inner.if_then(status.is_error):
            inner.store(_I64(1), failed)
        inner.branch(take)
        ir.IRBuilder(done).ret_void()

        pointer = builder.bitcast(shared, cgutils.voidptr_t)
        with builder.if_else(cgutils.is_not_null(builder, values[1])) as (together, alone):
            with together:
                fork = builder.inttoptr(values[1], _GOMP_PARALLEL.as_pointer())
                builder.call(fork, [task, pointer, builder.trunc(values[2], _I32), _I32(0)])
            with alone:
                builder.call(task, [pointer])
        return builder.load(cgutils.gep_inbounds(builder, shared, 0, 1))

    return types.int64(body, types.int64, types.int64, types.int64, bounds, args), emit


def _launch(team: int, threads: int, first: int, bounds: Any, args: Any) -> Any:
    return _share(_body, team, threads, first, bounds, args)


@cache
def launcher(function: Callable[..., None]) -> Any:
    """``launch(team, threads, first, bounds, args)``: ``team`` is the address of ``GOMP_parallel``,
    or 0 to run every part here, and ``first`` is the number of the first part."""
    body = njit(**INNER)(function)
    # Numba would never find a closure in its cache, so the kernel arrives as a global.
    launch = FunctionType(_launch.__code__, globals() | {"_body": body})
    source = zlib.crc32(Path(function.__code__.co_filename).read_bytes())
    launch.__name__ = launch.__qualname__ = f"{function.__name__}_{source:08x}"
    return kernel(launch)
