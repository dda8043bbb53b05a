"""Text tables as people, Windows and spreadsheets save them."""

from __future__ import annotations

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from leftatrium.errors import InputError
from leftatrium.files import require_readable

LARGEST_TABLE_BYTES = 50_000_000
_LINES_ABOVE_HEADING = 50


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def number(self, column: str) -> float | None:
        """None for an empty cell. A comma is a decimal mark."""
        try:
            return float(self[column].replace(",", ".")) if self[column] else None
        except ValueError:
            raise self.error(f"{column} must be a number, not {self[column]!r}") from None

    def error(self, problem: str) -> InputError:
        return InputError(f"Line {self.line} of {self.path}: {problem}.")


def read_text(path: Path, largest_bytes: int = LARGEST_TABLE_BYTES) -> str:
    require_readable(path)
    if not path.is_file() or path.stat().st_size > largest_bytes:
        raise InputError(f"{path} is not a text file of {largest_bytes // 10**6} MB or less.")
    text = charset_normalizer.from_path(
        path, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]
    ).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{path} is not a text file. Save it as CSV.")
    return str(text)


def read_table(
    path: Path, required: Sequence[str], synonyms: Mapping[str, str] | None = None
) -> list[Row]:
    """The rows under the first line that names every required column, in any letter case."""
    lines = io.StringIO(read_text(path), newline=None).readlines()

    def name_of(cell: str) -> str:
        name = "_".join(cell.strip(" #*:").casefold().replace("-", " ").split())
        return (synonyms or {}).get(name, name)

    try:
        for start, line in enumerate(lines[:_LINES_ABOVE_HEADING]):
            for separator in sorted(",;\t|", key=line.count, reverse=True):
                reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
                names = [name_of(cell) for cell in next(reader)]
                if not set(required) <= set(names):
                    continue
                if twice := [name for name in names if name and names.count(name) > 1]:
                    raise InputError(f"{path} has two columns that both mean {twice[0]}.")
                rows = []
                for cells in ([cell.strip() for cell in row] for row in reader):
                    row = Row(path, start + reader.line_num, dict(zip(names, cells, strict=False)))
                    is_heading = [name_of(cell) for cell in cells] == names
                    if not any(cells) or is_heading or cells[0].startswith("# "):
                        continue
                    if any(cells[len(names) :]):
                        raise row.error("it has more cells than the heading. Put text in quotes")
                    rows.append(row)
                return rows
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV table: {error}.") from error
    raise InputError(f"{path} has no heading with the column {' and '.join(required)}.")
