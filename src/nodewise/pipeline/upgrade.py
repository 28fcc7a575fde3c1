"""A model file's state, brought from the format that it was saved in to the present one."""

from collections.abc import Callable
from typing import Any

from nodewise.features import upgrade as features

State = dict[str, Any]


def _from_format_1(state: State) -> None:
    fitted = state["embedding" if state["estimator"] == "embedder" else "predictor"]
    fitted["preprocessor"] = fitted.pop("reader")
    features.encoder_from_format_1(fitted["preprocessor"]["encoder"])
    if "target" in fitted:
        features.target_from_format_1(fitted["target"])
        fitted["decision"] |= {"error_curve": [], "factors": []}
        fitted["task"]["metric"] = None
        state["metrics"]["expected"] |= {"held_out": state["metrics"]["expected"]["value"]}
        state["metrics"]["expected"] |= {"withheld": None, "corrected": None}
        state["metrics"] |= {"warnings": [], "coverage": fitted["decision"]["coverage"]}
        state["metrics"]["label_propagation"] = None
        for member in fitted["members"]:
            if member["kind"] == "propagation":
                member |= {"by_density": False, "rounds": 0, "factors": []}


# Each step edits a state of its format into one of the next.
_STEPS: dict[int, Callable[[State], None]] = {1: _from_format_1}
FORMAT = max(_STEPS) + 1


def upgrade(state: State, saved_format: int) -> State:
    for step in range(saved_format, FORMAT):
        _STEPS[step](state)
    return state
