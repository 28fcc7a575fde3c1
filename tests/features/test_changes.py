import pickle
import warnings

import numpy as np
import pytest

import nodewise as nw
from nodewise.errors import ChangedInputWarning
from nodewise.features.encoder import Encoder
from nodewise.features.label_changes import changed_labels
from tests.features.tables import fit, table, target_of

WORDS = [f"{a}{b}{c}" for a in "bdfg" for b in ("ar", "en", "ul") for c in ("ton", "wick")]


def draw(count, seed):
    rng = np.random.default_rng(seed)
    return {
        "country": rng.choice(["Germany", "France", "Spain"], count, p=[0.3, 0.4, 0.3]).tolist(),
        "age": rng.normal(40, 12, count),
        "income": rng.lognormal(10, 1, count),
        "rare": np.where(rng.random(count) < 0.1, rng.normal(size=count), np.nan),
        "member": rng.choice(["yes", "no"], count).tolist(),
        "household": [f"h{seed}-{row // 2}" for row in range(count)],
        "title": [" ".join(rng.choice(WORDS, 4)) for _ in range(count)],
        "serials": [" ".join(rng.bytes(6).hex() for _ in "ab") + " of" for _ in range(count)],
        "tags": ["|".join(rng.choice(WORDS[:6], 2)) for _ in range(count)],
        "vector": rng.normal(size=(count, 3)),
    }


@pytest.fixture(scope="module")
def encoder():
    return Encoder.from_state(fit(table(**draw(400, 0))).state())


@pytest.mark.parametrize("count", [1, 5, 20, 50, 2_000])
def test_more_rows_of_the_same_kind_are_no_change(encoder, count):
    assert len(encoder.blocks) == 10
    for seed in range(1, 9):
        assert encoder.changes(table(**draw(count, seed))) == []


@pytest.mark.parametrize(
    ("name", "change", "serious"),
    [
        ("country", lambda cells: [cell[:2].upper() for cell in cells], True),
        ("country", lambda cells: [cell.replace("Germany", "DE") for cell in cells], True),
        ("country", lambda cells: ["Italy"] * 60 + cells[60:], False),
        ("country", lambda cells: [None] * 250 + cells[250:], True),
        ("age", lambda cells: np.full(len(cells), np.nan), True),
        ("age", lambda cells: 12 * cells, False),
        ("income", lambda cells: cells / 1_000, False),
        ("member", lambda cells: [cell.replace("yes", "ja") for cell in cells], True),
        ("title", lambda cells: [cell[::-1] for cell in cells], True),
        ("tags", lambda cells: [cell.replace("|", ";") for cell in cells], True),
        ("vector", lambda cells: 100 * cells, False),
    ],
)
def test_a_changed_column_is_named(encoder, name, change, serious):
    columns = draw(300, 1)
    columns[name] = change(columns[name])
    assert [(c.column, c.serious) for c in encoder.changes(table(**columns))] == [(name, serious)]
    assert encoder.changes(table(**{n: cells[-10:] for n, cells in columns.items()})) == []


@pytest.mark.parametrize(
    ("at_fit", "now", "serious"),
    [
        ([0, 1], [None] * 30, []),
        ([0, 1], ["ok", "fraud"] * 15, [True]),
        ([0, 1], [0] * 200 + ["fraud"] * 6, [True]),
        ([0, 1], ["fraud"] * 3, [False]),
        (["a", "b", "c"], [*"abc"] * 20 + ["d"] * 10, [False]),
        (["a|b", "b"], ["x|y", "y"] * 15, [True]),
        (np.linspace(10, 20, 30), np.linspace(10, 20, 40), []),
        (np.linspace(10, 20, 30), np.linspace(1_000, 2_000, 40), [False]),
    ],
)
def test_changed_labels(at_fit, now, serious):
    target = target_of(table(y=at_fit))
    assert [c.serious for c in changed_labels(target, target.read(table(y=now)))] == serious


@pytest.mark.parametrize("pair", [(0, 1), ("False", "True"), ("no", "yes")])
@pytest.mark.parametrize("sent", [("0.0", "1.0"), ("FALSE", "TRUE"), ("N", "Y")])
def test_every_way_of_writing_yes_and_no_is_understood(pair, sent):
    labels = target_of(table(y=list(pair))).read(table(y=[*sent, None]))
    assert labels.values.tolist() == [0, 1, -1]


@pytest.mark.parametrize("kind", [nw.NodeClassifier, nw.NodeEmbedder])
def test_estimators_refuse_warn_and_go_on(kind):
    columns = {name: draw(60, 0)[name] for name in ("country", "age")}
    graph = table(**columns, y=["a", "b", None] * 20)
    model = kind(model="gcn", hidden=4, epochs=0).fit(graph, "y")
    with warnings.catch_warnings(action="error", category=ChangedInputWarning):
        model.embed(graph)
    with pytest.warns(ChangedInputWarning, match="'age' is far higher"):
        model.embed(table(**columns | {"age": 100 * columns["age"]}))
    recoded = table(**columns | {"country": ["DE"] * 60})
    for _ in range(2):
        with pytest.raises(nw.InputError, match=r"'country'.*'de'.*--allow-changed-input"):
            model.embed(recoded)
    model = pickle.loads(pickle.dumps(model)).set_params(allow_changed_input=True)
    with pytest.warns(ChangedInputWarning, match="'country'") as caught:
        assert len(model.embed(recoded)) == 60
    assert len(caught) == 1
