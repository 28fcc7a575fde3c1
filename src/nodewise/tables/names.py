"""Column names as people type them, and the usual names of the columns that make a graph."""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from nodewise.errors import InputError

_TYPES = "string|int|long|short|byte|float|double|bool|boolean|char|date|datetime|point|duration"
_SUFFIX = re.compile(
    rf"\s*:\s*({_TYPES}|(local)?(date)?time|id|start_id|end_id|label|type)"
    r"(\([^()]*\))?(\[\])?(\{.*\})?$",
    re.IGNORECASE,
)
_REMEMBERED = 1 << 12  # a header is searched many times over
_NODE = "(node|vertex)?(id|index|idx|key)?"
_END_WORDS = [
    ("source", "target"),
    ("src", "dst"),
    ("from", "to"),
    ("start", "end"),
    ("(source|src|origin)", "(destination|dest|dst|tgt|trg|target)"),
    ("head", "tail"),
    ("sender", "(receiver|recipient)"),
    ("citing", "cited"),
    ("follower", "(followee|followed|following)"),
    ("parent", "child"),
    ("caller", "callee"),
    ("payer", "payee"),
]
_PLAIN_ENDS = [(f"{_NODE}{a}{_NODE}", f"{_NODE}{b}{_NODE}") for a, b in _END_WORDS]
_ID = re.compile(r"(?i:(^|[^a-z])id)$|[a-z](Id|ID)$")
_NO_ID = re.compile(r"(paid|valid|bid|grid|void|oid|quid|fluid|acid|brid|solid|rapid|humid|covid)$")
_ID_NAMES = ["id", "(node|vertex)(id|key)", "node|vertex"]
SHOWN_AS = "shown_as"  # in a table of labels: names for the person who fills it in, and no input
_DISPLAY_NAMES = ["label", "(display|full|page|screen|user|node)?name", "title", ".+(name|title)"]
_DISPLAY_NAMES += ["desc(ription)?", "code"]


@lru_cache(_REMEMBERED)
def bare(name: str) -> str:
    """A name without the marks of Neo4j and Neptune: ``age:int``, ``:LABEL``, ``~id``."""
    stem = _SUFFIX.sub("", name.strip())
    return stem.lstrip("~") or re.sub(r"\(.*", "", name).strip(": ")


@lru_cache(_REMEMBERED)
def folded(name: str) -> str:
    """What is left when case, spacing, underscores and hyphens are set aside."""
    return re.sub(r"[\s_.\-]+", "", unicodedata.normalize("NFKC", name).casefold())


def positional(position: int) -> str:
    """The name of a column that has none. People count columns from 1."""
    return f"column_{position + 1}"


def matching(names: Collection[str], text: str) -> list[str]:
    """The names that are nearest to ``text``, if they differ at most in case, spacing and marks."""
    if text in names:
        return [text]
    for form in (lambda s: s.strip().casefold(), folded, lambda s: folded(bare(s))):
        if matches := [name for name in names if form(name) == form(text)]:
            return matches
    return []


def find_column(names: Iterable[str], wanted: object, where: str) -> str:
    """The column that a user means by ``wanted``, or an error that lists the likely ones.

    ``last`` and ``-1`` name the last column, and ``3`` names ``column_3``.
    """
    names, text = list(names), str(wanted)
    matches = matching(names, text) or [name for name in names if name == f"column_{text.strip()}"]
    if len(matches) > 1:
        raise InputError(f"{where}: {text!r} could mean {listing(matches)}; type it exactly.")
    if matches:
        return matches[0]
    place = "-1" if folded(text) == "last" else text.strip()
    if re.fullmatch(r"-[1-9][0-9]{0,8}", place) and -int(place) <= len(names):
        return names[int(place)]
    raise InputError(f"{where} has no column {text!r}. {_suggestion(names, text)}")


def _suggestion(names: list[str], text: str) -> str:
    if not names:
        return "It has no columns to choose from."
    if all(re.fullmatch(r"column_\d+", name) for name in names):
        return f"It has no header, so name a column by its number, or say 'last': {listing(names)}."
    by_form = {folded(bare(name)): name for name in names}
    near = [by_form[form] for form in difflib.get_close_matches(folded(text), by_form)]
    guess = f"Did you mean {' or '.join(map(repr, near))}? " if near else ""
    return f"{guess}Its columns are {listing(names)}."


def listing(values: Sequence[object], most: int = 12) -> str:
    """Values quoted for a message; long ones and long lists are cut short."""
    shown = [
        repr(text if len(text) <= 60 else text[:57] + "...") for text in map(str, values[:most])
    ]
    return ", ".join(shown) + (f" and {len(values) - most:,} more" if len(values) > most else "")


def usual_id(names: Sequence[str]) -> int | None:
    marked = _first(names, [r"~id|.*:id(\(.*\))?(\{.*\})?"])
    return marked if marked is not None else _first([bare(name) for name in names], _ID_NAMES)


def named_like_id(name: str) -> bool:
    """``card_id``, ``cardId`` and ``cardid`` are, and ``amount_paid`` is not."""
    form = folded(bare(name))
    return bool(_ID.search(bare(name))) or (form.endswith("id") and not _NO_ID.search(form))


def usual_ends(names: Sequence[str]) -> tuple[int, int] | None:
    """The source and target columns, by names that also say which is which."""
    marked = [("~from", "~to"), (r".*:startid(\(.*\))?", r".*:endid(\(.*\))?")]
    stems = [bare(name) for name in names]
    for among, pairs in ((names, marked), (stems, _PLAIN_ENDS)):
        for a, b in pairs:
            src, dst = _first(among, [a]), _first(among, [b])
            if src is not None and dst is not None:
                return src, dst
    return None


def paired_ends(names: Sequence[str]) -> list[tuple[int, int]]:
    """Columns that differ in one word: ``user_from``, ``user_to``; ``id1``, ``id2``."""
    forms = [folded(bare(name)) for name in names]
    pairs = []
    for a, b in [*_END_WORDS, ("orig", "dest"), ("1$", "2$"), ("a$", "b$"), ("^u$", "^v$")]:
        rests = {re.sub(b, "", f, count=1): k for k, f in enumerate(forms) if re.search(b, f)}
        for k, form in enumerate(forms):
            if re.search(a, form) and (rest := re.sub(a, "", form, count=1)) in rests:
                pairs.append((k, rests[rest]))
    return [(src, dst) for src, dst in pairs if src != dst]


def usual_weight(names: Sequence[str]) -> int | None:
    return _first([bare(name) for name in names], ["weight"])


def usual_display(names: Sequence[str]) -> list[str]:
    """The columns that may hold names to show, likeliest first."""
    forms = {name: folded(bare(name)) for name in names}
    return [
        name for p in map(re.compile, _DISPLAY_NAMES) for name in names if p.fullmatch(forms[name])
    ]


def _first(names: Sequence[str], patterns: Sequence[str]) -> int | None:
    forms = [folded(name) for name in names]
    hits = (
        k for p in map(re.compile, patterns) for k, form in enumerate(forms) if p.fullmatch(form)
    )
    return next(hits, None)
