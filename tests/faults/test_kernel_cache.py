import os
import time
from pathlib import Path

import numba
import numpy as np
import pytest

from nodewise.ops import kernel_cache
from nodewise.ops.jit import kernel

ARGUMENTS = (np.int64(3), np.float32(1.5))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("NUMBA_CACHE_LOCATOR_CLASSES", raising=False)
    numba.config.reload_config()
    yield tmp_path / "cache"
    monkeypatch.undo()
    numba.config.reload_config()


def fresh():
    """The kernel as a new process finds it."""

    def double(x):
        return x + x

    return kernel(double)


def run(arguments=ARGUMENTS):
    """How many of the calls compiled. Their results must be right."""
    double = fresh()
    assert [double(x) for x in arguments] == [2 * x for x in arguments]
    return double.stats.cache_misses.total()


def files(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def test_a_second_run_compiles_nothing(folder):
    assert (run(), run(), len(files(folder))) == (2, 0, 2)


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped", "swapped"])
def test_a_damaged_file_is_a_miss_and_is_mended(folder, damage):
    run()
    contents = [path.read_bytes() for path in files(folder)]
    for path, own, other in zip(files(folder), contents, reversed(contents), strict=True):
        flipped = bytearray(own)
        flipped[len(own) // 3] ^= 1
        damaged = {"empty": b"", "cut": own[:-100], "flipped": flipped, "swapped": other}
        path.write_bytes(damaged[damage])
    assert (run(), run()) == (2, 0)


def test_two_first_runs_at_once_keep_their_own_code(folder, monkeypatch):
    """The second runs whole just as the first is about to put its file in place."""
    replace = Path.replace

    def overtaken(draft, path):
        monkeypatch.setattr(Path, "replace", replace)
        assert run(ARGUMENTS[::-1]) == 2
        replace(draft, path)

    monkeypatch.setattr(Path, "replace", overtaken)
    run(ARGUMENTS[:1])
    assert Path.replace is replace
    assert (run(), len(files(folder))) == (0, 2)


def test_a_full_disk_is_harmless_and_leaves_no_draft(folder, monkeypatch):
    def full(path, content):
        path.touch()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    assert (run(), files(folder)) == (2, [])


def test_it_runs_where_no_folder_can_be_written(monkeypatch):
    def refuse(*args, **options):
        raise PermissionError(13, "Permission denied")  # file modes do not stop root

    earlier = fresh()
    monkeypatch.setattr(os, "makedirs", refuse)
    assert earlier(2) == 4
    assert run() == 2


def test_another_release_compiles_again(monkeypatch):
    run()
    monkeypatch.setattr(kernel_cache, "__version__", "99")
    assert run() == 2


def test_files_unused_for_a_month_go_and_those_in_use_stay(folder):
    run(ARGUMENTS[:1])
    (used,) = files(folder)
    stale = [used.with_name(name) for name in ("k.1.nbc", "k.nbi", "k.0af.partial")]
    other = used.with_name("module.pyc")
    for path in (*stale, other, used):
        path.touch()
        os.utime(path, (time.time() - 40 * 86_400,) * 2)
    kernel_cache._remove_unused.cache_clear()
    assert run() == 1
    assert [path.exists() for path in (used, other, *stale)] == [True] * 2 + [False] * 3
