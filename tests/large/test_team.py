"""Two processes on loopback. One launch serves all these tests: starting is most of its time."""

import os
import subprocess
import sys
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest

from nodewise.io.prepare import prepare
from tests.graphs import communities
from tests.large import team_worker


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    folder, (nodes, edges, _) = tmp_path_factory.mktemp("team"), communities()
    known = np.flatnonzero(nodes.label.notna())
    nodes.loc[known[:9], "part"], nodes.loc[known[9], "part"] = "train", "val"
    prepare(nodes=nodes, edges=edges, out=folder / "store")
    visits = pd.DataFrame(
        {"node": edges.iloc[:, 0], "place": edges.index % 7, "hours": edges.index}
    )
    keys = {"nodes": {"pkey": "id"}, "visits": {"fkeys": {"node": "nodes", "place": "places"}}}
    prepare(tables={"nodes": nodes, "visits": visits}, schema=keys, out=folder / "tables")
    torchrun = "-m torch.distributed.run --nproc-per-node 2 --max-restarts 1 --local-addr 127.0.0.1"
    meeting = "--rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0"
    words = [sys.executable, *torchrun.split(), *meeting.split(), team_worker.__file__]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    ended = subprocess.run(
        words, cwd=folder, env=loopback, capture_output=True, text=True, timeout=600
    )
    assert ended.returncode == 0, ended.stderr
    return folder, ended


def test_two_processes_give_the_gradients_of_one_on_the_joined_batch(launch):
    with chdir(launch[0]):
        alone, first, second = (
            team_worker.results(),
            *(dict(np.load(f"rank{r}.npz")) for r in (0, 1)),
        )
    assert all(alone[f"{name} steps"] > 3 for name in team_worker.CASES)
    for name, expected in alone.items():
        np.testing.assert_array_equal(first[name], second[name], name)
        np.testing.assert_allclose(first[name], expected, rtol=1e-3, atol=1e-5, err_msg=name)


def test_a_lost_worker_is_restarted_and_the_model_is_the_same(launch):
    folder, ended = launch
    models = [(folder / run / "model.safetensors").read_bytes() for run in ("resumed", "unbroken")]
    assert models[0] == models[1] and ended.stderr.count("Resuming from") == 1
    assert 0 < int((folder / "steps0").read_text()) < 15
    assert not list(folder.glob("*.checkpoints"))


def test_predict_is_shared_and_one_process_speaks(launch):
    folder, ended = launch
    tables = [pd.read_csv(folder / name) for name in ("shared.csv", "unbroken/predictions.csv")]
    pd.testing.assert_frame_equal(*tables)
    assert (
        ended.stderr.count("Wrote shared.csv") == 1 and ended.stdout.count("Wrote predictions") == 2
    )


def test_processes_with_different_inputs_stop_at_once(launch):
    folder, ended = launch
    assert "Process 1 has other data or options" in ended.stderr and not (folder / "never").exists()
