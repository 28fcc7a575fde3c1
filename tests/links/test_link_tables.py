"""One table of links among several."""

import numpy as np
import pandas as pd
import pytest

import nodewise as nw
from tests.links.graphs import purchases

BOUGHT = purchases().set_axis(["customer_id", "product_id"], axis=1)


def shop(products=60, dated=False):
    """Only other tables tell a product's kind: its brand's style, and its tags."""
    numbers = np.arange(products)
    tables = {
        "customers": pd.DataFrame({"id": range(90)}),
        "products": pd.DataFrame({"id": numbers, "brand_id": numbers % 6}),
        "brands": pd.DataFrame({"id": range(6), "style": ["plain", "bold", "retro"] * 2}),
        "tagging": pd.DataFrame({"product_id": numbers, "tag_id": numbers % 3}),
        "orders": BOUGHT.assign(day=np.random.default_rng(0).integers(99, size=len(BOUGHT))),
        "reviews": BOUGHT,
    }
    ends = {"fkeys": {"customer_id": "customers", "product_id": "products"}}
    schema = {
        "customers": {"pkey": "id"},
        "products": {"pkey": "id", "fkeys": {"brand_id": "brands"}},
        "brands": {"pkey": "id"},
        "tagging": {"fkeys": {"product_id": "products", "tag_id": "tags"}},
        "orders": ends | ({"time_col": "day"} if dated else {}),
        "reviews": ends,
    }
    return nw.read_graph(tables=tables, schema={"tables": schema})


def used(model):
    return {name for name, width in model.fitted_.data["widths"].items() if width}


def test_a_new_product_is_recommended_by_what_other_tables_say_of_it(tmp_path):
    model = nw.LinkPredictor(effort="fast").fit(shop(), "orders")
    assert used(model) == {
        "products.brand_id",
        "products.brand_id.style",
        "products.tagging.tag_id",
    }
    model.save(tmp_path / "model.safetensors")
    model, later = nw.load(tmp_path / "model.safetensors"), shop(products=61)
    found = pd.DataFrame(model.recommend(later, 3))
    assert (found.source % 3 == found.target % 3).all() and set(found.source) == set(range(90))
    scores = model.predict(later, pd.DataFrame({"product_id": 60, "customer_id": range(90)}))
    assert set(np.argsort(-scores)[:25] % 3) == {0}
    every = pd.DataFrame(model.recommend(later, 61, only=0, reasons=True))
    like = int(every.reasons[every.target == 60].item().removeprefix("resembles: "))
    assert like % 3 == 0 and like in set(BOUGHT.product_id[BOUGHT.customer_id == 0])


def test_the_manifest_dates_the_links_and_then_joining_tables_are_left_out():
    model = nw.LinkPredictor(effort="fast").fit(shop(dated=True), "orders")
    assert model.metrics_["held_out"] == "latest"
    assert used(model) == {"products.brand_id", "products.brand_id.style"}


@pytest.mark.parametrize("target", [None, "brands"])
def test_the_table_must_be_named_and_have_two_keys(target):
    with pytest.raises(nw.InputError, match=r"two keys.*'orders'"):
        nw.LinkPredictor().fit(shop(), target)
