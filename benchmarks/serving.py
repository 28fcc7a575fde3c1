"""A bound model: the time for one new node, how far its answers differ, and a load test.

``--only latency``, ``tables``, ``agreement``, ``public`` or ``load`` runs one part. The load test
is bounded, and goes to a server that it starts on loopback.
"""

import http.client
import json
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from scipy.sparse import csr_array

import nodewise as nw
from benchmarks import graphs
from benchmarks.harness import duration, table
from nodewise.graph.build import build_graph
from nodewise.pipeline.predictions import joined

CLASSES, NEWCOMERS, CLIENTS, REQUESTS = 5, 1000, 16, 500


def arguments(parser):
    parser.add_argument("--graphs", nargs="*", default=["cora"], help="public graphs for agreement")
    parser.add_argument("--singly", type=int, default=100, help="nodes given a graph of their own")


def accounts(count, seed=0):
    """Eight noisy columns, four links a node of which two in three stay in a class, 2% labelled."""
    rng = np.random.default_rng(seed)
    kind, source = np.arange(count) % CLASSES, np.arange(count).repeat(4)
    ids = np.strings.add("a", np.arange(count).astype(str)).astype(object)
    numbers = rng.normal(np.eye(CLASSES, 8)[kind], 1.5).round(3)
    nodes = pd.DataFrame({"id": ids} | {f"x{at}": numbers[:, at] for at in range(8)})
    nodes["kind"] = np.where(rng.random(count) < 0.02, np.array(list("abcde"))[kind], None)
    target = rng.integers(count // CLASSES, size=len(source)) * CLASSES
    target += np.where(
        rng.random(len(source)) < 0.6, kind[source], rng.integers(CLASSES, size=len(source))
    )
    return nodes, pd.DataFrame({"source": ids[source], "target": ids[target]})


def newcomers(count, among, seed=1):
    """Requests for a node with three links."""
    nodes, rng = accounts(count, seed)[0].drop(columns="kind"), np.random.default_rng(seed)
    for number, row in enumerate(nodes.assign(id="new" + nodes.id).to_dict("records")):
        kinds = np.where(rng.random(3) < 0.6, number % CLASSES, rng.integers(CLASSES, size=3))
        ends = rng.integers(among // CLASSES, size=3) * CLASSES + kinds
        yield {
            "nodes": [row],
            "edges": [{"source": row["id"], "target": f"a{end}"} for end in ends],
        }


def timed(work, *args, **options):
    start = time.perf_counter()
    result = work(*args, **options)
    return time.perf_counter() - start, result


@cache
def bound(model, size):
    """The two tables, the seconds that binding took, and the bound model."""
    nodes, edges = accounts(size)
    return nodes, edges, *timed(model.bind, nw.read_graph(nodes=nodes, edges=edges))


def rebuilt(model, nodes, edges, request):
    new = [pd.DataFrame(request[name]) for name in ("nodes", "edges")]
    graph = nw.read_graph(nodes=pd.concat([nodes, new[0]]), edges=pd.concat([edges, new[1]]))
    return model.predict_table(graph, only=new[0].id)


def latency(model, sizes):
    """The sizes take turns, so that both meet the same noise."""
    cases, rows = [], []
    for size in sizes:
        nodes, edges, binding, live = bound(model, size)
        requests = list(newcomers(300, size))
        whole = min(timed(rebuilt, model, nodes, edges, request)[0] for request in requests[:2])
        cases.append((live, requests))
        rows.append((size, binding, whole))
    times = [
        [timed(live.predict_table, **asked[at])[0] for live, asked in cases] for at in range(300)
    ]
    lines = [
        [f"{size:,}", duration(binding), duration(one), duration(whole), f"{whole / one:.0f}x"]
        for (size, binding, whole), one in zip(rows, np.median(times, 0), strict=True)
    ]
    print(table(("Nodes", "Binding", "One new node", "Rebuilding", "Speed-up"), lines), "\n")


def payments(count, dated):
    """Accounts, and four payments from each. Those from accounts of one kind are disputed."""
    (nodes, edges), rng = accounts(count), np.random.default_rng(0)
    risky = np.arange(count).repeat(4) % CLASSES == 0
    edges["amount"] = np.exp(rng.normal(3 + risky)).round(2)
    edges["disputed"] = rng.random(len(edges)) < np.where(risky, 0.6, 0.05)
    if dated:
        seconds = rng.integers(365 * 86_400, size=len(edges))
        edges["paid"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, "s")
    return nodes.drop(columns="kind"), edges


def payment_latency(dated, sizes):
    """The model is fitted on a tenth of the smaller size."""
    nodes, edges = payments(sizes[0] // 10, dated)
    model = nw.NodeClassifier().fit(nw.read_graph(nodes=nodes, edges=edges), "edges.disputed")
    for size in sizes:
        nodes, edges = payments(size, dated)
        new = edges.sample(50, random_state=0).drop(columns="disputed")
        new = new.assign(paid=pd.Timestamp("2025-01-01")) if dated else new
        binding, live = timed(model.bind, model.read_graph(nodes=nodes, edges=edges))
        one = np.median([timed(live.predict_table, edges=new[at : at + 1])[0] for at in range(50)])
        start = time.perf_counter()
        larger = model.read_graph(nodes=nodes, edges=pd.concat([edges, new[:1]]))
        model.predict_table(larger, only=[len(edges)])
        whole = time.perf_counter() - start
        times = map(duration, (binding, one, whole))
        yield [f"{len(edges):,}{', dated' * dated}", *times, f"{whole / one:.0f}x"]


def chances(answers):
    return np.column_stack([column for name, column in answers.items() if name.startswith("p_")])


def compared(name, pairs):
    same = np.concatenate([ours["prediction"] == theirs["prediction"] for ours, theirs in pairs])
    gaps = np.vstack([np.abs(chances(ours) - chances(theirs)) for ours, theirs in pairs]).max(1)
    return [name, f"{len(same):,}", f"{same.mean():.1%}", f"{gaps.mean():.4f}", f"{gaps.max():.3f}"]


def generated_agreement(model, small, large, singly):
    def asked(size):
        nodes, edges, _, live = bound(model, size)
        requests = list(newcomers(NEWCOMERS, size))
        together = {name: [row for one in requests for row in one[name]] for name in requests[0]}
        return live, requests, together, partial(rebuilt, model, nodes, edges)

    live, requests, together, whole = asked(small)
    pairs = [(live.predict_table(**one), whole(one)) for one in requests[:singly]]
    yield compared(f"{small:,} nodes, each against its own graph", pairs)
    yield compared(
        f"{small:,} nodes, all in one request", [(live.predict_table(**together), whole(together))]
    )
    # Here the newcomers also change one another's answers, which a lone request cannot know.
    live, requests, together, whole = asked(large)
    ours = joined([live.predict_table(**one) for one in requests])
    yield compared(f"{large:,} nodes, each alone against a graph of all", [(ours, whole(together))])


def public_agreement(name, count):
    """Each newcomer has a node's features and up to three of its links, and a graph of its own."""
    data, rng = graphs.load(name), np.random.default_rng(0)
    (source, target), new = data.edge_index, data.num_nodes
    y = [label if rng.random() < 0.1 and label >= 0 else None for label in data.y.tolist()]
    graph = build_graph(np.arange(new), {"x": data.x, "y": y}, source, target)
    model = nw.NodeClassifier().fit(graph, "y")
    print(f"{name}:", ", ".join(member.name for member in model.predictor_.members))
    live, pairs = model.bind(graph), []
    for node in rng.choice(np.unique(source), count):
        ends, x = (
            rng.permutation(target[source == node])[:3],
            data.x[np.append(np.arange(new), node)],
        )
        links = np.append(source, [new] * len(ends)), np.append(target, ends)
        larger = build_graph(np.arange(new + 1), {"x": x, "y": [*y, None]}, *links)
        row = {"id": [new], "x": list(csr_array(x[-1:]).toarray())}
        ours = live.predict_table(nodes=row, edges=[(new, end) for end in ends])
        pairs.append((ours, model.predict_table(larger, only=[new])))
    return compared(name, pairs)


def ask(port, bodies):
    connection, found = http.client.HTTPConnection("127.0.0.1", port, timeout=60), []
    for body in bodies:
        start = time.perf_counter()
        connection.request("POST", "/predict", body, {"Content-Type": "application/json"})
        answer = connection.getresponse()
        found.append((answer.status, answer.read(), time.perf_counter() - start))
    connection.close()
    return found


def under_load(port, process, size):
    requests = list(newcomers(REQUESTS, size))
    for at in range(0, len(requests), 10):
        bad = [
            {"ids": ["nobody"]},
            {"nodes": [requests[at]["nodes"][0] | {"x0": "tall"}]},
            {"ids": 1},
        ]
        requests[at] = bad[at % 3]
    bodies, lines = [json.dumps(request) for request in requests], []
    ask(port, bodies[:20])
    server = psutil.Process(process.pid)
    for clients in (1, CLIENTS, CLIENTS, CLIENTS):
        shares = [bodies[at::clients] for at in range(clients)]
        before = sum(server.cpu_times()[:2])
        with ThreadPoolExecutor(clients) as pool:
            seconds, parts = timed(list, pool.map(ask, [port] * clients, shares))
        found = [parts[at % clients][at // clients] for at in range(len(bodies))]
        if clients == 1:
            serial = [answer[:2] for answer in found]
        assert [answer[:2] for answer in found] == serial
        assert [status for status, _, _ in found] == [
            200 if at % 10 else 422 for at in range(len(found))
        ]
        waits = map(duration, np.quantile([answer[2] for answer in found], [0.5, 0.99]))
        memory = server.memory_info().rss / 1e6
        work = duration((sum(server.cpu_times()[:2]) - before) / len(found))
        lines.append([clients, f"{len(found) / seconds:.0f}", *waits, work, f"{memory:.0f}"])
    print(
        table(
            (
                "Clients",
                "Requests a second",
                "Median",
                "99th percentile",
                "Processor time",
                "Memory, MB",
            ),
            lines,
        )
    )


def load(model, size):
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder) / "model.safetensors")
        for name, frame in zip(("nodes", "edges"), accounts(size), strict=True):
            frame.to_parquet(Path(folder) / f"{name}.parquet")
        options = [
            "model.safetensors",
            "--nodes=nodes.parquet",
            "--edges=edges.parquet",
            "--port=0",
        ]
        command = [sys.executable, "-m", "nodewise", "serve", *options]
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
            try:
                ports = (re.search(r"http://127\.0\.0\.1:(\d+)", line) for line in process.stderr)
                under_load(int(next(filter(None, ports))[1]), process, size)
            finally:
                process.terminate()


def main(bench):
    small, large = (round(size * bench.args.scale) for size in (50_000, 500_000))
    if bench.wants("latency") or bench.wants("agreement") or bench.wants("load"):
        nodes, edges = accounts(small)
        model = nw.NodeClassifier().fit(nw.read_graph(nodes=nodes, edges=edges), "kind")
        print("Members:", ", ".join(member.name for member in model.predictor_.members), "\n")
    if bench.wants("latency"):
        latency(model, (small, large))
    if bench.wants("tables"):
        sizes = small // 2, large // 2
        rows = [row for dated in (False, True) for row in payment_latency(dated, sizes)]
        print(table(("Payments", "Binding", "One new row", "Rebuilding", "Speed-up"), rows), "\n")
    rows = []
    if bench.wants("agreement"):
        rows += generated_agreement(model, small, large, bench.args.singly)
    if bench.wants("public"):
        rows += [public_agreement(name, bench.args.singly) for name in bench.args.graphs]
    if rows:
        print(table(("Graph", "New nodes", "Same class", "Mean gap", "Largest gap"), rows), "\n")
    if bench.wants("load"):
        load(model, small)
