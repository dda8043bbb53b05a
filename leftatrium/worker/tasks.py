"""The jobs that the worker can do."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from leftatrium.appendage.crf_settings import CRFSettings
from leftatrium.appendage.pipeline import locate_appendage
from leftatrium.files import written_whole
from leftatrium.imaging.grid import Grid
from leftatrium.imaging.segmentation import Progress
from leftatrium.imaging.volume import Volume
from leftatrium.segmenting import segment
from leftatrium.worker.protocol import SCAN_NAME, Outcome, packed

Job = dict[str, Any]


def _scan(job: Job, folder: Path) -> Volume:
    voxels = np.load(folder / SCAN_NAME)
    (folder / SCAN_NAME).unlink()
    return Volume(voxels, Grid(voxels.shape, np.array(job["index_to_lps"])))


def _segment(job: Job, folder: Path, progress: Progress) -> Outcome:
    result = segment(
        job["structure"],
        _scan(job, folder),
        job.get("fiducials_lps_mm"),
        model=job["model"],
        device=job["device"],
        crf=CRFSettings(**job["crf"]) if job.get("crf") else False,
        progress=progress,
    )
    return packed(result)


def _locate(job: Job, folder: Path, progress: Progress) -> Outcome:
    progress(0.2, "Finding the appendage")
    points = locate_appendage(_scan(job, folder), model=job["model"], device=job["device"])
    return {"fiducials_lps_mm": points}


def _fine_tune(job: Job, folder: Path, progress: Progress) -> Outcome:
    """In the private folder, so that a cancelled run leaves no copy of a scan behind."""
    from leftatrium.training.fine_tuning import fine_tune
    from leftatrium.training.job import Job as TrainingJob
    from leftatrium.training.loop import Budget

    notes: list[str] = []
    training = TrainingJob(
        job["structure"],
        [Path(job["data_set"])],
        folder / "model",
        Budget(minutes=job["minutes"]),
        device=job["device"],
        start_from=Path(job["model"]),
    )
    verdict = fine_tune(training, lambda stage, done, _loss: progress(done, stage), notes.append)
    with written_whole(Path(job["output"])) as draft:
        shutil.copytree(training.output, draft, ignore=shutil.ignore_patterns("training"))
    return {"verdict": " ".join([str(verdict), *notes]), "worse": verdict.worse}


TASKS: dict[str, Callable[[Job, Path, Progress], Outcome]] = {
    "segment": _segment,
    "locate": _locate,
    "fine-tune": _fine_tune,
}
