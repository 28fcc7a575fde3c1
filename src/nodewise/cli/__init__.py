"""The ``nodewise`` command. Each command imports the library only when it runs."""

import atexit
import gc
import sys
from collections.abc import Sequence
from importlib import import_module

import typer

from nodewise import __version__
from nodewise.cli.console import remark
from nodewise.errors import InputError

COMMANDS = ("demo", "inspect", "fit", "predict", "embed", "explain", "prepare", "walkthrough")
_PARTNERS = ("sklearn", "pandas", "matplotlib", "pyarrow", "dask")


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


class _LeanLightGBM:
    """An import hook. LightGBM imports whichever of its optional partners are installed, which
    takes as long as torch does. No command uses them through it, so it is told they are absent."""

    def find_spec(self, name: str, *_: object) -> None:
        lightgbm = sys.modules.get("lightgbm")
        if name in _PARTNERS and lightgbm and not hasattr(lightgbm, "Booster"):
            raise ModuleNotFoundError(name)


def launch() -> None:
    """:func:`main` as a whole process."""
    # Importing torch makes a million objects, and each full collection of them, at exit too,
    # takes a tenth of a second.
    gc.set_threshold(10_000, 20, 100)
    atexit.register(gc.freeze)
    sys.meta_path.insert(0, _LeanLightGBM())
    main()
