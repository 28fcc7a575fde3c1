"""The estimators, inside a program that has set torch's modes or has forked."""

import multiprocessing
import sys
from contextlib import contextmanager

import numpy as np
import pytest
import torch

import nodewise as nw
from nodewise.ops.modes import default_modes
from tests.graphs import communities, read


@contextmanager
def default_dtype(dtype):
    torch.set_default_dtype(dtype)
    try:
        yield
        assert torch.get_default_dtype() == dtype
    finally:
        torch.set_default_dtype(torch.float32)


MODES = {
    "float64": lambda: default_dtype(torch.float64),
    "autocast": lambda: torch.autocast("cpu", torch.bfloat16),
    "inference": torch.inference_mode,
    "no_grad": torch.no_grad,
    "device": lambda: torch.device("meta"),
}


def results(folder):
    graph = read(*communities()[:2])
    nw.NodeClassifier(model="agnn", epochs=3).fit(graph, "label").save(folder / "model")
    model = nw.load(folder / "model")
    return [
        model.predict_proba(graph),
        next(model.predict_batches(graph))["confidence"],
        model.embed(graph),
        model.attention(graph).table()["weight"],
        model.attention(graph).class_relevance(),
        str(model.explain(graph, "n1", limit=2)),
        nw.NodeEmbedder(dim=16, epochs=1).fit_transform(graph, "label"),
    ]


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    return results(tmp_path_factory.mktemp("modes"))


@pytest.mark.parametrize("mode", MODES)
def test_torchs_modes_change_no_result(expected, tmp_path, mode):
    with MODES[mode]():
        found = results(tmp_path)
    np.testing.assert_equal(found, expected)


def test_the_dtype_returns_when_the_last_of_overlapping_calls_ends():
    first, second = default_modes(), default_modes()
    with default_dtype(torch.float64):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert torch.get_default_dtype() == torch.float32
        second.__exit__(None, None, None)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_predicts_after_its_parent_used_two_threads():
    graph, threads = read(*communities(15_000)[:2]), torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        model = nw.NodeClassifier(model="gcn", epochs=1).fit(graph, "label")
        expected = model.predict_proba(graph)
        child = multiprocessing.get_context("fork").Process(
            target=lambda: np.testing.assert_allclose(model.predict_proba(graph), expected, 1e-5)
        )
        child.start()
        child.join(30)
        child.kill()
    finally:
        torch.set_num_threads(threads)
    assert child.exitcode == 0
