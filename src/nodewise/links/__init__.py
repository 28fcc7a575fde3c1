"""Predicting links: what is measured of a pair of nodes, the scorers, and recommendations."""
