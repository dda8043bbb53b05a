"""Everything else, as library calls."""

import json

from leftatrium import locate_appendage, read_scan, simulate_ct, simulate_mri, write_volume
from leftatrium.imaging.reading import read_source
from leftatrium.measure.mesh import Mesh
from leftatrium.measure.structures import Masks, measure
from leftatrium.report.cases import About
from leftatrium.report.dicom_seg import write_dicom_seg
from leftatrium.report.mesh_files import write_mesh
from leftatrium.report.page import write_report
from leftatrium.segmenting import segment

from .tools import ct, heading, mri, row, saved, seconds
from dicom_writer import write_series
from helpers import command


def run(folder):
    scan, dicom = ct().image, folder / "dicom"
    write_series(scan, dicom)
    packed, source = saved(scan, folder / "512×512×300.nii.gz"), read_source(dicom)
    heading("Library call", "Seconds")
    for name, work in {
        "Read DICOM, 512×512×300": lambda: read_scan(dicom),
        "Read .nii.gz, 512×512×300": lambda: read_scan(packed),
        "Write a mask, 512×512×300": lambda: write_volume(ct().labels, folder / "mask.nii.gz"),
        "Locate the appendage, 512×512×300": lambda: locate_appendage(scan),
        "Export DICOM SEG": lambda: write_dicom_seg(
            ct().labels, source, "laa", folder / "seg.dcm", automatic=True
        ),
        "Simulate a CT round the appendage": lambda: simulate_ct(73, spacing_mm=0.6, margin_mm=21),
        "Simulate an MRI": lambda: simulate_mri(73),
    }.items():
        row(name, seconds(work, 3))
    from_mask(folder, "laa", scan)
    mask = from_mask(folder, "la", mri().image)
    for suffix in (".stl", ".ply", ".vtp", ".vtk", ".pts"):
        path = folder / f"mesh{suffix}"
        row(
            f"Export the atrium as {suffix}",
            seconds(lambda path=path: write_mesh(Mesh.of(mask), path), 3),
        )
    training_steps(folder, "la", "mri")
    training_steps(folder, "laa", "gated", "--simulated", 0)


def from_mask(folder, structure, scan):
    labels = segment(structure, scan).cropped
    masks, about = Masks.from_labels(labels), About("", "", "")
    figures, page = measure(structure, masks, scan), folder / "report.html"
    row(f"All measurements, {structure}", seconds(lambda: measure(structure, masks, scan), 3))
    row(
        f"Draw the report, {structure}",
        seconds(lambda: write_report(page, scan, labels, figures, about), 3),
    )
    return masks.main


def training_steps(folder, structure, kind, *options):
    data, model = folder / f"data-{structure}", folder / f"model-{structure}"
    command("simulate", "-o", data, "--scan", kind, "--spacing", 1.25)
    command("train", structure, data, "-o", model, "--minutes", 0.2, *options)
    stages = json.loads((model / "card.json").read_text())["training"]
    for name, stage in stages.items():
        row(f"A training step, {name}", stage["seconds_per_step"])
