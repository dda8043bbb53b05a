"""A batch against one command for each case, and its memory as it goes on."""

import os

from leftatrium import simulate_ct

from .tools import command, heading, row, saved


def run(folder):
    scans = [
        saved(simulate_ct(seed, spacing_mm=0.8).image, folder / f"heart{seed}.nii.gz")
        for seed in range(80, 84)
    ]
    heading("Work", "Batch (s a case)", "Peak (MB)", "One command (s)", "Ratio")
    for count, extra, alone in [
        (8, ["--no-reports"], ["laa", scans[0], "-o", folder / "mask.nii.gz"]),
        (48, ["--no-reports"], ["laa", scans[0], "-o", folder / "mask.nii.gz"]),
        (24, [], ["report", scans[0], "-o", folder / "report.html"]),
    ]:
        cohort = folder / f"cohort{count}"
        cohort.mkdir()
        for number in range(count):
            os.link(scans[number % len(scans)], cohort / f"{number}.nii.gz")
        total, peak = command("batch", "laa", cohort, "-o", f"{cohort}-out", *extra, repeats=1)
        single, _ = command(*alone)
        work = f"{count} hearts, {'masks and figures' if extra else 'with reports'}"
        row(work, total / count, round(peak), single, f"{single * count / total:.1f}x")
