"""A data set on disk: `images/NAME.*` with `labels/NAME.*`, or nnU-Net's folders."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from leftatrium.errors import InputError
from leftatrium.files import is_file, is_folder, name_key, require_readable
from leftatrium.imaging.labels import Label
from leftatrium.imaging.mask_files import chosen_mask, read_mask, read_segments
from leftatrium.imaging.reading import split_name
from leftatrium.imaging.volume import Volume

_LAYOUTS = (("images", "labels", ""), ("imagesTr", "labelsTr", "_0000"))
_CASE_LIST = "cases.csv"


@dataclass(frozen=True)
class Pair:
    name: str
    image: Path
    label: Path
    # The whole scan, if the image is a crop of it.
    wide: Path | None = None
    # The case's row of the case list.
    facts: dict[str, str] = field(default_factory=dict)

    @property
    def patient(self) -> str:
        return self.facts.get("patient") or self.name


def named_scans(folder: Path) -> list[tuple[str, Path]]:
    """The volume files and DICOM folders directly inside a folder."""
    named = [
        ((path.name, "/") if path.is_dir() else split_name(path), path)
        for path in sorted(folder.iterdir())
    ]
    return [(name, path) for (name, suffix), path in named if suffix and not name.startswith(".")]


def scans_in(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for name, path in named_scans(folder):
        if name in found:
            raise InputError(f"{found[name]} and {path} have the same name. Keep one of them.")
        found[name] = path
    return found


def images_folder(folder: Path) -> Path:
    """A data set's folder of images, or else the folder itself."""
    return next((folder / name for name, *_ in _LAYOUTS if (folder / name).is_dir()), folder)


def fiducials_for(image: Path) -> Path | None:
    """A markups file of the scan's name: beside it, or in a data set's `fiducials` folder."""
    name = image.name if is_folder(image) else split_name(image)[0]
    for folder in (image.parent, image.parent / "fiducials", image.parent.parent / "fiducials"):
        for stem in (name, name.removesuffix("_0000")):
            for suffix in (".mrk.json", ".fcsv", ".MRK.JSON", ".FCSV"):
                if is_file(path := folder / f"{stem}{suffix}"):
                    return path
    return None


def find_pairs(folder: Path) -> tuple[list[Pair], list[Path]]:
    """The cases of a data set, and the files that lack their other half."""
    require_readable(folder)
    for images_name, labels_name, ending in _LAYOUTS:
        if (folder / images_name).is_dir() and (folder / labels_name).is_dir():
            scans = scans_in(folder / images_name)
            images = {name.removesuffix(ending): path for name, path in scans.items()}
            labels = scans_in(folder / labels_name)
            wide = scans_in(folder / "wide") if (folder / "wide").is_dir() else {}
            facts = _case_list(folder)
            pairs = [
                Pair(name, path, labels[name], wide.get(name), facts.get(name_key(name), {}))
                for name, path in images.items()
                if name in labels
            ]
            if not pairs:
                raise InputError(f"No image in {folder} has a label of the same name.")
            lone = sorted(images.keys() ^ labels.keys())
            return pairs, [(images | labels)[name] for name in lone]
    raise InputError(
        f"{folder} is not a data set: it needs the folders images and labels, "
        "or imagesTr and labelsTr."
    )


def _case_list(folder: Path) -> dict[str, dict[str, str]]:
    """From the data set's folder, or from one of the two above it."""
    from leftatrium.tables import read_table

    for place in (folder, *folder.resolve().parents[:2]):
        if (place / _CASE_LIST).is_file():
            rows = read_table(place / _CASE_LIST, ["case"], {"patient_id": "patient"})
            # One spelling for each patient, or a split could put them on both of its sides.
            spellings: dict[str, str] = {}
            for row in rows:
                if patient := row.cells.get("patient"):
                    row.cells["patient"] = spellings.setdefault(name_key(patient), patient)
            return {name_key(split_name(Path(row["case"]))[0]): row.cells for row in rows}
    return {}


def read_labels(path: Path, structure: str, label: str | None) -> Volume:
    """The structure as 1. An appendage's map that is valued as in `Label` keeps its neighbours."""
    if structure == "la" or label is not None:
        return read_mask(path, label)
    labels, segments = read_segments(path)
    roles = {segment.role for segment in segments}
    if len(segments) < 2 or None in roles or Label.APPENDAGE not in roles:
        return chosen_mask(path, labels, segments)
    for segment in sorted(segments, key=lambda each: each.role == Label.APPENDAGE):
        labels.voxels[segment.voxels] = segment.role
    return labels
