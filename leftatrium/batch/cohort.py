"""The cases of a batch, from a folder or a CSV list."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path

from leftatrium.errors import InputError
from leftatrium.files import files_in, require_readable
from leftatrium.imaging.dataset import fiducials_for, images_folder, named_scans
from leftatrium.imaging.reading import split_name
from leftatrium.tables import Row, read_table

_SYNONYMS = dict.fromkeys(("scan", "path", "file", "image_path"), "image") | {"name": "case"}


@dataclass(frozen=True)
class Case:
    name: str
    image: Path
    series: int | None = None
    phase: int | None = None
    fiducials: Path | None = None
    # What is wrong with its row of the list.
    problem: str = ""

    @property
    def key(self) -> str:
        """The same in every run, and unlike that of any other input of the same name."""
        identity = self.name, str(self.image.resolve()), self.series, self.phase
        return hashlib.sha256(ascii(identity).encode()).hexdigest()[:20]


def find_cases(source: Path, output: Path) -> list[Case]:
    require_readable(source)
    if source.is_dir():
        folder = images_folder(source.absolute())
        if folder.resolve().is_relative_to(output.resolve()):
            raise InputError("The scans lie inside the output folder. Choose another for that.")
        cases = _in_folder(folder, output.resolve())
    else:
        cases = [_in_row(row) for row in read_table(source.absolute(), ["image"], _SYNONYMS)]
    if not cases:
        raise InputError(f"{source} has no scan files or DICOM sub-folders.")
    unique: dict[str, Case] = {}
    for case in cases:
        if unique.setdefault(case.key, case).fiducials != case.fiducials:
            raise InputError(
                f"{source} lists {case.image} twice, with different fiducials. Name the two "
                "apart in a column headed case."
            )
    return list(unique.values())


def _in_folder(folder: Path, output: Path) -> list[Case]:
    """Every volume file at any depth, and each sub-folder that holds DICOM."""
    from pydicom.misc import is_dicom

    cases = []
    for name, path in named_scans(folder):
        files = [file for file in files_in(path) if not file.resolve().is_relative_to(output)]
        volumes = [file for file in files if split_name(file)[1] and not file.name.startswith(".")]
        others = set(files) - set(volumes)
        is_markups = path.name == "fiducials"
        # A folder with nothing of use gets its row, so that no patient is passed over in silence.
        if (not volumes and not is_markups and path.resolve() != output) or any(
            map(is_dicom, others)
        ):
            cases.append(Case(name, path, fiducials=fiducials_for(path)))
        for file in volumes:
            if split_name(file)[1] != ".seg.nrrd":
                parts = [*file.relative_to(folder).parts[:-1], split_name(file)[0]]
                cases.append(Case("_".join(parts), file, fiducials=fiducials_for(file)))
    return cases


def _in_row(row: Row) -> Case:
    def path(column: str) -> Path:
        return row.path.parent / Path(row[column].replace("\\", "/")).expanduser()

    def count(column: str) -> int | None:
        number = row.number(column)
        if number is not None and not (number.is_integer() and number >= 1):
            raise row.error(f"{column} must be a whole number from 1, not {row[column]!r}")
        return None if number is None else int(number)

    image = path("image")
    name = row["case"] or (split_name(image)[0] if row["image"] else f"line {row.line}")
    try:
        if not row["image"]:
            raise row.error("it names no image")
        points = path("fiducials") if row["fiducials"] else fiducials_for(image)
        return Case(name, image, count("series"), count("phase"), points)
    except InputError as error:
        return Case(f"{name} (line {row.line})", image, problem=str(error))
