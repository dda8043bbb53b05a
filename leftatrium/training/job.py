"""One training job, from data sets to a model folder."""

from __future__ import annotations

import hashlib
import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from leftatrium.appendage.model import AppendageSettings
from leftatrium.atrium.model import AtriumSettings
from leftatrium.errors import InputError
from leftatrium.files import check_outputs, written_whole
from leftatrium.imaging.dataset import Pair, find_pairs
from leftatrium.models.card import CARD_NAME, WEIGHTS_NAME
from leftatrium.models.device import choose_device
from leftatrium.models.folder import Model, save_model
from leftatrium.training.appendage import train_appendage
from leftatrium.training.atrium import train_atrium
from leftatrium.training.cases import Case
from leftatrium.training.loop import Budget, History, Reporter, Run
from leftatrium.training.loss_plot import save_loss_plot
from leftatrium.training.preparation import prepare_case

_MOST_SIMULATED = 300


@dataclass(frozen=True)
class Job:
    structure: str
    data: Sequence[Path]
    output: Path
    budget: Budget
    seed: int = 0
    device: str = "auto"
    label: str | None = None
    simulated: int | None = None

    @property
    def simulated_count(self) -> int:
        """Unless given, as many as take about a twentieth of the budget to make."""
        if self.structure != "laa":
            return 0
        fitting = (self.budget.steps or 0) / 30 + (self.budget.minutes or 0) * 5
        return (
            min(_MOST_SIMULATED, round(fitting) + 1) if self.simulated is None else self.simulated
        )


def train(job: Job, report: Reporter, note: Callable[[str], None]) -> None:
    """Run a job, or go on with it where it stopped."""
    run = Run(job.output / "training", job.budget, job.seed, choose_device(job.device), report)
    check_outputs([job.output / CARD_NAME])
    # Denormal numbers appear late in training, and slow a CPU many times over.
    torch.set_flush_denormal(True)
    pairs = []
    for source, folder in enumerate(job.data):
        found, lone = find_pairs(folder)
        pairs += [(source, pair) for pair in found]
        for path in lone:
            note(f"{path} has no matching image or label, and was left out.")
    _claim_output(job, run, [pair for _, pair in pairs])
    cases = _cached_cases(job, run, pairs, note)
    model: Model
    if job.structure == "la":
        model, histories = train_atrium(cases, run, AtriumSettings())
    else:
        model, histories = train_appendage(cases, run, AppendageSettings(), job.simulated_count)
    save_model(model, job.output, _provenance(job, run, cases, histories))
    save_loss_plot(histories, job.output / "loss.png")
    # A model folder gets passed on, and must not take patients' scans with it.
    for cache in ("cases", "simulated"):
        shutil.rmtree(run.folder / cache, ignore_errors=True)


def _claim_output(job: Job, run: Run, pairs: list[Pair]) -> None:
    """Refuse to replace another model, or to mix two jobs in one."""
    digest = hashlib.sha256(repr((job.structure, job.seed, job.label)).encode())
    for pair in pairs:
        for path in (pair.image, pair.label):
            for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                digest.update(file.read_bytes() if file.is_file() else b"")
    marker = run.folder / "job.json"
    identity = json.dumps({"data_and_seed": digest.hexdigest()})
    if marker.exists() and marker.read_text() == identity:
        return
    if (job.output / WEIGHTS_NAME).exists() or any(run.folder.glob("*.npz")):
        raise InputError(
            f"{job.output} holds a model or a run with other data or another seed. "
            "Choose another folder."
        )
    shutil.rmtree(run.folder / "cases", ignore_errors=True)
    with written_whole(marker) as draft:
        draft.write_text(identity)


def _cached_cases(
    job: Job, run: Run, pairs: list[tuple[int, Pair]], note: Callable[[str], None]
) -> list[Case]:
    cases = []
    for number, (source, pair) in enumerate(pairs):
        path = run.folder / "cases" / f"{number:05}.npz"
        if not path.exists():
            prepare_case(job.structure, pair, job.label, source, note).save(path)
        cases.append(Case.load(path))
        run.report("reading", (number + 1) / len(pairs), None)
    return cases


def _provenance(
    job: Job, run: Run, cases: list[Case], histories: dict[str, History]
) -> dict[str, Any]:
    # No paths or case names: they may name a patient.
    budget = (
        f"--steps {job.budget.steps}" if job.budget.steps else f"--minutes {job.budget.minutes:g}"
    )
    command = f"leftatrium train {job.structure} {'DATA ' * len(job.data)}-o MODEL {budget}"
    command += f" --seed {job.seed}" + (f" --label {job.label}" if job.label else "")
    command += f" --simulated {job.simulated_count}" if job.structure == "laa" else ""
    return {
        "command": command,
        "seed": job.seed,
        "data": {"cases": len(cases), "simulated_cases": job.simulated_count},
        "terms": "These weights carry the terms of the data that they were trained on.",
        "training": {
            name: {
                "device": run.device.type,
                "steps": len(history.losses),
                "minutes": round(history.seconds / 60, 1),
                "last_loss": round(sum(last := history.losses[-100:]) / len(last), 4),
            }
            for name, history in histories.items()
        },
        "results": {},
    }
