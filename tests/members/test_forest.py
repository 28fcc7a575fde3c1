import lightgbm
import numpy as np
import pytest

from nodewise.members.forest import MOST_LEAVES, Forest


def trained(settings, count=1500):
    """Blanks tell in the first column, and the last has none until prediction."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(count, 4)).round(1).astype(np.float32)
    y = (x.sum(1) + rng.normal(size=count) > 0).astype(int)
    x[rng.random(count) < 0.1 + 0.3 * y, 0] = x[rng.random(count) < 0.2, 1] = np.nan
    y += (x[:, 2] > 1) * ("num_class" in settings)
    settings = {"num_leaves": MOST_LEAVES, "min_data_in_leaf": 2, "verbosity": -1} | settings
    booster = lightgbm.train(settings | {"num_threads": 1}, lightgbm.Dataset(x, y), 12)
    x[::7, 3] = np.nan
    return booster, x


@pytest.mark.parametrize(
    "settings",
    [
        {"objective": "binary"},
        {"objective": "multiclass", "num_class": 4},  # the last class has trees of one leaf
        {"objective": "regression"},
        {"objective": "regression", "min_gain_to_split": 1e9},
    ],
)
def test_it_gives_lightgbms_scores_exactly(settings):
    booster, x = trained(settings)
    forest = Forest(booster.model_to_string())
    expected = booster.predict(x, raw_score=True, num_threads=1).reshape(len(x), -1)
    assert forest.rounds == booster.current_iteration()
    for count in (0, 1, 257, len(x)):
        np.testing.assert_array_equal(forest(x[:count]), expected[:count])


def test_trees_that_do_not_fit_their_table_are_refused():
    booster, x = trained({"objective": "binary"})
    with pytest.raises(IndexError, match="columns"):
        Forest(booster.model_to_string())(x[:, :2])
    with pytest.raises(ValueError, match="incomplete"):
        Forest(booster.model_to_string().replace("split_feature=", "split_feature=0 ", 1))
