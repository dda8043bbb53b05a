"""Simulated CT and MRI. The same seed always gives the same scan."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from leftatrium.imaging.fiducials import derive_fiducials
from leftatrium.imaging.grid import Grid, bounds_of, unit, widen
from leftatrium.imaging.labels import Label
from leftatrium.imaging.noise import smooth_noise
from leftatrium.imaging.volume import Volume
from leftatrium.phantoms.heart import grow_heart
from leftatrium.phantoms.tissues import Brightness, Drawing

_HEART_BOUNDS_MM = np.array([[-95.0, -85.0, -70.0], [65.0, 75.0, 50.0]])
_CHEST_BOUNDS_MM = np.array([[-170.0, -110.0, -85.0], [110.0, 125.0, 55.0]])
_THROMBUS_HU = 50.0


@dataclass(frozen=True, eq=False)
class Phantom:
    """A simulated scan, and its true labels on the same grid."""

    image: Volume
    labels: Volume
    # On CT: the coronaries and the pulmonary trunk, into which a mask may leak.
    arteries: Volume | None = None

    @property
    def mask(self) -> Volume:
        """The appendage of a CT, or the atrium of an MRI."""
        return self.labels.with_voxels((self.labels.voxels == 1).astype(np.uint8))

    @property
    def fiducials_lps_mm(self) -> np.ndarray:
        return derive_fiducials(self.mask)


def simulate_ct(
    seed: int,
    *,
    gated: bool = True,
    spacing_mm: float | None = None,
    margin_mm: float | None = None,
    chest: bool = False,
    motion_mm: float | None = None,
    filling: float | None = None,
    thrombus: bool = False,
    folded_lobes: int = 0,
    low_ostium_mm: float = 0,
) -> Phantom:
    """A contrast CT in Hounsfield units, labelled as in `Label`.

    It shows the heart, the whole chest, or `margin_mm` round the appendage. An ungated scan has
    weaker contrast and thick slices. `motion_mm` is how far the heart moves during the scan, and
    `filling` the share of the contrast that reaches the appendage's tip: unless they are given,
    some scans get a little of each. `folded_lobes` adds that many long, sharply bent lobes.
    With `low_ostium_mm` the appendage starts that much lower, and rises against the vein.
    """
    rng = np.random.default_rng(seed)
    heart = grow_heart(rng, folded_lobes, low_ostium_mm)
    usual_spacing_mm = rng.uniform(0.4, 0.6) if gated else rng.uniform(0.6, 0.8)
    balls = np.concatenate([heart.appendage.neck, heart.appendage.lobes])
    bounds = _CHEST_BOUNDS_MM if chest else _HEART_BOUNDS_MM
    if margin_mm is not None:
        bounds = widen(bounds_of(balls[:, :3]), margin_mm)
    flaws = np.random.default_rng([seed, 1])
    usual_motion_mm = flaws.uniform(0.5, 2.5) * (flaws.random() < (0.1 if gated else 0.4))
    usual_filling = flaws.uniform(0.4, 0.9) if flaws.random() < 0.2 else 1
    grid = Grid.covering(bounds, spacing_mm or usual_spacing_mm)

    blood = rng.uniform(300, 600) if gated else rng.uniform(140, 380)
    muscle = 45 + blood * rng.uniform(0.05, 0.16)
    right_blood = max(muscle + 20, blood * rng.uniform(0.25, 1.0 if gated else 1.35))
    brightness = Brightness(
        air=-1000,
        lung=rng.uniform(-900, -720),
        fat=rng.uniform(-115, -60),
        muscle=muscle,
        bone=rng.uniform(450, 800),
        atrial_wall=muscle * rng.uniform(0.3, 0.9),
        left_blood=blood,
        right_blood=right_blood,
        vena_cava=right_blood * rng.uniform(1, 2.5),
        cardiac_vein=muscle + (blood - muscle) * rng.uniform(0.05, 0.6),
        tip_blood=blood * (usual_filling if filling is None else filling),
        thrombus=_THROMBUS_HU if thrombus else None,
    )
    drawing = Drawing(heart, grid, brightness)
    in_plane_mm = rng.uniform(0.3, 0.55) if gated else rng.uniform(0.5, 1.0)
    through_mm = rng.uniform(0.3, 0.55) if gated else rng.uniform(0.6, 1.4)
    sigmas = np.array([through_mm, in_plane_mm, in_plane_mm]) / grid.spacing_mm
    travel_mm = unit(flaws.normal(size=3)) * (usual_motion_mm if motion_mm is None else motion_mm)
    image = ghosted(drawing.image, travel_mm / grid.spacing_mm)
    image = ndimage.gaussian_filter(image, sigmas, truncate=3)
    grain = rng.standard_normal(grid.shape, dtype=np.float32)
    grain = ndimage.gaussian_filter(grain, sigmas * [1, 0.75, 0.75], truncate=2)
    image += grain * (rng.uniform(12, 45) if gated else rng.uniform(6, 25)) / grain.std()
    image += _streaks(rng, grid, heart.organs["vena cava"][:, :3].mean(axis=0)) * rng.uniform(0, 25)
    voxels = np.maximum(image, -1024).round().astype(np.int16)
    return Phantom(
        Volume(voxels, grid), Volume(drawing.labels, grid), Volume(drawing.arteries, grid)
    )


def ghosted(image: np.ndarray, travel_voxels: np.ndarray) -> np.ndarray:
    """The double contours of a heart that was seen at both ends of a movement."""
    steps = np.round(travel_voxels / 2).astype(int)
    if not steps.any():
        return image
    padded = np.pad(image, np.abs(steps)[:, None], mode="edge")
    ends = [np.abs(steps) + sign * steps for sign in (-1, 1)]
    first, second = (padded[tuple(map(slice, start, start + image.shape))] for start in ends)
    return first / 2 + second / 2


def _streaks(rng: np.random.Generator, grid: Grid, source_lps_mm: np.ndarray) -> np.ndarray:
    """Rays that fan out from the dense contrast in the vena cava."""
    _, row, column = grid.to_index(source_lps_mm)
    rows, columns = np.ogrid[: grid.shape[1], : grid.shape[2]]
    angles = np.degrees(np.arctan2(rows - row, columns - column)) + 180
    rays = smooth_noise(rng, (grid.shape[0], 721), np.array([8 / grid.spacing_mm[0], 5]))
    fading = 1 / (1 + np.hypot(rows - row, columns - column) * grid.spacing_mm[1] / 40)
    return rays[:, (2 * angles).astype(int)] * fading.astype(np.float32)


def simulate_mri(seed: int, *, spacing_mm: float | None = None) -> Phantom:
    """A bright-blood MRI of the chest, labelled 1 for the atrium with appendage and vein stumps."""
    rng = np.random.default_rng(seed)
    heart = grow_heart(rng)
    spacing_mm = spacing_mm or 1.25
    grid = Grid.covering(_CHEST_BOUNDS_MM, spacing_mm)
    muscle = rng.uniform(0.35, 0.5)
    brightness = Brightness(
        air=0,
        lung=0.06,
        fat=rng.uniform(0.15, 0.3),
        muscle=muscle,
        bone=0.15,
        atrial_wall=0.6,
        left_blood=1,
        right_blood=rng.uniform(0.8, 1),
        vena_cava=0.85,
        cardiac_vein=0.7,
        tip_blood=0.85,
    )
    drawing = Drawing(heart, grid, brightness)
    image = ndimage.gaussian_filter(drawing.image, 0.9 / spacing_mm)
    image *= np.exp(0.12 * smooth_noise(rng, grid.shape, 110 / spacing_mm))
    # The magnitude of a signal with complex noise.
    real, imaginary = rng.standard_normal((2, *grid.shape), dtype=np.float32) * rng.uniform(
        0.03, 0.06
    )
    voxels = (np.hypot(image + real, imaginary) * rng.uniform(300, 900)).astype(np.int16)
    atrium = (drawing.labels == Label.APPENDAGE) | ((drawing.labels > 0) & drawing.near_body)
    return Phantom(Volume(voxels, grid), Volume(atrium.astype(np.uint8), grid))


def example_ct() -> Phantom:
    """The CT of the demo, of Slicer's example button and of the self-test."""
    return simulate_ct(3, spacing_mm=0.6, margin_mm=32)


def example_mri() -> Phantom:
    return simulate_mri(3, spacing_mm=1.5)
