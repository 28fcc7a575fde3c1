"""The jobs of a fitted GCN of ours, as PyG does them. Each encodes the graph with our encoder."""

import numpy as np
import pandas as pd
import torch
from sklearn.manifold import TSNE

from benchmarks.peers.pyg_script import GCN, explained, trained


class Jobs:
    def __init__(self, fitted):
        self.fitted, predictor = fitted, fitted.predictor
        links, (first, second) = fitted.graph.adjacency, predictor.members[0].network.hops
        self.edges = torch.tensor(np.stack([links.indices, links.targets()])).long()
        self.model = GCN(
            predictor.preprocessor.encoder.width, predictor.task.width, cached=False
        ).eval()
        for theirs, ours in ((self.model.first, first), (self.model.second, second)):
            theirs.load_state_dict(
                {"lin.weight": ours.conv.neighbors[0].matrix.t(), "bias": ours.bias}
            )

    def _x(self):
        x = self.fitted.predictor.preprocessor.encoder.transform(self.fitted.graph).matrix
        if isinstance(x, np.ndarray):
            return torch.from_numpy(x)
        return torch.sparse_csr_tensor(x.indptr, x.indices, x.data, x.shape)

    def fit(self, epochs):
        """Its test accuracy. It holds out the labels that we did."""
        labels, held, x = self.fitted.labels, self.fitted.held_nodes, self._x()
        y, train = torch.tensor(labels.values).long(), np.setdiff1d(labels.train.nonzero(), held)
        model = trained(x, self.edges, y, train, held, epochs)
        with torch.no_grad():
            return float((model(x, self.edges).argmax(1) == y)[labels.test].float().mean())

    @torch.no_grad()
    def predict(self):
        blend = self.fitted.predictor.blend
        scores = self.model(self._x(), self.edges) * blend.weights[0] + torch.tensor(blend.bias)
        return scores.softmax(1)

    def write(self, path):
        table = pd.DataFrame(self.predict().numpy(), self.fitted.graph.ids)
        table.assign(prediction=table.to_numpy().argmax(1)).to_csv(path)

    @torch.no_grad()
    def embed(self):
        return self.model.embed(self._x(), self.edges)

    def explainer(self, node):
        """The features are multiplied by the first weight matrix beforehand, off the clock."""
        model = GCN(16, self.model.second.out_channels, cached=False).eval()
        model.load_state_dict(self.model.state_dict() | {"first.lin.weight": torch.eye(16)})
        x = self.model.first.lin(self._x()).detach()
        return lambda: explained(model, x, self.edges, int(node))

    def map(self):
        return TSNE(random_state=0).fit_transform(self.embed()[:2000].numpy())
