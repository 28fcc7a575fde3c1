"""A run: the files that ``nodewise fit`` writes, together or not at all."""

import json
from pathlib import Path

from nodewise.estimators.supervised import NodePredictor
from nodewise.files.atomic import PathLike, whole_folder
from nodewise.files.provenance import checksum_of
from nodewise.io.write import write_table
from nodewise.pipeline.file import NAME
from nodewise.pipeline.predictions import prediction_table
from nodewise.selection.held_out_table import held_out_table


def checkpoint_folder(run: PathLike) -> Path:
    """Beside a new run, which must not appear before it is whole; inside a folder that exists."""
    run = Path(run).expanduser().resolve()
    return (run if run.is_dir() else run.parent) / f"{run.name}.checkpoints"


def write_run(model: NodePredictor, folder: PathLike, overwrite: bool = False) -> list[str]:
    """Returns remarks for the user."""
    fitted = model.fitted_
    rows = fitted.answered
    outputs = fitted.outputs if rows is None else fitted.outputs[rows]
    parts = fitted.predictor, fitted.graph, fitted.inputs, fitted.labels, outputs, rows
    with whole_folder(folder, fitted.graph.source.paths, overwrite) as draft:
        remarks = write_table(draft / "predictions.csv", prediction_table(*parts))
        remarks += write_table(draft / "held_out.csv", held_out_table(fitted))
        checksums = {table.name: checksum_of(table) for table in sorted(draft.glob("*.csv"))}
        metrics = json.dumps(fitted.metrics | {"data": fitted.data, "crc32": checksums}, indent=2)
        (draft / "metrics.json").write_text(metrics + "\n", "utf-8")
        model.save_report(draft / "report.html")
        model.save(draft / NAME)
    return remarks
