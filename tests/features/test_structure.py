import numpy as np
import pytest

from nodewise.features.encoder import Encoder
from nodewise.features.hashed import hashed_vectors
from nodewise.features.scaling import scaled
from nodewise.graph.build import build_graph
from tests.features.tables import fit

rng = np.random.default_rng(0)


def bare(count, src, dst, weights=None, directed=False):
    return build_graph(list(map(str, range(count))), {}, src, dst, weights, directed=directed)


def test_values_on_a_small_graph():
    graph = bare(5, [0, 0, 0, 2], [1, 2, 3, 3])
    encoder = fit(graph)
    features, around = encoder.transform(graph), np.log1p([1, 2, 2])
    hub = [np.log1p(3), around.mean(), around.std(), around.min(), around.max(), np.log1p(2)]
    expected = scaled(np.array([hub, np.zeros(6)]), encoder.structure.scale)
    np.testing.assert_allclose(features.matrix[[0, 4], :6], expected, atol=1e-6)
    assert features.matrix[:, 6:].argmax(axis=1).tolist() == [3, 1, 2, 2, 0]
    assert not features.present.any() and len(encoder.structure.names()) == features.matrix.shape[1]


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_order_and_other_components_change_nothing(directed, weighted):
    (src, dst), weights = rng.integers(30, size=(2, 70)), rng.random(70) if weighted else None
    graph = bare(32, src, dst, weights, directed)
    encoder, order = Encoder.from_state(fit(graph).state()), rng.permutation(100)
    src, dst = np.append(src, np.full(67, 32)), np.append(dst, np.arange(33, 100))
    weights = np.append(weights, np.full(67, 1e6)) if weighted else None
    larger = encoder.transform(bare(100, order[src], order[dst], weights, directed)).matrix
    np.testing.assert_allclose(larger[order[:32]], encoder.transform(graph).matrix, atol=1e-5)
    assert np.isfinite(larger).all() and larger.shape[1] == encoder.width


def test_a_link_reaches_as_far_as_stated():
    path, cut = bare(10, range(9), range(1, 10)), bare(10, range(8), range(1, 9))
    encoder = fit(path)
    before = encoder.transform(path)
    changed = (encoder.with_topology(before, cut.topology).matrix != before.matrix).any(axis=1)
    assert np.flatnonzero(changed).tolist() == [9 - encoder.structure_hops, 8, 9]


def test_hashed_vectors():
    ids = [str(at) for at in range(2_000)]
    vectors = hashed_vectors(ids, 0, 16)
    np.testing.assert_array_equal(hashed_vectors(["7", "3"], 0, 16), vectors[[7, 3]])
    np.testing.assert_allclose(vectors.T @ vectors / 2_000, np.eye(16), atol=0.1)
    assert abs((vectors * hashed_vectors(ids, 1, 16)).mean()) < 0.03
    assert vectors.dtype == np.float32
