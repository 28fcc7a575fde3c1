"""Encoders and targets of earlier model files, edited in place into the present form."""

from typing import Any


def encoder_from_format_1(state: dict[str, Any]) -> None:
    pass


def target_from_format_1(state: dict[str, Any]) -> None:
    pass
