"""The locator and the appendage's Dice on simulated scans that no model has seen.

python Testing/tools/check_locator.py cropped|chest COUNT
"""

import sys

import numpy as np

from leftatrium import InputError, compare, locate_appendage, segment_appendage, simulate_ct
from leftatrium.appendage.box import fiducial_box, view_round

SCANS = {"cropped": {"margin_mm": 24}, "chest": {"chest": True, "spacing_mm": 1.5}}


def figures(phantom):
    """Whether the located box, with its margin, holds the whole label, and Dice both ways."""
    scan, truth = phantom.image, phantom.mask
    guided = compare(segment_appendage(scan, phantom.fiducials_lps_mm).mask, truth).dice
    try:
        found = locate_appendage(scan)
    except InputError:
        return False, guided, 0
    low, high = view_round(fiducial_box(found, scan.grid))
    points = truth.grid.to_lps(np.argwhere(truth.voxels))
    holds = ((points >= low) & (points <= high)).all()
    return holds, guided, compare(segment_appendage(scan, found).mask, truth).dice


if __name__ == "__main__":
    kind, count = sys.argv[1], int(sys.argv[2])
    first = 700_000 + 10_000 * list(SCANS).index(kind)
    rows = np.array([figures(simulate_ct(first + n, **SCANS[kind])) for n in range(count)])
    print("Holds it, Dice with fiducials, Dice without. Mean:", rows.mean(axis=0).round(3))
    print("Worst:", rows.min(axis=0).round(3))
