"""Imports point one way."""

import ast
from pathlib import Path

import nodewise

# A package may import those after it, and none before it.
ORDER = [
    *(
        "__main__",
        "cli",
        "serve",
        "walkthrough",
        "demo",
        "estimators",
        "binding",
        "report",
        "explain",
        "links",
        "selection",
        "pipeline",
    ),
    *("members", "training", "models", "tasks", "features", "io", "store", "acceleration"),
    *("nn", "graph", "tables", "files", "ops"),
    *("options", "errors"),
]
ROOT = Path(nodewise.__file__).parent


def imported(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_point_down_the_list():
    upward = []
    for path in set(ROOT.rglob("*.py")) - {ROOT / "__init__.py"}:
        own = ORDER.index(path.relative_to(ROOT).parts[0].removesuffix(".py"))
        for name in imported(path):
            if name.startswith("nodewise.") and ORDER.index(name.split(".")[1]) < own:
                upward.append(f"{path.relative_to(ROOT)} imports {name}")
    assert not upward
