"""Timing, tables, and scans of the sizes that users have."""

import functools
import statistics
import subprocess
import sys
import time

import numpy as np

from leftatrium import simulate_ct, simulate_mri, write_volume
from leftatrium.imaging.grid import Grid
from leftatrium.imaging.interpolation import resampled
from leftatrium.imaging.volume import Volume
from leftatrium.phantoms.scans import Phantom

from helpers import ROOT

# A child's peak starts at its parent's, so a small process in between does the measuring.
_MEASURER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def seconds(work, repeats=5, warm=True):
    """The median."""
    if warm:
        work()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def process(*arguments, repeats=3):
    """A Python process's median seconds, and its peak memory in MB."""
    line = [sys.executable, "-c", _MEASURER, sys.executable, *map(str, arguments)]
    runs = [subprocess.run(line, cwd=ROOT, capture_output=True, text=True) for _ in range(repeats)]
    assert not runs[0].returncode, runs[0].stderr
    time_s, peak = np.median([np.array(run.stdout.split(), float) for run in runs], axis=0)
    return time_s, peak / (2**20 if sys.platform == "darwin" else 2**10)


def command(*arguments, **options):
    return process("-m", "leftatrium", *arguments, **options)


def heading(*names):
    print(f"\n| {' | '.join(names)} |\n|{'---|' * len(names)}")


def row(*cells):
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def _on_grid(phantom, shape, spacing_mm, noise):
    """The chest, on a scanner's grid round its heart. Past its ends it goes on as it is."""
    centre = phantom.labels.grid.to_lps(np.argwhere(phantom.labels.voxels).mean(axis=0))
    grid = Grid.upright(centre, shape, spacing_mm)
    voxels = resampled(phantom.image, grid, "nearest").astype(np.int16)
    voxels += np.random.default_rng(0).integers(0, noise, shape, np.int16)
    return Phantom(
        Volume(voxels, grid), Volume((resampled(phantom.mask, grid) > 0.5).view(np.uint8), grid)
    )


@functools.cache
def mri():
    return _on_grid(simulate_mri(70), (88, 640, 640), (1.25, 0.625, 0.625), 20)


@functools.cache
def ct(slices=300):
    chest = simulate_ct(71, spacing_mm=1.0, chest=True)
    return _on_grid(chest, (slices, 512, 512), 0.5, 30)


def saved(volume, path):
    if not path.exists():
        write_volume(volume, path)
    return path
