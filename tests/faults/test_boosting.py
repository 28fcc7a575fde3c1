"""Trees on macOS, simulated with Linux's loader and a LightGBM whose OpenMP runtime is missing."""

import shutil
import sys
from pathlib import Path

import lightgbm
import numpy as np
import pytest
import threadpoolctl

from nodewise.members import boosting

linux = pytest.mark.skipif(sys.platform != "linux", reason="it edits a Linux library")
RUNTIME, RENAMED = "libgomp.so.1", "libgone.so.1"


@pytest.fixture
def job():
    x = np.random.default_rng(0).normal(size=(400, 5)).astype(np.float32)
    labels = [[x[:300, k] > 0, x[300:, k] > 0] for k in range(2)]
    settings = {"objective": "binary", "verbosity": -1, "deterministic": True, "num_threads": 2}
    return boosting.Job(settings | {"force_col_wise": True}, [x[:300], x[300:]], labels, [9, 5])


@pytest.fixture
def mac(tmp_path, monkeypatch):
    """The folder that stands for torch's libraries. It starts empty."""
    package = shutil.copytree(Path(lightgbm.__file__).parent, tmp_path / "site/lightgbm")
    (library,) = package.rglob("lib_lightgbm.so")
    library.write_bytes(library.read_bytes().replace(RUNTIME.encode(), RENAMED.encode()))
    folder = tmp_path / "lib"
    folder.mkdir()
    monkeypatch.syspath_prepend(package.parent)
    monkeypatch.setattr(boosting, "_APART", True)
    monkeypatch.setattr(boosting, "_SEARCH_PATH", "LD_LIBRARY_PATH")
    monkeypatch.setattr(boosting, "_runtime_folder", lambda: folder)
    boosting.unavailable.cache_clear()
    yield folder
    boosting.unavailable.cache_clear()


def lend_runtime(folder):
    loaded = (Path(library["filepath"]) for library in threadpoolctl.threadpool_info())
    (folder / RENAMED).symlink_to(next(path for path in loaded if path.name.startswith("libgomp")))


@linux
def test_without_a_runtime_of_its_own_it_trains_the_same_trees_on_torchs(mac, job):
    lend_runtime(mac)
    assert boosting.unavailable() is None
    assert list(boosting.train(job)) == list(boosting._train_here(job))


@linux
def test_no_second_runtime_is_loaded(mac, job, tmp_path, monkeypatch):
    """The machine has a runtime too, as with Homebrew. Loading it, or a package that brings
    one, ends the process here as it would there."""
    lend_runtime(mac)
    (tmp_path / "brew").mkdir()
    (tmp_path / "brew" / RENAMED).write_bytes(b"not a library")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path / "brew"))
    for name in ("torch", "sklearn"):
        (tmp_path / f"site/{name}.py").write_text("import os; os.abort()")
    monkeypatch.setitem(sys.modules, "lightgbm", None)  # nor may this process import LightGBM
    assert len(list(boosting.train(job))) == 2


@linux
def test_with_no_runtime_at_all_it_says_why(mac):
    assert RENAMED in boosting.unavailable()
    assert "brew install libomp" in boosting.unavailable()


@linux
def test_a_crash_is_a_reason_too(mac, tmp_path):
    (tmp_path / "site/lightgbm/__init__.py").write_text("import os; os.kill(os.getpid(), 9)")
    assert "status -9" in boosting.unavailable()


def test_torchs_folder_is_the_one_with_its_libraries():
    assert list(boosting._runtime_folder().glob("*torch_cpu*"))
