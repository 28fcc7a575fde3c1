"""Printing. Results go to stdout and remarks to stderr, always as plain text."""

import json
import sys
from typing import Any

from nodewise.errors import printable


def say(text: str = "") -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding))


def remark(*lines: str) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr)


def say_json(value: Any) -> None:
    print(json.dumps(value, indent=2))
