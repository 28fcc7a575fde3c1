import numpy as np
import pytest

from tests.explain.cases import FILLER, TOPICS, blended, fitted, tables, value_of, with_titles
from tests.graphs import read


def edited(nodes, node, **cells):
    nodes = nodes.copy()
    for column, value in cells.items():
        nodes.loc[nodes.id == node, column] = value
    return nodes


@pytest.mark.parametrize("make", [fitted, blended])
def test_a_words_effect_is_that_of_deleting_it(make):
    nodes, edges, truth = tables()
    nodes = with_titles(nodes, truth)
    model = make(nodes, edges, epochs=40)
    title = ["Orchid", *FILLER[:3], FILLER[0]]
    nodes = edited(nodes, "n1", title=", ".join(title))
    found = model.explain(read(nodes, edges), "n1", label="b")
    assert found.name == ", ".join(title)
    assert {word.word for word in found.words} == {"orchid", *FILLER[:3]}
    for word in found.words:
        left = " ".join(other for other in title if other.lower() != word.word)
        value = value_of(model, edited(nodes, "n1", title=left), edges, found)
        assert word.effect == pytest.approx(found.value - value, abs=3e-6)
    assert max(abs(word.effect) for word in found.words) > 1e-4


def test_the_telling_word_of_a_long_text_is_shortlisted():
    nodes, edges, truth = tables(300)
    nodes = with_titles(nodes, truth)[["id", "title", "label"]]
    model = fitted(nodes, edges, model="sage")
    graph = read(edited(nodes, "n0", title=" ".join([*FILLER, "quasar", "1984"])), edges)
    words = model.explain(graph, "n0", limit=3).words
    assert (len(words), words[0].column, words[0].word) == (3, "title", "quasar")
    assert words[0] == model.explain(graph, "n0", limit=100).words[0]


def test_a_tags_effect_is_that_of_deleting_it():
    nodes, edges, truth = tables()
    rng = np.random.default_rng(0)
    tags = [[*rng.choice(TOPICS[t].split(), 2, False), rng.choice(FILLER[:4])] for t in truth]
    nodes = nodes.assign(tags=["|".join(own) for own in tags])
    model = fitted(nodes, edges, epochs=5)
    assert model.fitted_.data["columns"]["tags"] == "tags"
    found = model.explain(read(nodes, edges), "n0")
    assert {word.word for word in found.words} == set(tags[0])
    for word in found.words:
        left = "|".join(tag for tag in tags[0] if tag != word.word)
        value = value_of(model, edited(nodes, "n0", tags=left), edges, found)
        assert word.effect == pytest.approx(found.value - value, abs=3e-6)


@pytest.mark.parametrize("make", [fitted, blended])
def test_columns_and_shares_equal_real_blanking(make):
    nodes, edges, _ = tables()
    model = make(nodes, edges)
    found = model.explain(read(nodes, edges), "n3")
    assert {column.column for column in found.columns} == {"x", "y", "colour"}
    for column in found.columns:
        value = value_of(model, nodes.assign(**{column.column: None}), edges, found)
        assert column.effect == pytest.approx(found.value - value, abs=3e-6)

    blank, cut = (
        edited(nodes, "n3", x=None, y=None, colour=None),
        edges[(edges != "n3").all(axis=1)],
    )
    alone, neither = value_of(model, nodes, cut, found), value_of(model, blank, cut, found)
    linked = value_of(model, blank, edges, found)
    assert found.baseline == pytest.approx(neither, abs=3e-6)
    assert found.from_node == pytest.approx((alone - neither + found.value - linked) / 2, abs=3e-6)
    assert found.from_graph == pytest.approx((linked - neither + found.value - alone) / 2, abs=3e-6)


def test_the_telling_column_among_many_is_shortlisted():
    nodes, edges, truth = tables(300)
    rng = np.random.default_rng(0)
    noise = {f"noise{number}": rng.normal(size=300) for number in range(20)}
    nodes = nodes[["id", "label"]].assign(**noise, size=rng.normal(8.0 * (truth == "a")))
    found = fitted(nodes, edges).explain(read(nodes, edges), "n0", limit=2)
    assert (found.prediction, len(found.columns), found.columns[0].column) == ("a", 2, "size")
