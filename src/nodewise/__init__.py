"""Graph neural networks from two tables: predictions, confidence, embeddings and reasons."""

from typing import TYPE_CHECKING

from nodewise.errors import InputError
from nodewise.lazy import lazy_attributes

if TYPE_CHECKING:
    from nodewise.acceleration import accelerate
    from nodewise.estimators.embedder import NodeEmbedder
    from nodewise.estimators.links import LinkPredictor
    from nodewise.estimators.loading import load
    from nodewise.estimators.on_graph import OnGraph
    from nodewise.estimators.suggest import suggest
    from nodewise.estimators.supervised import NodeClassifier, NodeRegressor
    from nodewise.graph.graph import Graph
    from nodewise.io.prepare import prepare
    from nodewise.io.read import read_graph

__version__ = "0.3.0"
__all__ = [
    "Graph",
    "InputError",
    "LinkPredictor",
    "NodeClassifier",
    "NodeEmbedder",
    "NodeRegressor",
    "OnGraph",
    "accelerate",
    "load",
    "prepare",
    "read_graph",
    "suggest",
]

__getattr__ = lazy_attributes(
    __name__,
    {
        "Graph": "graph.graph",
        "LinkPredictor": "estimators.links",
        "NodeClassifier": "estimators.supervised",
        "NodeEmbedder": "estimators.embedder",
        "NodeRegressor": "estimators.supervised",
        "OnGraph": "estimators.on_graph",
        "accelerate": "acceleration",
        "acceleration": "acceleration",
        "load": "estimators.loading",
        "prepare": "io.prepare",
        "read_graph": "io.read",
        "suggest": "estimators.suggest",
        "models": "models",
        "nn": "nn",
    },
)
