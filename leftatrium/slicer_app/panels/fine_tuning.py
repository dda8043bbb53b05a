"""The row that fine-tunes the model on the saved cases."""

from __future__ import annotations

from collections.abc import Callable

import qt

from leftatrium.errors import InputError
from leftatrium.slicer_app.fine_tuning import FineTuning
from leftatrium.slicer_app.logic import SegmentationLogic
from leftatrium.slicer_app.panels import widgets
from leftatrium.slicer_app.panels.run import ensure_installed


class FineTuningRow:
    def __init__(
        self, form: widgets.Widget, logic: SegmentationLogic, changed: Callable[[], None]
    ) -> None:
        self._changed = changed
        self.tuning = FineTuning(logic)
        tip = "Learn from the corrected and accepted cases. The result is used unless it is worse."
        self.start = widgets.button("Fine-tune the model", tip, self._start_or_cancel)
        self.minutes = qt.QDoubleSpinBox()
        self.minutes.minimum, self.minutes.maximum, self.minutes.value = 0.01, 600.0, 10.0
        self.minutes.suffix, self.minutes.toolTip = " min", "How long to train."
        self.progress = qt.QProgressBar()
        self.verdict = widgets.label()
        form.addRow(widgets.row(self.start, self.minutes))
        form.addRow(self.progress)
        form.addRow(self.verdict)
        self._timer = widgets.timer(200, self._poll)

    def refresh(self) -> None:
        worker = self.tuning.worker
        self.start.text = "Cancel fine-tuning" if worker.busy else "Fine-tune the model"
        self.progress.visible = worker.busy
        widgets.show_progress(self.progress, worker.progress)

    def cancel(self) -> None:
        self._timer.stop()
        self.tuning.worker.stop()

    def _start_or_cancel(self) -> None:
        widgets.say(self.verdict, "")
        if self.tuning.worker.busy:
            self.cancel()
        elif ensure_installed():
            self.tuning.start(self.minutes.value)
            self._timer.start()
        self.refresh()

    def _poll(self) -> None:
        try:
            verdict = self.tuning.poll()
        except InputError as error:
            verdict = str(error)
        self.refresh()
        if verdict is not None:
            self._timer.stop()
            widgets.say(self.verdict, verdict)
            self._changed()
