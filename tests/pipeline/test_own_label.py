"""A node's label never reaches its own answer."""

import numpy as np
import pytest

from tests.explain.cases import blended, tables
from tests.graphs import read

NEXT = {"a": "b", "b": "c", "c": "a"}


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("kind", ["labels", "spread", "sharpened", "label trees"])
def test_changing_a_label_moves_other_answers_and_not_its_own(kind, directed):
    nodes, edges, _ = tables(weighted=directed)
    model = blended(nodes, edges, ("plain", kind), directed=directed, epochs=5)
    before, moved = model.predict_proba(read(nodes, edges, directed=directed)), 0
    for node in np.random.default_rng(0).choice(np.flatnonzero(nodes.label.notna()), 8):
        changed = nodes.copy()
        changed.loc[node, "label"] = NEXT[nodes.label[node]]
        after = model.predict_proba(read(changed, edges, directed=directed))
        np.testing.assert_array_equal(after[node], before[node])
        moved += not np.array_equal(after, before)
    assert moved


def test_predict_explain_and_a_reordered_table_agree_on_known_nodes():
    nodes, edges, _ = tables()
    model, graph = blended(nodes, edges, epochs=5), read(nodes, edges)
    everyone = model.predict_proba(graph)
    backward = model.predict_proba(read(nodes[::-1], edges[::-1]))
    np.testing.assert_allclose(backward[::-1], everyone, atol=1e-5)
    for node in np.flatnonzero(nodes.label.notna())[:6]:
        alone = model.predict_table(graph, only=[nodes.id[node]])
        explained = model.explain(graph, nodes.id[node], label="a", limit=1, features=False)
        assert alone["p_a"][0] == pytest.approx(everyone[node, 0], abs=1e-5)
        assert explained.value == pytest.approx(everyone[node, 0], abs=1e-5)
