"""The server, on loopback."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

import nodewise as nw
from nodewise.cli import main
from nodewise.options.serving import TOKEN, ServeOptions
from tests.graphs import communities, read

httpx = pytest.importorskip("httpx")
pytest.importorskip("fastapi")

from nodewise.serve.app import application  # noqa: E402
from nodewise.serve.server import address, listener, server  # noqa: E402

NODES, EDGES, TRUTH = communities(300, known=0.6)
NODES["label"] = NODES.label.where(NODES.label.isna(), np.where(NODES.x > 1.5, "fraud", "fine"))
GRAPH = read(NODES, EDGES)
ROW = {"id": "new", "x": 2.5, "y": None, "colour": "red"}
SECRET = "a secret for this test"
BAD = [
    ({"ids": ["nobody"]}, 422, "ids: no node has the id 'nobody'"),
    ({"ids": "n1"}, 422, "ids: Input should be a valid list"),
    ({"ids": [None]}, 422, "ids.0: "),
    ({"ids": ["\ud800"]}, 422, "ids"),
    ({"id": ["n1"]}, 422, "id: Extra inputs"),
    ({}, 422, "give ids"),
    ({"nodes": [ROW | {"colour": ["\ud800"]}]}, 422, "column 'colour'"),
    ({"nodes": [{}]}, 422, "nodes"),
    ({"nodes": [ROW | {"x": "tall"}]}, 422, "nodes, row 1, column 'x'"),
    ({"nodes": [ROW | {"x": [[1], {"a": 2}]}]}, 422, "nodes, column 'x'"),
    ({"nodes": [ROW | {"id": float("nan")}]}, 422, "the id is blank"),
    ({"nodes": [ROW], "edges": [{"source": "new"}]}, 422, "'target'"),
    ({"nodes": [ROW], "edges": [{"source": "new", "target": ["n1"]}]}, 422, "column 'target'"),
    ({"ids": ["n1"] * 101}, 413, "the limit is 100"),
    ({"ids": ["n" * 5000]}, 413, "body: the limit is 4,000 bytes"),
]


@pytest.fixture(scope="module")
def model():
    return nw.NodeClassifier(model="sage", epochs=40).fit(GRAPH, "label")


@contextmanager
def serving(live, token=None):
    options = ServeOptions(port=0, max_rows=100, max_body=4000)
    running = server(application(live, options, token))
    with listener(options) as listening:
        thread = threading.Thread(target=running.run, args=([listening],))
        thread.start()
        try:
            with httpx.Client(base_url=address(listening), trust_env=False, timeout=60) as client:
                yield client
        finally:
            running.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def client(model):
    with serving(model.bind(GRAPH)) as client:
        yield client


def post(client, body, path="/predict"):
    content = json.dumps(body) if isinstance(body, dict) else body
    return client.post(path, content=content, headers={"content-type": "application/json"})


def newcomer(number):
    return {"nodes": [ROW], "edges": [{"source": "new", "target": f"n{number}"}]}


def test_answers_are_rows_of_the_table_with_the_rare_classs_threshold(client, model):
    answer = post(client, {"ids": ["n4", "n2"]}).json()
    wanted = model.predict_table(GRAPH, only=["n4", "n2"])
    assert [list(row) for row in answer["predictions"]] == [list(wanted)] * 2
    for name, column in wanted.items():
        assert [row[name] for row in answer["predictions"]] == pytest.approx(column.tolist())
    assert answer["remarks"] == []
    assert (answer["rare_class"], answer["threshold"]) == ("fraud", model.metrics_["threshold"])


def test_a_new_node_is_answered_and_explained_and_not_kept(client):
    (row,) = post(client, newcomer(0)).json()["predictions"]
    (why,) = post(client, newcomer(0) | {"label": "fraud"}, "/explain").json()["explanations"]
    assert why["value"] == pytest.approx(row["p_fraud"], 1e-5)
    assert [link["id"] for link in why["neighbors"]] == ["n0"]
    assert post(client, {"ids": ["new"]}).status_code == 422


@pytest.mark.parametrize(("body", "status", "message"), [*BAD, (b"{", 422, "body: JSON")])
def test_bad_input_names_its_field(body, status, message, client):
    answer = post(client, body)
    assert (answer.status_code, message in answer.json()["detail"]) == (status, True), answer.text


def test_a_body_sent_as_a_form_is_told_its_content_type(client):
    answer = client.post("/predict", data={"ids": "n1"})  # as curl -d does
    assert answer.status_code == 422 and "application/json" in answer.json()["detail"]


def test_a_body_in_chunks_is_limited_too(client):
    assert post(client, iter([b" " * 3000] * 2)).status_code == 413


def test_sixteen_clients_get_the_serial_answers(client):
    bodies = [BAD[n // 10][0] if n % 10 == 0 else newcomer(n) for n in range(140)]

    def ask(body):
        answer = post(client, body)
        return answer.status_code, answer.json()

    with ThreadPoolExecutor(16) as pool:
        together = list(pool.map(ask, bodies))
    assert together == list(map(ask, bodies))
    assert {status for status, _ in together} == {200, 413, 422}


def test_a_model_of_links_recommends_and_scores_pairs():
    live = nw.LinkPredictor(effort="fast").fit(GRAPH).bind(GRAPH)
    wanted = live.recommend(3, only=["n5"])
    with serving(live) as client:
        rows = post(client, {"ids": ["n5"], "top": 3}, "/recommend").json()["recommendations"]
        assert [row["target"] for row in rows] == wanted["target"].tolist()
        pairs = [{"source": "n5", "target": row["target"]} for row in rows]
        scored = post(client, {"pairs": pairs}).json()["predictions"]
        assert [row["score"] for row in scored] == pytest.approx(wanted["score"].tolist(), abs=1e-5)
        assert post(client, {"ids": ["n5"]}, "/explain").json()["recommendations"][0]["reasons"]
        for path, body, status in [
            ("/recommend", {"ids": ["nobody"]}, 422),
            ("/recommend", {"ids": ["", "\ud800"]}, 422),
            ("/recommend", {"ids": ["n5"], "top": 101}, 413),
            ("/predict", {"pairs": [{}]}, 422),
            ("/predict", {"pairs": [{"source": "n5"}]}, 422),
            ("/predict", {"pairs": [{"source": "n5", "target": [1, 2]}]}, 422),
            ("/predict", {"pairs": [{"source": "n5", "target": "n6", "x": [1, 2]}]}, 422),
        ]:
            assert post(client, body, path).status_code == status, body


def test_without_a_token_only_this_machines_names_are_answered(client):
    def status(host):
        return client.get("/health", headers={"host": host}).status_code

    assert [status(host) for host in ("localhost:80", "[::1]:80", "127.0.0.1")] == [200] * 3
    assert [status(host) for host in ("shop.example", "localhost.example:80")] == [400] * 2


def test_a_token_is_required_if_there_is_one(model):
    with serving(model.bind(GRAPH), SECRET) as client:
        assert "/predict" in client.get("/openapi.json").json()["paths"]
        for given, status in [("", 401), ("Bearer another", 401), (f"Bearer {SECRET}", 200)]:
            client.headers["authorization"] = given
            assert post(client, {"ids": ["n1"]}).status_code == status


def test_another_address_is_refused_without_a_token(monkeypatch, capsys):
    monkeypatch.delenv(TOKEN, raising=False)
    monkeypatch.setattr("nodewise.serve.server.listener", lambda _: pytest.fail("it listened"))
    with pytest.raises(SystemExit, match="2"):
        main(["serve", "RUN", "--host", "0.0.0.0"])
    assert TOKEN in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="no SIGTERM")
def test_the_command_serves_writes_nothing_and_stops_cleanly(model, tmp_path):
    model.save(tmp_path / "model.safetensors")
    NODES.to_csv(tmp_path / "nodes.csv", index=False)
    EDGES.to_csv(tmp_path / "edges.csv", index=False)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    arguments = ["serve", "model.safetensors", "--nodes=nodes.csv", "--edges=edges.csv", "--port=0"]
    command, plain = [sys.executable, "-m", "nodewise", *arguments], os.environ | {TOKEN: ""}
    with subprocess.Popen(
        command, cwd=tmp_path, env=plain, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            lines = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in process.stderr)
            with httpx.Client(
                base_url=next(filter(None, lines))[0], trust_env=False, timeout=60
            ) as client:
                assert post(client, newcomer(1)).json()["predictions"][0]["id"] == "new"
        finally:
            process.terminate()
        assert (process.stderr.read(), process.wait()) == ("", -signal.SIGTERM)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
