"""Graph neural networks from two tables: predictions, confidence, embeddings and reasons."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nodewise.errors import InputError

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

# Each name's module, which is imported on first use so that start-up stays short.
_HOMES = {
    "Graph": "graph.graph",
    "LinkPredictor": "estimators.links",
    "NodeClassifier": "estimators.supervised",
    "NodeEmbedder": "estimators.embedder",
    "NodeRegressor": "estimators.supervised",
    "OnGraph": "estimators.on_graph",
    "accelerate": "acceleration",
    "load": "estimators.loading",
    "prepare": "io.prepare",
    "read_graph": "io.read",
    "suggest": "estimators.suggest",
}


def __getattr__(name: str) -> Any:
    if name in ("acceleration", "models", "nn"):
        return import_module(f"nodewise.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'nodewise' has no attribute {name!r}")
    return getattr(import_module(f"nodewise.{_HOMES[name]}"), name)
