import numpy as np
import pytest

from nodewise.graph.graph import Source
from tests.features.tables import fit, roles, table, target_of

rng = np.random.default_rng(0)
N = 300
Y = rng.integers(3, size=N)
NOISE = rng.normal(size=N)
KNOWN = np.arange(N) < 200


def verdict(cells, y=Y, source=None, **options):
    graph = table(source, c=cells, noise=NOISE[: len(y)], y=y)
    encoder = fit(graph, target_of(graph), **options)
    assert roles(encoder)["noise"] == "number" and "noise" not in str(encoder.remarks)
    named = any("'c'" in remark and "target away" in remark for remark in encoder.remarks)
    return "left out" if roles(encoder)["c"] == "give-away" and named else named and "named"


def blurred(share):
    return np.where(np.arange(N) < share * N, (Y + 1) % 3, Y)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["xyz"[value] for value in Y], "left out"),
        (10 - 2.5 * Y, "left out"),
        (blurred(0.01), "left out"),
        (blurred(0.07), "named"),
        (blurred(0.3), False),
        (Y + NOISE / 100, "named"),
        (np.where((Y == 2) & (NOISE > 0), 1 + np.abs(NOISE), -1), "named"),
        (rng.integers(3, size=N), False),
        ([f"g{value}" for value in rng.integers(100, size=N)], False),
    ],
)
def test_by_values(cells, expected):
    assert verdict(cells) == expected


@pytest.mark.parametrize("form", ["2024-03-{:02d}", "{}.5", "left on day {} of the month"])
def test_a_column_that_is_blank_for_one_class(form):
    def filled_where(rows):
        return [form.format(1 + at % 28) if yes else None for at, yes in enumerate(rows)]

    assert verdict(filled_where(Y == 2), (Y == 2).astype(np.int64)) == "left out"
    assert verdict(filled_where(Y == 2)) == "named"
    assert verdict(filled_where(NOISE > 0)) is False


def test_too_few_labels_or_an_override_keep_a_recoding():
    assert verdict(Y[:12] * 2, Y[:12]) == "named"
    assert verdict(Y * 2, column=["c=keep"]) is False


def test_a_rare_class_does_not_make_every_column_perfect():
    assert verdict(rng.integers(2, size=N), (np.arange(N) < 6).astype(np.int64)) is False


def test_other_tasks():
    amounts = rng.lognormal(size=N)
    assert verdict(np.log(amounts), amounts) == "left out"
    assert verdict(np.log(amounts) + NOISE / 3, amounts) is False
    assert verdict((Y > 0).astype(np.int64), [["a", "b|c", "a|b"][v] for v in Y]) == "left out"


def test_one_column_per_class():
    graph = table(a=(Y == 0).astype(np.int64), b=(Y == 1).astype(np.int64), noise=NOISE, y=Y)
    assert list(roles(fit(graph, target_of(graph))).values())[:3] == ["give-away"] * 2 + ["number"]


def test_blanks_that_match_the_unlabelled_rows():
    y = np.where(KNOWN, Y, np.nan)
    assert (
        verdict(["2020-01-0" + str(1 + at % 9) if KNOWN[at] else "NA" for at in range(N)], y)
        == "left out"
    )
    assert verdict(np.where(KNOWN, rng.normal(size=N), np.nan), y) == "left out"
    assert verdict(np.where(NOISE > 0, rng.normal(size=N), np.nan), y) is False


def test_unknown_endpoints_are_not_unlabelled_rows():
    source = Source(counts={"unknown_endpoints": 100})
    graph = table(source, c=np.where(KNOWN, NOISE, np.nan), y=np.where(KNOWN, Y, np.nan))
    assert roles(fit(graph, target_of(graph)))["c"] == "number"


def test_test_labels_choose_no_column():
    split = ["train" if at < 30 else "test" for at in range(N)]
    copy = np.where(np.arange(N) < 30, rng.integers(3, size=N), Y)
    gaps = np.where(KNOWN, NOISE, np.nan)
    found = []
    for y in (Y, np.where(KNOWN, Y, np.nan), np.concatenate([Y[:30], rng.permutation(Y[30:])])):
        graph = table(copy=copy, gaps=gaps, s=split, y=y)
        encoder = fit(graph, target_of(graph, split="s"))
        found.append((encoder.decisions, encoder.remarks))
    assert found[0] == found[1] == found[2] and not found[0][1]
