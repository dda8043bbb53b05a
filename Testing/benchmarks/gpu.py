"""Both pipelines on a CUDA GPU, from a scan in memory to its mask in memory."""

import functools

import torch

from leftatrium import segment_appendage, segment_atrium

from .tools import ct, heading, mri, row, seconds
from helpers import dice


def pipelines():
    points = ct().fiducials_lps_mm
    return {
        "Atrium, 640×640×88": functools.partial(segment_atrium, mri().image),
        "Appendage, 512×512×300, fiducials": functools.partial(
            segment_appendage, ct().image, points
        ),
        "Appendage, 512×512×300": functools.partial(segment_appendage, ct().image),
    }


def run(_folder):
    if not torch.cuda.is_available():
        print("\nThere is no CUDA GPU.")
        return
    heading(torch.cuda.get_device_name(), "Milliseconds", "Dice against the CPU's mask")
    for name, segment in pipelines().items():
        time_s = seconds(lambda segment=segment: segment(device="cuda").mask, 15)
        agreement = dice(segment(device="cuda").mask, segment(device="cpu").mask)
        row(name, round(1000 * time_s), f"{agreement:.4f}")
