"""Small files that claim to be huge are answered within caps on memory and time."""

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.sparse import coo_array, csr_array, save_npz

from nodewise.io import limits
from tests.io.ods import write_ods

MARKET = "%%MatrixMarket matrix "
EDGE = np.array([[0], [1]])


def text(content):
    return lambda path: path.write_text(content)


def npz(**arrays):
    return lambda path: np.savez(path, **arrays)


def bad_offsets(path):
    matrix = csr_array(np.eye(3))
    matrix.indptr[1] = 10**8
    save_npz(path, matrix)


def far_cell(path):
    book = openpyxl.Workbook()
    for row in (["id", "x"], ["a", 1]):
        book.active.append(row)
    book.active["XFD999999"] = 1
    book.save(path)


def far_ods_cell(path):
    gap = (
        '<table:table-row table:number-rows-repeated="90000"><table:table-cell/></table:table-row>'
    )
    write_ods(
        path, [["id"], gap, ["a", '<table:table-cell table:number-columns-repeated="999"/>', 1]]
    )


def long_json(path):
    with path.open("wb") as file:
        file.write(b'[{"id": 1},')
        file.truncate(limits.DOCUMENT_BYTES + 1)  # a hole, which takes no disk


def constant_rows(path):
    rows = pa.table({"id": pa.nulls(1 << 23, pa.int64())})
    with pq.ParquetWriter(path, rows.schema) as writer:
        for _ in range(limits.NODES // len(rows) + 1):
            writer.write_table(rows)


ENTITIES = "".join(f'<!ENTITY e{k + 1} "{f"&e{k};" * 10}">' for k in range(9))
# What writes each file, and its number of nodes or a part of its refusal.
FILES = {
    "raw-ids.npz": (npz(edge_index=[[1, 2], [99_000_000, 3]]), "If those numbers are ids"),
    "count.npz": (npz(edge_index=EDGE, num_nodes=10**8), "numbers 100,000,000 nodes"),
    "no-labels.npz": (npz(edge_index=EDGE, y=np.empty((10**8, 0))), "y must hold"),
    "sparse.npz": (lambda path: save_npz(path, coo_array((10**8, 10**8))), "100,000,000 nodes"),
    "offsets.npz": (bad_offsets, "indptr"),
    "rows.mtx": (text(MARKET + "coordinate pattern general\n99999999 99999999 1\n1 2\n"), "ids"),
    "entries.mtx": (text(MARKET + "coordinate real general\n9 9 9999999999\n1 2 1\n"), "entries"),
    "dense.mtx": (text(MARKET + "array real general\n99999 99999\n1\n"), "entries"),
    "nodes-far.xlsx": (far_cell, "XFD999999"),
    "nodes-far.ods": (far_ods_cell, "only 3 are filled"),
    "nodes-rows.parquet": (constant_rows, "the limit is 100,000,000"),
    "long.json": (long_json, "the limit is"),
    "deep.json": (text("[" * 100_000), "JSON"),
    "deep-cell.json": (text('[{"src":1,"dst":2,"x":' + "[" * 900 + "]" * 900 + "}]"), 2),
    "keys.json": (text("".join(f'{{"k{k}":1}}\n' for k in range(30_000))), "are filled"),
    "deep.gml": (text("graph [ " + "a [ " * 100_000), "GML"),
    "deep.graphml": (text("<graphml>" + "<a>" * 10**5 + "</a>" * 10**5 + "</graphml>"), "no nodes"),
    "entities.graphml": (
        text(f'<!DOCTYPE g [<!ENTITY e0 "laugh">{ENTITIES}]><graphml>&e9;</graphml>'),
        "amplification",
    ),
    "wide.csv": (text("," * 3_000_000 + "a\n"), "the limit is 100,000"),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory, read_capped):
    folder = tmp_path_factory.mktemp("costly")
    for name, (write, _) in FILES.items():
        write(folder / name)
    return dict(zip(FILES, read_capped([folder / name for name in FILES]), strict=True))


@pytest.mark.parametrize("name", FILES)
def test_a_small_file_has_a_small_cost(results, name):
    expected = FILES[name][1]
    if isinstance(expected, int):
        assert results[name] == expected
    else:
        assert expected in str(results[name])
