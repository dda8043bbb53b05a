import json

import numpy as np
import pytest
import safetensors.torch
import torch
from scipy import ndimage

from leftatrium import write_volume
from leftatrium.appendage.features import FeatureSettings
from leftatrium.appendage.model import AppendageModel
from leftatrium.atrium.model import AtriumModel, AtriumSettings
from leftatrium.imaging.grid import Grid
from leftatrium.models.folder import load_model, ready_model
from leftatrium.models.unet import UNetSettings
from leftatrium.training import workers
from leftatrium.training.appendage_samples import AppendageSamples
from leftatrium.training.appendage_views import RandomViews, thinness
from leftatrium.training.atrium import train_atrium
from leftatrium.training.augment import posed, random_motion, random_pose
from leftatrium.training.cases import Case
from leftatrium.training.context_labels import ATRIUM_OR_VEIN, NOT_APPENDAGE, complete_labels
from leftatrium.training.crf_search import clear_winner
from leftatrium.training.job import Job, train
from leftatrium.training.loop import Budget, Run, Stage

from helpers import command, small_ct, small_mri


@pytest.fixture
def data(tmp_path):
    for seed in (3, 4):
        write_volume(small_ct(seed).image, tmp_path / "data" / "images" / f"Doe_{seed}.nii")
        write_volume(small_ct(seed).labels, tmp_path / "data" / "labels" / f"Doe_{seed}.nrrd")
    return tmp_path / "data"


def weights_in(folder):
    return safetensors.torch.load_file(folder / "weights.safetensors")


def test_appendage_training_lowers_the_loss(data, tmp_path):
    model = tmp_path / "model"
    finished = command("train", "laa", data, "-o", model, "--steps", 34, "--simulated", 1)
    assert finished.status == 0
    assert "fcn" in finished.err
    losses = np.load(model / "training" / "fcn.npz")["losses"]
    assert losses[-4:].mean() < 0.85 * losses[:4].mean()
    assert json.loads((model / "card.json").read_text())["data"] == {
        "cases": 2,
        "simulated_cases": 1,
    }
    # No scan, and no name of one, stays in the model's folder.
    kept = [path for path in model.rglob("*") if path.is_file()]
    assert {path.name for path in kept} == {
        "card.json",
        "weights.safetensors",
        "loss.png",
        "fcn.npz",
        "fcn-lobes.npz",
        "locator.npz",
        "job.json",
    }
    assert not any(b"Doe_" in path.read_bytes() for path in kept)
    assert (
        "another seed" in command("train", "laa", data, "-o", model, "--steps", 24, "--seed", 1).err
    )


def test_an_interrupted_run_ends_like_a_whole_one(data, tmp_path):
    def run(name, report=lambda *_: None):
        train(
            Job("laa", [data], tmp_path / name, Budget(steps=5), device="cpu", simulated=0),
            report,
            print,
        )

    def interrupt(stage, done, _loss):
        if stage == "fcn" and done >= 0.5:
            raise KeyboardInterrupt

    run("whole")
    with pytest.raises(KeyboardInterrupt):
        run("parts", interrupt)
    steps = []
    run("parts", lambda _stage, _done, loss: steps.append(loss))
    assert len([loss for loss in steps if loss is not None]) == 2
    torch.testing.assert_close(
        weights_in(tmp_path / "parts"), weights_in(tmp_path / "whole"), rtol=0, atol=0
    )


def test_a_finished_run_is_redone_only_for_a_larger_budget(data, tmp_path):
    def stages_run(steps):
        stages = set()
        job = Job(
            "laa", [data], tmp_path / "model", Budget(steps=steps), simulated=1, locator=False
        )
        train(job, lambda stage, *_: stages.add(stage), print)
        return stages

    assert {"simulating hearts", "fcn", "crf-search"} <= stages_run(2)
    assert not stages_run(2)
    assert "fcn" in stages_run(4)


def test_workers_draw_the_batches_that_one_process_would(monkeypatch):
    case = Case(small_ct().image, small_ct().labels)
    views = RandomViews([case], [], FeatureSettings(), seed=0)
    alone = AppendageSamples(views, torch.device("cpu"))
    expected = [alone.draw(step) for step in range(5)]
    assert not torch.equal(expected[0].inputs, expected[1].inputs)
    monkeypatch.setattr(workers, "worker_count", lambda _device: 2)
    helped = AppendageSamples(views, torch.device("cpu"))
    # Out of order, as a resumed run or a new stage asks for them.
    for step in (3, 4, 0):
        torch.testing.assert_close(helped.draw(step), expected[step], atol=0.01, rtol=0)


def test_atrium_training_on_nnunet_folders(tmp_path):
    write_volume(small_mri().image, tmp_path / "imagesTr" / "one_0000.nii")
    write_volume(
        small_mri().mask.with_voxels(small_mri().mask.voxels * 255),
        tmp_path / "labelsTr" / "one.nii",
    )
    write_volume(small_mri().mask, tmp_path / "labelsTr" / "lone.nii")
    finished = command("train", "la", tmp_path, "-o", tmp_path / "model", "--steps", 4)
    assert "lone.nii has no matching" in finished.err
    stages = json.loads((tmp_path / "model" / "card.json").read_text())["training"]
    assert {name: stage["steps"] for name, stage in stages.items()} == {
        "coarse": 1,
        "fine": 3,
        "fine-2-contour": 1,
    }
    first, second = load_model(AtriumModel, tmp_path / "model").ensemble
    assert 0 < (first.heads[0].bias - second.heads[0].bias).abs().max() < 0.01


def test_fine_tuning_keeps_the_members_of_an_ensemble_apart(tmp_path):
    torch.manual_seed(0)
    model = AtriumModel(AtriumSettings(fine=UNetSettings(widths=(8, 16)), ensemble_size=3))
    before = [member.heads[0].weight.detach().clone() for member in model.ensemble]
    run = Run(tmp_path, Budget(steps=7), 0, torch.device("cpu"), fine_tuning=True)
    histories = train_atrium(model, [Case(small_mri().image, small_mri().mask)], run)
    assert [len(history.losses) for history in histories.values()] == [1, 2, 2, 2]
    for member, own in zip(model.ensemble, before, strict=True):
        assert 0 < (member.heads[0].weight - own).abs().max() < 0.01


def test_the_fcn_is_the_mean_of_its_two_stages(data, tmp_path):
    job = Job("laa", [data], tmp_path / "model", Budget(steps=8), device="cpu", simulated=0)
    train(job, lambda *_: None, print)
    plain, lobes = (
        np.load(job.output / "training" / f"{stage}.npz")["network/score.bias"]
        for stage in ("fcn", "fcn-lobes")
    )
    assert np.abs(plain - lobes).max() > 1e-5
    saved = weights_in(job.output)["fcn.score.bias"]
    np.testing.assert_allclose(saved, (plain + lobes) / 2, atol=1e-7)


@pytest.mark.parametrize("seed", range(5))
def test_motion_smears_the_image_about_where_its_label_stays(seed):
    rng = np.random.default_rng(seed)
    grid = posed(Grid.upright([0, 0, 0], (41, 41, 41), 1.25), random_pose(rng, 20, 0.1, 0.1), 5)
    image = torch.zeros(grid.shape)
    image[20, 20, 20] = 1
    moved = random_motion(rng, image, grid, travel_mm=9).numpy()
    assert moved.sum() == pytest.approx(1, abs=1e-4)
    assert moved.max() < 0.8
    assert ndimage.center_of_mass(moved) == pytest.approx((20, 20, 20), abs=1e-3)


def test_thinness_marks_a_lobe_and_spares_the_body():
    z, y, x = np.indices((60, 60, 100)) * 0.7 - 21
    body, lobe = x**2 + y**2 + z**2 < 12**2, (y**2 + z**2 < 2**2) & (x > 0) & (x < 35)
    found = thinness(torch.tensor(body | lobe).float(), 0.7).numpy()
    assert found[lobe & (x > 20)].min() > 0.4
    assert found[body].max() < 0.1
    assert not found[~(body | lobe)].any()


def test_the_crf_search_takes_a_real_gain_and_seldom_a_chance_one():
    rng = np.random.default_rng(0)
    scores = rng.normal(0.9, 0.03, (100, 24, 1)) + rng.normal(0, 0.003, (100, 24, 40))
    assert np.mean([clear_winner(each) != 0 for each in scores]) < 0.3
    scores[..., 7] += 0.006
    assert {clear_winner(each) for each in scores} == {7}


def test_a_time_budget_ends_the_run(tmp_path):
    network = torch.nn.Linear(1, 1)
    run = Run(tmp_path, Budget(minutes=0.002), 0, torch.device("cpu"))
    history = run.fit(
        Stage("line", 0.5, 0.1, 1), network, lambda _step: network.bias.square().sum()
    )
    assert history.seconds >= 0.06


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda labels: labels.with_voxels(labels.voxels * 0), "is empty"),
        (lambda labels: labels.with_voxels(labels.voxels * 8), "several labels: 8, 16, 24"),
        (
            lambda labels: type(labels)(
                labels.voxels,
                labels.grid.crop(tuple(slice(500, 500 + n) for n in labels.grid.shape)),
            ),
            "lies outside",
        ),
    ],
)
def test_data_is_checked_before_training(data, tmp_path, change, cause):
    write_volume(change(small_ct(4).labels), data / "labels" / "Doe_4.nrrd")
    finished = command("train", "laa", data, "-o", tmp_path / "model", "--steps", 1)
    assert finished.status == 2
    assert cause in finished.err
    assert not (tmp_path / "model" / "weights.safetensors").exists()


def test_the_vein_is_parted_from_a_joint_label():
    truth = small_ct().labels
    completed = complete_labels(truth.with_voxels(np.minimum(truth.voxels, 2))).voxels
    assert (truth.voxels[completed == 3] == 3).mean() > 0.9
    assert (completed[truth.voxels == 3] == 3).mean() > 0.4
    assert set(truth.voxels[completed == ATRIUM_OR_VEIN]) <= {2, 3}


def test_a_lone_appendage_label_says_nothing_of_its_neighbours():
    assert np.unique(complete_labels(small_ct().mask).voxels).tolist() == [1, NOT_APPENDAGE]


def test_folding_the_normalisation_changes_no_output():
    slices = torch.randn(2, 15, 40, 40)
    with torch.no_grad():
        fast = ready_model(AppendageModel, None, torch.device("cpu")).fcn(slices)
        torch.testing.assert_close(
            fast, load_model(AppendageModel, None).fcn(slices), atol=2e-3, rtol=1e-3
        )
