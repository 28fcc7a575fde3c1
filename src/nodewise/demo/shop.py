"""A year of a shop. Customers have a favourite aisle, and some leave; firms buy more at a time."""

import numpy as np

_CUSTOMERS, _EACH_AISLE, _DAYS = 300, 15, 366
_AISLES = ("books", "garden", "kitchen", "music", "sports", "toys")


def files() -> dict[str, list[str]]:
    rng = np.random.default_rng(0)
    products = ["product_id,aisle,price"]
    for aisle in _AISLES:
        products += [f"{aisle}-{n},{aisle},{rng.gamma(3, 8):.2f}" for n in range(_EACH_AISLE)]

    customers, bought = ["customer_id,region,kind"], []
    for customer in range(_CUSTOMERS):
        kind = "firm" if rng.random() < 0.35 else "home"
        region = rng.choice(["north", "south", "west"])
        customers.append(f"c{customer},{region},{kind if customer % 2 else ''}")
        favourite, first = rng.choice(_AISLES), int(rng.integers(120))
        days = np.arange(first, min(first + int(rng.exponential(450)) + 30, _DAYS))
        for day in days[rng.random(len(days)) < rng.uniform(0.01, 0.08)]:
            aisle = favourite if rng.random() < 0.8 else rng.choice(_AISLES)
            quantity = 1 + rng.poisson(1.2 if kind == "firm" else 0.5)
            bought.append((day, f"c{customer},{aisle}-{rng.integers(_EACH_AISLE)}", quantity))

    orders = ["order_id,customer_id,product_id,placed,quantity"]
    for number, (day, keys, quantity) in enumerate(sorted(bought)):
        orders.append(f"o{number},{keys},{np.datetime64('2024-01-01') + day},{quantity}")
    return {
        "shop/customers.csv": customers,
        "shop/products.csv": products,
        "shop/orders.csv": orders,
    }
