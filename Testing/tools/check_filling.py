"""Count the scans in which a filling defect is suspected.

python Testing/tools/check_filling.py DATA    # real scans, as they are and degraded
python Testing/tools/check_filling.py COUNT   # simulated scans, half of them gated
"""

import collections
import sys
from pathlib import Path

import numpy as np

from leftatrium import segment_appendage, simulate_ct
from leftatrium.experiments.degradations import MILD, SEVERE
from leftatrium.experiments.subjects import real_subjects
from leftatrium.imaging.filling import FILLING_DEFECT

FIRST_SEED = 830_000
FLAWS = {"As it is": {}, "Tip a fifth filled": {"filling": 0.2}, "Thrombus": {"thrombus": True}}


def real(data):
    tips = {name: change for name, change in SEVERE["laa"].items() if "filled" in name}
    changes = {"As it is": lambda subject, _rng: subject} | MILD["laa"] | tips
    for number, subject in enumerate(real_subjects("laa", Path(data))):
        for name, change in changes.items():
            changed = change(subject, np.random.default_rng(number))
            yield name, changed.scan, changed.fiducials_lps_mm


def simulated(count):
    for seed in range(FIRST_SEED, FIRST_SEED + int(count)):
        for name, flaw in FLAWS.items():
            options = {"gated": seed % 2 == 0, "filling": 1} | flaw
            phantom = simulate_ct(seed, spacing_mm=0.8, margin_mm=22, **options)
            yield name, phantom.image, phantom.fiducials_lps_mm


if __name__ == "__main__":
    suspected = collections.defaultdict(list)
    for name, scan, points in (simulated if sys.argv[1].isdigit() else real)(sys.argv[1]):
        suspected[name].append(FILLING_DEFECT in segment_appendage(scan, points).notes)
    for name, found in suspected.items():
        print(f"{name}: {sum(found)} of {len(found)}")
