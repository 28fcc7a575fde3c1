"""``nodewise walkthrough``: one layer worked through on a tiny graph, by the library's own code."""
