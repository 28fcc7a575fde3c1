"""A small shop, whose customers order at their own pace until they leave."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2023-01-01")


def days(numbers):
    return START + pd.to_timedelta(numbers, unit="D")


def shop(seed=0, customers=60, length=300):
    rng = np.random.default_rng(seed)
    pace, leaves = rng.uniform(0.02, 0.2, customers), rng.uniform(60, 2 * length, customers)
    ordering = rng.random((customers, length)) < pace[:, None]
    who, day = np.nonzero(ordering & (np.arange(length) < leaves[:, None]))
    twice = rng.random(len(who)) < 0.1
    who, day = np.append(who, who[twice]), np.append(day, day[twice])
    orders = pd.DataFrame(
        {
            "order_id": [f"o{k}" for k in range(len(who))],
            "customer_id": [f"c{k}" for k in who],
            "store_id": rng.choice(["s0", "s1", "s2"], len(who)),
            "placed": days(day),
            "amount": rng.gamma(2, 10 + who % 7, len(who)).round(2),
            "channel": rng.choice(["web", "phone", "shop"], len(who)),
            "disputed": (rng.random(len(who)) < np.where(who % 4, 0.1, 0.8)).astype(int),
        }
    )
    lines = orders[["order_id"]].sample(frac=1.5, replace=True, random_state=seed)
    return {
        "customers": pd.DataFrame(
            {
                "customer_id": [f"c{k}" for k in range(customers)],
                "age": rng.integers(18, 80, customers),
            }
        ),
        "stores": pd.DataFrame({"store_id": ["s0", "s1", "s2"], "area": [10.5, 20.5, 40.5]}),
        "orders": orders,
        "lines": lines.assign(weight=rng.random(len(lines))).reset_index(drop=True),
    }


def dated_labels(tables, horizon=30):
    """Whether each customer orders in the month after each of some dates."""
    orders, rows = tables["orders"], []
    for when in days(np.arange(30, 271, 30)):
        soon = orders[(orders.placed >= when) & (orders.placed < when + pd.Timedelta(days=horizon))]
        ids = tables["customers"].customer_id
        rows.append(
            pd.DataFrame({"customer_id": ids, "when": when, "buys": ids.isin(soon.customer_id)})
        )
    return pd.concat(rows, ignore_index=True).astype({"buys": int})


def with_another_future(tables, cut, seed):
    """Orders from ``cut`` on are deleted, changed and added to, and so are their lines."""
    rng, orders, lines = np.random.default_rng(seed), tables["orders"], tables["lines"]
    later = orders[orders.placed >= cut].sample(frac=0.6, random_state=seed)
    added = later.head(40).assign(
        order_id=[f"new{k}" for k in range(len(later.head(40)))], placed=cut
    )
    later = pd.concat([later, added])
    for column in ("customer_id", "store_id", "channel", "disputed"):
        later[column] = rng.permutation(later[column].to_numpy())
    later["amount"] *= 1 + rng.random(len(later))
    earlier = orders[orders.placed < cut]
    new_lines = later[["order_id"]].assign(weight=rng.random(len(later)))
    return tables | {
        "orders": pd.concat([later, earlier], ignore_index=True),
        "lines": pd.concat(
            [new_lines, lines[lines.order_id.isin(earlier.order_id)]], ignore_index=True
        ),
    }
