"""The caller's side of the worker. It is polled, because Python threads starve inside Slicer."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import subprocess
import sys
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import numpy as np

from leftatrium.errors import InputError
from leftatrium.imaging.volume import Volume
from leftatrium.worker.protocol import ARRAYS_NAME, REPLY_MARK, SCAN_NAME, Outcome

NO_CONSOLE_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)
_PATIENCE_S, _POLL_S = 0.7, 0.02
_KEPT_OUTPUT_BYTES = 2000
# As Python, a launcher and Windows report them.
_KILLED = (-9, 137, 247, 0xC0000017)
_CRASHED = (-11, -6, -4, 139, 134, 132, 245, 250, 252, 0xC0000005, 0xC000001D, 0xC0000409)


class WorkerError(InputError):
    """The job failed, or the worker died."""


class Worker:
    """Runs one job at a time. After a cancel or a crash, the next job starts a new process."""

    def __init__(self) -> None:
        self.progress = (0.0, "")
        self._process: subprocess.Popen[bytes] | None = None
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._unread = self._chatter = b""
        self.busy = False
        self._thread = ThreadPoolExecutor(1)
        self._sending: Future[None] = Future()
        self._sending.set_result(None)

    def warm_up(self) -> None:
        if self._process is not None and (self.busy or self._process.poll() is None):
            return
        self.stop()
        self._folder = tempfile.TemporaryDirectory(prefix="leftatrium-", ignore_cleanup_errors=True)
        self._process = subprocess.Popen(
            [sys.executable, "-m", "leftatrium.worker", self._folder.name],
            # Python looks for the library here, wherever the extension is installed.
            cwd=Path(__file__).resolve().parents[2],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            creationflags=NO_CONSOLE_WINDOW,
        )
        assert self._process.stdout
        os.set_blocking(self._process.stdout.fileno(), False)

    def submit(self, task: str, scan: Volume | None = None, **job: Any) -> None:
        """Start a job in place of any that is running."""
        if self.busy:
            self.stop()
        self.warm_up()
        self.busy, self.progress = True, (0.0, "Starting")
        # In a thread, since writing a large scan would stall the interface.
        self._sending = self._thread.submit(self._send, job | {"task": task}, scan)

    def _send(self, job: dict[str, Any], scan: Volume | None) -> None:
        assert self._process is not None
        assert self._process.stdin
        self._path(SCAN_NAME).parent.mkdir(mode=0o700, exist_ok=True)
        if scan is not None:
            np.save(self._path(SCAN_NAME), np.ascontiguousarray(scan.voxels))
            job["index_to_lps"] = scan.grid.index_to_lps.tolist()
        # If it has just died, `poll` will say why.
        with contextlib.suppress(OSError):
            self._process.stdin.write(json.dumps(job).encode() + b"\n")

    def poll(self) -> Outcome | None:
        """What the job gave, if it has just finished."""
        if not self.busy or self._process is None or not wait([self._sending], _POLL_S).done:
            return None
        if error := self._sending.exception():
            self.stop()
            message = "The scan could not be handed over: memory or the temporary folder is full."
            raise WorkerError(message) from error
        status = self._process.poll()
        for reply in self._replies():
            if "progress" in reply:
                self.progress = tuple(reply["progress"])
                continue
            self.busy = False
            if "error" in reply:
                logging.getLogger("leftatrium").debug(reply["trace"])
                raise WorkerError(reply["error"])
            with np.load(self._path(ARRAYS_NAME)) as arrays:
                outcome: Outcome = reply["result"] | dict(arrays)
            self._path(ARRAYS_NAME).unlink()
            return outcome
        if status is not None:
            message = _cause_of_death(status, self._chatter + self._unread)
            self.stop()
            raise WorkerError(message)
        return None

    def stop(self) -> None:
        """End the process and any job, and remove its files."""
        wait([self._sending])
        process, self._process, self.busy = self._process, None, False
        self._unread = self._chatter = b""
        if process is not None:
            # Not `kill`: Slicer's Python is a launcher, and its child would live on.
            for pipe in (process.stdin, process.stdout):
                assert pipe
                pipe.close()
            try:
                process.wait(_PATIENCE_S)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        if self._folder is not None:
            self._folder.cleanup()
            self._folder = None

    def _path(self, name: str) -> Path:
        assert self._folder is not None
        return Path(self._folder.name) / name

    def _replies(self) -> list[dict[str, Any]]:
        assert self._process is not None
        assert self._process.stdout
        while chunk := self._process.stdout.read(1 << 16):
            self._unread += chunk
        *lines, self._unread = self._unread.split(b"\n")
        replies = []
        for line in lines:
            if line.startswith(REPLY_MARK):
                replies.append(json.loads(line.removeprefix(REPLY_MARK)))
            elif line.strip():
                self._chatter = (self._chatter + line + b"\n")[-_KEPT_OUTPUT_BYTES:]
        return replies


def _cause_of_death(status: int, output: bytes) -> str:
    if status in _KILLED:
        cause = "was killed, most likely because the computer ran out of memory"
    elif status in _CRASHED:
        cause = "crashed inside a library"
    else:
        cause = f"stopped with exit code {status}"
    last_lines = output.decode(errors="replace").strip().splitlines()[-1:]
    said = "".join(f" Its last words were: {line[:300]}" for line in last_lines)
    return f"The segmentation process {cause}. Nothing in the scene was changed.{said}"
