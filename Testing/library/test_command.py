import gzip
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk
import torch

from leftatrium import read_mask, read_scan, write_volume
from leftatrium.imaging.fiducial_files import write_fiducials
from leftatrium.models.card import model_folder

from dicom_writer import PATIENT_ID, PATIENT_NAME, write_series
from helpers import ROOT, command, dice, small_ct


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_volume(small_ct().image, "ct.nii")
    write_fiducials(small_ct().fiducials_lps_mm, tmp_path / "points.mrk.json")
    return tmp_path


def laa(*arguments, image="ct.nii"):
    return command("laa", image, "-o", "mask.nii.gz", "--fiducials", "points.mrk.json", *arguments)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_mask_and_context_are_on_the_inputs_grid(folder):
    finished = laa("--context", "out/context.nrrd", "--json")
    scan, mask, context = (
        sitk.ReadImage(name) for name in ("ct.nii", "mask.nii.gz", "out/context.nrrd")
    )
    for image in (mask, context):
        assert image.GetSize() == scan.GetSize()
        for part in ("GetSpacing", "GetOrigin", "GetDirection"):
            assert getattr(image, part)() == pytest.approx(getattr(scan, part)(), abs=1e-5)
    mask, context = map(sitk.GetArrayFromImage, (mask, context))
    assert np.unique(context).tolist() == [0, 1, 2, 3]
    np.testing.assert_array_equal(mask, context == 1)
    assert json.loads(finished.out)["volume_ml"] == pytest.approx(mask.sum() * 0.8**3 / 1000)


def test_dicom_gives_the_same_mask_and_no_patient_details(folder):
    assert laa().status == 0
    expected = read_mask("mask.nii.gz")
    write_series(small_ct().image, folder / "dicom")
    finished = laa("--json", image="dicom")
    assert dice(read_mask("mask.nii.gz"), expected) > 0.999
    written = (
        gzip.decompress((folder / "mask.nii.gz").read_bytes())
        + (finished.out + finished.err).encode()
    )
    assert PATIENT_NAME.encode() not in written
    assert PATIENT_ID.encode() not in written


@pytest.mark.parametrize("crf", ["off", "plain", "pydensecrf"])
def test_other_crfs(folder, crf):
    if crf == "pydensecrf":
        pytest.importorskip("pydensecrf")
    assert laa("--crf", crf).status == 0
    assert dice(read_mask("mask.nii.gz"), small_ct().mask) > 0.9


@pytest.mark.parametrize(
    ("image", "arguments", "cause"),
    [
        ("absent.nii", [], "does not exist"),
        ("points.mrk.json", [], "not a NIfTI"),
        (".", [], "no grey-level DICOM"),
        ("ct.nii", ["--fiducials", "absent.fcsv"], "does not exist"),
        ("ct.nii", ["--fiducials", "three.mrk.json"], "there are 3"),
        ("ct.nii", ["--fiducials", "far.mrk.json"], "outside the scan"),
        ("slice.nii", [], "single slice"),
        ("ct.nii", ["-o", "./ct.nii"], "would replace an input"),
        ("ct.nii", ["--context", "mask.nii.gz"], "two outputs"),
        ("ct.nii", ["--context", "context.png"], "must end in"),
        ("ct.nii", ["-o", "ct.nii/mask.nii"], "Cannot write"),
        ("ct.nii", ["--model", "."], "not a model folder"),
        ("ct.nii", ["--model", model_folder("la", None)], "is for the atrium"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(folder, image, arguments, cause):
    markups = json.loads((folder / "points.mrk.json").read_text())
    markups["markups"][0]["controlPoints"].pop()
    (folder / "three.mrk.json").write_text(json.dumps(markups))
    write_fiducials(small_ct().fiducials_lps_mm + 500, folder / "far.mrk.json")
    scan = read_scan("ct.nii")
    write_volume(
        scan.crop((slice(40, 41), *(slice(0, size) for size in scan.grid.shape[1:]))), "slice.nii"
    )
    before = contents(folder)
    finished = laa(*arguments, image=image)
    assert (finished.status, finished.out) == (2, "")
    assert cause in finished.err
    assert finished.err.count("\n") == 1
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        (
            "weights.safetensors",
            lambda data: data[: len(data) // 2],
            "weights.safetensors is damaged",
        ),
        ("card.json", lambda data: data[: len(data) // 2], "card.json is damaged"),
        (
            "card.json",
            lambda data: data.replace(b'"head_width": 128', b'"head_width": 64'),
            "other weights",
        ),
        (
            "card.json",
            lambda data: data.replace(b'"format_version": 1', b'"format_version": 2'),
            "newer release",
        ),
    ],
)
def test_a_damaged_model_is_named(folder, name, change, cause):
    shutil.copytree(model_folder("laa", None), "model")
    assert laa("--model", "model").status == 0
    (folder / "model" / name).write_bytes(change((folder / "model" / name).read_bytes()))
    assert cause in laa("--model", "model").err


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_asking_for_an_absent_gpu(folder):
    assert "no CUDA GPU" in laa("--device", "cuda").err


def test_demo(tmp_path):
    assert command("demo", "-o", tmp_path).status == 0
    for name in ("appendage", "atrium"):
        assert (
            dice(
                read_mask(tmp_path / f"{name}.nii.gz"), read_mask(tmp_path / f"{name}-truth.nii.gz")
            )
            > 0.85
        )
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["compare", "mask.nii", "mask.nii"],
        ["measure", "mask.nii", "--structure", "laa"],
    ],
)
def test_light_commands_do_not_import_torch(folder, arguments):
    write_volume(small_ct().mask, "mask.nii")
    script = (
        f"import sys; sys.path.insert(0, {str(ROOT)!r}); from leftatrium.cli.main import main;"
        "main(); sys.exit('torch' in sys.modules)"
    )
    assert (
        subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True).returncode
        == 0
    )
