"""What a fit says of itself: ``metrics.json``, and the same in sentences."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from nodewise import __version__
from nodewise.graph.build import DIRECTION, tally
from nodewise.graph.dating import time_candidates
from nodewise.graph.graph import Graph
from nodewise.links.evaluation import CUTOFFS, Ranks
from nodewise.links.examples import either_way
from nodewise.links.features import PairFeatures
from nodewise.links.graph import LinkGraph, Pairs
from nodewise.links.model import LinkModel
from nodewise.members import boosting
from nodewise.options.links import LinkOptions
from nodewise.selection.estimate import LEVEL
from nodewise.tasks.metrics import mean_areas

_FEWEST_HELD, _MOST_PAIRS = 20, 4000
_BEYOND_DOUBT = 3  # standard errors
METHODS = {"popularity": "Popularity", "common_neighbors": "Common neighbours", "chance": "Chance"}


class Areas(NamedTuple):
    """The AUC of the blend and of each member, with the standard error that chance would have."""

    blend: float | None
    members: list[float | None]
    error: float


def areas(
    model: LinkModel,
    features: PairFeatures,
    whole: LinkGraph,
    held: Pairs,
    rng: np.random.Generator,
) -> Areas:
    """Held-out links against pairs of the same sources and times with random targets."""
    links = either_way(whole, held.take(np.sort(rng.permutation(held.size)[:_MOST_PAIRS])), rng)
    others = links._replace(target=rng.choice(np.flatnonzero(whole.is_target), links.size))
    linked = others.target == links.target if whole.dated else whole.has(others)
    others = others.take(~linked & (others.source != others.target))
    if not others.size:
        return Areas(None, [None] * len(model.members), 1.0)
    pairs = Pairs.joined([links, others])
    table, truth = features(pairs), np.arange(pairs.size)[:, None] < links.size
    odds = [member(features, pairs, table) for member in model.members]
    blend, *members = (
        float(mean_areas(own[:, None], truth, [0])["auc"]) for own in (model.blend(odds), *odds)
    )
    return Areas(blend, list(members), ((1 / links.size + 1 / others.size) / 12) ** 0.5)


def metrics(
    model: LinkModel,
    options: LinkOptions,
    links: LinkGraph,
    ranks: Ranks | None,
    repeated: Ranks | None,
    found: Areas,
) -> dict[str, Any]:
    members = zip(model.members, found.members, model.blend.weights, strict=True)
    at_chance = found.blend is None or found.blend < 0.5 + _BEYOND_DOUBT * found.error
    return {
        "nodewise": __version__,
        "task": "links",
        "model": options.model,
        "effort": options.effort,
        "seed": options.seed,
        "held_out": "latest" if links.dated else "random",
        "expected": _expected(ranks),
        "validation": ranks and ranks.summary(),
        "with_repeats": repeated and repeated.summary(),
        "auc": found.blend,
        "at_chance": bool(at_chance),
        "candidates": [{"name": m.name, "auc": auc, "weight": w} for m, auc, w in members],
        "warnings": _warnings(ranks, bool(at_chance)),
    }


def _expected(ranks: Ranks | None) -> dict[str, Any]:
    count = 0 if ranks is None else ranks.links.size
    expected = {"metric": "mrr", "level": LEVEL, "links": count}
    if ranks is None or count < _FEWEST_HELD:
        reason = f"Only {count} new links could be held out, and a figure takes {_FEWEST_HELD}."
        return expected | {"value": None, "low": None, "high": None, "withheld": reason}
    values = ranks.per_source(1 / ranks.by_method["model"])
    mean, margin = float(values.mean()), _margin(values)
    low, high = max(mean - margin, 0.0), min(mean + margin, 1.0)
    return expected | {"value": mean, "low": low, "high": high, "withheld": None}


def _margin(values: np.ndarray) -> float:
    """Half the interval of a mean of values from 0 to 1, of which equal ones prove little."""
    error = np.sqrt((values.var() + 1 / len(values)) / len(values))
    return float(ndtri((1 + LEVEL) / 2) * error)


def _warnings(ranks: Ranks | None, at_chance: bool) -> list[str]:
    if at_chance:
        return ["The model does no better than chance on the held-out links. Do not rely on it."]
    lines = []
    for method in ("popularity", "common_neighbors") if ranks else ():
        assert ranks is not None
        lead = ranks.per_source(1 / ranks.by_method[method] - 1 / ranks.by_method["model"])
        if lead.mean() > _margin(lead):
            lines.append(
                f"{METHODS[method]} alone ranked the held-out links better than the model."
            )
    return lines


def reading_remarks(graph: Graph, bipartite: bool, dated: bool) -> list[str]:
    """The reader's, less what does not hold for such links: their direction, and merged repeats."""
    repeats = Counter(repeats=graph.source.counts.get("repeats", 0) if dated else 0)
    merged = tally(repeats, weighted=False) + tally(repeats, weighted=True)
    lines = [line for line in graph.source.remarks if line not in merged]
    return [line for line in lines if not (bipartite and line.startswith(DIRECTION))]


def remarks(graph: Graph, links: LinkGraph, options: LinkOptions, declined: bool) -> list[str]:
    """``declined`` says that the user asked for no times."""
    lines = reading_remarks(graph, links.bipartite, links.dated)
    if unknown := np.count_nonzero(~(links.is_source | links.is_target)):
        lines.append(
            f"Nodes without links whose kind nothing tells ({unknown:,}) are answered only "
            "when asked for by id. A column that names each node's kind would tell."
        )
    if links.dated:
        lines.append(f"Links are dated by {options.time!r}; the latest are held out.")
    elif not declined and graph.edges and (unused := time_candidates(graph.edges.table)):
        lines.append(
            f"The times in {unused[0]!r} are not used, so this finds missing links. To predict "
            f"the next ones, and test on the latest, add --time {unused[0]}."
        )
    if options.model == "auto" and options.effort != "fast" and (reason := boosting.unavailable()):
        lines.append(f"{reason} The fit goes on without trees.")
    return lines


def size_line(data: Mapping[str, Any]) -> str:
    nodes = f"{data['nodes']:,} nodes"
    if data["bipartite"]:
        nodes = f"{data['sources']:,} sources, {data['targets']:,} targets"
    kind = "directed links" if data["directed"] else "links"
    return f"{nodes}, {data['edges']:,} {kind}, {data['features']:,} features."


def verdict(metrics: Mapping[str, Any]) -> list[str]:
    expected, lines = metrics["expected"], []
    if expected["value"] is None:
        lines.append(f"No expected score is given. {expected['withheld']}")
    else:
        which = "of the latest links" if metrics["held_out"] == "latest" else "held-out links"
        lines.append(
            f"Expected mean reciprocal rank (MRR): {expected['value']:.3f} "
            f"({expected['level']:.0%} interval {expected['low']:.3f} to {expected['high']:.3f}), "
            f"from {expected['links']:,} {which}, each ranked against all candidates."
        )
        lines += _compared(metrics["validation"], methods(metrics))
    if metrics["with_repeats"]:
        lines.append("Counting links that repeat an earlier one:")
        lines += _compared(metrics["with_repeats"], methods(metrics))
    chosen = sorted((c for c in metrics["candidates"] if c["weight"]), key=lambda c: -c["weight"])
    shares = ", ".join(f"{c['name']} ({c['weight']:.0%})" for c in chosen)
    return [*lines, *metrics["warnings"], f"Model: {shares}."]


def methods(metrics: Mapping[str, Any]) -> dict[str, str]:
    """What the baselines are called."""
    return METHODS | (
        {"popularity": "Recent popularity"} if metrics["held_out"] == "latest" else {}
    )


def _compared(figures: Mapping[str, Any], names: Mapping[str, str]) -> list[str]:
    rows = {"This model": figures} | {names[k]: v for k, v in figures["baselines"].items()}
    return [
        f"  {name + ':':<19}MRR {row['mrr']:.3f}, "
        + ", ".join(f"recall at {k} {row[f'recall_at_{k}']:.3f}" for k in CUTOFFS[1:])
        for name, row in rows.items()
    ]
