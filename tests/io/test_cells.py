"""Column names, numbers and the numbering of ids."""

import random

import numpy as np
import pytest

from nodewise import InputError
from nodewise.io.index import IdIndex
from nodewise.io.names import find_column
from nodewise.io.numbers import parse_numbers

NAMES = ["page_type", "country:string", "~label", "Size", "size"]


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        ("Page Type", 0),
        ("country", 1),
        ("COUNTRY:String", 1),
        ("label", 2),
        ("Size", 3),
        ("last", 4),
    ],
)
def test_a_column_is_found_as_people_type_it(wanted, found):
    assert find_column(NAMES, wanted, "nodes.csv") == NAMES[found]


def test_numbers_are_positions_in_the_file():
    assert find_column(["column_2", "column_3"], "2", "x") == "column_2"
    assert find_column(NAMES, 2, "x", whole=True) == NAMES[1]


@pytest.mark.parametrize(
    ("wanted", "message"),
    [("page_typ", "Did you mean 'page_type'"), ("SIZE", "could mean"), ("2", "has no column")],
)
def test_a_name_that_is_not_clear_is_refused(wanted, message):
    with pytest.raises(InputError, match=message):
        find_column(NAMES, wanted, "nodes.csv")


@pytest.mark.parametrize(
    ("cells", "decimal", "values"),
    [
        (["1.5", None, "-2e3", "1.5"], None, [1.5, np.nan, -2000, 1.5]),
        (["1,5", "1.234", "1.234,5"], None, [1.5, 1234, 1234.5]),
        (["1,234", "1,234.5", "12,34,567"], None, [1234, 1234.5, 1234567]),
        (["1\u202f234,5", "1'000", "0,125"], None, [1234.5, 1000, 0.125]),
        (
            ["$1,200.50", "-$3", "4 €", "(5)", "6-", "−7", "１２"],
            None,
            [1200.5, -3, 4, -5, -6, -7, 12],
        ),
        (["12.5%", "7 %"], None, [0.125, 0.07]),
        (["1,234", "-2,5", "3"], ".", [1.234, -2.5, 3]),
        (["1.234"], None, [1.234]),
        (["1.234", "1,234"], ",", [1234, 1.234]),
        (["1.234", "0.5"], ",", [1.234, 0.5]),
        (["1,234"], ".", [1234]),
    ],
)
def test_numbers(cells, decimal, values):
    parsed, wrong = parse_numbers(np.array(cells, object), decimal)
    np.testing.assert_array_equal(parsed, values)
    assert not wrong.any()


@pytest.mark.parametrize(
    "cell",
    ["NA", "NAN", "INF", "1_2", "1e999", "2024-01-31", "31.01.2024", "1,2,3", "1 2", "A1", "-5-"],
)
def test_cells_that_are_not_numbers(cell):
    parsed, wrong = parse_numbers([cell, None, "3"])
    np.testing.assert_array_equal(parsed, [np.nan, np.nan, 3])
    assert wrong.tolist() == [True, False, False]


def test_a_number_with_two_readings_is_refused():
    with pytest.raises(InputError, match=r"'1,234' could be 1234 or 1\.234"):
        parse_numbers(["1,234", "5"])


def test_random_numbers_survive_either_convention():
    values = np.random.default_rng(0).normal(0, 1e6, 200).round(2)
    for marks in (",.", ".,", " ,", "'."):
        cells = [f"{value:,.2f}".translate(str.maketrans(",.", marks)) for value in values]
        np.testing.assert_array_equal(parse_numbers(cells)[0], values)


def test_ids_are_numbered_as_a_dict_numbers_them():
    rng, index, expected = random.Random(0), IdIndex(), {}
    for size in (0, 1, 127, 129, 5000, 40_000):
        texts = ["".join(rng.choices("a\0é", k=rng.randrange(20))) for _ in range(size)]
        codes = [expected.setdefault(text, len(expected)) for text in texts]
        assert index.add(texts).tolist() == codes
    assert index.texts == list(expected)
    assert index.find(["b", texts[0]]).tolist() == [-1, codes[0]]
