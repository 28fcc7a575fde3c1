import pytest

import nodewise as nw
from nodewise.training.adam import Adam
from tests.graphs import communities, read

GRAPH = read(*communities()[:2])


class Killed(BaseException):
    pass


@pytest.fixture
def steps(monkeypatch):
    """Counts optimiser steps, and stops the run at step ``steps["fatal"]``."""
    seen, step = {"made": 0, "fatal": None}, Adam.step

    def counted(self):
        seen["made"] += 1
        if seen["made"] == seen["fatal"]:
            raise Killed
        step(self)

    monkeypatch.setattr(Adam, "step", counted)
    return seen


def saved(path, **options):
    nw.NodeClassifier(checkpoint_every=0, **options).fit(GRAPH, "label").save(path)
    return path.read_bytes()


@pytest.mark.parametrize(
    "options",
    [
        {"model": "sage", "epochs": 9},
        {"model": "gat", "epochs": 3, "batch_size": 8},
        {"model": "auto", "epochs": 4, "batch_size": 32, "effort": "fast"},
    ],
    ids=lambda options: options["model"],
)
def test_a_stopped_run_resumes_to_the_same_model(tmp_path, steps, options):
    unbroken = saved(tmp_path / "model", **options)
    total, options = steps["made"], options | {"checkpoint": tmp_path / "kept"}
    steps.update(made=0, fatal=total // 2)
    with pytest.raises(Killed):
        saved(tmp_path / "model", **options)
    assert saved(tmp_path / "model", **options) == unbroken
    assert total < steps["made"] <= total + 2  # only the interrupted step was made again


def test_other_jobs_checkpoints_are_not_used_and_damaged_ones_are_named(tmp_path, capsys):
    options = {"model": "sage", "epochs": 3, "checkpoint": tmp_path / "kept", "verbose": True}
    saved(tmp_path / "model", **options)
    (first,) = (tmp_path / "kept").iterdir()
    other = saved(tmp_path / "model", lr=0.1, **options)
    assert "other data or options" in capsys.readouterr().err
    assert other == saved(tmp_path / "model", lr=0.1, **options | {"checkpoint": None})
    first.write_bytes(first.read_bytes()[:-900] + bytes(900))
    with pytest.raises(nw.InputError, match=f"{first.name} is damaged"):
        saved(tmp_path / "model", **options)
    with pytest.raises(nw.InputError, match=r"not a folder\. Set --checkpoint"):
        saved(tmp_path / "model", **options | {"checkpoint": first})


def test_a_short_run_writes_none(tmp_path):
    nw.NodeClassifier(model="gcn", epochs=3, checkpoint=tmp_path / "kept").fit(GRAPH, "label")
    assert not list(tmp_path.iterdir())
