"""``python -m benchmarks SUITE...``: a suite is any module here that defines ``main(bench)``.

A suite may also define ``arguments(parser)`` to add options, which arrive as ``bench.args``.
"""

import argparse
from importlib import import_module
from pathlib import Path

import torch

from benchmarks.harness import Bench, hardware


def suites() -> list[str]:
    """Found without importing them, so that one suite never needs another's peers."""
    files = Path(__file__).parent.glob("[a-z]*.py")
    return sorted(path.stem for path in files if "\ndef main(" in path.read_text("utf-8"))


def run() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", add_help=False)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"any of: {', '.join(suites())}")
    add("--only", default="", metavar="PATTERN", help="run the cases whose name matches this regex")
    add("--peers", default="", metavar="PATTERN", help="run the peers whose name matches this")
    add("--repeats", type=int, default=3, help="timed rounds (default 3)")
    add("--threads", type=int, default=torch.get_num_threads(), help="for every contender")
    add("--scale", type=float, default=1.0, help="size of the generated graphs (default 1)")
    names = parser.parse_known_args()[0].suites
    if unknown := set(names) - set(suites()):
        parser.error(f"no suite {', '.join(sorted(unknown))}; there are: {', '.join(suites())}")
    modules = [import_module(f"benchmarks.{name}") for name in names]
    for module in modules:
        if hasattr(module, "arguments"):
            module.arguments(parser)
    add("-h", "--help", action="help", help="show this, with the named suites' own options")
    args = parser.parse_args()
    if not modules:
        parser.error(f"name at least one suite: {', '.join(suites())}")

    torch.set_num_threads(args.threads)
    print(hardware())
    for name, module in zip(names, modules, strict=True):
        print(f"\n## {name}\n", flush=True)
        module.main(Bench(args))


if __name__ == "__main__":
    run()
