"""A model file's state, brought from the format that it was saved in to the present one."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from nodewise.features.blocks.categories import only_words
from nodewise.features.vocabulary import Vocabulary
from nodewise.tables.blanks import MISSING

State = dict[str, Any]


def _from_format_1(state: State) -> None:
    fitted = state["embedding" if state["estimator"] == "embedder" else "predictor"]
    fitted["preprocessor"] = fitted.pop("reader")
    _encoder_from_format_1(fitted["preprocessor"]["encoder"])
    if "target" in fitted:
        target = fitted["target"]
        target["split"] = [target["split"], None, target.pop("split_index")]
        fitted["decision"] |= {"error_curve": [], "factors": []}
        fitted["task"]["metric"] = None
        state["metrics"]["expected"] |= {"held_out": state["metrics"]["expected"]["value"]}
        state["metrics"]["expected"] |= {"withheld": None, "corrected": None}
        state["metrics"] |= {"warnings": [], "coverage": fitted["decision"]["coverage"]}
        state["metrics"]["label_propagation"] = None
        for member in fitted["members"]:
            if member["kind"] == "propagation":
                member |= {"by_density": False, "rounds": 0, "factors": []}


def _encoder_from_format_1(state: State) -> None:
    """Format 1 held vocabularies as text, and no baselines to compare later input with."""
    state["blocks"] = [state["blocks"][at] for at in sorted(state.get("blocks", {}), key=int)]
    state["decisions"] = [[name, role, width] for name, role, _, width in state["decisions"]]
    state["baselines"] = []
    for block in state["blocks"]:
        if block["kind"] == "number":
            block["bounds"] = False
        if block["kind"] == "category":
            block["codes"] = sorted(MISSING.intersection(block["values"]))
        if block["kind"] in ("category", "tags"):
            block["vocabulary"] = block.pop("values")
            block["words"] = only_words(block["vocabulary"])
        if "vocabulary" in block:
            block["vocabulary"] = asdict(Vocabulary.of(block["vocabulary"]))


# Each step edits a state of its format into one of the next.
_STEPS: dict[int, Callable[[State], None]] = {1: _from_format_1}
FORMAT = max(_STEPS) + 1


def upgrade(state: State, saved_format: int) -> State:
    for step in range(saved_format, FORMAT):
        _STEPS[step](state)
    return state
