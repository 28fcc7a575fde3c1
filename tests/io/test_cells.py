"""Column names, and the numbering of ids."""

import random

import pytest

from nodewise import InputError
from nodewise.io.keys import position_of
from nodewise.tables.convert import as_column
from nodewise.tables.ids import IdIndex
from nodewise.tables.names import find_column
from nodewise.tables.table import Table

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
    assert position_of(Table("x", NAMES, []), "2") == 1


@pytest.mark.parametrize(
    ("wanted", "message"),
    [("page_typ", "Did you mean 'page_type'"), ("SIZE", "could mean"), ("2", "has no column")],
)
def test_a_name_that_is_not_clear_is_refused(wanted, message):
    with pytest.raises(InputError, match=message):
        find_column(NAMES, wanted, "nodes.csv")


def test_ids_are_numbered_as_a_dict_numbers_them():
    rng, index, expected = random.Random(0), IdIndex(), {}
    for size in (0, 1, 127, 129, 5000, 300_000):
        texts = ["".join(rng.choices("a\0é1", k=rng.randrange(1, 20))) for _ in range(size)]
        for cells in (texts, [rng.randrange(-size % 2, 9000) for _ in range(size % 6000)]):
            codes = [expected.setdefault(str(cell), len(expected)) for cell in cells]
            assert index.add(as_column(cells)).tolist() == codes
    assert index.ids.to_pylist() == list(expected)
    assert index.find(as_column(["b", texts[0]])).tolist() == [-1, expected[texts[0]]]
