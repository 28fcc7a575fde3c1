"""The graph: ids, columns and links; neighbourhoods, sampling and walks."""
