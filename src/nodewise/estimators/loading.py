"""Opening a saved model."""

from typing import Any

import nodewise
from nodewise.files.atomic import PathLike
from nodewise.ops.modes import default_modes
from nodewise.pipeline.damage import check_sizes
from nodewise.pipeline.file import DAMAGE, damaged, model_path, read_model

_CLASSES = {
    "classifier": "NodeClassifier",
    "regressor": "NodeRegressor",
    "embedder": "NodeEmbedder",
    "links": "LinkPredictor",
}


@default_modes()
def load(path: PathLike) -> Any:
    """The estimator in a model file, or in the folder that ``nodewise fit`` wrote."""
    path = model_path(path)
    state = read_model(path)
    try:
        check_sizes(state)
        params = {name: () if value == [] else value for name, value in state["params"].items()}
        estimator = getattr(nodewise, _CLASSES[state["estimator"]])(**params)
        estimator._restore(state)
    except DAMAGE as error:
        raise damaged(path, error) from error
    estimator._file = path
    return estimator
