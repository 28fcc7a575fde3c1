"""Labels that ``nodewise.suggest`` chose, beside as many random ones. The scores are ``auto``'s.

The first round has five labels for each class. The second adds ten for each class, suggested from
the first model or drawn at random. Random labels are drawn from all nodes, as a person would
have to; "by class" draws five of each class, which needs the labels beforehand.
"""

import numpy as np

import nodewise as nw
from benchmarks.auto import row
from benchmarks.few_labels import HOMOPHILOUS, Case
from benchmarks.harness import table


def arguments(parser):
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--first-draw", type=int, default=100, help="its seed")


def rounds(case, seed):
    classes, graph = case.y.max() + 1, case.graph
    rng, usable = np.random.default_rng(seed), np.flatnonzero(case.y >= 0)
    first = nw.suggest(graph, 5 * classes, seed=seed)
    model = case.fit(first, effort="fast")
    more = nw.suggest(model.fitted_.graph, 10 * classes, model=model, seed=seed)
    added = rng.choice(case.rest(first), 10 * classes, replace=False)
    known = (
        rng.choice(usable, 5 * classes, replace=False),
        case.draw(5, seed),
        first,
        np.append(first, added),
        np.append(first, more),
    )
    return [case.auto(nodes, effort="fast") for nodes in known]


def main(bench):
    columns = ["Random", "Random by class", "Suggested", "Then random", "Then suggested"]
    print(table(["Graph", *columns], []))
    seeds, means = range(bench.args.first_draw, bench.args.first_draw + bench.args.draws), []
    for name in filter(bench.wants, HOMOPHILOUS):
        case = Case(name)
        means.append(np.mean([rounds(case, seed) for seed in seeds], axis=0))
        row(name, *means[-1].round(1))
    row("Mean", *np.mean(means, axis=0).round(1))
