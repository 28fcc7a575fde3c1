"""Bytes to text. UTF-8 is read where it lies; anything else becomes a UTF-8 copy."""

import codecs
from pathlib import Path

from nodewise.errors import InputError
from nodewise.io import limits
from nodewise.io.files import File, chunks
from nodewise.io.names import listing
from nodewise.io.session import Session

_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_WINDOWS = [*(f"cp{page}" for page in (1251, 1252, 1253, 1255, 1256, 932, 949, 950)), "gb18030"]
_ADVICE = "Save it as UTF-8, or name its encoding with --encoding."


def as_utf8(file: File, encoding: str | None, session: Session) -> tuple[Path, list[str]]:
    """The path of the text, and a remark on any guess."""
    if (chunk := next(filter(_foreign, chunks(file.path)), None)) is None:
        return file.path, []
    codec, remarks = (encoding, []) if encoding and b"\0" not in chunk else _guess(file, chunk)
    copy = session.new_file()
    try:
        with copy.open("w", encoding="utf-8", newline="") as text:
            text.writelines(codecs.iterdecode(chunks(file.path), codec))
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{file.name} cannot be read as {codec} ({error}). {_ADVICE}") from error
    return copy, remarks


def document(file: File, encoding: str | None, session: Session) -> tuple[str, list[str]]:
    """The whole text of a file that has to be parsed in one piece."""
    limits.check_count(file.path.stat().st_size, limits.DOCUMENT_BYTES, "bytes", file.name)
    path, remarks = as_utf8(file, encoding, session)
    return path.read_text("utf-8-sig"), remarks


def _foreign(data: bytes) -> bool:
    return b"\0" in data or not (data.isascii() or data.decode(errors="ignore").encode() == data)


def _guess(file: File, chunk: bytes) -> tuple[str, list[str]]:
    from charset_normalizer import from_bytes

    wide = b"\0" in chunk
    lines = [] if wide else [line for line in chunk.splitlines() if not line.isascii()]
    if 2 * len(bad := list(filter(_foreign, lines))) < len(lines):
        row = listing([bad[0].decode(errors="replace")])
        raise InputError(f"{file.name} is UTF-8, except in the row {row}. Retype that row.")
    sample = file.path.read_bytes() if wide else b"\n".join(lines)
    matches = from_bytes(sample, cp_isolation=_UNICODE if wide else _WINDOWS)
    # A few accents fit many code pages, and most such files are Western.
    best = next((m for m in matches if "cp1252" in m.could_be_from_charset), matches.best())
    if best is None:
        raise InputError(f"{file.name} is not text in any usual encoding. {_ADVICE}")
    codec = "cp1252" if "cp1252" in best.could_be_from_charset else best.encoding
    remark = f"{file.name} is read as {codec}, as in {listing(str(best).splitlines()[:1])}."
    return codec, [] if wide else [f"{remark} If that looks wrong, name another with --encoding."]
