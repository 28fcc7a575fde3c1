"""Train one of nodewise's networks with a loss of your own, in an ordinary PyTorch loop.

Two members of the karate club are labelled. The loss is a hinge on those two, plus a penalty on
friends who are scored differently.
"""

import networkx as nx
import torch

import nodewise as nw
from nodewise.models import GCN


def my_loss(scores, known, signs, friends):
    hinge = torch.relu(1 - signs * scores[known]).mean()
    disagreement = (scores[friends[:, 0]] - scores[friends[:, 1]]).square().mean()
    return hinge + 0.5 * disagreement


def main():
    club = nx.karate_club_graph()
    graph = nw.read_graph(club)  # one row per node, in the order of graph.ids
    x = torch.eye(graph.num_nodes)
    friends = torch.tensor(list(club.edges))
    truth = torch.tensor([1.0 if side == "Mr. Hi" else -1.0 for _, side in club.nodes("club")])
    known = torch.tensor([0, 33])

    network = GCN(inputs=x.shape[1], outputs=1, hidden=16, seed=0)  # or AGNN, GAT, GLN, GraphSAGE
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
    for step in range(100):
        scores = network(x, graph, seed=step).squeeze(1)  # the seed fixes this step's dropout
        optimizer.zero_grad()
        my_loss(scores, known, truth[known], friends).backward()
        optimizer.step()

    with torch.no_grad():
        right = int((network.eval()(x, graph).squeeze(1).sign() == truth).sum())
    print(f"From 2 labels, {right} of {graph.num_nodes} members are placed on the right side.")


if __name__ == "__main__":
    main()
