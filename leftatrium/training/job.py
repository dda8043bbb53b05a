"""One training job, from data sets to a model folder."""

from __future__ import annotations

import contextlib
import hashlib
import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from leftatrium.appendage.model import AppendageModel
from leftatrium.atrium.model import AtriumModel
from leftatrium.errors import InputError
from leftatrium.files import check_outputs, files_in, written_whole
from leftatrium.imaging.dataset import Pair, find_pairs
from leftatrium.models.card import CARD_NAME, WEIGHTS_NAME, read_card, weights_checksum
from leftatrium.models.device import choose_device
from leftatrium.models.folder import load_model, save_model
from leftatrium.segmenting import MODELS
from leftatrium.training.appendage import train_appendage
from leftatrium.training.atrium import train_atrium
from leftatrium.training.cases import Case
from leftatrium.training.jia import train_jia
from leftatrium.training.loop import Budget, History, Reporter, Run
from leftatrium.training.loss_plot import save_loss_plot
from leftatrium.training.preparation import prepare_case
from leftatrium.training.presets import find_preset

_MOST_SIMULATED = 300

# Each with the number of the data set that it is from.
Pairs = list[tuple[int, Pair]]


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
    preset: str = "default"
    ensemble: int | None = None
    locator: bool = True
    # The model to fine-tune.
    start_from: Path | None = None

    @property
    def simulated_count(self) -> int:
        if self.structure != "laa":
            return 0
        return self.budget.affords(_MOST_SIMULATED) if self.simulated is None else self.simulated

    def pairs(self, note: Callable[[str], None]) -> Pairs:
        pairs = []
        for source, folder in enumerate(self.data):
            found, lone = find_pairs(folder)
            pairs += [(source, pair) for pair in found]
            for path in lone:
                note(f"{path} has no matching image or label, and was left out.")
        return pairs


@contextlib.contextmanager
def _denormals_flushed() -> Iterator[None]:
    """They appear late in training, and slow a CPU many times over."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_denormals_flushed()
def train(
    job: Job, report: Reporter, note: Callable[[str], None], pairs: Pairs | None = None
) -> None:
    """Run a job, or go on with it where it stopped. `pairs` narrows it to some of its cases."""
    device, tuning = choose_device(job.device), job.start_from is not None
    run = Run(job.output / "training", job.budget, job.seed, device, report, tuning)
    preset = find_preset(job.structure, job.preset, job.ensemble, job.locator)
    check_outputs([job.output / CARD_NAME])
    torch.manual_seed(job.seed)
    kind = MODELS[job.structure]
    model = load_model(kind, job.start_from) if tuning else kind(preset.settings)
    model.place(device)
    pairs = pairs or job.pairs(note)
    _claim_output(job, run, pairs)
    if not _is_finished(job):
        cases = _cached_cases(job, run, pairs, note)
        if isinstance(model, AppendageModel):
            histories = train_appendage(model, cases, run, job.simulated_count, preset.method)
        else:
            assert isinstance(model, AtriumModel)
            histories = (train_atrium if preset.method == "ours" else train_jia)(model, cases, run)
        save_loss_plot(histories, job.output / "loss.png")
        save_model(model, job.output, _provenance(job, run, cases, histories))
    # A model folder gets passed on, and must not take patients' scans with it.
    for cache in ("cases", "simulated"):
        shutil.rmtree(run.folder / cache, ignore_errors=True)


def _claim_output(job: Job, run: Run, pairs: Pairs) -> None:
    """Refuse to replace another model, or to mix two jobs in one."""
    start = job.start_from and weights_checksum(job.start_from)
    recipe = job.structure, job.seed, job.label, job.preset, job.ensemble, job.locator, start
    digest = hashlib.sha256(repr(recipe).encode())
    for _, pair in pairs:
        for file in (*files_in(pair.image), *files_in(pair.label)):
            digest.update(file.read_bytes())
    marker = run.folder / "job.json"
    identity = json.dumps({"data_and_recipe": digest.hexdigest()})
    if marker.exists() and marker.read_text() == identity:
        return
    if (job.output / WEIGHTS_NAME).exists() or any(run.folder.glob("*.npz")):
        raise InputError(
            f"{job.output} holds a model or a run with other data, another seed or another "
            "recipe. Choose another folder."
        )
    shutil.rmtree(run.folder / "cases", ignore_errors=True)
    with written_whole(marker) as draft:
        draft.write_text(identity)


def _is_finished(job: Job) -> bool:
    """Of a folder that is known to be this job's. With another budget there is more to do."""
    saved = all((job.output / name).exists() for name in (CARD_NAME, WEIGHTS_NAME))
    return saved and read_card(job.structure, job.output).get("command") == _command(job)


def _cached_cases(job: Job, run: Run, pairs: Pairs, note: Callable[[str], None]) -> list[Case]:
    cases, patients = [], [pair.patient for _, pair in pairs]
    for number, (source, pair) in enumerate(pairs):
        path = run.folder / "cases" / f"{number:05}.npz"
        if not path.exists():
            prepare_case(job.structure, pair, job.label, note).save(path)
        cases.append(Case.load(path, source, patients.index(pair.patient)))
        run.report("reading", (number + 1) / len(pairs), None)
    return cases


def _command(job: Job) -> str:
    """Without paths, which may name a patient."""
    options = {
        "--from": job.start_from and "EARLIER_MODEL",
        "--preset": job.preset != "default" and job.preset,
        "--ensemble": job.ensemble,
        "--steps": job.budget.steps,
        "--minutes": job.budget.minutes and f"{job.budget.minutes:g}",
        "--seed": str(job.seed),
        "--label": job.label,
        "--simulated": job.structure == "laa" and str(job.simulated_count),
    }
    given = " ".join(f"{name} {value}" for name, value in options.items() if value)
    return f"leftatrium train {job.structure} {'DATA ' * len(job.data)}-o MODEL {given}"


def _provenance(
    job: Job, run: Run, cases: list[Case], histories: dict[str, History]
) -> dict[str, Any]:
    provenance = {
        "command": _command(job),
        "seed": job.seed,
        "data": {"cases": len(cases), "simulated_cases": job.simulated_count},
        "terms": "These weights carry the terms of the data that they were trained on.",
        "training": {
            name: {
                "device": run.device.type,
                "steps": len(history.losses),
                "minutes": round(history.seconds / 60, 1),
                "seconds_per_step": round(history.seconds / len(history.losses), 3),
                "last_loss": round(sum(last := history.losses[-100:]) / len(last), 4),
            }
            for name, history in histories.items()
        },
        "results": {},
    }
    if job.start_from:
        earlier = read_card(job.structure, job.start_from)
        inherited = ("command", "data", "terms", "fine_tuned_from")
        provenance["fine_tuned_from"] = {key: earlier[key] for key in inherited if key in earlier}
    return provenance
