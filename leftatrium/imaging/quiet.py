"""Keeping C++ libraries from printing."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Iterator

# Two threads that swapped standard error at once could leave it shut for good.
_TURN = threading.RLock()


@contextlib.contextmanager
def native_errors_hidden() -> Iterator[None]:
    """ITK's readers print beside the error that they raise, and may quote the file's header."""
    with _TURN, contextlib.ExitStack() as undo:
        # A windowed program may have no standard error at all.
        with contextlib.suppress(OSError):
            kept = os.dup(2)
            undo.callback(os.close, kept)
            undo.callback(os.dup2, kept, 2)
            sink = os.open(os.devnull, os.O_WRONLY)
            os.dup2(sink, 2)
            os.close(sink)
        yield
