"""The state of each case in a review, kept in the data set's `review` folder."""

from __future__ import annotations

import dataclasses
import hashlib
import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from leftatrium.errors import InputError
from leftatrium.files import is_there, written_whole

STATES = UNREVIEWED, CORRECTED, ACCEPTED, REJECTED = (
    "unreviewed",
    "corrected",
    "accepted",
    "rejected",
)
_RECORD_NAME = "record.json"
_FILES = ("segmentation", "prediction", "uncertainty")


def source_key(scan: Path) -> str:
    """Recognises a file again without storing its name, which may be the patient's."""
    return hashlib.sha256(bytes(scan.resolve())).hexdigest()[:16]


@dataclass
class Record:
    source: str
    state: str = UNREVIEWED
    fiducials_lps_mm: list[list[float]] = field(default_factory=list)
    # For each result, the one on show last: its files, and what it was computed from.
    results: list[dict[str, Any]] = field(default_factory=list)
    # Tells whether the training case is up to date.
    exported: str = ""


class Records:
    def __init__(self, data_set: Path) -> None:
        self._root = data_set / "review"

    def folder(self, case: str) -> Path:
        return self._root / case

    def read(self, case: str) -> Record | None:
        path = self.folder(case) / _RECORD_NAME
        if not is_there(path):
            return None
        try:
            return Record(**json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} is damaged.") from error

    def is_approved(self, case: str) -> bool:
        """A case without a record was put into the data set on purpose."""
        record = self.read(case)
        return record is None or record.state in (CORRECTED, ACCEPTED)

    def write(self, case: str, record: Record) -> None:
        """The record is replaced last and in one step, so a crash leaves the old or the new."""
        with written_whole(self.folder(case) / _RECORD_NAME) as draft:
            draft.write_text(json.dumps(dataclasses.asdict(record), indent=1))
        used = {result[part] for result in record.results for part in _FILES}
        for path in self.folder(case).glob("*.nrrd"):
            if path.name not in used:
                path.unlink()

    def states(self) -> dict[str, str]:
        """By source key, with the case that was saved last at the end."""
        paths = sorted(
            self._root.glob(f"*/{_RECORD_NAME}"), key=lambda path: path.stat().st_mtime_ns
        )
        records = [self.read(path.parent.name) for path in paths]
        return {record.source: record.state for record in records if record}


def tally(states: list[str]) -> str:
    counts = Counter(states)
    return ", ".join(f"{counts[state]} {state}" for state in STATES if counts[state])
