"""What several tests need."""

import contextlib
import functools
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from leftatrium.cli.main import main
from leftatrium.imaging.volume import Volume
from leftatrium.phantoms.scans import example_mri, simulate_ct

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"


@dataclass
class Finished:
    status: int
    out: str
    err: str


def command(*arguments):
    """Runs `leftatrium` in this process. An error that would print a traceback is raised."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main([str(each) for each in arguments])
        except SystemExit as stop:
            status = stop.code
    return Finished(status, out.getvalue(), err.getvalue())


@functools.cache
def small_ct(seed=3):
    return simulate_ct(seed, spacing_mm=0.8, margin_mm=24)


small_mri = functools.cache(example_mri)


def phantom_for(structure):
    return small_ct() if structure == "laa" else small_mri()


def dice(first, second):
    first, second = (getattr(each, "voxels", each) > 0 for each in (first, second))
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def affine(spacing=(1, 1, 1), origin=(0, 0, 0), turn_deg=(0, 0, 0), tilt_deg=0):
    """From (i, j, k) to LPS, with gantry tilt."""
    shear = np.eye(3)
    shear[1, 2] = np.tan(np.radians(tilt_deg))
    matrix = np.eye(4)
    matrix[:3, :3] = (
        Rotation.from_rotvec(turn_deg, degrees=True).as_matrix() @ shear @ np.diag(spacing)
    )
    matrix[:3, 3] = origin
    return matrix


def ball(radius, centre=(0, 0, 0), spacing=(1, 1, 1), reach=16, **pose):
    sizes = np.ceil(2 * reach / np.array(spacing)).astype(int)
    matrix = affine(spacing, **pose)
    matrix[:3, 3] = -matrix[:3, :3] @ (sizes - 1) / 2
    points = np.moveaxis(np.indices(sizes), 0, -1) @ matrix[:3, :3].T + matrix[:3, 3]
    return Volume.from_ijk(
        (np.linalg.norm(points - centre, axis=-1) <= radius).T.astype(np.uint8), matrix
    )


def real_cases(data_set):
    """The image, label and fiducial paths of each `val` case."""
    folder = DATA / data_set / "val"
    return [
        (
            image,
            folder / "labels" / image.name,
            folder / "fiducials" / image.name.replace("nii.gz", "mrk.json"),
        )
        for image in sorted((folder / "images").iterdir())
    ]


@st.composite
def volumes(draw):
    """Small random volumes of any spacing, position, obliquity and tilt."""

    def three(low, high):
        return draw(st.tuples(*[st.floats(low, high)] * 3))

    shape = draw(st.tuples(*[st.integers(2, 7)] * 3))
    matrix = affine(
        three(0.3, 3), three(-400, 400), three(-180, 180), draw(st.sampled_from([0, 0, 15]))
    )
    voxels = np.random.default_rng(draw(st.integers(0, 99))).integers(-1000, 2000, shape, np.int16)
    return Volume.from_ijk(voxels, matrix)


def noisy_prediction(shape, seed=0):
    """Log-odds that are in doubt everywhere, an image, and the lobed shape behind both."""
    rng = np.random.default_rng(seed)
    z, y, x = np.meshgrid(*(np.linspace(-1, 1, size) for size in shape), indexing="ij")
    truth = np.sqrt(x**2 + y**2 + z**2) < 0.7 + 0.15 * np.sin(5 * x) * np.cos(4 * y)
    logits = np.where(truth, 1.5, -1.5) + rng.normal(0, 1.3, shape)
    return logits.astype(np.float32), (truth + rng.normal(0, 0.1, shape)).astype(np.float32), truth
