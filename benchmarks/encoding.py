"""Node tables to a feature matrix, against pandas and scikit-learn's ``ColumnTransformer``.

Both sides fit and transform, first from a table in memory and then from a CSV file. The peer is
told each column's kind; nodewise has to find it. The matrices are not the same (ours are robustly
scaled, and short texts also give character 4-grams), so they must agree on which rows are alike.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import nodewise as nw
from benchmarks.graphs import SHARED
from nodewise.features.encoder import Encoder
from nodewise.options.columns import FeatureOptions

SIZES = (3_000, 100_000, 1_000_000)
MOST_CELLS = 20_000_000  # wider tables get fewer rows
PAGES = SHARED.parent / "files" / "facebook_pages" / "facebook_target.csv"


def numbers(rng, rows, count=10):
    values = rng.normal(50, 10, (count, rows)).round(4)
    values[::5][rng.random(values[::5].shape) < 0.05] = np.nan
    return {f"number_{k}": column for k, column in enumerate(values)}


def categories(rng, rows, count=5):
    words = np.array([f"kind_{k}" for k in range(200)], object)
    sizes = np.geomspace(5, 200, count).astype(int)
    return {f"category_{k}": words[rng.integers(n, size=rows)] for k, n in enumerate(sizes)}


def dates(rng, rows):
    moments = np.datetime64("2015-01-01T00:00:00") + rng.integers(3e8, size=rows)
    days, times = (np.datetime_as_string(moments, unit) for unit in "Ds")
    return {"date_0": rng.permutation(days), "date_1": np.char.replace(times, "T", " ")}


def texts(rng, rows, length=20):
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = np.array(["".join(rng.choice(letters, rng.integers(3, 9))) for _ in range(20_000)], "O")
    chosen = words[(len(words) ** rng.random((rows, length))).astype(int) - 1]  # Zipf's law
    return {"text_0": [" ".join(row).capitalize() + "." for row in chosen.tolist()]}


def vectors(rng, rows):
    return {"vector_0": list(rng.standard_normal((rows, 100), np.float32))}


def mixed(rng, rows):
    parts = numbers(rng, rows, 4) | categories(rng, rows, 3) | texts(rng, rows, 4)
    return parts | {"date_0": dates(rng, rows)["date_0"]}


# How each is made, and about how many cells or words a row has.
TABLES = {
    "numbers": (numbers, 10),
    "categories": (categories, 5),
    "dates": (dates, 2),
    "text": (texts, 20),
    "vectors": (vectors, 20),
    "wide": (partial(numbers, count=1_000), 1_000),
    "mixed": (mixed, 12),
}


def _calendar(frame):
    parts = []
    for _, column in frame.items():
        when = pd.to_datetime(column)
        parts.append(StandardScaler().fit_transform(when.astype("int64").to_frame()))
        for turn in (when.dt.dayofyear / 365, when.dt.dayofweek / 7, when.dt.hour / 24):
            parts += [np.sin(2 * np.pi * turn), np.cos(2 * np.pi * turn)]
    return np.column_stack(parts)


def usual_way(frame):
    def named(kind):
        return [name for name in frame if name.startswith(kind)]

    stacked = make_pipeline(FunctionTransformer(np.stack), StandardScaler())
    steps = [
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), named("number")),
        (OneHotEncoder(handle_unknown="ignore"), named("category")),
        (FunctionTransformer(_calendar), named("date")),
        *((TfidfVectorizer(min_df=2, sublinear_tf=True), name) for name in named("text")),
        *((stacked, name) for name in named("vector")),
    ]
    return ColumnTransformer([(str(k), *step) for k, step in enumerate(steps)]).fit_transform(frame)


def our_way(graph):
    return Encoder.fit(graph, FeatureOptions()).transform(graph).matrix


def same_rows_alike(ours, theirs):
    assert ours.shape[0] == theirs.shape[0], "the numbers of rows differ"
    likeness = []
    for matrix in (ours, theirs):
        some = csr_array(matrix[:300])
        likeness.append((some @ some.T).toarray()[np.triu_indices(some.shape[0], 1)])
    match = np.corrcoef(likeness)[0, 1]
    assert match > 0.7, f"the products of rows have a correlation of {match:.2f}"


def compare(bench, name, frame):
    if bench.wants(case := f"{name}, in memory"):
        ours = partial(our_way, nw.read_graph(nodes=frame))
        peers = {"scikit-learn": lambda: partial(usual_way, frame)}
        bench.compare(case, lambda: ours, peers, agree=same_rows_alike)
    if bench.wants(case := f"{name}, from CSV") and "vector_0" not in frame:
        with tempfile.TemporaryDirectory() as folder:
            frame.to_csv(path := Path(folder) / "nodes.csv", index=False)
            bench.compare(
                case,
                lambda: lambda: our_way(nw.read_graph(nodes=path)),
                {"scikit-learn": lambda: lambda: usual_way(pd.read_csv(path))},
                agree=same_rows_alike,
            )


def main(bench):
    for kind, (make, width) in TABLES.items():
        shrink = min(1, MOST_CELLS / width / SIZES[-1]) * bench.args.scale
        for rows in (max(300, round(size * shrink)) for size in SIZES):
            name = f"{kind}, {rows:,} rows"
            if any(bench.wants(f"{name}, {way}") for way in ("in memory", "from CSV")):
                columns = {"id": np.arange(rows)} | make(np.random.default_rng(0), rows)
                compare(bench, name, pd.DataFrame(columns))
    if PAGES.exists():
        kinds = {"page_name": "text_0", "page_type": "category_0"}
        compare(bench, "facebook_pages", pd.read_csv(PAGES).rename(columns=kinds))
