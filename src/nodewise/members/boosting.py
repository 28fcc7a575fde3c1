"""Training with LightGBM: in this process, or on macOS in another.

There LightGBM needs an OpenMP runtime that it does not bring. Without Homebrew's it cannot load,
and with Homebrew's it crashes beside the one that torch brings. The loader reads its search path
only when a process starts, so a new one is pointed at torch's runtime, and imports no other.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

_APART = sys.platform == "darwin"
_SEARCH_PATH = "DYLD_LIBRARY_PATH"
# LightGBM imports these if it can, which is slow, and scikit-learn brings a third runtime.
_PARTNERS = ("sklearn", "pandas", "matplotlib", "pyarrow", "dask")


class Job(NamedTuple):
    """Boosters that share their tables.

    Attributes:
        tables: the training rows, and perhaps validation rows to stop on.
        labels: for each booster, the labels of each table.
        rounds: for each booster, the most rounds.
        offsets: for each table, raw scores that the trees add to, if any.
        weights: of each table's rows.
    """

    settings: dict[str, Any]
    tables: Sequence[np.ndarray]
    labels: Sequence[Sequence[np.ndarray]]
    rounds: Sequence[int]
    patience: int = 30
    offsets: Sequence[np.ndarray] = ()
    weights: Sequence[np.ndarray | None] = (None, None)


def train(job: Job) -> Iterator[str]:
    """Each booster as LightGBM's text, up to its best round."""
    return _train_apart(job) if _APART else _train_here(job)


@cache
def unavailable() -> str | None:
    """Why trees cannot be trained on this machine, if they cannot."""
    table = np.arange(8.0).reshape(4, 2)
    try:
        list(train(Job({"verbosity": -1, "num_threads": 1}, [table], [[np.arange(4.0)]], [1])))
    except (ImportError, OSError) as error:
        cause = str(error).partition("\n")[0]
        advice = " Installing OpenMP may help: brew install libomp." if _APART else ""
        return f"LightGBM does not load on this machine ({cause}).{advice}"
    return None


def _train_here(job: Job) -> Iterator[str]:
    import lightgbm

    # Binned once, for every booster.
    pairs = zip(job.tables, job.weights, strict=False)
    training, *held = (lightgbm.Dataset(table, weight=weights) for table, weights in pairs)
    for data, offsets in zip((training, *held), job.offsets, strict=False):
        data.set_init_score(offsets)
    for labels, rounds in zip(job.labels, job.rounds, strict=True):
        for data, values in zip((training, *held), labels, strict=True):
            data.set_label(values)
        stop: list[Any] = [lightgbm.early_stopping(job.patience, verbose=False)] if held else []
        booster = lightgbm.train(
            job.settings, training, rounds, held, keep_training_booster=True, callbacks=stop
        )
        yield booster.model_to_string()


def _train_apart(job: Job) -> Iterator[str]:
    folders = filter(None, [str(_runtime_folder()), os.environ.get(_SEARCH_PATH)])
    paths = {_SEARCH_PATH: os.pathsep.join(folders), "PYTHONPATH": os.pathsep.join(sys.path)}
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__],
        input=pickle.dumps(job),
        capture_output=True,
        env=os.environ | paths,
    )
    if child.returncode:
        raise ChildProcessError(f"LightGBM's process ended with status {child.returncode}")
    answer = pickle.loads(child.stdout)
    if isinstance(answer, Exception):
        raise answer
    yield from answer


def _runtime_folder() -> Path:
    torch = find_spec("torch")
    assert torch and torch.origin
    return Path(torch.origin).with_name("lib")


def _answer_parent() -> None:
    parent, sys.stdout = sys.stdout.buffer, sys.stderr  # LightGBM prints its warnings
    sys.modules.update(dict.fromkeys(_PARTNERS))  # type: ignore[arg-type]
    job = pickle.load(sys.stdin.buffer)
    try:
        pickle.dump(list(_train_here(job)), parent)
    except (ImportError, OSError, MemoryError) as error:
        pickle.dump(error, parent)
    parent.flush()


if __name__ == "__main__":
    _answer_parent()
