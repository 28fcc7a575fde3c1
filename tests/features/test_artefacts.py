"""Columns that exist only because the label does, beside honest ones that look like them."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from tests.features.tables import fit, table, target_of

rng = np.random.default_rng(0)
N = 1_500
Y = (rng.random(N) < 0.3).astype(np.int64)
RANDOM = rng.random(N) < 0.2
NOISE = rng.normal(size=N)
SIGNAL = Y + NOISE
BLURRED = np.where(rng.random(N) < 0.2, 1 - Y, Y)
REGION = (2 * rng.integers(3, size=N) + BLURRED) % 6
WORDS = [" ".join(rng.choice([f"w{at}" for at in range(40)], 4)) for _ in range(N)]
OUTCOMES = np.array(["closed as fine", "closed as fraud"])


def use(cells, known=RANDOM, y=Y, **options):
    graph = table(c=cells, other=np.cos(np.arange(len(y))), y=np.where(known, y, np.nan))
    return fit(graph, target_of(graph), **options).decisions[0]


def noted(labelled, others):
    return np.where(RANDOM, labelled, others).tolist()


def joined(*parts):
    return [" ".join(map(str, row)) for row in zip(*parts, strict=True)]


ARTEFACTS = {
    "note": noted(OUTCOMES[Y], "still open"),
    "noisy note": noted(OUTCOMES[BLURRED], "still open"),
    "note with a case number": joined(noted(OUTCOMES[BLURRED], "still open"), range(N)),
    "several open states": noted(
        joined(OUTCOMES[Y], REGION), rng.choice(["new", "queued", "waiting"], N)
    ),
    "words added to a text": joined(WORDS, noted(OUTCOMES[Y], "")),
    "words added for one class": joined(WORDS, noted(np.where(Y, "chargeback", ""), "")),
    "tag": [f"t{r}|t{r + 1}|{n}" for r, n in zip(REGION, noted(BLURRED, "open"), strict=True)],
    "score": np.where(RANDOM, SIGNAL, 0),
    "score of -1": noted(SIGNAL.round(2), -1),
    "amount lost": np.where(RANDOM & (Y == 1), np.exp(NOISE), 0),
    "flag": (RANDOM & (Y == 1) & (NOISE > -0.5)).astype(np.int64),
    "date": noted([f"2024-0{1 + at % 9}-1{at % 7}" for at in range(N)], "1970-01-01"),
    "vector": np.where(RANDOM[:, None], np.column_stack([SIGNAL, NOISE]), 0),
    "labels in a vector": np.column_stack([NOISE, np.eye(2)[Y] * RANDOM[:, None]]),
    "labels in a bag": csr_array(
        np.column_stack([rng.random((N, 40)) < 0.1, np.eye(2)[Y] * RANDOM[:, None]])
    ),
}


@pytest.mark.parametrize("name", list(ARTEFACTS))
def test_it_is_left_out_whatever_its_role(name):
    assert use(ARTEFACTS[name]).role == "give-away"
    assert use(ARTEFACTS[name], column=["c=keep"]).width


def test_for_amounts_too():
    assert use(np.where(RANDOM, SIGNAL + np.sin(np.arange(N)), 0), y=SIGNAL).role == "give-away"
    assert use(noted(np.where(SIGNAL > 0, "high", "low"), "open"), y=SIGNAL).role == "give-away"


COUNTS = np.where(rng.random(N) < 0.3, rng.poisson(2 + Y) + 1, 0)
HONEST = {
    "the top of a number": (SIGNAL, SIGNAL > 1),
    "the top of a count": (COUNTS, COUNTS > 2),
    "some with a count": (COUNTS, (COUNTS > 0) & RANDOM),
    "one region": ([f"r{r}" for r in REGION], REGION == 1),
    "three regions": ([f"r{r}" for r in REGION], REGION < 3),
    "one of two values": (BLURRED, BLURRED == 1),
    "a keyword": (joined(WORDS, OUTCOMES[BLURRED]), np.array(["w1 " in w for w in WORDS])),
    "one dimension": (np.column_stack([SIGNAL, NOISE]), SIGNAL > 1),
    "earlier years": (2015 + REGION // 2, REGION < 4),
}


@pytest.mark.parametrize("name", list(HONEST))
def test_a_column_that_picked_the_labels_is_kept(name):
    found = use(*HONEST[name])
    assert found.width and "target away" not in found.reason


@pytest.mark.parametrize("strength", [1, 2, 3])
def test_an_honest_column_on_a_400_to_1_task(strength):
    y = (np.arange(20_000) % 400 == 0).astype(np.int64)
    noisy = strength * y + np.random.default_rng(strength).normal(size=len(y))
    for cells in (noisy, [f"band {value:.0f}" for value in noisy]):
        found = use(cells, np.arange(len(y)) < 16_000, y)
        assert found.width and "target away" not in found.reason
