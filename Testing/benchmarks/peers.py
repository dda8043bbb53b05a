"""The library against other implementations of the same work."""

import dataclasses
import warnings

import numpy as np
import surface_distance
import torch
from dynamic_network_architectures.architectures.unet import PlainConvUNet

from leftatrium import CRFSettings, compare, segment_atrium, simulate_ct
from leftatrium.appendage.crf import refine
from leftatrium.appendage.fcn import FCN, PAPER_FCN
from leftatrium.appendage.features import PAPER_FEATURES, Features
from leftatrium.appendage.model import AppendageModel
from leftatrium.appendage.prediction import class_odds, crf_intensity
from leftatrium.imaging.grid import Grid
from leftatrium.imaging.sampling import view_of
from leftatrium.models.folder import ready_model

from .tools import heading, mri, row, seconds
from helpers import dice, noisy_prediction

CPU = torch.device("cpu")


def against(work, ours, peer_name, peer):
    row(work, ours, peer_name, peer, f"{peer / ours:.1f}x")


def atrium():
    """One patch of nnU-Net's plan, times the patches that cover the scan at half overlap."""
    scan, patch = mri().image, np.array([80, 192, 160])
    strides = [1, 2, 2, 2, 2, (1, 2, 2)]
    network = PlainConvUNet(
        *(1, 6, (32, 64, 128, 256, 320, 320), torch.nn.Conv3d, 3, strides, 2, 2, 2),
        conv_bias=True,
        norm_op=torch.nn.InstanceNorm3d,
        norm_op_kwargs={"affine": True},
        nonlin=torch.nn.LeakyReLU,
        nonlin_kwargs={"inplace": True},
    ).eval()
    sizes = scan.grid.spacing_mm * scan.grid.shape / [1.37, 1.25, 1.25]
    count = int(np.prod(np.ceil(np.maximum(sizes - patch, 0) / (patch / 2)) + 1))
    peer = count * seconds(lambda: network(torch.zeros(1, 1, *patch)), 1, warm=False)
    ours = seconds(lambda: segment_atrium(scan, device="cpu").mask)
    against("Atrium, 640×640×88 to mask", ours, f"nnU-Net, {count} patches", peer)


def appendage():
    """Both sides get the same 100×100×60 voxels."""
    phantom, model = (
        simulate_ct(72, spacing_mm=0.7, margin_mm=30),
        ready_model(AppendageModel, None, CPU),
    )
    box = np.sort(phantom.fiducials_lps_mm, axis=0)[[0, -1]]
    grid = Grid.upright(box.mean(axis=0), (60, 100, 100), 0.7)
    image, _ = view_of(phantom.image, grid, CPU)
    paper = FCN(PAPER_FCN, 3).eval()

    def ours():
        features = Features(image, grid, box, model.settings.features)
        log_odds, _ = class_odds(model.fcn, features)
        refine(log_odds, crf_intensity(features), grid.spacing_mm, model.settings.crf)

    def theirs():
        features = Features(image, grid, box, PAPER_FEATURES)
        logits = torch.cat([paper(features.of_slices(part)) for part in torch.arange(60).split(20)])
        plain = CRFSettings(beta=False, backend="pydensecrf")
        refine(logits[:, 1] - logits[:, 0], crf_intensity(features), grid.spacing_mm, plain)

    against(
        "Enhancement, FCN and CRF, 100×100×60",
        seconds(ours),
        "VGG-16 FCN-8s, pydensecrf",
        seconds(theirs, 1, False),
    )


def crf(shape):
    """Every voxel is in doubt, which is our worst case."""
    logits, image = map(torch.tensor, noisy_prediction(shape)[:2])
    plain, masks = CRFSettings(beta=False), {}

    def timed(name, settings, *how):
        def work():
            masks[name] = refine(logits, image, np.full(3, 0.7), settings).numpy() > 0

        return seconds(work, *how)

    peer = timed("peer", dataclasses.replace(plain, backend="pydensecrf"), 1, False)
    size, ours = "×".join(map(str, shape[::-1])), timed("plain", plain)
    agreement = dice(masks["plain"], masks["peer"])
    against(f"Plain CRF, {size} (masks agree at {agreement:.4f})", ours, "pydensecrf", peer)
    against(f"CRF with β, {size}", timed("beta", CRFSettings()), "pydensecrf, plain", peer)


def comparison():
    # MONAI 1.6 cannot be imported without this decorator, which torch 2.16 lacks.
    vars(torch.jit).setdefault("interface", lambda interface: interface)
    from monai import metrics

    mask, truth = segment_atrium(mri().image).mask, mri().mask
    first, second, spacing = mask.voxels > 0, truth.voxels > 0, mask.grid.spacing_mm.tolist()

    def with_surface_distance():
        found = surface_distance.compute_surface_distances(second, first, spacing)
        surface_distance.compute_dice_coefficient(second, first)
        surface_distance.compute_average_surface_distance(found)
        surface_distance.compute_surface_dice_at_tolerance(found, 1)
        return [surface_distance.compute_robust_hausdorff(found, share) for share in (95, 100)]

    def with_monai():
        pair = [torch.tensor(each)[None, None] for each in (first, second)]
        options = {"include_background": True, "spacing": spacing}
        metrics.compute_dice(*pair)
        metrics.compute_average_surface_distance(*pair, symmetric=True, **options)
        metrics.compute_surface_dice(*pair, [1], **options)
        return [
            metrics.compute_hausdorff_distance(*pair, percentile=p, **options) for p in (95, None)
        ]

    ours = seconds(lambda: compare(mask, truth))
    against(
        "All of compare, 640×640×88", ours, "surface-distance", seconds(with_surface_distance, 3)
    )
    against("All of compare, 640×640×88", ours, "MONAI", seconds(with_monai, 1, False))


@torch.no_grad()
def run(_folder):
    warnings.simplefilter("ignore")
    heading("Work", "Ours (s)", "Peer", "Peer (s)", "Ratio")
    atrium()
    appendage()
    crf((60, 100, 100))
    crf((140, 160, 160))
    comparison()
