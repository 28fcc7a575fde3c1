"""The predictors that a pipeline blends."""
