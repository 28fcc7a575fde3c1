import numpy as np
import pyarrow as pa
import pytest

from nodewise import InputError
from nodewise.tables.numbers import is_number, parse_numbers, plain_number


@pytest.mark.parametrize(
    ("cells", "decimal", "values"),
    [
        (["1.5", None, "-2e3", "1.5"], None, [1.5, np.nan, -2000, 1.5]),
        (["1,5", "1.234", "1.234,5"], None, [1.5, 1234, 1234.5]),
        (["1,234", "1,234.5", "12,34,567"], None, [1234, 1234.5, 1234567]),
        (["1\u202f234,5", "1'000", "0,125"], None, [1234.5, 1000, 0.125]),
        (["$1,200.50", "-$3", "4 €", "(5)", "6-"], None, [1200.5, -3, 4, -5, -6]),
        (["−7", "１２", "+3"], None, [-7, 12, 3]),
        (["12.5%", "7 %"], None, [0.125, 0.07]),
        (["1,234", "-2,5", "3"], ".", [1.234, -2.5, 3]),
        (["1.234"], None, [1.234]),
        (["1.234", "1,234"], ",", [1234, 1.234]),
        (["1.234", "0.5"], ",", [1.234, 0.5]),
        (["1,234"], ".", [1234]),
        ([1, None, 2**60 + 1], None, [1, np.nan, 2.0**60]),
        ([True, None, False], None, [1, np.nan, 0]),
    ],
)
def test_numbers(cells, decimal, values):
    for column in (pa.array(cells), pa.chunked_array([pa.array(cells)[:1], pa.array(cells)[1:]])):
        parsed, strays = parse_numbers(column, decimal)
        np.testing.assert_array_equal(parsed, values)
        assert not strays.any()


@pytest.mark.parametrize(
    "cell",
    ["NA", "NAN", "INF", "1_2", "1e999", "2024-01-31", "31.01.2024", "1,2,3", "1 2", "A1", "-5-"],
)
def test_cells_that_are_not_numbers(cell):
    parsed, strays = parse_numbers(pa.array([cell, None, "3"]))
    np.testing.assert_array_equal(parsed, [np.nan, np.nan, 3])
    assert strays.tolist() == [True, False, False]


@pytest.mark.parametrize("cell", ["1e5", "1E+05", ".5", "5.", "+5", "-0", "007"])
@pytest.mark.parametrize("beside", ["1", "word"])
def test_every_way_of_asking_agrees_with_float(cell, beside):
    assert is_number(cell)
    assert plain_number(cell) == parse_numbers(pa.array([cell, beside])).values[0] == float(cell)


def test_a_number_with_two_readings_is_refused():
    with pytest.raises(InputError, match=r"'1,234' could be 1234 or 1\.234"):
        parse_numbers(pa.array(["1,234", "5"]))


def test_one_late_cell_settles_the_mark():
    cells = [f"{at // 1000},{at % 1000:03}" for at in range(1_000, 9_000)]
    assert parse_numbers(pa.array([*cells, "0,5"])).values[0] == 1
    assert parse_numbers(pa.array([*cells, "1,000,000"])).values[0] == 1000


def test_random_numbers_survive_either_convention():
    values = np.random.default_rng(0).normal(0, 1e6, 200).round(2)
    for marks in (",.", ".,", " ,", "'."):
        cells = [f"{value:,.2f}".translate(str.maketrans(",.", marks)) for value in values]
        np.testing.assert_array_equal(parse_numbers(pa.array(cells)).values, values)
