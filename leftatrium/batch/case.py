"""The work on one case. It is the same on this machine and on a cluster."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leftatrium import __version__
from leftatrium.batch.cohort import Case
from leftatrium.errors import InputError, explain
from leftatrium.models.card import model_checksum, model_folder, weights_checksum

if TYPE_CHECKING:
    from leftatrium.imaging.volume import Volume
    from leftatrium.measure.devices import DeviceSize
    from leftatrium.report.cases import Outlined

Cells = dict[str, Any]
DONE, FAILED, PENDING = "done", "failed", "not run"


@dataclass(frozen=True)
class Settings:
    structure: str
    model: Path | None
    device: str
    sizes: list[DeviceSize]
    reports: bool

    def identity(self) -> dict[str, Any]:
        """All that may change a result."""
        return {
            "structure": self.structure,
            "version": __version__,
            "model": model_checksum(self.structure, self.model),
            "table of sizes": [list(dataclasses.astuple(size)) for size in self.sizes],
        }


@dataclass(frozen=True)
class Task:
    case: Case
    settings: Settings
    identity: dict[str, Any]
    mask: Path
    # The atrium and vein beside an appendage, for measuring its mask again after an edit.
    context: Path
    report: Path | None


def process(task: Task) -> Cells:
    """The case's cells of the table. Whatever goes wrong costs this one row."""
    notes: list[str] = []
    try:
        return _process(task, notes)
    except Exception as error:
        # The text of an unforeseen error may quote a file's header.
        reason = explain(error) or f"An unexpected {type(error).__name__} stopped this case."
        return failure(" ".join([*notes, reason]))


def failure(reason: str) -> Cells:
    return {"status": FAILED, "reason": " ".join(reason.split())}


def _process(task: Task, notes: list[str]) -> Cells:
    from leftatrium.imaging.reading import read_source
    from leftatrium.imaging.segmentation import POOR_BELOW
    from leftatrium.measure.structures import measure
    from leftatrium.report.figures import withheld_lines
    from leftatrium.report.spreadsheet import figure_cells

    case, settings = task.case, task.settings
    if case.problem:
        raise InputError(case.problem)
    if settings.identity() != task.identity:
        raise InputError("The worker has another model or release than the batch began with.")
    source = read_source(case.image, series=case.series, phase=case.phase, note=notes.append)
    outlined = _outline(task, source.scan)
    figures = measure(settings.structure, outlined.masks, source.scan, settings.sizes)
    warnings, confidence = [*notes, *outlined.warnings], outlined.confidence
    if task.report:
        from leftatrium.report.page import write_report

        weights = weights_checksum(model_folder(settings.structure, settings.model))
        about = outlined.about(case.name, source.description, notes, weights=weights)
        write_report(task.report, source.scan, outlined.masks.as_labels(), figures, about)
    return figure_cells(figures) | {
        "status": DONE,
        "mask_state": outlined.state,
        "confidence": confidence,
        "poor": None if confidence is None else "yes" if confidence < POOR_BELOW else "no",
        "warnings": " ".join([*warnings, *figures.warnings, *withheld_lines(figures.withheld)]),
    }


def _outline(task: Task, scan: Volume) -> Outlined:
    from leftatrium.imaging.fiducial_files import read_fiducials
    from leftatrium.imaging.stamp import Stamp, is_untouched
    from leftatrium.imaging.writing import write_volumes
    from leftatrium.report.cases import Outlined

    settings, is_appendage = task.settings, task.settings.structure == "laa"
    if not task.mask.exists() or is_untouched(task.mask):
        from leftatrium.segmenting import segment

        points = (
            read_fiducials(task.case.fiducials) if is_appendage and task.case.fiducials else None
        )
        result = segment(
            settings.structure, scan, points, model=settings.model, device=settings.device
        )
        # Asked again, since someone may have saved an edit in the meantime.
        if not task.mask.exists() or is_untouched(task.mask):
            volumes = {task.mask: result.mask} | (
                {task.context: result.cropped} if is_appendage else {}
            )
            write_volumes(volumes, str(Stamp.of(result.mask, scan, result.confidence)))
            return Outlined.predicted(result)
    edited = Outlined.read(task.mask, settings.structure, None, scan)
    if not task.context.exists():
        return edited
    return dataclasses.replace(edited, masks=edited.masks.with_neighbours_from(task.context))
