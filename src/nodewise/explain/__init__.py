"""Why a model answered as it did: attention as data, and measured effects of links and columns."""
