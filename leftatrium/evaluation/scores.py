"""One score for each case. A case that fails scores Dice 0."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from leftatrium.errors import InputError
from leftatrium.files import require_readable
from leftatrium.imaging.dataset import Pair, fiducials_for, read_labels, scans_in
from leftatrium.imaging.fiducial_files import read_fiducials
from leftatrium.imaging.fiducials import derive_fiducials
from leftatrium.imaging.grid import bounds_of
from leftatrium.imaging.reading import read_scan
from leftatrium.imaging.volume import Volume
from leftatrium.imaging.writing import write_volume
from leftatrium.measure.comparison import Comparison, compare

DERIVED = "derived from the label"
_SAME_BOX_MM = 1.5


@dataclass(frozen=True, eq=False)
class Prediction:
    mask: Volume
    confidence: float | None = None
    fiducials: str = ""
    warnings: tuple[str, ...] = ()


# Given a case and its reference mask.
Predictor = Callable[[Pair, Volume], Prediction]


@dataclass(frozen=True)
class Score:
    pair: Pair
    comparison: Comparison | None = None
    confidence: float | None = None
    fiducials: str = ""
    # The reason for a failure, or the warnings of a result.
    remark: str = ""

    @property
    def dice(self) -> float:
        return self.comparison.dice if self.comparison else 0.0


def read_target(path: Path, structure: str, label: str | None) -> Volume:
    labels = read_labels(path, structure, label)
    return labels.with_voxels(labels.voxels == 1)


def score_case(
    pair: Pair, structure: str, label: str | None, predict: Predictor, masks: Path | None = None
) -> Score:
    """`masks` is a folder in which to keep the prediction."""
    try:
        reference = read_target(pair.label, structure, label)
        prediction = predict(pair, reference)
    except InputError as error:
        return Score(pair, remark=str(error))
    if masks is not None:
        write_volume(prediction.mask, masks / f"{pair.name}.nii.gz")
    comparison, remark = compare(prediction.mask, reference), " ".join(prediction.warnings)
    return Score(pair, comparison, prediction.confidence, prediction.fiducials, remark)


def fiducials_of(pair: Pair, reference: Volume) -> tuple[np.ndarray, str]:
    """A case's points, and where they come from. Points from the label flatter a model."""
    derived, path = derive_fiducials(reference), fiducials_for(pair.image)
    points = derived if path is None else read_fiducials(path)
    same = len(points) == 4 and np.allclose(bounds_of(points), bounds_of(derived), 0, _SAME_BOX_MM)
    return points, DERIVED if same else "given"


def model_predictor(
    structure: str, model: Path | None, device: str, locate: bool = False
) -> Predictor:
    from leftatrium.segmenting import load, segment

    # A damaged model or an absent GPU would fail every case alike.
    load(structure, model, device)

    def predict(pair: Pair, reference: Volume) -> Prediction:
        points, origin = None, "automatic" if structure == "laa" else ""
        if structure == "laa" and not locate:
            points, origin = fiducials_of(pair, reference)
        result = segment(structure, read_scan(pair.image), points, model=model, device=device)
        return Prediction(result.mask, result.confidence, origin, tuple(result.warnings))

    return predict


def saved_predictor(structure: str, folder: Path, label: str | None) -> Predictor:
    require_readable(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of masks.")
    masks = scans_in(folder)

    def predict(pair: Pair, _reference: Volume) -> Prediction:
        if pair.name not in masks:
            raise InputError(f"{folder} has no mask of this name.")
        try:
            return Prediction(read_target(masks[pair.name], structure, None))
        except InputError:
            return Prediction(read_target(masks[pair.name], structure, label))

    return predict
