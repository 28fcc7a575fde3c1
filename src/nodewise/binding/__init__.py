"""A model bound to a graph: answers for a few nodes, at a cost set by their neighbourhood."""
