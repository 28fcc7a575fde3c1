"""Keys found from names and values together. What is doubtful becomes a question."""

from collections import defaultdict
from collections.abc import Mapping

from nodewise.graph.database import NODES
from nodewise.graph.naming import singular
from nodewise.io.database.evidence import KeyColumn, key_columns
from nodewise.io.database.manifest import Schema, TableKeys
from nodewise.tables.names import folded, named_like_id, paired_ends, usual_ends, usual_id
from nodewise.tables.table import Table

_SOME, _MOST, _ALL = 0.05, 0.5, 0.95  # of a column's values, found among another table's ids
_ENOUGH = 20  # distinct numbers, from which matching another table's ids means something


def end_names(names: list[str]) -> tuple[str, str] | None:
    """The two of these columns that are named as the ends of an edge are."""
    pair = usual_ends(names) or next(iter(paired_ends(names)), None)
    return pair and (names[pair[0]], names[pair[1]])


def discover(tables: Mapping[str, Table], declared: Schema) -> tuple[Schema, list[str]]:
    """The keys, and questions. ``declared`` may give primary keys."""
    columns = key_columns(tables)
    primary = {}
    for name in columns:
        given = declared[name].pkey if name in declared else None
        if found := _primary(name, columns, given):
            primary[name] = found
    schema = {name: TableKeys(primary[name].name if name in primary else None) for name in tables}
    doubts, loose = [], []
    for name, own in columns.items():
        ends = end_names([column.name for column in own]) or ()
        for column in own:
            parent, doubtful = _parent(column, primary, column.name in ends)
            if parent:
                schema[name].fkeys[column.name] = parent
            elif doubtful:
                doubts.append((column, doubtful))
            elif column is not primary.get(name):
                loose.append(column)
    for column, parent in _bare_parents(loose, schema):
        schema[column.table].fkeys[column.name] = parent
    questions = (_question(column, doubtful, schema) for column, doubtful in doubts)
    return schema, list(filter(None, questions))


def completed(tables: Mapping[str, Table], declared: Schema) -> Schema:
    """A database's own keys, and those that it left out but both name and values show."""
    columns = key_columns(tables)
    primary = [c for name, own in columns.items() for c in own if c.name == declared[name].pkey]
    for name, own in columns.items():
        for column in own:
            named = [ids for ids in primary if ids.table != name and _named_for(column, ids)]
            fitting = [ids for ids in named if column.share_in(ids) >= _ALL]
            if len(fitting) == 1 and named_like_id(column.name) and column not in primary:
                declared[name].fkeys.setdefault(column.name, fitting[0].table)
    return declared


def _question(column: KeyColumn, doubtful: list[KeyColumn], schema: Schema) -> str | None:
    if _named_for(column, ids := doubtful[0]):
        if column.share_in(ids) >= _SOME:
            return (
                f"Does {column} refer to {' or '.join(ids.table for ids in doubtful)}? Each has "
                "only some of its values. If they are parts of one table, make them one file."
            )
        return (
            f"Does {column} refer to {ids.table}? Its name says so, but "
            f"{column.share_in(ids):.0%} of its values are in {ids}."
        )
    if ids.counts_up and not column.named_like_reference:
        # Many a count fits some table's ids. It is suspect only if nothing else leads there.
        doubtful = [ids for ids in doubtful if ids.table not in _joined_to(column.table, schema)]
    tables = " or ".join(ids.table for ids in doubtful)
    return tables and f"Does {column} refer to {tables}? Its values fit, but its name does not say."


def _joined_to(table: str, schema: Schema) -> set[str]:
    pairs = [{name, parent} for name, keys in schema.items() for parent in keys.fkeys.values()]
    joined = {table}
    for _ in schema:
        joined = joined.union(*(pair for pair in pairs if pair & joined))
    return joined


def _primary(
    name: str, columns: Mapping[str, list[KeyColumn]], declared: str | None
) -> KeyColumn | None:
    """By its name, even if it has repeats, which are then refused; or as the first column."""
    own = columns[name]
    if declared:
        return next((column for column in own if column.name == declared), None)
    named = [column for column in own if column.names(column.stem, exactly=True)]
    usual = usual_id([column.name for column in own])
    generic = [c for k, c in enumerate(own) if c.generic or (k == usual and c.unique)]
    for column in [*generic, *named]:
        if column.unique and (column.named_like_key or column is own[0] or column in generic):
            return column
    if repeated := [c for c in [*generic, *named] if c.named_like_key]:
        return repeated[0]
    if not own or not own[0].unique:
        return None
    first = own[0]
    if ends := end_names([column.name for column in own]):
        return first if named_like_id(first.name) and first.name not in ends else None
    elsewhere = any(c.form == first.form for o in columns if o != name for c in columns[o])
    if any(first.names(other[0].stem) for other in columns.values() if other and other is not own):
        return None  # one row for each row of that table
    return first if first.named_like_key or elsewhere or first.numbers is None else None


def _parent(
    column: KeyColumn, primary: Mapping[str, KeyColumn], is_end: bool
) -> tuple[str | None, list[KeyColumn]]:
    """The table whose ids the column holds, or else the ids that it may hold."""
    others = [ids for ids in primary.values() if ids is not column and len(ids.values)]
    is_own = column is primary.get(column.table)
    named = [ids for ids in others if _named_for(column, ids)]
    if is_own:  # of two tables with the same ids, the smaller adds to the larger
        rank = _rank(column)
        named = sorted((ids for ids in named if _rank(ids) > rank), key=_rank)[-1:]
    if not len(column.values):
        return (named[0].table if len(named) == 1 else None), []
    matching = [ids for ids in named if column.share_in(ids) >= _SOME]
    if matching:
        best = max(matching, key=lambda ids: (_same_name(column, ids), _rank(ids)))
        parts = [ids for ids in matching if ids is best or not ids.share_in(best)]
        return (best.table, []) if len(parts) == 1 else (None, parts)
    if named and column.named_like_key and not is_own:
        return None, named
    if is_own or column.generic:
        return None, []
    return _by_values(column, others, is_end)


def _named_for(column: KeyColumn, ids: KeyColumn) -> bool:
    return column.names(ids.stem) or _same_name(column, ids)


def _same_name(column: KeyColumn, ids: KeyColumn) -> bool:
    return column.form == ids.form and not ids.generic and column.table != ids.table


def _rank(ids: KeyColumn) -> tuple[bool, int, str]:
    return ids.names(ids.stem), len(ids.values), ids.table


def _by_values(
    column: KeyColumn, others: list[KeyColumn], is_end: bool
) -> tuple[str | None, list[KeyColumn]]:
    if is_end:
        others = [ids for ids in others if ids.table != column.table]
    fitting = [ids for ids in others if column.share_in(ids) >= (_MOST if is_end else _ALL)]
    if is_end and len(fitting) > 1:
        fitting = [ids for ids in fitting if folded(ids.stem) == NODES] or fitting
    sure = [ids for ids in fitting if is_end or (not ids.counts_up and len(column.values) > 2)]
    if len(sure) == 1:
        return sure[0].table, []
    suspect = len(column.values) >= _ENOUGH or column.named_like_reference
    doubtful = sure or [ids for ids in fitting if suspect and column.spans(ids)]
    return None, doubtful


def _bare_parents(loose: list[KeyColumn], schema: Schema) -> list[tuple[KeyColumn, str]]:
    """Keys to things that have no table: both ends of an edge, a key that several tables share,
    one that a table of pairs is named after, as ``paper_author`` is, and the recurring ids in a
    log that is the only table."""
    found, by_name = [], defaultdict(list)
    for column in loose:
        by_name[column.form].append(column)
    for column in loose:
        keys, siblings = schema[column.table], [c.name for c in loose if c.table == column.table]
        word = column.form.removesuffix("id")
        namesakes = [other for other in by_name[column.form] if other is not column]
        shared = column.named_like_key and any(
            max(column.share_in(other), other.share_in(column)) >= _MOST for other in namesakes
        )
        stem = singular(column.stem)
        paired = keys.fkeys and not keys.pkey and stem.endswith(word) and word != stem
        recurring = _ENOUGH <= len(column.values) <= 0.9 * len(column.cells)
        logged = len(schema) == 1 and named_like_id(column.name) and recurring
        if column.name in (end_names(siblings) or ()) and not keys.fkeys and len(schema) == 1:
            found.append((column, NODES))
        elif word and (shared or paired or logged):
            found.append((column, f"{word}s"))
    return [(column, parent) for column, parent in found if parent not in schema]
