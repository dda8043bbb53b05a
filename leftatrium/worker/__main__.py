"""The worker process. It exits at once when its standard input closes."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import shutil
import sys
import threading
import traceback
from pathlib import Path
from typing import Any

import numpy as np

from leftatrium.errors import explain
from leftatrium.models.memory import prefer_huge_pages
from leftatrium.worker.protocol import ARRAYS_NAME, REPLY_MARK


def main(folder: Path) -> None:
    jobs: queue.Queue[dict[str, Any]] = queue.Queue()
    # On Windows, loading a DLL hangs while another thread waits on standard input itself.
    requests = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_listen, args=(requests, jobs, folder), daemon=True).start()
    prefer_huge_pages()
    # The wait for torch passes while the user picks a volume. A job reports any failure.
    with contextlib.suppress(Exception):
        import leftatrium.worker.tasks  # noqa: F401
    while True:
        job = jobs.get()
        try:
            _reply(result=_run(job, folder))
        except Exception as error:
            message = explain(error)
            _reply(error=message or f"The run failed: {error!r}", trace=traceback.format_exc())


def _listen(requests: int, jobs: queue.Queue[dict[str, Any]], folder: Path) -> None:
    try:
        with os.fdopen(requests, "rb") as lines:
            for line in lines:
                jobs.put(json.loads(line))
    finally:
        # The caller has cancelled, quit or died.
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)


def _reply(**message: Any) -> None:
    sys.stdout.buffer.write(b"\n" + REPLY_MARK + json.dumps(message).encode() + b"\n")
    sys.stdout.buffer.flush()


def _run(job: dict[str, Any], folder: Path) -> dict[str, Any]:
    from leftatrium.worker.tasks import TASKS

    outcome = TASKS[job["task"]](job, folder, lambda done, step: _reply(progress=[done, step]))
    arrays = {key: value for key, value in outcome.items() if isinstance(value, np.ndarray)}
    np.savez(folder / ARRAYS_NAME, **arrays)  # type: ignore[arg-type]
    return {key: value for key, value in outcome.items() if key not in arrays}


if __name__ == "__main__":
    main(Path(sys.argv[1]))
