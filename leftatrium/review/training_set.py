"""A data-set folder that annotators fill, and that `leftatrium train` reads."""

from __future__ import annotations

import hashlib
import json
from pathlib import Path

import numpy as np

from leftatrium.errors import InputError
from leftatrium.files import written_whole
from leftatrium.imaging.volume import Volume
from leftatrium.imaging.writing import write_volumes
from leftatrium.models.card import STRUCTURE_NAMES

FORMAT_VERSION = 1
_MARKER_NAME = "leftatrium.json"


def case_name(scan: Volume) -> str:
    """A name from the voxels alone: the same scan gets the same one, and it names no patient."""
    digest = hashlib.sha256()
    for plane in scan.canonical().voxels:
        digest.update(np.ascontiguousarray(plane[::2, ::2], np.float32).data)
    return f"case_{digest.hexdigest()[:12]}"


class TrainingSet:
    def __init__(self, folder: Path, structure: str) -> None:
        """Makes the folder, or checks that it holds cases of this structure."""
        self.folder = folder
        marker = folder / _MARKER_NAME
        if not marker.exists():
            with written_whole(marker) as draft:
                draft.write_text(
                    json.dumps({"format_version": FORMAT_VERSION, "structure": structure})
                )
        try:
            stored = json.loads(marker.read_bytes())
            newer, held = (
                stored["format_version"] > FORMAT_VERSION,
                STRUCTURE_NAMES[stored["structure"]],
            )
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{marker} is damaged.") from error
        if newer:
            raise InputError(f"{folder} was written by a newer release. Update the extension.")
        if held != STRUCTURE_NAMES[structure]:
            raise InputError(
                f"{folder} holds cases of the {held}. Choose another folder for these."
            )

    def save(self, name: str, scan: Volume, mask: Volume) -> None:
        """Add a case, or replace it. The files hold voxels and geometry alone."""
        if not mask.voxels.any():
            raise InputError("The segment is empty, so there is nothing to learn from it.")
        image, label = self._files(name)
        write_volumes({label: mask, image: scan})

    def holds(self, name: str) -> bool:
        return all(path.exists() for path in self._files(name))

    def remove(self, name: str) -> None:
        for path in self._files(name):
            path.unlink(missing_ok=True)

    def _files(self, name: str) -> list[Path]:
        return [self.folder / part / f"{name}.nii.gz" for part in ("images", "labels")]
