"""Bytes to text. UTF-8 is read where it lies; anything else becomes a UTF-8 copy."""

import codecs
from pathlib import Path

import pyarrow as pa

from nodewise.errors import InputError
from nodewise.io.files import File, chunks, copied
from nodewise.tables.names import listing

_UNICODE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_WINDOWS = [*(f"cp{page}" for page in (1251, 1252, 1253, 1255, 1256, 932, 949, 950)), "gb18030"]
_ADVICE = "Save it as UTF-8, or name its encoding with --encoding."


def as_utf8(
    file: File, encoding: str | None, scratch: Path | None = None
) -> tuple[memoryview, list[str]]:
    """The text without a byte order mark, and a remark on any guess."""
    data, remarks = file.data, list[str]()
    if chunk := next(filter(_foreign, chunks(data)), None):
        if not encoding or b"\0" in chunk:
            encoding, remarks = _detected(file, chunk)
        try:
            stream = pa.transcoding_input_stream(file.open(), encoding, "utf-8")
            data = copied(stream, len(data), file.name, scratch)
        except (UnicodeError, LookupError, TypeError) as error:
            cause = f"{file.name} cannot be read as {encoding} ({error})"
            raise InputError(f"{cause}. {_ADVICE}") from error
    return data[3:] if data[:3] == codecs.BOM_UTF8 else data, remarks


def _foreign(data: bytes) -> bool:
    return b"\0" in data or not (data.isascii() or data.decode(errors="ignore").encode() == data)


def _detected(file: File, chunk: bytes) -> tuple[str, list[str]]:
    from charset_normalizer import from_bytes

    wide = b"\0" in chunk
    lines = [] if wide else [line for line in chunk.splitlines() if not line.isascii()]
    if 2 * len(bad := list(filter(_foreign, lines))) < len(lines):
        row = listing([bad[0].decode(errors="replace")])
        raise InputError(f"{file.name} is UTF-8, except in the row {row}. Retype that row.")
    sample = bytes(file.data[: 1 << 24]) if wide else b"\n".join(lines)
    matches = from_bytes(sample, cp_isolation=_UNICODE if wide else _WINDOWS)
    # A few accents fit many code pages, and most such files are Western.
    best = next((m for m in matches if "cp1252" in m.could_be_from_charset), matches.best())
    if best is None:
        raise InputError(f"{file.name} is not text in any usual encoding. {_ADVICE}")
    codec = "cp1252" if "cp1252" in best.could_be_from_charset else best.encoding
    remark = f"{file.name} is read as {codec}, as in {listing(str(best).splitlines()[:1])}."
    return codec, [] if wide else [f"{remark} If that looks wrong, name another with --encoding."]
