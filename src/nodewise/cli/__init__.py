"""The ``nodewise`` command. Each command imports the library only when it runs."""

import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from nodewise import __version__
from nodewise.cli.console import remark
from nodewise.cli.help import GroupedHelp
from nodewise.cli.process import run_as_process
from nodewise.cli.startup import start_quickly
from nodewise.errors import InputError, out_of_memory

COMMANDS = (
    "demo",
    "inspect",
    "suggest",
    "fit",
    "predict",
    "recommend",
    "embed",
    "explain",
    "serve",
    "prepare",
    "walkthrough",
)
_LESS_MEMORY = (
    "Give --memory what is really free, such as --memory 2GB, to work in smaller pieces. "
    "A graph too large to read goes through nodewise prepare first."
)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"nodewise {__version__}")
        raise typer.Exit


def application() -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )

    @app.callback()
    def nodewise(
        version: bool = typer.Option(
            False, "--version", callback=_version, help="Show the version."
        ),
    ) -> None:
        """Predict labels, numbers and links from linked tables. To see how, run nodewise demo."""

    for name in COMMANDS:
        command = getattr(import_module(f"nodewise.cli.{name}"), name)
        app.command(name, cls=GroupedHelp)(command)
    return app


def main(args: Sequence[str] | None = None) -> None:
    try:
        application()(args, prog_name="nodewise")
    except Exception as error:
        # A reader calls a file damaged whatever stopped it.
        cause = error.__cause__ if isinstance(error.__cause__, MemoryError) else error
        if isinstance(cause, InputError):
            remark(f"nodewise: {cause}")
        elif out_of_memory(cause):
            detail = str(cause).partition("\n")[0] or "an allocation failed"
            remark(f"nodewise: There is not enough memory ({detail}). {_LESS_MEMORY}")
        else:
            raise
        sys.exit(2)


def launch() -> None:
    """:func:`main` as a whole process."""
    start_quickly()
    run_as_process(main)
