"""Lay out an attention call's buffers, and run its kernels."""

from typing import Any

from torch import Tensor

from nodewise.ops.adjacency import Adjacency
from nodewise.ops.backend import on_device
from nodewise.ops.gpu import attention_kernels as kernels
from nodewise.ops.gpu.aggregate import reduce
from nodewise.ops.gpu.launch import block, entries, floats, sweep, tile_rows
from nodewise.ops.gpu.plan import plan
from nodewise.ops.score import Operands, Settings

WIDEST = 8192  # channels per head: one program holds a whole head in its registers


def attention(
    adj: Adjacency, settings: Settings, given: Operands
) -> tuple[Tensor, Tensor | None, Tensor]:
    value = given.value
    rows, (_, heads, width) = adj.shape[0], value.shape
    out, stats = value.new_empty(rows, heads, width), floats(value, rows, 3, heads)
    levels, (across, tiling) = plan(adj, value.device), _tiling(heads, width)
    inputs = scoring = _scoring(settings, given) | entries(adj, value.device, settings.noise)
    for level in levels:
        sums, peaks = floats(value, level.slots, heads, width), floats(value, level.slots, 3, heads)
        outputs = {"out": out, "stats": stats, "partial": sums, "partial_stats": peaks}
        sweep(kernels.forward, level, across, **tiling, **inputs, **outputs)
        inputs = {"value": sums, "value_stats": peaks}
    if not settings.return_weights:
        return out, None, stats
    shares = value.new_empty(adj.num_edges, heads)
    sweep(kernels.forward, levels[0], across, **tiling, **scoring, stats=stats, shares=shares)
    return out, shares, stats


def attention_backward(
    adj: Adjacency,
    settings: Settings,
    given: Operands,
    stats: Tensor,
    out: Tensor,
    weights: Tensor | None,
    grad: Tensor,
    grad_weights: Tensor | None,
) -> Operands:
    value, query, key, scale, edge = given
    device, (rows, heads, width) = value.device, out.shape
    across, tiling = _tiling(heads, width)
    shared = tiling | _scoring(settings, given)
    shared |= {"stats": stats, "grad": grad.contiguous(), "grad_shares": grad_weights}

    def run(graph: Adjacency, summed: dict[str, Tensor | None], **arguments: Any) -> None:
        """One sweep, and the merging of the long rows of each gradient that it sums."""
        first, *rest = plan(graph, device)
        totals = {name: total for name, total in summed.items() if total is not None}
        for name, total in totals.items():
            arguments[f"grad_{name}"] = total
            arguments[f"partial_{name}"] = floats(total, first.slots, *total.shape[1:])
        listed = entries(graph, device, settings.noise)
        sweep(kernels.backward, first, across, **shared, **listed, **arguments)
        for name, total in totals.items():
            reduce(rest, arguments[f"partial_{name}"], total)

    grad_value, grad_query, grad_key, grad_edge = (
        None if tensor is None else tensor.new_empty(tensor.shape)
        for tensor in (value, query, key, edge)
    )
    carried = floats(value, *out.shape) if query is None else None
    levels, mean = plan(adj, device), None
    programs = -(-len(levels[0].table) // tiling["ROWS"])
    scales = None if scale is None else floats(value, programs, *scale.shape)
    if weights is not None and grad_weights is not None:
        mean = reduce(levels, weights.float() * grad_weights, floats(value, rows, heads))
    by_target = {"out": out, "shares_mean": mean, "grad_scale": scales, "grad_edge": grad_edge}
    run(adj, {"own": carried if query is None else grad_query}, BY_SOURCE=False, **by_target)

    per_edge = edge is not None or grad_weights is not None
    order = on_device(adj, "transpose_order", device) if per_edge else None
    by_source = {"order": order, "carried": carried, "carried_rows": rows}
    run(adj.transpose, {"own": grad_key, "value": grad_value}, BY_SOURCE=True, **by_source)
    grad_scale = None if scales is None else scales.sum(0)
    return Operands(grad_value, grad_query, grad_key, grad_scale, grad_edge)  # type: ignore[arg-type]


def _tiling(heads: int, width: int) -> tuple[int, dict[str, Any]]:
    """How many programs share a segment's heads, and the sizes of their tiles."""
    if width > WIDEST:
        raise ValueError(
            f"the Triton kernels take up to {WIDEST} channels per head, not {width}: "
            "use more and narrower heads, or unset NODEWISE_KERNELS"
        )
    channels = block(width, WIDEST)
    group = block(heads, max(128 // channels, 1))
    rows = tile_rows(group * channels, 512)  # half a sum's tile: it keeps several in registers
    tile = {"ROWS": rows, "GROUP": group, "BLOCK": channels}
    return -(-heads // group), {"HEADS": heads, "WIDTH": width, **tile}


def _scoring(settings: Settings, given: Operands) -> dict[str, Any]:
    tensors = {name: t if t is None else t.contiguous() for name, t in given._asdict().items()}
    if given.query is None:
        tensors["query"] = tensors["value"]
    return tensors | {"SCORE": settings.score, "slope": float(settings.slope)}
