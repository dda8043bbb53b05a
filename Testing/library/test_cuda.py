"""The GPU against the CPU. These need neither SimpleITK nor vtk."""

import json

import numpy as np
import pytest
import torch

from leftatrium import segment_appendage, segment_atrium, write_volume
from leftatrium.imaging.tensors import to_array, to_tensor

from helpers import command, dice, phantom_for, small_ct, small_mri

pytestmark = pytest.mark.cuda


@pytest.mark.parametrize(
    "segment",
    [
        lambda device: segment_atrium(small_mri().image, device=device),
        lambda device: segment_appendage(small_ct().image, device=device),
        lambda device: segment_appendage(
            small_ct().image, small_ct().fiducials_lps_mm, device=device
        ),
    ],
    ids=["atrium", "located appendage", "appendage"],
)
def test_the_gpu_gives_the_cpus_result(segment):
    on_gpu, on_cpu = segment("cuda"), segment("cpu")
    assert on_gpu.device == segment("auto").device == "cuda"
    assert dice(on_gpu.mask, on_cpu.mask) >= 0.995
    assert on_gpu.confidence == pytest.approx(on_cpu.confidence, abs=0.01)


@pytest.mark.parametrize("dtype", ["bool", "u1", "<i2", ">i2", "<u2", "f8"])
def test_every_data_type_reaches_the_gpu_unchanged(dtype):
    values = np.random.default_rng(0).integers(-40_000, 40_000, (6, 7, 8)).astype(dtype)[::-1, 1:]
    assert np.array_equal(to_array(to_tensor(values, torch.device("cuda"))), values)


@pytest.mark.parametrize("structure", ["la", "laa"])
def test_training_on_the_gpu(structure, tmp_path):
    phantom, model = phantom_for(structure), tmp_path / "model"
    write_volume(phantom.image, tmp_path / "images" / "one.nii")
    write_volume(phantom.labels, tmp_path / "labels" / "one.nii")
    finished = command("train", structure, tmp_path, "-o", model, "--steps", 3, "--device", "cuda")
    assert finished.status == 0, finished.err
    stages = json.loads((model / "card.json").read_text())["training"]
    assert {stage["device"] for stage in stages.values()} == {"cuda"}
