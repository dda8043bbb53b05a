"""The shipped weights on real scans that they were not trained on."""

import json

import numpy as np
import pytest

from leftatrium import InputError, read_scan, segment_appendage, segment_atrium
from leftatrium.experiments.degradations import MILD
from leftatrium.experiments.subjects import real_subjects
from leftatrium.imaging.filling import FILLING_DEFECT

from helpers import DATA, command, real_cases

pytestmark = pytest.mark.real


@pytest.mark.parametrize(
    ("data_set", "least_dice"), [("la-lge", 0.92), ("la-bright-blood", 0.90), ("laa-ct", 0.92)]
)
def test_mean_dice(tmp_path, data_set, least_dice):
    scores = []
    for image, label, points in real_cases(data_set):
        arguments = ["laa", "--fiducials", points] if data_set == "laa-ct" else ["la"]
        assert command(*arguments, image, "-o", tmp_path / "mask.nii").status == 0
        figures = json.loads(
            command("compare", tmp_path / "mask.nii", label, "--label", 1, "--json").out
        )
        assert figures["components"] == 1
        scores.append(figures["dice"])
    assert np.mean(scores) >= least_dice


def test_weak_contrast_is_no_filling_defect():
    for subject in real_subjects("laa", DATA / "laa-ct" / "val"):
        weak = MILD["laa"]["Half the contrast"](subject, None)
        assert FILLING_DEFECT not in segment_appendage(weak.scan, weak.fiducials_lps_mm).notes


def test_ct_without_contrast_is_named():
    scan = read_scan(next((DATA / "ct-no-contrast").rglob("*.nii.gz")))
    points = scan.grid.centre_lps_mm + np.array(
        [[0, 0, 12], [-15, -15, 0], [15, 15, 0], [0, 0, -12]]
    )
    with pytest.raises(InputError, match="without contrast"):
        segment_appendage(scan, points)


def test_the_wrong_modality_is_named():
    for image, *_ in real_cases("laa-ct"):
        with pytest.raises(InputError, match="needs an MRI"):
            segment_atrium(read_scan(image))
    with pytest.raises(InputError, match="may be an MRI"):
        segment_appendage(read_scan(real_cases("la-lge")[0][0]))
