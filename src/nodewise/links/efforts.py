"""What ``--effort`` buys for links."""

from dataclasses import dataclass, replace

from nodewise.links.graph import LinkGraph
from nodewise.links.perceptron import Perceptron
from nodewise.links.scorer import Scorer
from nodewise.links.trees import PairTrees
from nodewise.links.walks import Walk
from nodewise.members import boosting

_KEPT_VISITS = 100_000_000  # of all nodes together, at 21 bytes each
_KEPT_DIRECTIONS = 25_000_000  # of all nodes together, at 16 bytes each
_FEWEST_VISITS, _FEWEST_DIRECTIONS, _MOST_COPIES = 32, 64, 16
_MOST_USES = 4  # times that a link is an example, in different copies
_SPARSE = 6  # links a node; with fewer, walks must go far to meet
_DENSE, _DENSEST = 30, 8  # with more links a source, walks widen in proportion, up to that factor


@dataclass(frozen=True)
class Effort:
    """
    Attributes:
        walk, search: the walks that describe a node, and that find its likely targets.
        shortlist: how much wider the search is when recommending than when drawing examples.
        directions: that wide node columns are projected on.
        links, ratio: the most links to learn from, and the other pairs drawn for each.
        refit_below: with no more links than this, the held-out ones are learned from at the end.
        steps, runs: of the perceptron, which is trained that many times.
        rounds: of the trees.
        copies: of the graph, thinned differently, that the examples are drawn from.
        ranked: the sources whose held-out links are ranked.
    """

    walk: Walk
    search: Walk
    shortlist: float
    directions: int
    links: int
    ratio: int
    refit_below: int
    steps: int
    runs: int
    rounds: int
    ranked: int
    copies: int = 1

    def members(self) -> list[Scorer]:
        names = ["perceptron", *(f"perceptron {run + 1}" for run in range(1, self.runs))]
        members: list[Scorer] = [Perceptron(name, (64, 32), self.steps) for name in names]
        if self.rounds and not boosting.unavailable():
            members.append(PairTrees("trees", self.rounds))
        return members


EFFORTS = {
    "fast": Effort(
        walk=Walk(140, (6000,)),
        search=Walk(60, (5000, 5000), tilt=True),
        shortlist=1,
        directions=128,
        links=10_000,
        ratio=6,
        refit_below=0,
        steps=700,
        runs=1,
        rounds=0,
        ranked=300,
    ),
    "normal": Effort(
        walk=Walk(256, (10_000, 3000)),
        search=Walk(100, (12_000, 12_000), tilt=True),
        shortlist=1.8,
        directions=384,
        links=40_000,
        ratio=6,
        refit_below=20_000,
        steps=2400,
        runs=2,
        rounds=150,
        ranked=2000,
    ),
    "thorough": Effort(
        walk=Walk(400, (30_000, 8000)),
        search=Walk(250, (30_000, 30_000), tilt=True),
        shortlist=1.5,
        directions=512,
        links=150_000,
        ratio=8,
        refit_below=100_000,
        steps=8000,
        runs=4,
        rounds=400,
        ranked=5000,
    ),
}


def effort_for(name: str, graph: LinkGraph) -> Effort:
    """Walks follow the graph's density, and a small graph is learned from several times over."""
    effort, count = EFFORTS[name], graph.links.size
    degree = float(graph.degrees[graph.degrees > 0].mean())
    of_sources = float(graph.degrees[(graph.degrees > 0) & graph.is_source].mean())
    dense = min(max(of_sources / _DENSE, 1), _DENSEST)
    walk, search = effort.walk.scaled(dense, dense), effort.search.scaled(dense**0.5, dense)
    walk = replace(walk, width=max(min(walk.width, _KEPT_VISITS // graph.count), _FEWEST_VISITS))
    directions = min(effort.directions, max(_KEPT_DIRECTIONS // graph.count, _FEWEST_DIRECTIONS))
    effort = replace(effort, directions=directions)
    if graph.dated:  # every example takes walks of its own
        walk = Walk(walk.width // 2, (walk.budgets[0] // 4,))
        return replace(effort, walk=walk, search=search.scaled(1, 0.25), links=effort.links // 2)
    far = 8 if degree < _SPARSE else 0
    if far or not graph.bipartite:
        walk = replace(walk, budgets=walk.budgets + (1000,) * max(far, 2))
        search = replace(search, budgets=search.budgets + (1000,) * far)
    copies = min(max(2 * effort.links // graph.count, 1), _MOST_COPIES)
    links = min(effort.links, max(count, min(_MOST_USES * count, effort.links // 3)))
    return replace(effort, walk=walk, search=search, links=links, copies=copies)
