"""A small OpenDocument spreadsheet, padded with blanks as LibreOffice pads one."""

import zipfile

_SPACES = " ".join(f'xmlns:{name}="urn:{name}"' for name in ("office", "table", "text"))
_BLANKS = '<table:table-cell table:number-columns-repeated="900"/>'
_PADDING = f'<table:table-row table:number-rows-repeated="999999">{_BLANKS}</table:table-row>'


def cell(value, attributes=""):
    start = f'<table:table-cell office:value-type="string" {attributes}>'
    return f"{start}<text:p>{value}</text:p></table:table-cell>"


def write_ods(path, rows):
    """A row is a list of values. A row or a value may also be given as XML."""
    body = ""
    for row in rows:
        if isinstance(row, list):
            cells = "".join(value if "<" in str(value) else cell(value) for value in row)
            row = f"<table:table-row>{cells}{_BLANKS}</table:table-row>"
        body += row
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {_SPACES}><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{body}{_PADDING}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
