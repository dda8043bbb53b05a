"""Splits by patient, so that nobody is both learnt from and tested on."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Sequence

from leftatrium.errors import InputError

_HELD_OUT_SHARE = 0.2


def _lot(patient: str) -> float:
    """From 0 to 1, and the same for ever."""
    return int.from_bytes(hashlib.sha256(patient.encode()).digest()[:6], "big") / 2**48


def held_out(patients: Sequence[str]) -> set[str]:
    """About a fifth, and at least one. Adding cases never holds out a patient that was learnt."""
    ordered = sorted(set(patients), key=_lot)
    held = {ordered[0], *(patient for patient in ordered if _lot(patient) < _HELD_OUT_SHARE)}
    if len(held) == len(ordered):
        raise InputError(
            f"All {len(ordered)} patients in the data set are held out for testing, so none is "
            "left to learn from. Save more cases first."
        )
    return held


def folds_of(patients: Sequence[str], count: int) -> list[int]:
    """Each case's fold. The folds get about the same number of cases."""
    cases = Counter(patients)
    if len(cases) < count:
        raise InputError(f"{count} folds need as many patients, but there are {len(cases)}.")
    sizes, fold_of = [0] * count, {}
    for patient in sorted(cases, key=lambda each: (-cases[each], _lot(each))):
        fold_of[patient] = fold = sizes.index(min(sizes))
        sizes[fold] += cases[patient]
    return [fold_of[patient] for patient in patients]
