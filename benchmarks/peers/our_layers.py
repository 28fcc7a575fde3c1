"""Our drop-in layers and dropout, in the place of a library's."""

from nodewise.nn import dropout

__all__ = ["dropout", "layer_like"]


def layer_like(ours, name, args, options, edge_index, x):
    own = edge_index.clone()  # so that it counts in our memory, as a peer's graph does
    return lambda x: ours(x, own), ours
