"""Whole processes, from start to exit."""

from leftatrium.imaging.fiducial_files import write_fiducials

from .tools import command, ct, heading, mri, process, row, saved
from helpers import small_ct

FLOOR = """
import sys, torch, SimpleITK as sitk
scan = sitk.ReadImage(sys.argv[1])
mask = sitk.Image(scan.GetSize(), sitk.sitkUInt8)
mask.CopyInformation(scan)
sitk.WriteImage(mask, sys.argv[2])
"""


def run(folder):
    mask, points = folder / "mask.nii.gz", folder / "points.mrk.json"
    heading("Command", "Seconds", "Peak (MB)", "Floor (s)", "Over the floor")
    for name, structure, phantom, guided in [
        ("640×640×88", "la", mri(), False),
        ("small crop", "laa", small_ct(), True),
        ("512×512×600", "laa", ct(600), False),
        ("512×512×300", "laa", ct(), True),
        ("512×512×300", "laa", ct(), False),
    ]:
        scan = saved(phantom.image, folder / f"{name}.nii.gz")
        write_fiducials(phantom.fiducials_lps_mm, points)
        floor, _ = process("-c", FLOOR, scan, mask)
        ours, peak = command(structure, scan, "-o", mask, *["--fiducials", points] * guided)
        work = f"`{structure}`, {name}{', fiducials' * guided}"
        row(work, ours, round(peak), floor, f"{ours / floor:.2f}x")
    for name, *arguments in [
        ("`--help`", "--help"),
        ("`compare`, 512×512×300", "compare", mask, mask),
        ("`measure`, 512×512×300", "measure", mask, "--structure", "laa"),
        ("`report`, from the scan, 512×512×300", "report", scan, "-o", folder / "report.html"),
    ]:
        ours, peak = command(*arguments)
        row(name, ours, round(peak), "", "")
