import json
from datetime import date

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array

from nodewise.errors import InputError
from nodewise.features.encoder import Encoder
from nodewise.features.frame import Frame
from nodewise.features.scaling import fit_scale, scaled
from nodewise.features.terms import count_words, split_words, terms_of
from nodewise.graph.graph import Source
from tests.features.tables import dense, encoded, fit, roles, table

rng = np.random.default_rng(0)


def test_numbers_are_standardised_and_blanks_flagged():
    expected = [[-(1.5**0.5), 0], [0, 0], [0, 1], [1.5**0.5, 0]]
    np.testing.assert_allclose(encoded([10, 20, "NA", 30]), expected, atol=1e-6)


def test_outliers_and_heavy_tails_do_not_flatten_the_rest():
    spoiled = encoded(np.append(rng.normal(size=500), 1e12))
    assert 0.9 < spoiled[:-1].std() < 1.2 and spoiled[-1] < 40
    quartiles = np.quantile(encoded(rng.lognormal(sigma=3, size=500)), [0.25, 0.5, 0.75])
    assert np.diff(quartiles).min() > 0.5


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(
    arrays(np.float64, st.integers(1, 60)),
    arrays(np.float64, 20, elements=st.floats(allow_nan=False)),
)
def test_scaling_is_finite_and_monotone(seen, new):
    result = scaled(np.sort(new)[:, None], fit_scale(seen[:, None]))[:, 0]
    assert np.isfinite(result).all() and (np.diff(result) >= 0).all()


def test_the_decimal_mark_is_remembered():
    cells = ["1.234,5", "2,5", "800", "1234"]
    assert encoded(cells, ["1.234"])[0] == encoded(cells)[3]


def test_categories_and_booleans():
    assert encoded(["a", "b", "NA"] * 2, ["B ", "new", None]).tolist() == [[0, 1], [0, 0], [0, 0]]
    assert encoded(["EU", "NA", "AF"] * 2, ["NA"]).tolist() == [[0, 0, 1]]
    assert encoded([1, 2], np.array([2.0]), column=["c=category"]).tolist() == [[0, 1]]
    assert encoded(["yes", "no"], ["TRUE", "0", "maybe"]).tolist() == [[1], [0], [0]]


def test_tags():
    result = encoded(["a|b", "b|c", "a|c"], ["B | a | new", "c"])
    np.testing.assert_allclose(result, [[0.5**0.5, 0.5**0.5, 0], [0, 0, 1]], 1e-6)
    assert encoded([("1", "2"), ("2",)], np.array([[2.0, 7.0]])).tolist() == [[0, 1]]


def test_bounds_keep_their_place_among_numbers():
    plain = [at / 10 for at in range(1, 20)]
    bounded = [*plain, "<0.05", ">2", "> 2", "≥3", "4+"]
    np.testing.assert_array_equal(encoded(bounded), encoded([*plain, 0.05, 2, 2, 3, 4]))
    assert "'<0.05'; such bounds (5)" in fit(table(c=bounded)).remarks[0]


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ([True, None, False], ["TRUE", None, "false"]),
        ([3, None, 40, 7], ["3", None, "40.0", "7"]),
        ([date(2020, 1, 31), None, date(2022, 5, 1)], ["31.01.2020", None, "1 May 2022"]),
        ([["a", "b"], None, ["b"], []], ['["a", "b"]', None, "['b']", "[]"]),
    ],
)
def test_typed_columns_of_any_table_equal_their_text(typed, written):
    frame = Frame({"c": pa.chunked_array([typed[:2], typed[2:]])}, len(typed), Source())
    expected = encoded(written)
    np.testing.assert_array_equal(dense(fit(frame).transform(frame)), expected)
    np.testing.assert_array_equal(dense(fit(table(c=written)).transform(frame)), expected)


def test_day_and_month_order():
    iso, british = ["2020-01-25", "2021-04-03"], ["25/01/2020", "03/04/2021"]
    np.testing.assert_array_equal(encoded(british), encoded(iso))
    np.testing.assert_array_equal(encoded(british, british[1:]), encoded(iso)[1:])
    np.testing.assert_array_equal(encoded(iso, british), encoded(iso))
    with pytest.raises(InputError, match="March or April"):
        encoded(iso, british[1:])
    assert "month/day/year" in fit(table(c=["01/02/2020", "03/04/2021"])).remarks[0]


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_bags_are_row_normalised(form):
    counts = rng.poisson(0.2, (30, 50)).astype(np.float32)
    counts[0] = 0
    graph = table(x=form(counts))
    features = fit(graph).transform(graph)
    np.testing.assert_allclose(dense(features), counts / counts.sum(1).clip(1)[:, None], 1e-6)
    assert features.present.tolist() == [False] + [True] * 29


def test_vectors_in_cells_equal_a_matrix():
    matrix = rng.normal(3, 2, (10, 3))
    np.testing.assert_allclose(
        encoded(matrix), (matrix - matrix.mean(0)) / matrix.std(0), atol=1e-6
    )
    for write in (json.dumps, lambda row: ";".join(map(str, row)).replace(".", ",")):
        np.testing.assert_array_equal(encoded([write(r) for r in matrix.tolist()]), encoded(matrix))


def test_words_in_any_script():
    texts = ["Café-Crème, ＡＢＣ", "हिन्दी भाषा", "Voice中国好声音", "한국어 뉴스"]
    words = [
        ["cafe", "creme", "abc"],
        ["हिन्दी", "भाषा"],
        ["voice", "中国好声音"],
        ["한국어", "뉴스"],
    ]
    assert list(map(split_words, texts)) == words
    counts, found = count_words(pa.array([*texts, None, " It's 5 o'clock, it is! "]))
    rows = [sorted(np.repeat(found, row.astype(int))) for row in counts.toarray()]
    assert rows == [*map(sorted, words), [], ["5", "clock", "is", "it", "it", "o", "s"]]
    for word, expected in [("中国好", "中 国 好 中国 国好"), ("кафе", "<кафе> <каф кафе афе>")]:
        assert terms_of(word, [4]) == expected.split()


def test_text_equals_scikit_learns_tf_idf():
    from sklearn.feature_extraction.text import TfidfVectorizer

    words = [f"{stem}{end}" for stem in ("graph", "node", "link") for end in ("", "s", "ed", "ing")]
    texts = [" ".join(rng.choice(words, 4)) + f" z{at}" for at in range(50)] + ["node node"] * 2

    def analyse(text):
        words = [f"<{word}>" for word in text.split()]
        return words + [w[at : at + 4] for w in words if len(w) > 4 for at in range(len(w) - 3)]

    expected = TfidfVectorizer(analyzer=analyse, min_df=2, sublinear_tf=True).fit_transform(texts)
    np.testing.assert_allclose(encoded(texts), expected.toarray(), atol=1e-6)


def test_sentence_model():
    library = pytest.importorskip("sentence_transformers", reason="the text extra is not installed")
    name, texts = "sentence-transformers/all-MiniLM-L6-v2", ["a small cat", "tax law", None]
    try:
        expected = library.SentenceTransformer(name, device="cpu").encode(texts[:2])
    except OSError:
        pytest.skip(f"{name} cannot be downloaded")
    encoder = fit(table(c=texts), text_model=name)
    features = Encoder.from_state(encoder.state()).transform(table(c=texts))
    assert roles(encoder) == {"c": "sentences"} and features.present.tolist() == [True, True, False]
    np.testing.assert_allclose(features.matrix, [*expected, np.zeros(384)], atol=1e-5)
    encoder.blocks[0].probe = expected[0]
    with pytest.raises(InputError, match="has changed"):
        encoder.transform(table(c=texts))


@pytest.mark.parametrize(
    ("module", "message"),
    [("sentence_transformers.models.Dense", "pickle"), ("own.Layer", "own code")],
)
def test_a_sentence_model_brings_no_pickle_and_no_code(tmp_path, module, message):
    pytest.importorskip("sentence_transformers", reason="the text extra is not installed")
    (tmp_path / "modules.json").write_text(json.dumps([{"path": "", "type": module}]))
    (tmp_path / "pytorch_model.bin").touch()
    with pytest.raises(InputError, match=message):
        fit(table(c=["a small cat", "tax law"]), text_model=str(tmp_path))
