"""Encoders and targets of earlier model files, edited in place into the present form."""

from dataclasses import asdict
from typing import Any

from nodewise.features.blocks.categories import only_words
from nodewise.features.vocabulary import Vocabulary
from nodewise.tables.blanks import MISSING


def encoder_from_format_1(state: dict[str, Any]) -> None:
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


def target_from_format_1(state: dict[str, Any]) -> None:
    state["split"] = [state["split"], None, state.pop("split_index")]
