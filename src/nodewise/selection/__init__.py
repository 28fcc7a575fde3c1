"""Choosing and fitting a model: held-out labels, the portfolio, the race and the summary."""
