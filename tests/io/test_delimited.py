import bz2
import csv
import gzip
import io
import random
import zipfile

import pytest

from nodewise import InputError, read_graph
from nodewise.io import limits
from nodewise.tables.numbers import parse_numbers

NODES = (
    "id,city,price\n007,Zürich,1.5\n7,São Paulo,1234.25\nNA,Köln,\né1,Besançon près de la forêt,3\n"
)
EDGES = "source,target,weight\n007,7,1.5\n7,NA,2\nNA,é1,0.25\n"
ARCS = {("007", "7"): 1.5, ("7", "NA"): 2, ("NA", "é1"): 0.25}


def by_row(change):
    return lambda text: "".join(change(row) + "\n" for row in text.splitlines())


def zipped(text):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", text)
    return buffer.getvalue()


SAVINGS = {
    "plain": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 2),
    "no last line end": str.rstrip,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16 with tabs": lambda text: text.replace(",", "\t").encode("utf-16"),
    "windows code page": lambda text: text.encode("cp1252"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "zip": zipped,
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "decimal commas with tabs": lambda text: text.replace(",", "\t").replace(".", ","),
    "pipes": lambda text: text.replace(",", "|"),
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "title": lambda text: "Export of May\n\n" + text,
    "padded title": lambda text: "Export,,\n,,\n" + text,
    "details": lambda text: "Made by,export tool,v2\nDate,2024-01-01,noon\n\n" + text,
    "comments": lambda text: "# made, by hand, today\n" + text + "# the end\n",
    "commented header": lambda text: "# " + text,
    "empty rows": lambda text: text.replace("\n", "\n\n,,\n  \n", 2) + ",,\n",
    "header again": lambda text: text + text.splitlines()[0],
    "quoted": by_row(lambda row: '"' + row.replace(",", '","') + '"'),
    "quoted after spaces": by_row(lambda row: '"' + row.replace(",", '", "') + '"'),
    "spaces": by_row(lambda row: " " + row.replace(",", " , ") + "\xa0"),
    "empty last column": by_row(lambda row: row + ","),
    "separator after data rows": lambda text: text.replace("\n", ",\n").replace(",\n", "\n", 1),
    "reversed": by_row(lambda row: ",".join(row.split(",")[::-1])),
    "pandas index": lambda text: "".join(
        f"{k - 1 if k else ''},{row}\n" for k, row in enumerate(text.splitlines())
    ),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_a_table_reads_the_same_however_it_was_saved(file, arcs, saving):
    save = SAVINGS[saving]
    nodes, edges = file(save(NODES), "it's [1]/n.CSV"), file(save(EDGES), "it's [1]/e*.CSV")
    graph = read_graph(nodes=nodes, edges=edges)
    assert graph.ids.tolist() == ["007", "7", "NA", "é1"]
    assert sorted(graph.columns) == ["city", "price"]
    assert graph.columns["city"][:3].tolist() == ["Zürich", "São Paulo", "Köln"]
    prices = parse_numbers(graph.table["price"], graph.source.decimal)[0]
    assert prices[[0, 1, 3]].tolist() == [1.5, 1234.25, 3]
    assert graph.columns["price"][2] is None
    assert arcs(graph) == ARCS


def test_another_code_page_is_found_or_named(file):
    name = "Московский государственный университет имени Ломоносова"
    path = file(f"id,name\n1,{name}\n2,Новосибирский театр оперы и балета\n".encode("cp1251"))
    assert read_graph(nodes=path).columns["name"][0] == name
    path = file("id,name\n1,Łódź\n".encode("cp1250"))
    assert read_graph(nodes=path, encoding="cp1250").columns["name"][0] == "Łódź"
    with pytest.raises(InputError, match="--encoding"):
        read_graph(nodes=path, encoding="no-such")
    with pytest.raises(InputError, match="except in the row '3,"):
        read_graph(nodes=file("id,name\n1,é\n2,ü\n".encode() + b"3,\xe9\n"))


@pytest.mark.parametrize(
    "content",
    [
        "1 2\n2 3\n",
        "# Directed graph\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n",
        "% sym unweighted\n% 2 3\n1 2\n2 3\n",
        "  1   2\n2\t3  \n",
        "1 2\n# more\n2 3 # a note\n",
        "1 2\n#more edges\n2 3\n",
        "1 2 {}\n2 3 {}\n",
        "1,2\n2,3\n",
        "x y\n1 2\n2 3\n",
        "time,user_a,user_b\n9,1,2\n9,2,3\n",
        "to,from\n2,1\n3,2\n",
        "user_to,user_from\n2,1\n3,2\n",
        ":END_ID(P),:TYPE,:START_ID(P)\n2,KNOWS,1\n3,KNOWS,2\n",
        "~id,~to,~label,~from\n8,2,x,1\n9,3,x,2\n",
        "1 -> 2\n2 -> 3\n",
        "1\tknows\t2\n2\tknows\t3\n",
        "| source | target |\n|:--|---|\n| 1 | 2 |\n| 2 | 3 |\n",
        "x,y\n-----,-----\n1,2\n2,3\n",
        '"from" "to"\n"1" 1 2\n"2" 2 3\n',
    ],
)
def test_edge_lists(file, arcs, content):
    assert arcs(read_graph(file(content, "edges.txt"))) == {("1", "2"): 1, ("2", "3"): 1}


def test_networkx_edge_lists_keep_their_weights(file, arcs):
    graph = read_graph(file("a b {'weight': 2.5, 'kind': 'x y'}\nb c {}\n"))
    assert arcs(graph) == {("a", "b"): 2.5, ("b", "c"): 1}


def test_hashtags_are_ids(file, arcs):
    graph = read_graph(file("#a\t#b\n#b\t#c\n"))
    assert arcs(graph) == {("#a", "#b"): 1, ("#b", "#c"): 1}


@pytest.mark.parametrize("role", ["nodes", "edges"])
@pytest.mark.parametrize("row", [2, 3, 5000])
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("x,y", "has 2 cells.*Add the missing"),
        ("x,y,z,w", "has 4 cells.*quotes"),
        ("x,y,z,", "has 4 cells.*quotes"),
        ('x,"y,z', "has a quote"),
    ],
)
def test_a_bad_row_is_refused_with_its_place(file, role, row, bad, cause):
    rows = ["id,source,target", *(f"n{k},a{k},b{k}" for k in range(row + 3))]
    rows[row - 1] = bad
    with pytest.raises(InputError, match=rf"table\.csv, row {row} {cause}"):
        read_graph(**{role: file("\n".join(rows))})


def test_rows_are_numbered_as_an_editor_shows_them(file):
    graph = read_graph(nodes=file('Title\n\nid,text\na,"two\nlines"\n\nb,x\n'))
    assert graph.source.lines.tolist() == [4, 7]
    assert graph.columns["text"].tolist() == ["two\nlines", "x"]


@pytest.mark.parametrize(
    ("content", "cell"),
    [
        ('id\ttext\na\t"Heroes" (song)\nb\tx\n', '"Heroes" (song)'),
        ('id,text\na,"say \\"hi\\" now"\nb,x\n', 'say "hi" now'),
        ('id,text\na,5" disk\nb,x\n', '5" disk'),
        ('id,text\na,"C:\\dir\\"\nb,x\n', "C:\\dir\\"),
        ("id,text\na,x;y;z\nb,p;q;r\n", "x;y;z"),
        ("id,text\na," + "w " * 100_000 + "\n", ("w " * 100_000).strip()),
    ],
    ids=range(6),
)
def test_awkward_cells(file, content, cell):
    limit = csv.field_size_limit()
    assert read_graph(nodes=file(content)).columns["text"][0] == cell
    assert csv.field_size_limit() == limit


def test_one_column_of_names(file):
    graph = read_graph(nodes=file("name\nAda Lovelace\nAlan Turing\n"))
    assert graph.ids.tolist() == ["Ada Lovelace", "Alan Turing"]


def test_an_open_decimal_mark_is_asked_about(file):
    path = file("id;size\na;1.234\nb;12\n")
    with pytest.raises(InputError, match=r"row 2, column 'size'.*1\.234 or 1234.*--decimal"):
        read_graph(nodes=path)
    assert read_graph(nodes=path, decimal="comma").source.decimal == ","
    assert read_graph(nodes=file("id;size;rate\na;1.234;0,5\n")).source.decimal == ","


def test_the_decimal_mark_of_weights(file, arcs):
    path = file("source;target;weight\na;b;1.234\n")
    with pytest.raises(InputError, match="--decimal"):
        read_graph(path)
    assert arcs(read_graph(path, decimal=",")) == {("a", "b"): 1234}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\n \n", "has no rows"),
        (gzip.compress(b"1 2\n" * 999)[:-9], "cut short"),
        (b"PAR1\x15\x04 and no more", "cut short"),
        (b"\x80\x04\x95 data", "pickle"),
        (b"<!DOCTYPE html><p>Not found", "web page"),
        (bytes(range(256)) * 9, "not text"),
        (b",a,b,c\na,0,1,1\nb,1,0,0\nc,1,0,0\n", "adjacency matrix"),
        (b"0 1 1\n1 0 0\n1 0 0\n", "adjacency matrix"),
        (b"0,2.5,0,0,7\n" * 5, "adjacency matrix"),
        (b"0,1,2,3,4\n1,2,3,4,0\n", "row of sources"),
        (b"(1, 2)\n(2, 3)\n", "brackets"),
        (b"4 3\n1 2\n2 3\n3 4\n", "numbers of its nodes and edges"),
    ],
)
def test_files_that_are_no_edge_table(file, content, cause):
    with pytest.raises(InputError, match=cause):
        read_graph(file(content))


def test_limits(file, monkeypatch):
    monkeypatch.setattr(limits, "ANY_RATIO_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read_graph(file(gzip.compress(b"1 2\n" * 500_000)))
    with pytest.raises(InputError, match="100,001 columns"):
        read_graph(nodes=file("id" + ",x" * limits.COLUMNS + "\n"))
    monkeypatch.setattr(limits, "ROW_BYTES", 1000)
    with pytest.raises(InputError, match="a row of more than 1,000 bytes"):
        read_graph(nodes=file("id,text\na," + "x" * 3000 + "\n"))


def test_random_cells_come_back_exactly(file, arcs):
    rng = random.Random(0)
    for _ in range(60):
        alphabet = "ab" + "".join(rng.sample(",;\t\"' \n|#é0\\", 3))
        words = {"n" + "".join(rng.choices(alphabet, k=rng.randrange(12))) + "z" for _ in range(9)}
        ids, separator = sorted(words), rng.choice(",;\t")
        pairs = [tuple(rng.choices(ids, k=2)) for _ in range(12)]
        paths = {}
        for role, rows in (
            ("nodes", [("id", "text"), *zip(ids, ids[::-1], strict=True)]),
            ("edges", [("source", "target"), *pairs]),
        ):
            csv.writer(buffer := io.StringIO(), delimiter=separator).writerows(rows)
            paths[role] = file(buffer.getvalue(), f"{role}.csv")
        graph = read_graph(**paths)
        assert graph.ids.tolist() == graph.columns["text"].tolist()[::-1] == ids
        assert set(arcs(graph)) == set(pairs)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("7,8\n8,7.0\n", "both the ids '7' and '7.0'"),
        ("100000,8\n8,1e+05\n", r"both the ids '100000' and '1e\+05'"),
        ("1.45647E+14,8\n1.45647E+14,9\n", "spreadsheet rounds"),
    ],
)
def test_endpoints_that_were_saved_as_amounts_are_refused(file, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_graph(file("source,target\n" + rows))


def test_a_word_among_numbered_endpoints_is_pointed_out(file):
    graph = read_graph(file("".join(f"{k},{k + 1}\n" for k in range(20)) + "3,NA\n"))
    assert graph.num_nodes == 22 and "these are nodes too: 'NA'." in " ".join(graph.source.remarks)


def test_a_file_that_turns_irregular_loses_no_row(file, monkeypatch):
    monkeypatch.setattr(limits, "ROW_BYTES", 128)
    texts = [f'say "{k}",\nplease' if k != 30 else "long " * 20 + "row" for k in range(50)]
    csv.writer(buffer := io.StringIO()).writerows([("id", "text"), *enumerate(texts)])
    graph = read_graph(nodes=file(buffer.getvalue()))
    assert graph.columns["text"].tolist() == texts
    assert graph.source.lines.tolist() == [2 + 2 * k - (k > 30) for k in range(50)]
