"""A batch's output folder. A case counts as done only once its record is written, which is last."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import json
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from leftatrium.batch.case import DONE, PENDING, Cells, Settings, Task
from leftatrium.batch.cohort import Case
from leftatrium.errors import InputError
from leftatrium.files import DRAFT_PREFIX, files_in, name_key, written_whole
from leftatrium.report.spreadsheet import FIGURE_COLUMNS, write_csv

FORMAT_VERSION = 1
TABLE_NAME = "cohort.csv"
_STATE_COLUMNS = ("status", "reason", "mask_state", "confidence", "poor", "warnings")
_NOT_IN_FILE_NAMES = re.compile(
    r'[\x00-\x1f<>:"/\\|?*]|^\.|^(?=(con|prn|aux|nul|com\d|lpt\d)$)', re.I
)


class OutputFolder:
    def __init__(self, path: Path, settings: Settings) -> None:
        self.path, self._settings = path.absolute(), settings
        self._records = self.path / "records"

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        self._records.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self._records / "lock", timeout=0).acquire()
        except filelock.Timeout:
            raise InputError(f"Another batch is writing to {self.path}.") from None
        with lock:
            self._remove_drafts()
            yield

    def tasks(self, cases: list[Case]) -> list[Task]:
        """Gives each case its files' name, once and for all."""
        identity, marker = self._settings.identity(), self.path / "batch.json"
        fresh = {"format_version": FORMAT_VERSION, "settings": identity, "names": {}}
        stored: dict[str, Any] = _read(marker) if marker.exists() else fresh
        if not stored.keys() >= fresh.keys():
            raise InputError(f"{marker} is damaged.")
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError(f"{self.path} was written by a newer release. Update leftatrium.")
        if changed := [key for key in identity if identity[key] != stored["settings"].get(key)]:
            raise InputError(
                f"{self.path} holds results from another {changed[0]}, and one table never mixes "
                "them. Choose another folder."
            )
        names: dict[str, str] = stored["names"]
        # Files that were here before are nobody's to replace.
        taken = {name_key(name) for name in names.values()} | {
            name_key(file.name).removesuffix(suffix)
            for part, suffix in [("masks", ".nii.gz"), ("reports", ".html")]
            for file in (self.path / part).glob("*")
        }
        for case in cases:
            if case.key not in names:
                names[case.key] = _free_name(case, taken)
                taken.add(name_key(names[case.key]))
        _write(marker, stored)
        return [self._task(case, Path(names[case.key]).name, identity) for case in cases]

    def is_done(self, task: Task) -> bool:
        return self._cells(task)["status"] == DONE

    def record(self, task: Task, cells: Cells, inputs: str) -> None:
        """`inputs` is from before the work, so that a scan that changed during it is redone."""
        if cells["status"] != DONE and task.report:
            task.report.unlink(missing_ok=True)
        _write(self._record_path(task), {"files": [inputs, _outputs_of(task)], "cells": cells})

    def write_table(self, tasks: list[Task]) -> list[Cells]:
        columns = (*_STATE_COLUMNS, *FIGURE_COLUMNS[self._settings.structure])
        found = [self._cells(task) for task in tasks]
        rows = [["case", "image", "series", "phase", "mask", *columns]]
        for task, cells in zip(tasks, found, strict=True):
            case, mask = task.case, f"masks/{task.mask.name}" if cells["status"] == DONE else None
            given: list[Any] = [case.name, str(case.image), case.series, case.phase, mask]
            rows.append(given + [cells.get(column) for column in columns])
        write_csv(self.path / TABLE_NAME, rows)
        return found

    def _task(self, case: Case, name: str, identity: dict[str, Any]) -> Task:
        report = self.path / "reports" / f"{name}.html" if self._settings.reports else None
        mask, context = self.path / "masks" / f"{name}.nii.gz", self._records / f"{name}.nii.gz"
        return Task(case, self._settings, identity, mask, context, report)

    def _record_path(self, task: Task) -> Path:
        return self._records / f"{task.case.key}.json"

    def _cells(self, task: Task) -> Cells:
        with contextlib.suppress(OSError, InputError, KeyError):
            record = _read(self._record_path(task))
            has_report = (
                record["cells"]["status"] != DONE or not task.report or task.report.exists()
            )
            if has_report and record["files"] == [inputs_of(task), _outputs_of(task)]:
                return dict(record["cells"])
        return {"status": PENDING}

    def _remove_drafts(self) -> None:
        for pattern in (f"{DRAFT_PREFIX}*", f"*/{DRAFT_PREFIX}*"):
            for draft in self.path.glob(pattern):
                shutil.rmtree(draft, ignore_errors=True)


def inputs_of(task: Task) -> str:
    case = task.case
    return "" if case.problem else _fingerprint(case.image, case.fiducials)


def _outputs_of(task: Task) -> str:
    return _fingerprint(task.mask)


def _fingerprint(*paths: Path | None) -> str:
    try:
        files = [file.stat() for path in paths if path for file in files_in(path)]
    except OSError:
        return "unreadable"
    return hashlib.sha256(repr([(s.st_size, s.st_mtime_ns) for s in files]).encode()).hexdigest()


def _free_name(case: Case, taken: set[str]) -> str:
    parts = [f"_{kind}{n}" for kind, n in [("series", case.series), ("phase", case.phase)] if n]
    # Short enough for a file name even at four bytes a letter.
    stem = _NOT_IN_FILE_NAMES.sub("_", case.name)
    stem = stem[: 120 if stem.isascii() else 50] + "".join(parts)
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name_key(name) not in taken)


def _read(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged.") from error


def _write(path: Path, content: dict[str, Any]) -> None:
    with written_whole(path) as draft:
        draft.write_text(json.dumps(content, indent=1))
