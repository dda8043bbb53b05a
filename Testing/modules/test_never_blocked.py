"""However a run ends, no process or temporary file stays behind, and the next run works."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import slicer

from helpers import ROOT
from slicer_host.scene import open_ct

pytestmark = [pytest.mark.slicer, pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")]


def workers(folder):
    """The launcher and the real worker of this test, by the folder on their command lines."""
    found = []
    for entry in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            words = entry.read_bytes()
        except OSError:
            continue
        if b"leftatrium.worker" in words and bytes(folder) in words:
            found.append(int(entry.parent.name))
    return sorted(found)


@pytest.fixture
def launcher(tmp_path, monkeypatch):
    """Like PythonSlicer, a parent that stays between Slicer and Python. It also prints junk."""
    path = tmp_path / "PythonSlicer"
    path.write_text(
        f"#!/bin/sh\nprintf '\\377\\376\\000 junk'\n{shlex.quote(sys.executable)} \"$@\"\nexit $?\n"
    )
    path.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(path))


@pytest.fixture
def running(launcher, desktop, laa, temporary_folder):
    open_ct(laa)
    desktop.wait_until(lambda: len(workers(temporary_folder)) == 2)
    desktop.click(laa.run.apply)
    assert laa.logic.busy
    assert laa.run.progress.visible
    return laa


@pytest.mark.parametrize("ending", ["cancel", "close the scene", "delete the volume", "quit"])
def test_ending_a_run(desktop, running, temporary_folder, ending):
    {
        "cancel": lambda: desktop.click(running.run.cancel_button),
        "close the scene": desktop.close_scene,
        "delete the volume": lambda: slicer.mrmlScene.RemoveNode(running.logic.volume),
        "quit": desktop.quit,
    }[ending]()
    desktop.wait_until(lambda: not running.logic.busy and not workers(temporary_folder))
    assert list(temporary_folder.iterdir()) == []
    assert slicer.util.getNodesByClass("vtkMRMLSegmentationNode") == []
    panel = desktop.select("LAASegmentation")
    open_ct(panel)
    desktop.apply(panel)
    assert panel.logic.result is not None


@pytest.mark.parametrize(("how", "cause"), [("SIGKILL", "out of memory"), ("SIGSEGV", "crashed")])
def test_a_dead_worker_is_explained(desktop, running, temporary_folder, how, cause):
    python = next(
        pid
        for pid in workers(temporary_folder)
        if b"PythonSlicer" not in Path(f"/proc/{pid}/cmdline").read_bytes()
    )
    os.kill(python, getattr(signal, how))
    desktop.wait_until(lambda: running.run.problem.text)
    assert cause in running.run.problem.text
    assert list(temporary_folder.iterdir()) == []
    desktop.apply(running)
    assert running.logic.result is not None


def test_the_worker_cleans_up_after_a_killed_caller(desktop, temporary_folder):
    script = (
        "import os; from helpers import small_mri; from leftatrium.worker.client import Worker;"
        "job = dict(structure='la', model=None, device='cpu'); worker = Worker();"
        "worker.submit('segment', small_mri().image, **job); worker.poll();"
        "print(os.listdir(os.environ['TMPDIR']), flush=True); os.kill(os.getpid(), 9)"
    )
    environment = os.environ | {
        "TMPDIR": str(temporary_folder),
        "PYTHONPATH": f"{ROOT}:{ROOT / 'Testing'}",
    }
    assert (
        b"leftatrium-"
        in subprocess.run(
            [sys.executable, "-c", script], env=environment, capture_output=True
        ).stdout
    )
    desktop.wait_until(lambda: not workers(temporary_folder))
    assert list(temporary_folder.iterdir()) == []


def test_the_worker_stays_warm_between_runs(desktop, laa, temporary_folder):
    open_ct(laa)
    before = workers(temporary_folder)
    desktop.apply(laa)
    desktop.apply(laa)
    assert workers(temporary_folder) == before != []
    assert list(temporary_folder.glob("*/*")) == []
