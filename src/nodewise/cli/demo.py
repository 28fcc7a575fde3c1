"""``nodewise demo``."""

import csv
import runpy
import shlex
from contextlib import chdir
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from nodewise.cli.console import say
from nodewise.cli.flags import Overwrite
from nodewise.errors import InputError
from nodewise.explain.text import aligned


class Job(NamedTuple):
    about: str
    sample: str  # the module of nodewise.demo that makes its files
    commands: list[str]


_PAPERS = "--nodes papers.csv --edges citations.csv"
JOBS = {
    "label": Job(
        "A made-up citation graph, with most topics blank.",
        "papers",
        [f"fit {_PAPERS} --target topic --effort fast --out ."],
    ),
    "fraud": Job(
        "A made-up log of payments. Nobody has checked the last ten days for fraud.",
        "payments",
        [
            "fit --edges payments.csv --directed --target edges.fraud --effort fast "
            "--out demo-fraud",
            "explain demo-fraud --edges payments.csv --top 5",
        ],
    ),
    "tables": Job(
        "A made-up shop. Half of its customers have said whether they are a firm or a home.",
        "shop",
        [
            "fit --tables shop --target customers.kind --effort fast --out demo-tables",
            "explain demo-tables --tables shop --node c0 --limit 3",
        ],
    ),
    "forecast": Job(
        "A made-up shop. Which customers will order in the next 30 days?",
        "shop",
        [
            "fit --tables shop --forecast 'any(orders)' --per customers --horizon 30d "
            "--effort fast --out demo-forecast",
            "explain demo-forecast --tables shop --node c0 --limit 3",
        ],
    ),
    "recommend": Job(
        "A made-up shop. What will a customer buy next?",
        "shop",
        [
            "fit --tables shop --task links --target orders --time placed --effort fast "
            "--out demo-recommend",
            "explain demo-recommend --tables shop --node c0 --limit 5",
        ],
    ),
    "serve": Job(
        "A made-up citation graph. Once it is served, ask from another terminal:\n"
        """  curl localhost:8000/predict --json '{"ids": ["p17"]}'""",
        "papers",
        [
            f"fit {_PAPERS} --target topic --effort fast --out demo-serve",
            f"serve demo-serve {_PAPERS}",
        ],
    ),
    "pyg": Job("A PyG script that trains one network twice, on a random graph.", "script", []),
}

JobName = Annotated[str, typer.Argument(metavar="JOB", help=f"One of {', '.join(JOBS)}.")]
Folder = Annotated[Path, typer.Option("--out", metavar="DIR", help="Where to write.")]
FilesOnly = Annotated[bool, typer.Option("--files-only", help="Write the input files, and stop.")]


def demo(
    job: JobName = "label",
    out: Folder = Path("nodewise-demo"),
    files_only: FilesOnly = False,
    overwrite: Overwrite = False,
) -> None:
    """Show a job on made-up data, offline."""
    from nodewise.files.atomic import check_folder

    if job not in JOBS:
        raise InputError(f"There is no demo called {job!r}. Use one of {', '.join(JOBS)}.")
    about, sample, commands = JOBS[job]
    out = out.expanduser()
    files = import_module(f"nodewise.demo.{sample}").files()
    # A run beside the demo's files is an earlier demo. _write refuses any other files.
    overwrite = overwrite or (out / next(iter(files))).exists()
    if job == "label" and not files_only:
        check_folder(out, (), overwrite)
    for name, lines in files.items():
        _write(out / name, lines)
    say(f"Wrote {', '.join(files)} to {out}")
    if files_only:
        return
    say(f"{about}\n\n$ cd {shlex.quote(str(out))}")
    with chdir(out):
        for command in commands:
            _run(command + " --overwrite" if overwrite and "--out" in command else command)
        if job == "label":
            _compare_with_the_truth()
            say(f"\nOpen {out / 'report.html'}. Other demos: {', '.join(list(JOBS)[1:])}.")
        elif job == "pyg":
            _run_script()


def _write(path: Path, lines: list[str]) -> None:
    from nodewise.files.atomic import whole_file

    content = "\n".join([*lines, ""]).encode()
    if not (path.is_file() and path.read_bytes() == content):
        with whole_file(path) as draft:
            draft.write_bytes(content)


def _run(command: str) -> None:
    from nodewise.cli import application

    say(f"\n$ nodewise {command}")
    if status := application()(shlex.split(command), standalone_mode=False):
        raise typer.Exit(status)  # after Ctrl-C


def _run_script() -> None:
    if not find_spec("torch_geometric"):
        raise InputError("This demo needs PyTorch Geometric: pip install torch_geometric.")
    say("\n$ python train.py")
    runpy.run_path("train.py")


def _compare_with_the_truth() -> None:
    answers, truths = (
        csv.DictReader(Path(name).read_text("utf-8").splitlines())
        for name in ("predictions.csv", "true-topics.csv")
    )
    rows = [
        (row["id"], row["prediction"], f"{float(row['confidence']):.2f}", truth["topic"])
        for row, truth in zip(answers, truths, strict=True)
        if not row["known_label"]
    ]
    right = sum(answer == truth for _, answer, _, truth in rows)
    say(f"\nOf the {len(rows):,} blank topics it got {right / len(rows):.1%} right:")
    say(aligned([("id", "prediction", "confidence", "truth"), *rows[:5]]))
