"""The ``nodewise`` command. Each command imports the library only when it runs."""

import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from nodewise import __version__
from nodewise.cli.console import remark
from nodewise.cli.startup import start_quickly
from nodewise.errors import InputError

COMMANDS = ("demo", "inspect", "fit", "predict", "embed", "explain", "prepare", "walkthrough")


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
        """Label the nodes of a graph from a few known labels."""

    for name in COMMANDS:
        app.command(name)(getattr(import_module(f"nodewise.cli.{name}"), name))
    return app


def main(args: Sequence[str] | None = None) -> None:
    try:
        application()(args, prog_name="nodewise")
    except InputError as error:
        remark(f"nodewise: {error}")
        sys.exit(2)


def launch() -> None:
    """:func:`main` as a whole process."""
    start_quickly()
    main()
