"""What ``--effort`` buys for links."""

from dataclasses import dataclass, replace

from nodewise.links.graph import LinkGraph
from nodewise.links.perceptron import Perceptron
from nodewise.links.scorer import Scorer
from nodewise.links.trees import PairTrees
from nodewise.links.walks import HUB, Walk
from nodewise.members import boosting

_KEPT_VISITS = 100_000_000  # of all nodes together, at 21 bytes each
_KEPT_DIRECTIONS = 25_000_000  # of all nodes together, at 16 bytes each
_FEWEST_VISITS, _FEWEST_DIRECTIONS, _MOST_COPIES = 32, 64, 16
_MOST_USES = 4  # times that a link is an example, in different copies
_SPARSE = 6  # links a node; with fewer, walks must go far to meet


@dataclass(frozen=True)
class Effort:
    """
    Attributes:
        walk, search: the walks that describe a node, and that find its likely targets.
        directions: that wide node columns are projected on.
        links, ratio: the most links to learn from, and the other pairs drawn for each.
        relearn_below: with no more links than this, the held-out ones are learned from at the end.
        steps, runs: of the perceptron, which is trained that many times.
        rounds: of the trees.
        copies: of the graph, thinned differently, that the examples are drawn from.
        judges: the sources whose held-out links are ranked.
    """

    walk: Walk
    search: Walk
    directions: int
    links: int
    ratio: int
    relearn_below: int
    steps: int
    runs: int
    rounds: int
    judges: int
    copies: int = 1

    def members(self) -> list[Scorer]:
        names = ["perceptron", *(f"perceptron {run + 1}" for run in range(1, self.runs))]
        members: list[Scorer] = [Perceptron(name, (64, 32), self.steps) for name in names]
        if self.rounds and not boosting.unavailable():
            members.append(PairTrees("trees", self.rounds))
        return members


EFFORTS = {
    "fast": Effort(
        walk=Walk(140, (HUB, 6000)),
        search=Walk(60, (HUB, 5000, 5000), tilt=True),
        directions=128,
        links=10_000,
        ratio=6,
        relearn_below=0,
        steps=700,
        runs=1,
        rounds=0,
        judges=300,
    ),
    "normal": Effort(
        walk=Walk(256, (HUB, 10_000, 3000)),
        search=Walk(100, (HUB, 12_000, 12_000), tilt=True),
        directions=384,
        links=40_000,
        ratio=6,
        relearn_below=20_000,
        steps=2400,
        runs=2,
        rounds=150,
        judges=2000,
    ),
    "thorough": Effort(
        walk=Walk(400, (HUB, 30_000, 8000)),
        search=Walk(250, (HUB, 30_000, 30_000), tilt=True),
        directions=512,
        links=150_000,
        ratio=8,
        relearn_below=100_000,
        steps=8000,
        runs=4,
        rounds=400,
        judges=5000,
    ),
}


def effort_for(name: str, graph: LinkGraph) -> Effort:
    """A small graph is learned from several times over, and a large one gets narrower walks."""
    effort, count = EFFORTS[name], graph.links.size
    directions = min(effort.directions, max(_KEPT_DIRECTIONS // graph.count, _FEWEST_DIRECTIONS))
    effort, walk, search = replace(effort, directions=directions), effort.walk, effort.search
    walk = replace(walk, width=max(min(walk.width, _KEPT_VISITS // graph.count), _FEWEST_VISITS))
    if graph.dated:  # every example takes walks of its own
        walk = replace(walk, width=walk.width // 2, budgets=(HUB, walk.budgets[1] // 4))
        search = replace(search, budgets=(HUB, *(budget // 4 for budget in search.budgets[1:])))
        return replace(effort, walk=walk, search=search, links=effort.links // 2)
    far = 8 if graph.degrees.sum() < _SPARSE * (graph.degrees > 0).sum() else 0
    if far or not graph.bipartite:
        walk = replace(walk, budgets=walk.budgets + (1000,) * max(far, 2))
        search = replace(search, budgets=search.budgets + (1000,) * far)
    copies = min(max(2 * effort.links // graph.count, 1), _MOST_COPIES)
    links = min(effort.links, max(count, min(_MOST_USES * count, effort.links // 3)))
    return replace(effort, walk=walk, search=search, links=links, copies=copies)
