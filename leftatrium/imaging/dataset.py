"""A data set on disk: `images/NAME.*` with `labels/NAME.*`, or nnU-Net's folders."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from leftatrium.errors import InputError
from leftatrium.imaging.reading import require_readable, split_name

_LAYOUTS = (("images", "labels", ""), ("imagesTr", "labelsTr", "_0000"))


@dataclass(frozen=True)
class Pair:
    name: str
    image: Path
    label: Path


def scans_in(folder: Path) -> dict[str, Path]:
    """The volume files and DICOM folders directly inside a folder, by name."""
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        name, suffix = (path.name, "/") if path.is_dir() else split_name(path)
        if suffix and not name.startswith("."):
            if name in found:
                raise InputError(f"{found[name]} and {path} have the same name. Keep one of them.")
            found[name] = path
    return found


def find_pairs(folder: Path) -> tuple[list[Pair], list[Path]]:
    """The cases of a data set, and the files that lack their other half."""
    require_readable(folder)
    for images_name, labels_name, ending in _LAYOUTS:
        if (folder / images_name).is_dir() and (folder / labels_name).is_dir():
            scans = scans_in(folder / images_name)
            images = {name.removesuffix(ending): path for name, path in scans.items()}
            labels = scans_in(folder / labels_name)
            pairs = [
                Pair(name, path, labels[name]) for name, path in images.items() if name in labels
            ]
            if not pairs:
                raise InputError(f"No image in {folder} has a label of the same name.")
            lone = sorted(images.keys() ^ labels.keys())
            return pairs, [(images | labels)[name] for name in lone]
    raise InputError(
        f"{folder} is not a data set: it needs the folders images and labels, or imagesTr and labelsTr."
    )
