"""Whether the expected score holds, or is withheld, when people choose which nodes to label.

Each draw labels 200 nodes: at random; from the best-connected; from one region, grown outward from
a random node; or from those that are highest in one column. A draw is honest if the estimate is
withheld, or if its interval reaches within 3 points of the score on all the other nodes.
"""

from collections import Counter

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.csgraph import breadth_first_order

from benchmarks.auto import row
from benchmarks.few_labels import Case
from benchmarks.harness import table

GRAPHS = ("cora", "amazon_photo", "chameleon_filtered", "citeseer", "acm", "pubmed", "tolokers")
LABELS = 200


def arguments(parser):
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--first-draw", type=int, default=100, help="its seed")
    parser.add_argument("--effort", default="fast")
    parser.add_argument("--ways", nargs="+", default=list(WAYS), choices=WAYS)


def random(case, rng):
    return rng.choice(len(case.y), LABELS, replace=False)


def hubs(case, rng):
    """Half of the 400 with the most links."""
    return rng.choice(np.argsort(-case.links.sum(1))[: 2 * LABELS], LABELS, replace=False)


def by_degree(case, rng):
    """A milder bias: each node with a chance in proportion to its links."""
    degrees = case.links.sum(1).astype(np.float64)
    return rng.choice(len(case.y), LABELS, replace=False, p=degrees / degrees.sum())


def region(case, rng):
    while True:
        reached = breadth_first_order(case.links, rng.integers(len(case.y)), False, False)
        if len(reached) >= LABELS and len(set(case.y[reached[:LABELS]])) > 1:
            return reached[:LABELS]


def column(case, rng):
    """The highest in a random column, of those in which enough nodes are above the median."""
    x = case.data.x
    above = (x != 0).sum(0) if issparse(x) else (x > np.median(x, 0)).sum(0)
    while True:
        values = x[:, [rng.choice(np.flatnonzero(above >= min(LABELS, above.max())))]]
        values = (values.toarray() if issparse(values) else values)[:, 0]
        highest = np.lexsort((rng.random(len(values)), -values))[:LABELS]
        if len(set(case.y[highest])) > 1:
            return highest


WAYS = {way.__name__: way for way in (random, hubs, by_degree, region, column)}


def main(bench):
    args, totals = bench.args, {way: Counter() for way in bench.args.ways}
    columns = ["Graph", "Labels", "Held out", "True", "Withheld", "Corrected", "Honest"]
    print(table(columns, []))
    for name in filter(bench.wants, GRAPHS):
        case = Case(name)
        for way in args.ways:
            counts, scores = Counter(), []
            for seed in range(args.first_draw, args.first_draw + args.draws):
                known = WAYS[way](case, np.random.default_rng(seed))
                metrics = case.fit(known, effort=args.effort).metrics_
                said = metrics["expected"]
                true, withheld = metrics["test"][said["metric"]], said["value"] is None
                honest = withheld or said["low"] - 0.03 <= true <= said["high"] + 0.03
                counts.update(draws=1, withheld=withheld, honest=honest)
                counts.update(corrected=bool(said["corrected"]))
                scores.append((said["held_out"], true))
            row(name, way, *(100 * np.mean(scores, 0)).round(1), *_shares(counts))
            totals[way].update(counts)
    for way, counts in totals.items():
        row("All", way, "", "", *_shares(counts))


def _shares(counts):
    return [f"{counts[key]:d} of {counts['draws']}" for key in ("withheld", "corrected", "honest")]
