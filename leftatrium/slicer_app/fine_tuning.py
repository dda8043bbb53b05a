"""Fine-tuning on the saved training cases, in a worker of its own so that Apply stays free."""

from __future__ import annotations

import itertools
from pathlib import Path

from leftatrium.errors import InputError
from leftatrium.slicer_app.dependencies import require_dependencies
from leftatrium.slicer_app.logic import SegmentationLogic
from leftatrium.worker.client import Worker


class FineTuning:
    def __init__(self, logic: SegmentationLogic) -> None:
        self._logic = logic
        self.worker = Worker()
        self._output = Path()

    def start(self, minutes: float) -> None:
        """Go on from the chosen model. The new one goes into the data set's `models` folder."""
        require_dependencies()
        if not self._logic.settings.data_set:
            raise InputError("Choose a data-set folder first.")
        data_set = Path(self._logic.settings.data_set).absolute()
        folders = (data_set / "models" / f"tuned-{number}" for number in itertools.count(1))
        self._output = next(folder for folder in folders if not folder.exists())
        self.worker.submit(
            "fine-tune",
            data_set=str(data_set),
            output=str(self._output),
            minutes=minutes,
            **self._logic.model_options(),
        )

    def poll(self) -> str | None:
        """The verdict, once the run has ended. A model that is no worse is then in use."""
        try:
            outcome = self.worker.poll()
        finally:
            if not self.worker.busy:
                self.worker.stop()
        if outcome is None:
            return None
        if outcome["worse"]:
            return f"{outcome['verdict']} The earlier model stays in use."
        self._logic.configure(model=self._output)
        return f"{outcome['verdict']} Now using {self._output}."
