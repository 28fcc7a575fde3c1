"""The kernels over bytes, each against the part of Python that defines it."""

import random
from itertools import pairwise

import numpy as np
import pytest

from nodewise import InputError
from nodewise.io import splitting
from nodewise.io.dialect import CsvError, Dialect
from nodewise.io.digits import bare_numbers
from nodewise.io.index import IdIndex
from nodewise.io.texts import Texts

PIECES = ["a", "é", "a b", " ", "\t", '"', '""', '"x,\ny"', "\n", "\r\n", "\r", "\xa0", "#", "{}"]


@pytest.mark.parametrize("dialect", [*map(Dialect, ",\t "), Dialect("\t", None)], ids=repr)
def test_rows_are_split_as_the_csv_module_splits_them(tmp_path, monkeypatch, dialect):
    rng, path, compared = random.Random(0), tmp_path / "table", 0
    for _ in range(400):
        monkeypatch.setattr(splitting, "_CHUNK", rng.choice([16, 1000]))
        pieces = [*rng.sample(PIECES, 4), "b", "b", "\n", dialect.separator]
        path.write_bytes(
            "".join(rng.choices(pieces, k=30)).encode(rng.choice(["utf8", "utf-8-sig"]))
        )
        with path.open(encoding="utf-8-sig", newline="") as file:
            reader, expected, line = dialect.reader(file, True), [], 1
            try:
                for cells in reader:
                    expected.append((line, [cell.strip() for cell in cells] or [""]))
                    line = reader.line_num + 1
            except CsvError:
                expected.append((line, "refused"))

        def split(ending):
            ending.append((yield from splitting.split_rows(path, dialect, 1)))

        stop = []
        found = [
            (line, cells.strings()[start:end])
            for cells, bounds, lines in split(stop)
            for line, (start, end) in zip(lines.tolist(), pairwise(bounds), strict=True)
        ]
        expected = [row for row in expected if row[0] < (stop[0] or np.inf)]
        assert found in (expected, [*expected, (line, [""])]), path.read_bytes()
        compared += len(expected)
    assert compared > 800


def test_bare_numbers_are_exactly_those_of_float():
    rng = np.random.default_rng(0)
    values = (rng.standard_normal(3000) * 10.0 ** rng.integers(-30, 30, 3000)).tolist()
    texts = [form.format(v) for v in values for form in ("{}", "{:.4f}", "{:+.17E}", "{:.18g}")]
    texts += ["9007199254740993", "9007199254740993.0", "4503599627370496.5", "-0", ".5", "007"]
    expected = np.array(list(map(float, texts)))
    assert bare_numbers(Texts.of(texts), ".").tobytes() == expected.tobytes()
    commas = Texts.of([text.replace(".", ",") for text in texts])
    assert bare_numbers(commas, ",").tobytes() == expected.tobytes()
    others = ["", "-", ".", "1.", "1e", "1e+", "e5", "1.2.3", "1,5", "1 2", "0x1", "nan", "--1"]
    assert np.isnan(bare_numbers(Texts.of(others), ".")).all()


def test_texts_are_stripped_as_strings_are():
    rng, letters = random.Random(0), " \t\x1f\x85\xa0\u2003\u3000\u200b\u3042à…\0a"
    texts = ["".join(rng.choices(letters, k=rng.randrange(6))) for _ in range(2000)]
    assert Texts.of(texts).stripped().strings() == [text.strip() for text in texts]


def test_a_whole_number_is_the_same_id_as_its_digits():
    rng, index, expected = np.random.default_rng(0), IdIndex(), {}
    extremes = np.array([0, -1, 2**63 - 1, -(2**63)])
    for ids in (["7", "007"], rng.integers(50, size=40), extremes, rng.integers(300, size=500)):
        codes = [expected.setdefault(str(id_), len(expected)) for id_ in ids]
        assert index.add(ids).tolist() == codes
    assert index.texts == list(expected)


def test_no_kernel_is_given_a_span_outside_the_bytes():
    with pytest.raises(InputError, match="damaged"):
        IdIndex().add(Texts.between(np.zeros(3, np.uint8), np.array([0, 9])))
