"""A line that follows a file being written beside the interface."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from leftatrium.slicer_app.panels import widgets


class WritingStatus:
    def __init__(self, changed: Callable[[], None]) -> None:
        self.label = widgets.label()
        self._changed = changed
        self._work: tuple[Future[Any], Callable[[Any], str]] | None = None
        self._timer = widgets.timer(1, lambda: self._poll(widgets.LONGEST_WAIT_S))

    @property
    def busy(self) -> bool:
        return self._work is not None

    def follow(self, future: Future[Any], text: str, done_text: Callable[[Any], str]) -> None:
        self._work = future, done_text
        widgets.say(self.label, text)
        self._timer.start()
        self._changed()

    def finish(self) -> None:
        """Waits, so that closing Slicer does not lose the file."""
        self._poll(None)

    def _poll(self, wait_s: float | None) -> None:
        if self._work is None or not wait([self._work[0]], wait_s).done:
            return
        self._timer.stop()
        (future, done_text), self._work = self._work, None
        widgets.say(self.label, "")
        self._changed()
        with widgets.errors_shown():
            widgets.say(self.label, done_text(future.result()))
