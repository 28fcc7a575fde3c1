"""How much the readers accept. Past these they refuse at once, not after memory runs out."""

from nodewise.errors import InputError

NODES = 100_000_000
COLUMNS = 100_000
ROW_BYTES = 32 << 20  # of a text file
BLANK_CELLS = 10_000_000  # where they far outnumber the filled ones
BARE_NODES = 1_000_000  # that a file only counts, and neither lists nor links
UNPACKED_BYTES = 64 << 30
DOCUMENT_BYTES = 2 << 30  # formats that are parsed whole: workbooks, JSON, GraphML, GEXF, GML
PACKING_RATIO = 500
ANY_RATIO_BYTES = 1 << 30


def check_count(count: int, most: int, what: str, where: str) -> None:
    if count > most:
        raise InputError(
            f"{where} has {count:,} {what}, and the limit is {most:,}. "
            "Check that it is the right file, or use a part of it."
        )


def check_unpacked(size: int, packed: int, where: str) -> None:
    most = min(UNPACKED_BYTES, max(ANY_RATIO_BYTES, PACKING_RATIO * packed))
    if size > most:
        raise InputError(
            f"{where} unpacks to more than {most:,} bytes, the limit for a file of its size. "
            "If it really is that large, give it uncompressed."
        )


def check_blanks(cells: int, filled: int, where: str) -> None:
    """A small file can span a huge table: a sheet with one far cell, records with no common key."""
    if cells > BLANK_CELLS + 100 * filled:
        raise InputError(
            f"{where} spans {cells:,} cells, of which only {filled:,} are filled. Delete the "
            "values that lie apart from the table."
        )
