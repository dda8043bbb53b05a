"""Picking one phase out of several."""

from __future__ import annotations

from leftatrium.errors import InputError


def phase_index(count: int, phase: int | None, subject: str) -> int:
    """The array index of a phase, which users count from 1."""
    if phase is None and count > 1:
        raise InputError(f"{subject} holds {count} phases, 1 to {count}. Choose one with --phase.")
    if phase is not None and not 1 <= phase <= count:
        raise InputError(f"{subject} has no phase {phase}: its phases are 1 to {count}.")
    return (phase or 1) - 1
