"""Small databases whose labels follow from other tables."""

import numpy as np
import pandas as pd

QUICK = {"effort": "fast", "epochs": 5}
KEYS = {
    "customers": {"pkey": "id"},
    "orders": {"pkey": "order_id", "fkeys": {"customer_id": "customers", "product_id": "products"}},
    "products": {"pkey": "product_id"},
}


def shop(count=400, seed=0):
    """Customers who churn buy dear products. Returns the tables, and every customer's label."""
    rng = np.random.default_rng(seed)
    churns = rng.random(count) < 0.5
    products = pd.DataFrame({"product_id": np.arange(20), "price": np.linspace(3, 41, 20)})
    buyer = rng.permutation(np.repeat(np.arange(count), rng.integers(2, 6, count)))
    orders = pd.DataFrame(
        {
            "order_id": np.arange(len(buyer)),
            "customer_id": buyer,
            "product_id": rng.integers(13, size=len(buyer)) + 7 * churns[buyer],
            "amount": rng.gamma(2, 10, len(buyer)).round(2),
            "channel": rng.choice(["web", "shop", "phone"], len(buyer)),
        }
    )
    truth = np.where(churns, "yes", "no")
    customers = pd.DataFrame({"id": np.arange(count), "age": rng.normal(40, 9, count).round(1)})
    customers["churn"] = np.where(rng.random(count) < 0.7, truth, None)
    return {"customers": customers, "orders": orders, "products": products}, truth


def payments(count=300, seed=0):
    """Accounts that are bad send larger amounts. The links themselves say nothing."""
    rng = np.random.default_rng(seed)
    bad = rng.random(count) < 0.4
    source, target = np.repeat(np.arange(count), 4), rng.integers(count, size=4 * count)
    amount = np.exp(rng.normal(3 + 1.5 * bad[source], 1)).round(2)
    edges = pd.DataFrame({"source": source, "target": target, "amount": amount})
    nodes = pd.DataFrame({"id": np.arange(count), "size": rng.normal(size=count)})
    nodes["bad"] = np.where(rng.random(count) < 0.7, bad, np.nan)
    return nodes, edges, bad


def rings(count=120, seed=0):
    """Each graph is a ring of twelve atoms, two of which are oxygens. Only in half of
    them are those neighbours, which no count of atoms or bonds shows."""
    rng = np.random.default_rng(seed)
    close, atoms = rng.random(count) < 0.5, np.arange(12 * count)
    place, graph = atoms % 12, atoms // 12
    oxygen = (place == 0) | (place == np.where(close, 1, rng.integers(3, 10, count))[graph])
    nodes = pd.DataFrame({"id": atoms, "graph": graph, "element": np.where(oxygen, "O", "C")})
    edges = pd.DataFrame({"source": atoms, "target": 12 * graph + (place + 1) % 12})
    label = np.where(np.arange(count) < 0.7 * count, close, np.nan)
    graphs = pd.DataFrame({"graph": np.arange(count), "label": label})
    return {"graphs": graphs, "nodes": nodes, "edges": edges}, close
