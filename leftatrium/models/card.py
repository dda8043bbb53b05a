"""A model's card: the JSON file that says what its weights are. Reading it needs no torch."""

from __future__ import annotations

import functools
import json
import typing
import zlib
from pathlib import Path
from typing import Any

from leftatrium.errors import InputError
from leftatrium.files import is_file, written_whole

FORMAT_VERSION = 1
CARD_NAME, WEIGHTS_NAME = "card.json", "weights.safetensors"
STRUCTURE_NAMES = {"la": "atrium", "laa": "appendage"}


def model_folder(structure: str, folder: str | Path | None) -> Path:
    """The user's own folder, or else the shipped one."""
    return Path(folder) if folder else Path(__file__).parent / "shipped" / structure


def read_card(structure: str, folder: Path) -> dict[str, Any]:
    for name in (CARD_NAME, WEIGHTS_NAME):
        if not is_file(folder / name):
            raise InputError(f"{folder} is not a model folder: it has no {name}.")
    try:
        card: dict[str, Any] = json.loads((folder / CARD_NAME).read_bytes())
        newer, held = card["format_version"] > FORMAT_VERSION, STRUCTURE_NAMES[card["structure"]]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / CARD_NAME} is damaged.") from error
    if newer:
        raise InputError(f"The model in {folder} is from a newer release. Update leftatrium.")
    if held != STRUCTURE_NAMES[structure]:
        raise InputError(
            f"The model in {folder} is for the {held}, not the {STRUCTURE_NAMES[structure]}."
        )
    return card


def note_results(folder: Path, results: dict[str, Any]) -> None:
    card = json.loads((folder / CARD_NAME).read_bytes())
    with written_whole(folder / CARD_NAME) as draft:
        draft.write_text(json.dumps(card | {"results": results}, indent=2) + "\n")


def weights_checksum(folder: Path) -> int:
    """Tells models apart by what they are, wherever they lie."""
    path = folder / WEIGHTS_NAME
    return _checksum(path, path.stat().st_mtime_ns)


def model_checksum(structure: str, folder: str | Path | None) -> int:
    """Of the weights, and the settings that go with them."""
    folder = model_folder(structure, folder)
    settings = json.dumps(read_card(structure, folder).get("settings"), sort_keys=True)
    return zlib.crc32(settings.encode(), weights_checksum(folder))


@functools.cache
def _checksum(path: Path, _changed: int) -> int:
    return zlib.crc32(path.read_bytes())


def settings_from[Settings](kind: type[Settings], stored: dict[str, Any]) -> Settings:
    """The reverse of `dataclasses.asdict` through JSON."""
    types: dict[str, Any] = typing.get_type_hints(kind)
    values = {}
    for name, value in stored.items():
        if isinstance(value, dict):
            nested = next(iter(typing.get_args(types[name])), types[name])
            values[name] = settings_from(nested, value)
        else:
            values[name] = tuple(value) if isinstance(value, list) else value
    return kind(**values)
