"""Signals, streams that fail, leftovers and a lack of memory."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch

from nodewise import InputError, cli
from nodewise.files.atomic import check_folder
from nodewise.files.staging import recover
from nodewise.training import progress

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses Linux's devices")
COMMAND = [sys.executable, "-m", "nodewise"]
WRITING = """
import sys, time
from nodewise.cli.process import run_as_process
from nodewise.files.atomic import whole_folder

def command():
    with whole_folder(sys.argv[1]) as draft:
        (draft / "predictions.csv").write_text("half")
        print("writing")
        time.sleep(60)

run_as_process(command)
"""


@pytest.fixture
def writing(tmp_path):
    """A command in the middle of writing a run."""
    command = [sys.executable, "-c", WRITING, tmp_path / "run"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"writing\n"
        yield process
        process.kill()


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_request_to_stop_leaves_nothing(writing, tmp_path, name):
    number = getattr(signal, name)
    if signal.getsignal(number) == signal.SIG_IGN:
        pytest.skip("the tests run under nohup")
    writing.send_signal(number)
    assert writing.wait(30) == -number
    assert not list(tmp_path.iterdir())


def test_the_next_command_removes_what_a_kill_left(writing, tmp_path):
    (tmp_path / "run").mkdir()  # the draft lies beside it
    check_folder(tmp_path / "run")
    assert len(list(tmp_path.iterdir())) == 2
    writing.kill()
    writing.wait(30)
    check_folder(tmp_path / "run")
    assert list(tmp_path.iterdir()) == [tmp_path / "run"]


def test_an_empty_stage_goes_once_it_cannot_be_starting(tmp_path):
    (stage := tmp_path / ".nodewise-0.partial").mkdir()
    recover(tmp_path)
    assert stage.exists()
    os.utime(stage, (time.time() - 120,) * 2)
    recover(tmp_path)
    assert not stage.exists()


@pytest.mark.parametrize(
    ("redirection", "status", "message"),
    [(">/dev/full", 2, "No space left"), (">&-", 0, ""), (">/dev/full 2>&1", 2, "")],
)
def test_a_full_or_closed_stdout_gives_no_traceback(redirection, status, message):
    shell = ["sh", "-c", f'"$@" {redirection}', "sh", *COMMAND, "--version"]
    ended = subprocess.run(shell, capture_output=True, text=True, timeout=60)
    assert ended.returncode == status
    assert message in ended.stderr
    assert len(ended.stderr.splitlines()) == bool(message)


def test_a_reader_that_has_left_is_no_failure():
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run([*COMMAND, "--help"], stdout=writer, stderr=subprocess.PIPE, timeout=60)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (0, b"")


@pytest.mark.parametrize("library", [np, torch])
def test_running_out_of_memory_says_what_to_do(monkeypatch, capsys, library):
    monkeypatch.setattr(cli, "application", lambda: library.empty(1 << 55))
    with pytest.raises(SystemExit, match="2"):
        cli.main([])
    message = capsys.readouterr().err
    assert "not enough memory" in message
    assert "--memory" in message


def test_a_file_too_large_to_read_is_not_called_damaged(monkeypatch, capsys):
    def read():
        raise InputError("It may be damaged.") from MemoryError()

    monkeypatch.setattr(cli, "application", read)
    with pytest.raises(SystemExit, match="2"):
        cli.main([])
    assert "not enough memory" in capsys.readouterr().err


def test_a_fault_of_ours_is_not_called_a_lack_of_memory(monkeypatch):
    monkeypatch.setattr(cli, "application", lambda: torch.ones(2) @ torch.ones(3))
    with pytest.raises(RuntimeError):
        cli.main([])


def test_a_long_fit_writes_a_line_now_and_then_to_a_log(monkeypatch, capsys):
    clock = iter([0, 5, 12, 20, 45])
    monkeypatch.setattr(progress.time, "monotonic", lambda: next(clock))
    with progress.progress_bar(True) as report:
        for done in range(4):
            report("gcn", done, 4)
    monkeypatch.undo()
    assert capsys.readouterr().err == "gcn: 25%, after 12 s\ngcn: 75%, after 45 s\n"
