"""docs/architecture.md names files that exist, and lists packages in their order."""

import re
from pathlib import Path

from tests.test_layout import ORDER, ROOT

PROJECT = Path(__file__).parent.parent
PAGE = (PROJECT / "docs/architecture.md").read_text("utf-8")


def test_the_files_that_it_names_exist():
    named = re.findall(r"`(\w+/[\w/]+\.py)`", PAGE)
    assert named
    assert not [name for name in named if not any((top / name).exists() for top in (ROOT, PROJECT))]


def test_its_table_is_in_the_order_of_the_imports():
    listed = re.findall(r"(?m)^\| `(\w+)/` \|", PAGE)
    assert listed and listed == [name for name in ORDER if name in listed]
