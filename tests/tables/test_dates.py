from datetime import UTC, date, datetime

import numpy as np
import pyarrow as pa
import pytest

from nodewise.tables.dates import parse_dates

MOMENT = datetime(2021, 3, 4, 15, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "cell",
    [
        "2021-03-04T15:30:00Z",
        "2021-03-04 15:30:00.75",
        "2021-03-04 17:30:00.000+02:00",
        "2021/3/4 15:30 UTC",
        "2021/3/4 10:00-0530",
        "3/4/21 3:30 PM",
        "04.03.2021 15:30",
        "4 March 2021 15:30",
        "Mar 4, 2021, 3:30pm",
        "Thu, 4 Mar 2021 07:30:00 -0800 (PST)",
        "Thursday, March 4, 2021 3:30 PM",
        MOMENT,
        MOMENT.replace(tzinfo=None),
    ],
)
def test_formats(cell):
    seconds = parse_dates(pa.chunked_array([[cell, None]])).seconds()
    np.testing.assert_array_equal(seconds, [MOMENT.timestamp(), np.nan])


def test_a_typed_day_equals_its_text():
    for cell in (date(1969, 12, 1), "1969-12-01", "1969-12", "Dec 1969"):
        assert parse_dates(pa.array([cell])).seconds().tolist() == [-31 * 86_400]


def test_many_formats_in_one_column():
    rng = np.random.default_rng(0)
    times = 60 * rng.integers(0, 50_000_000, 300)
    forms = ["%Y-%m-%dT%H:%M:%S+00:00", "%d/%m/%y %I:%M %p", "%d %B %Y, %H:%M", "%d.%m.%Y %H:%M"]
    texts = [datetime.fromtimestamp(t, UTC).strftime(rng.choice(forms)) for t in times.tolist()]
    wrong = ["2023-02-29", "2024-13-01", "2024-04-00", "1 Foo 2024", "soon", "NA", "2024"]
    dates = parse_dates(pa.array([*(text.lstrip("0") for text in texts), "٢٠٢٤-٠٢-٢٩", *wrong]))
    leap = datetime(2024, 2, 29, tzinfo=UTC).timestamp()
    np.testing.assert_array_equal(dates.seconds(), [*times, leap, *[np.nan] * 7])
    assert dates.day_first


@pytest.mark.parametrize(
    ("cells", "day_first", "ambiguous"),
    [
        (["03/04/2020"], None, True),
        (["03/03/2020", "03.04.2020"], None, False),
        (["03/04/2020", "13/04/2020"], True, False),
        (["03/04/2020", "04/13/2020"], False, False),
    ],
)
def test_order_of_day_and_month(cells, day_first, ambiguous):
    dates = parse_dates(pa.array(cells))
    assert (dates.day_first, dates.ambiguous) == (day_first, ambiguous)
