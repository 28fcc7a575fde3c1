"""What each process runs under torchrun. Alone, it gives the results to compare with."""

import os
import signal
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np

import nodewise as nw
from nodewise.cli import main
from nodewise.training.adam import Adam
from nodewise.training.team import joined

# Batches of 7 split unevenly; with batches of 1, or a single validation node, a process has none.
CASES = {
    "sage": {"model": "sage", "batch_size": 7, "fanout": 3, "split": "none"},
    "gat": {"model": "gat", "batch_size": 1, "split": "part"},
    "typed gcn": {"model": "gcn", "batch_size": 15, "fanout": 3, "split": "none"},
}
FIT = (
    "fit --graph store --target label --split none --model sage --epochs 3 --batch-size 8"
    " --checkpoint-every 0"
)


def results():
    found, step = {}, Adam.step
    for name, options in CASES.items():
        gradients, store = [], "tables" if name.startswith("typed") else "store"

        def recorded(self, gradients=gradients):
            gradients.append(np.concatenate([p.grad.numpy().ravel() for p in self.parameters]))
            step(self)

        with patch.object(Adam, "step", recorded):
            model = nw.NodeClassifier(epochs=1, **options).fit(store, "label")
        (curve,) = model.fitted_.curves[name]
        found[f"{name} gradients"] = np.concatenate(gradients)
        found[f"{name} steps"], found[f"{name} curve"] = len(gradients), list(curve.values())
        found[f"{name} outputs"] = model.fitted_.outputs
        found[f"{name} one"] = model.predict_table(store, only=["n3"])["confidence"]
    return found


def command(words):
    try:
        main(words.split())
    except SystemExit as ended:
        return ended.code


def run_as_a_team():
    """The second process is killed in the first attempt's second epoch."""
    rank, first_attempt = int(os.environ["RANK"]), os.environ["TORCHELASTIC_RESTART_COUNT"] == "0"
    made, step = [], Adam.step

    def fatal(self):
        made.append(self)
        if first_attempt and rank == 1 and len(made) == 10:
            os.kill(os.getpid(), signal.SIGKILL)
        step(self)

    with joined():
        with patch.object(Adam, "step", fatal):
            assert command(f"{FIT} --out resumed") == 0
        Path(f"steps{rank}").write_text(str(len(made)))
        assert command(f"{FIT} --out unbroken") == 0
        assert command("predict unbroken --graph store --out shared.csv") == 0
        assert command("predict unbroken --graph store --out shared.csv") == 2
        assert command(f"{FIT} --out never --seed {rank}") == 2
        np.savez(f"rank{rank}", **results())


if __name__ == "__main__":
    sys.exit(run_as_a_team())
