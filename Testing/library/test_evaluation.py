"""Evaluation, splits, the papers' presets and fine-tuning."""

import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from leftatrium import Volume, compare, write_volume
from leftatrium.experiments.baselines import BASELINES, run_baseline
from leftatrium.imaging.dataset import find_pairs
from leftatrium.imaging.fiducials import derive_fiducials
from leftatrium.review.records import REJECTED, Record, Records
from leftatrium.training.splits import folds_of, held_out

from helpers import affine, ball, command, dice, small_ct, small_mri

PATIENTS = st.lists(st.sampled_from([f"patient {n}" for n in range(30)]), min_size=5).filter(
    lambda names: len(set(names)) >= 5
)


def data_set(folder, seeds):
    for seed in seeds:
        write_volume(small_ct(seed).image, folder / "images" / f"case{seed}.nii")
        write_volume(small_ct(seed).labels, folder / "labels" / f"case{seed}.nii")
    return folder


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_saved_masks_are_scored_and_a_missing_one_counts_as_zero(tmp_path):
    truth, radii = ball(10), {"a": 9, "b": 10, "c": 11.5}
    for name in ("a", "b", "c", "missing"):
        write_volume(truth.with_voxels(truth.voxels * 90), tmp_path / "images" / f"{name}.nii")
        write_volume(truth, tmp_path / "labels" / f"{name}.nii")
    write_volume(truth, tmp_path / "labels" / "lone.nii")
    for name, radius in radii.items():
        write_volume(ball(radius), tmp_path / "masks" / f"{name}.nrrd")
    finished = command(
        "evaluate", "la", tmp_path, "--masks", tmp_path / "masks", "-o", tmp_path / "out", "--json"
    )
    summary = json.loads(finished.out)
    expected = [*(dice(ball(radius), truth) for radius in radii.values()), 0]
    assert [
        float(row["dice"]) for row in rows_of(tmp_path / "out" / "scores.csv")
    ] == pytest.approx(expected, abs=1e-4)
    assert summary["dice"]["mean"] == pytest.approx(np.mean(expected), abs=1e-4)
    assert "lone.nii" in summary["unpaired"][0]
    errors = [(int(ball(r).voxels.sum()) - int(truth.voxels.sum())) / 1000 for r in radii.values()]
    assert summary["volume_bias_ml"] == pytest.approx(np.mean(errors), abs=1e-3)
    spread = stats.norm.ppf(0.975) * np.std(errors, ddof=1)
    assert summary["limits_of_agreement_ml"] == pytest.approx(
        np.mean(errors) + np.array([-spread, spread]), abs=0.01
    )
    assert len(list((tmp_path / "out").rglob("*.png"))) >= 2


def test_derived_fiducials_are_declared(tmp_path):
    finished = command("evaluate", "laa", data_set(tmp_path, [3]), "-o", tmp_path / "out")
    assert "derived from the label" in finished.out
    assert float(rows_of(tmp_path / "out" / "scores.csv")[0]["dice"]) > 0.9


@given(PATIENTS)
def test_folds_never_split_a_patient(patients):
    folds = folds_of(patients, 5)
    assert set(folds) == set(range(5))
    assert len(set(zip(patients, folds, strict=True))) == len(set(patients))


@given(PATIENTS, PATIENTS)
def test_a_patient_who_was_learnt_from_is_never_held_out_later(first, more):
    assert not held_out(first + more) & (set(first) - held_out(first))


def test_a_patient_is_one_patient_however_the_names_are_typed(tmp_path):
    for part in ("images", "labels"):
        (tmp_path / part).mkdir()
        for name in ("Mu\u0308ller", "b", "c"):
            (tmp_path / part / f"{name}.nii").touch()
    (tmp_path / "cases.csv").write_text("case,patient\nm\u00fcller,P1\nB,p1\nc,P2\n", "utf-8")
    assert [pair.patient for pair in find_pairs(tmp_path)[0]] == ["P1", "P1", "P2"]


def test_cross_validation_trains_each_fold_without_its_cases(tmp_path):
    data = data_set(tmp_path, [3, 4, 5])
    (data / "cases.csv").write_text("case,patient\ncase3,A\ncase4,B\ncase5,A\n")
    out = tmp_path / "out"
    assert command("evaluate", "laa", data, "-o", out, "--folds", 2, "--steps", 2).status == 0
    cards = [json.loads(path.read_text()) for path in sorted(out.glob("fold-*/card.json"))]
    assert [card["data"]["cases"] for card in cards] == [1, 2]
    assert len(rows_of(out / "scores.csv")) == 3


def test_jins_stages_lower_the_loss(tmp_path):
    data, model = data_set(tmp_path, [3]), tmp_path / "model"
    arguments = ["--preset", "jin-narrow", "--steps", 90, "--simulated", 0]
    assert command("train", "laa", data, "-o", model, *arguments).status == 0
    first, last = (np.load(model / "training" / f"fcn-{n}s.npz")["losses"] for n in (32, 8))
    assert last[-10:].mean() < 0.8 * first[:5].mean()


def test_jias_recipe_lowers_the_loss(tmp_path):
    # A child's heart, since the paper's networks are slow.
    image, mask = (
        Volume(each.voxels, each.grid.moved(affine((0.33,) * 3)))
        for each in (small_mri().image, small_mri().mask)
    )
    for name in ("one", "two"):
        write_volume(image, tmp_path / "images" / f"{name}.nii")
        write_volume(mask, tmp_path / "labels" / f"{name}.nii")
    arguments = ["--preset", "jia", "--ensemble", 2, "--steps", 24]
    assert command("train", "la", tmp_path, "-o", tmp_path / "model", *arguments).status == 0
    runs = [np.load(path)["losses"] for path in (tmp_path / "model" / "training").glob("*.npz")]
    assert len(runs) == 3
    assert sum(losses[-3:].mean() - losses[:3].mean() for losses in runs) < 0


@pytest.mark.parametrize("name", BASELINES)
def test_each_baseline_finds_a_bright_ball(name):
    truth = ball(9, reach=20)
    noise = np.random.default_rng(0).normal(0, 15, truth.grid.shape)
    scan = truth.with_voxels(truth.voxels * 400.0 - 80 + noise)
    assert compare(run_baseline(name, scan, derive_fiducials(truth)), truth).dice > 0.9


def test_confidence_follows_the_dice_on_degraded_scans(tmp_path):
    data = data_set(tmp_path, [4])
    assert command("experiment", "robustness", "laa", data, "-o", tmp_path / "out").status == 0
    rows = {next(iter(row.values())): row for row in rows_of(tmp_path / "out" / "robustness.csv")}
    plain, moved = rows["As it is"], rows["9 mm of motion"]
    assert float(moved["Dice"]) < float(plain["Dice"]) - 0.1
    assert float(moved["Confidence"]) < float(plain["Confidence"]) - 0.03
    assert float(plain["Flagged or refused"]) == 0
    assert float(rows["Mirrored front to back"]["Flagged or refused"]) == 1


def test_fine_tuning_leaves_out_rejected_cases_and_gives_a_verdict(tmp_path):
    data = data_set(tmp_path, [3, 4, 5, 6])
    Records(data).write("case6", Record("", REJECTED))
    arguments = ["--from", "shipped", "--steps", 3, "--simulated", 0]
    finished = command("train", "laa", data, "-o", tmp_path / "model", *arguments)
    results = json.loads((tmp_path / "model" / "card.json").read_text())["results"]
    assert results["trained_cases"] + results["held_out_cases"] == 3
    assert min(results["dice_before"], results["dice_after"]) > 0.85
    assert ("WORSE" in finished.out) == (results["dice_after"] < results["dice_before"])
