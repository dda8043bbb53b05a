"""An experiment's outcome: rows of means, as Markdown and as CSV."""

from __future__ import annotations

from collections import defaultdict
from pathlib import Path

import numpy as np

from leftatrium.report.spreadsheet import write_csv


class Table:
    """Collects each case's figures under a row's name."""

    def __init__(self, title: str) -> None:
        self.title = title
        self._rows: dict[str, list[dict[str, float | None]]] = defaultdict(list)

    def add(self, row: str, figures: dict[str, float | None]) -> None:
        self._rows[row].append(figures)

    def values(self, row: str, column: str) -> list[float]:
        return [value for case in self._rows[row] if (value := case.get(column)) is not None]

    @property
    def columns(self) -> list[str]:
        cases = [case for cases in self._rows.values() for case in cases]
        return list(dict.fromkeys(name for case in cases for name in case))

    def markdown(self) -> str:
        def mean(row: str, column: str) -> str:
            values = self.values(row, column)
            return f"{np.mean(values):.3f}" if values else ""

        lines = [["", "Cases", *self.columns], ["---"] * (len(self.columns) + 2)]
        lines += [
            [row, str(len(cases)), *(mean(row, column) for column in self.columns)]
            for row, cases in self._rows.items()
        ]
        return "\n".join([self.title, "", *(f"| {' | '.join(line)} |" for line in lines), ""])

    def save(self, path: Path) -> None:
        columns = self.columns
        rows: list[list[str | float | None]] = [
            [row, number, *map(case.get, columns)]
            for row, cases in self._rows.items()
            for number, case in enumerate(cases, start=1)
        ]
        write_csv(path, [["method", "case", *columns], *rows])
