"""The report: one self-contained HTML page."""

from html import escape
from typing import Any

from nodewise.report.verdict import verdict


def render_report(fitted: Any) -> str:
    lines = "".join(f"<p>{escape(line)}</p>" for line in verdict(fitted.metrics))
    return f'<!doctype html><meta charset="utf-8"><meta name="generator" content="nodewise">{lines}'
