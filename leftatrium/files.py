"""Inputs that can be read, and outputs that appear whole or not at all."""

from __future__ import annotations

import contextlib
import os
import stat
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from leftatrium.errors import InputError

DRAFT_PREFIX = ".draft-"


def name_key(name: str) -> str:
    """Equal for names that differ only in letter case, or in how accents are encoded."""
    return unicodedata.normalize("NFC", name.casefold())


def is_there(path: Path) -> bool:
    return _mode(path) != 0


def is_file(path: Path) -> bool:
    return stat.S_ISREG(_mode(path))


def is_folder(path: Path) -> bool:
    return stat.S_ISDIR(_mode(path))


def _mode(path: Path) -> int:
    """0 if it is missing. Since Python 3.14, pathlib says that of a file in a locked folder too."""
    try:
        return path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return 0
    except PermissionError as error:
        raise InputError(f"You have no permission to open the folder of {path}.") from error


def require_readable(path: Path) -> None:
    if not is_there(path):
        raise InputError(f"{path} does not exist.")
    if not os.access(path, os.R_OK):
        raise InputError(f"You have no permission to read {path}.")


def files_in(path: Path) -> list[Path]:
    """A file itself, or every file below a folder."""
    return [
        file for file in (sorted(path.rglob("*")) if path.is_dir() else [path]) if file.is_file()
    ]


@contextlib.contextmanager
def written_whole(path: Path, draft_name: str = "") -> Iterator[Path]:
    """Yields a draft path, which replaces `path` if the block succeeds."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=path.parent) as folder:
            draft = Path(folder) / (draft_name or path.name)
            yield draft
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before any work, outputs that cannot be written or would replace an input."""
    sources = [path for path in inputs if path and path.exists()]
    seen = set()
    for path in outputs:
        if path.is_dir():
            raise InputError(f"The output {path} is a folder. Give a file name.")
        if path.exists() and any(
            path.samefile(file) for source in sources for file in files_in(source)
        ):
            raise InputError(f"The output {path} would replace an input. Choose another name.")
        if path.resolve() in seen:
            raise InputError(f"{path} is given for two outputs. Choose another name for one.")
        seen.add(path.resolve())
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(
                f"Cannot write {path}: {folder} is not a folder that you can write to."
            )
