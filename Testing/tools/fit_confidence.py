"""Fit the confidence's constants to the true Dice of degraded scans.

python Testing/tools/fit_confidence.py la|laa EVERY DATA [DATA ...]

It takes each EVERY-th case of training sets, and for the appendage simulated scans too.
"""

import itertools
import sys
from pathlib import Path
from unittest import mock

import numpy as np
from scipy import optimize

from leftatrium import InputError, compare
from leftatrium.experiments.degradations import MILD, SEVERE
from leftatrium.experiments.subjects import Subject, real_subjects
from leftatrium.models.confidence import ConfidenceSettings, Evidence
from leftatrium.phantoms.scans import simulate_ct
from leftatrium.segmenting import segment


def observations(structure, subjects):
    changes = [lambda subject, _rng: subject, *(MILD[structure] | SEVERE[structure]).values()]
    for number, subject in enumerate(subjects):
        for change in changes:
            changed = change(subject, np.random.default_rng(number))
            with mock.patch.object(Evidence, "confidence", autospec=True, return_value=1) as spy:
                try:
                    mask = segment(structure, changed.scan, changed.fiducials_lps_mm).mask
                except InputError:
                    continue
            yield spy.call_args.args[0], compare(mask, changed.mask).dice


def fit(found):
    """Below 0.7 any result is poor, so the exact value no longer counts."""

    # Where the coarse network sees nothing, the header is wrong, whatever the Dice.
    found = [(each, dice) for each, dice in found if each.other_doubt < 0.9]

    def errors(values):
        settings = ConfidenceSettings(*values)
        return [max(each.estimate(settings), 0.7) - max(dice, 0.7) for each, dice in found]

    best = optimize.least_squares(
        errors,
        [0.98, 1, 0.6, 0.25],
        bounds=([0, 0, 0.5, 0], [1.5, 5, 5, 1]),
        loss="soft_l1",
        f_scale=0.03,
    )
    return ConfidenceSettings(*best.x.round(3).tolist())


def subjects_of(structure, every, folders):
    for folder in folders:
        yield from itertools.islice(real_subjects(structure, Path(folder)), 0, None, every)
    for seed in range(600_000, 600_000 + 4 * (structure == "laa")):
        phantom = simulate_ct(seed, gated=seed % 2 == 0, spacing_mm=0.7, margin_mm=32)
        yield Subject(phantom.image, phantom.labels, phantom.fiducials_lps_mm)


if __name__ == "__main__":
    structure, every, *folders = sys.argv[1:]
    print(fit(list(observations(structure, subjects_of(structure, int(every), folders)))))
