"""The annotators' section: saving training cases, and walking through a folder of scans."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

import slicer

from leftatrium.errors import InputError, explain
from leftatrium.review.records import ACCEPTED, REJECTED, UNREVIEWED, tally
from leftatrium.slicer_app.logic import SegmentationLogic
from leftatrium.slicer_app.panels import widgets
from leftatrium.slicer_app.panels.background import WritingStatus
from leftatrium.slicer_app.panels.fine_tuning import FineTuningRow
from leftatrium.slicer_app.panels.run import RunSection, ensure_installed
from leftatrium.slicer_app.walk import Walk

_AUTOSAVE_MS = 500


class AnnotationSection:
    def __init__(
        self,
        layout: widgets.Widget,
        logic: SegmentationLogic,
        changed: Callable[[], None],
        run: RunSection,
    ) -> None:
        self._logic, self._changed, self._run = logic, changed, run
        self.walk: Walk | None = None
        self._moving = False
        self.box, form = widgets.section(layout, "Training cases and review", collapsed=True)
        self.data_set = widgets.path_edit(
            "Where training cases are written, without patient details."
        )
        self.data_set.connect(
            "currentPathChanged(QString)", lambda path: logic.configure(data_set=path)
        )
        tip = "Write the scan and the mask as it is now. Saving again replaces that case."
        self.save = widgets.button("Save as training case", tip, self._save_case)
        self.saving = WritingStatus(self._lock_while_saving)
        self.scan_folder = widgets.path_edit(
            "A folder of scan files or DICOM folders to go through."
        )
        self.scan_folder.connect(
            "currentPathChanged(QString)", lambda path: logic.configure(scan_folder=path)
        )
        self.start = widgets.button(
            "Start review", "Open the folder where you left off.", self._start_or_finish
        )
        self.previous = widgets.button(
            "Previous", "Save, and open the scan before.", lambda: self._step(-1)
        )
        self.next = widgets.button("Next", "Save, and open the scan after.", lambda: self._step(1))
        self.accept = widgets.button(
            "Accept", "The mask is right as it is now.", lambda: self._judge(ACCEPTED)
        )
        self.reject = widgets.button(
            "Reject", "Keep this scan out of the data set.", lambda: self._judge(REJECTED)
        )
        self.accept.checkable = self.reject.checkable = True
        self.place = widgets.label()
        self.problem = widgets.label(alert=True)
        form.addRow("Data set:", self.data_set)
        form.addRow(self.save)
        form.addRow(self.saving.label)
        form.addRow("Scans:", self.scan_folder)
        form.addRow(self.start)
        form.addRow(self.place)
        form.addRow(self.problem)
        form.addRow(widgets.row(self.previous, self.accept, self.reject, self.next))
        self.fine_tuning = FineTuningRow(form, logic, changed)
        self._timer = widgets.timer(_AUTOSAVE_MS, self.save_drafts, once=True)

    def refresh(self) -> None:
        settings = self._logic.settings
        widgets.set_path(self.data_set, settings.data_set)
        widgets.set_path(self.scan_folder, settings.scan_folder)
        self.save.enabled = self._logic.result is not None
        self._show_walk()
        self.fine_tuning.refresh()
        if self.walk is not None and not self._timer.active:
            self._timer.start()

    def save_drafts(self) -> None:
        if self.walk is None or self._moving:
            return
        try:
            self.walk.save_drafts()
            widgets.say(self.problem, "")
        except (InputError, OSError) as error:
            first_failure = not self.problem.text
            message = f"Your edits are not being saved. {explain(error) or error}"
            widgets.say(self.problem, message)
            # The annotator is in Segment Editor, and cannot see this panel.
            if first_failure:
                with widgets.errors_shown():
                    raise InputError(message) from error
        self._show_walk()

    def finish(self, *, even_if_unsaved: bool = False) -> None:
        """End the walk. The open case stays in the scene."""
        self._timer.stop()
        self.saving.finish()
        if self.walk is not None and even_if_unsaved:
            with widgets.errors_shown():
                self.walk.save()
        elif self.walk is not None:
            self.walk.save()
        self.walk = None

    def _show_walk(self) -> None:
        walk = self.walk
        self.start.text = "Finish review" if walk else "Start review"
        self.data_set.enabled = self.scan_folder.enabled = walk is None
        self.previous.enabled = walk is not None and walk.position > 0
        self.next.enabled = walk is not None and walk.position < len(walk.scans) - 1
        self.accept.enabled = self.reject.enabled = walk is not None and walk.volume is not None
        state = walk.states[walk.position] if walk else UNREVIEWED
        self.accept.checked, self.reject.checked = state == ACCEPTED, state == REJECTED
        text = ""
        if walk is not None:
            name = walk.scans[walk.position][0]
            text = f"Scan {walk.position + 1} of {len(walk.scans)}, {name}: {state}."
            text += f"\nIn all: {tally(walk.states)}."
        widgets.say(self.place, text)

    def _data_set(self) -> Path:
        if not self._logic.settings.data_set:
            raise InputError("Choose a data-set folder first.")
        return Path(self._logic.settings.data_set)

    def _save_case(self) -> None:
        widgets.say(self.saving.label, "")
        if ensure_installed():
            work = self._logic.start_saving_case(self._data_set())
            self.saving.follow(work, "Saving the case…", lambda name: f"Last saved: {name}.")

    def _lock_while_saving(self) -> None:
        """Nothing else may change or read the data set meanwhile."""
        self.box.enabled = not self.saving.busy

    def _start_or_finish(self) -> None:
        if self.walk is not None:
            self.finish()
            self._changed()
        elif not self._logic.settings.scan_folder:
            raise InputError("Choose a folder of scans first.")
        elif ensure_installed():
            self.walk = Walk(self._logic, Path(self._logic.settings.scan_folder), self._data_set())
            self._step(0)

    def _step(self, offset: int) -> None:
        assert self.walk is not None
        # While nodes come and go, the scene holds only part of a case.
        self._moving = True
        try:
            with slicer.util.WaitCursor():
                self.walk.go(self.walk.position + offset)
        finally:
            self._moving = False
            self._changed()
        if self._logic.result is None:
            self._run.start()

    def _judge(self, verdict: str) -> None:
        assert self.walk is not None
        taken_back = self.walk.states[self.walk.position] == verdict
        try:
            with slicer.util.WaitCursor():
                self.walk.judge(UNREVIEWED if taken_back else verdict)
        finally:
            self._changed()
