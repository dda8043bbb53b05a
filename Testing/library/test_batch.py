import csv
import gzip
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from leftatrium import read_mask, write_volume
from leftatrium.imaging.fiducial_files import write_fiducials
from leftatrium.models.card import model_folder

from dicom_writer import PATIENT_ID, PATIENT_NAME, write_series
from helpers import ROOT, command, dice, small_ct


@pytest.fixture
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in (3, 4):
        write_volume(small_ct(number).image, f"scans/ct{number}.nii")
        write_fiducials(small_ct(number).fiducials_lps_mm, tmp_path / f"scans/ct{number}.mrk.json")
    return tmp_path / "scans"


def table(folder):
    with (folder / "cohort.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def more_cases(scans, count):
    for number in range(count):
        for suffix in (".nii", ".mrk.json"):
            shutil.copy(scans / f"ct{3 + number % 2}{suffix}", scans / f"more{number}{suffix}")
    (scans / "broken.nii").write_bytes(b"nothing")


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_folder_of_good_bad_and_like_named_scans(scans, tmp_path):
    write_series(small_ct(4).image, scans / "=dicom")
    write_volume(small_ct(5).image, scans / "CT3.nrrd")
    (scans / "cut.nii").write_bytes((scans / "ct3.nii").read_bytes()[:9000])
    finished = command("batch", "laa", scans, "-o", "out")
    assert finished.status == 2
    rows = {row["case"]: row for row in table(tmp_path / "out")}
    assert "damaged" in rows.pop("cut")["reason"]
    for name, seed in {"'=dicom": 4, "CT3": 5, "ct3": 3, "ct4": 4}.items():
        mask = read_mask(tmp_path / "out" / rows[name]["mask"])
        assert dice(mask, small_ct(seed).mask) > 0.9
        assert float(rows[name]["volume_ml"]) == pytest.approx(
            mask.voxels.sum() * 0.512e-3, abs=0.01
        )
    assert len({row["mask"].lower() for row in rows.values()}) == 4
    assert len(list(tmp_path.glob("out/reports/*.html"))) == 4

    written = [finished.out.encode(), finished.err.encode()]
    for path in (tmp_path / "out").rglob("*.*"):
        written.append(
            gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        )
    assert not any(word.encode() in each for word in (PATIENT_NAME, PATIENT_ID) for each in written)


def test_a_list_as_a_spreadsheet_saves_it(scans, tmp_path):
    (tmp_path / "list.csv").write_text(
        "My cohort;;;\r\nCase;Image;Phase;Fiducials\r\n\r\n"
        "../Öhrchen;scans\\ct3.nii;1,0;scans/ct3.mrk.json\r\n"
        "two;scans/ct4.nii;late;\r\nthree;scans/ct4.nii;2;\r\n;absent.nii;;\r\n",
        "cp1252",
    )
    assert command("batch", "laa", "list.csv", "-o", "out", "--no-reports").status == 2
    first, *others = table(tmp_path / "out")
    assert (first["case"], first["status"]) == ("../Öhrchen", "done")
    assert [path.name for path in (tmp_path / "out" / "masks").iterdir()] == [
        "_._Öhrchen_phase1.nii.gz"
    ]
    for row, cause in zip(others, ["must be a number", "no phase 2", "not exist"], strict=True):
        assert cause in row["reason"]


def test_a_second_run_keeps_edits_and_never_mixes_models(scans, tmp_path):
    arguments = ["batch", "laa", scans, "-o", "out", "--no-reports", "--jobs", 1]
    assert command(*arguments).status == 0
    edited, untouched = (tmp_path / "out" / "masks" / f"ct{n}.nii.gz" for n in (3, 4))
    mask = read_mask(edited)
    mask.voxels[np.flatnonzero(mask.voxels.any(axis=(1, 2)))[-5] :] = 0
    write_volume(mask, edited)
    before = edited.read_bytes(), untouched.stat().st_mtime_ns
    assert command(*arguments).status == 0
    assert (edited.read_bytes(), untouched.stat().st_mtime_ns) == before
    row = table(tmp_path / "out")[0]
    assert "edited" in row["mask_state"]
    assert row["confidence"] == ""
    assert float(row["volume_ml"]) == pytest.approx(mask.voxels.sum() * 0.512e-3, abs=0.01)

    shutil.copytree(model_folder("laa", None), "model")
    card = tmp_path / "model" / "card.json"
    card.write_text(card.read_text().replace('"iterations": 5', '"iterations": 4'))
    assert "another model" in command(*arguments, "--model", "model").err


@pytest.mark.skipif(sys.platform != "linux", reason="sends signals and limits files")
def test_stopped_runs_end_with_a_clean_runs_table(scans, tmp_path):
    import resource

    more_cases(scans, 14)
    out, arguments = tmp_path / "out", ["batch", "laa", scans, "--no-reports", "-o"]
    command(*arguments, "clean")

    def start(**options):
        return subprocess.Popen(
            [sys.executable, "-m", "leftatrium", *arguments, out],
            cwd=ROOT,
            stderr=subprocess.PIPE,
            start_new_session=True,
            **options,
        )

    def hear_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def finished_count():
        return len(list(out.glob("records/*.json")))

    for stop in (
        lambda pid: os.kill(pid, signal.SIGKILL),
        lambda pid: os.killpg(pid, signal.SIGINT),
    ):
        goal, process = finished_count() + 3, start(preexec_fn=hear_ctrl_c)
        wait_for(lambda goal=goal: finished_count() >= goal)
        assert "Another batch" in command(*arguments, out).err
        stop(process.pid)
        # The pipe closes only once the children have gone too.
        assert b"Traceback" not in process.communicate(timeout=60)[1]
        assert "not run" in [row["status"] for row in table(out)]

    full = start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000)))
    assert b"Cannot write" in full.communicate(timeout=180)[1]

    done = {
        row["mask"]: (out / row["mask"]).stat().st_mtime_ns for row in table(out) if row["mask"]
    }
    assert done
    command(*arguments, out)
    assert table(out) == table(tmp_path / "clean")
    assert done == {name: (out / name).stat().st_mtime_ns for name in done}
    assert not list(out.rglob(".draft*"))


def test_a_cluster_that_loses_a_worker(scans, tmp_path):
    from distributed import Client, LocalCluster

    more_cases(scans, 8)
    arguments = ["batch", "laa", scans, "--no-reports", "-o"]
    command(*arguments, "here")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        victim = next(iter(client.run(os.getpid).values()))

        def kill():
            wait_for(lambda: len(list(tmp_path.glob("out/masks/*.gz"))) >= 2)
            os.kill(victim, signal.SIGTERM)

        killer = threading.Thread(target=kill)
        killer.start()
        command(*arguments, "out", "--scheduler", cluster.scheduler_address)
        killer.join()
        assert victim not in client.run(os.getpid, on_error="ignore").values()
    assert table(tmp_path / "out") == table(tmp_path / "here")
