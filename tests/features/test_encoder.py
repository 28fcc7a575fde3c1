import json
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from nodewise.errors import InputError
from nodewise.features import plan
from nodewise.features.encoder import Encoder
from nodewise.options.columns import ROLES
from tests.features.tables import column, dense, fit, roles, table, target_of

rng = np.random.default_rng(0)
N = 80
WORDS = [f"word{at}" for at in range(60)]
NARROW = {
    "number": [*rng.normal(size=N - 1), None],
    "boolean": [*rng.choice(["yes", "no"], N - 1), None],
    "category": [*rng.choice(["a", "b", "c"], N - 1), None],
    "date": [f"20{10 + at % 9}-0{1 + at % 7}-1{at % 10}" for at in range(N - 1)] + [None],
    "vector": np.vstack([rng.normal(size=(N - 1, 3)), np.full(3, np.nan)]),
}
WIDE = NARROW | {
    "text": [" ".join(rng.choice(WORDS, 3)) for _ in range(N - 1)] + [None],
    "tags": [tuple(rng.choice(WORDS, 2).tolist()) for _ in range(N - 1)] + [None],
    "bag": csr_array(np.vstack([rng.poisson(0.1, (N - 1, 90)), np.zeros(90)])),
}
both = pytest.mark.parametrize("columns", [NARROW, WIDE], ids=["dense", "sparse"])


def through_a_file(state):
    if isinstance(state, dict):
        return {key: through_a_file(state[key]) for key in sorted(state)}
    if isinstance(state, list):
        return list(map(through_a_file, state))
    if isinstance(state, np.ndarray):
        return state.copy()
    return json.loads(json.dumps(state, allow_nan=False))


@both
def test_layout(columns):
    graph = table(**columns)
    encoder = fit(graph)
    features = encoder.transform(graph)
    matrix = features.matrix
    assert matrix.dtype == np.float32 and matrix.shape == (N, encoder.width)
    if columns is WIDE:
        assert matrix.indices.dtype == np.int32 and matrix.has_canonical_format
    else:
        assert matrix.flags.c_contiguous
    assert features.present.tolist() == [True] * (N - 1) + [False]
    for (name, role, place), decision in zip(features.groups, encoder.decisions, strict=True):
        assert name == role and place.stop - place.start == decision.width


@both
@pytest.mark.parametrize("rows", [rng.permutation(N), np.array([7]), np.array([N - 1])])
def test_a_row_depends_on_its_own_cells_alone(columns, rows):
    graph = table(**columns)
    encoder = fit(graph)
    expected = dense(encoder.transform(graph))[rows]
    loaded = Encoder.from_state(through_a_file(encoder.state()))
    moved = {name.upper(): column(columns[name])[rows] for name in reversed(columns)}
    np.testing.assert_array_equal(dense(loaded.transform(table(extra=rows, **moved))), expected)
    part = loaded.transform(graph, rows)
    np.testing.assert_array_equal(dense(part), expected)


@both
def test_row_order_at_fit_changes_nothing(columns):
    graph, order = table(**columns), rng.permutation(N)
    shuffled = table(**{name: column(cells)[order] for name, cells in columns.items()})
    np.testing.assert_array_equal(*(dense(fit(g).transform(graph)) for g in (graph, shuffled)))


@pytest.mark.parametrize("name", list(WIDE))
def test_a_missing_or_retyped_column_is_named(name):
    encoder = fit(table(**WIDE))
    with pytest.raises(InputError, match=f"no column '{name}'"):
        encoder.transform(table(**{other: WIDE[other] for other in WIDE if other != name}))
    numbers = rng.normal(size=N)
    others = [["some words"] * N] if name == "number" else [numbers, numbers.tolist()]
    for cells in [*others, np.ones((N, 7))][: None if name != "tags" else 2]:
        with pytest.raises(InputError, match=f"column '{name}'"):
            encoder.transform(table(**(WIDE | {name: cells})))


@pytest.mark.parametrize("blank", [[None] * 2, np.full(2, np.nan)])
def test_a_blank_column_has_no_type(blank):
    features = fit(table(**WIDE)).transform(table(**dict.fromkeys(WIDE, blank)))
    assert not features.present.any() and np.isfinite(dense(features)).all()


MESSY = [None, "", " ", "NA", "-", "0", "1", "2", "-1", "2.5", "1,5", "1e999", "$3", "yes", "no"]
MESSY += ["a", "a|b", "b, c", "|", "[]", "[1, 2]", "[nan, 2]", "[[1], 2]", "中文", "²"]
MESSY += ["2020-01-01", "1/2/03"]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_any_column_encodes_and_any_target_reads_or_is_refused(data):
    pool = data.draw(st.lists(st.sampled_from(MESSY) | st.text(max_size=5), min_size=1, max_size=4))
    cells, later = (data.draw(st.lists(st.sampled_from(pool), min_size=1)) for _ in range(2))
    graph = table(c=cells)
    encoder = fit(graph)
    assert np.isfinite(dense(encoder.transform(graph))).all()
    with suppress(InputError):
        assert dense(encoder.transform(table(c=later))).shape == (len(later), encoder.width)
    with suppress(InputError):
        labels = target_of(graph, "c").read(graph)
        assert labels.train.tolist() == [text is not None for text in labels.text]


@pytest.mark.parametrize("role", sorted({*ROLES} - {"date", "vector", "bag"}))
def test_the_table_that_was_fitted_on_has_not_changed(role):
    draws, fitted = np.random.default_rng(0), 0
    for _ in range(30):
        cells = draws.choice(draws.choice(np.array(MESSY, object), 3), 45).tolist()
        graph = table(c=cells, y=["a", "b", None] * 15)
        with suppress(InputError):
            assert fit(graph, target_of(graph), column=f"c={role}").changes(graph) == []
            fitted += 1
    assert fitted


def test_a_long_memory_mapped_table(tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "SAMPLE", 1_000)
    count = 120_000
    np.save(tmp_path / "x.npy", rng.normal(5, 2, (count, 40)).astype(np.float32))
    x = np.load(tmp_path / "x.npy", mmap_mode="r")
    graph = table(x=x, phase=["a", "b"] * (count // 2), serial=np.arange(count))
    encoder = fit(graph)
    assert roles(encoder) == {"x": "vector", "phase": "category", "serial": "id-like"}
    matrix = encoder.transform(graph).matrix
    assert np.abs(matrix[:, :40] - (x - 5) / 2).mean() < 0.1
    tail = encoder.transform(graph, slice(count - 2, None)).matrix
    np.testing.assert_array_equal(tail, matrix[-2:])
    assert tail[:, 40:].tolist() == [[1, 0], [0, 1]]


def test_no_heavy_import(request):
    code = (
        "import sys; from tests.features.tables import *\n"
        "graph = table(a=['one word', 'two words'], b=[0.5, 2], y=[0, 1])\n"
        "fit(graph, target_of(graph)).transform(graph)\n"
        "assert not {'sklearn', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=request.config.rootpath)
