"""``--help`` in sections, with the options that most jobs need first."""

from typing import Any

from typer.core import TyperCommand

# An option that is not listed is its command's own, and stands with the main ones.
SECTIONS = {
    "Main options": "nodes edges tables graph labels directed target effort out overwrite",
    "Columns and labels": (
        "ignore column text-model task unlabeled keep-label positives-only split split-index"
    ),
    "Several tables and time": "schema per time forecast horizon as-of label-delay",
    "Scores and weights": "coverage metric class-weight label-weight hold-out-all",
    "Reading files": "id src dst weight bipartite header decimal encoding node-sheet edge-sheet",
    "Running": "seed device memory fanout batch-size checkpoint checkpoint-every",
    "Networks and their training": (
        "model layers hidden depth dropout input-dropout residual norm propagation self-weight "
        "first-beta heads output-heads attention-score attention-dropout aggregator combine "
        "unit-length lr epochs weight-decay"
    ),
}


class GroupedHelp(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        rows = {p.opts[0]: p.get_help_record(ctx) for p in self.get_params(ctx)}
        arguments = [rows.pop(name) for name in list(rows) if not name.startswith("-")]
        sections = {"Arguments": arguments}
        for title, names in SECTIONS.items():
            sections[title] = [rows.pop(f"--{name}", None) for name in names.split()]
        sections["Main options"] += rows.values()
        for title, section in sections.items():
            if any(section):
                with formatter.section(title):
                    formatter.write_dl([row for row in section if row])
