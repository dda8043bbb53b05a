"""Random appendages: a flattened, tapering, bent main lobe, with side lobes and recesses.

Sizes follow a Danish CT cohort (ostium 26.4 x 17.0 mm, centreline 40.2 mm, 6.5 mL), with wider
spreads so that the large appendages of atrial fibrillation are covered.
"""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

import numpy as np

from leftatrium.imaging.grid import unit
from leftatrium.phantoms.shapes import clearance, tube

# Where the tip points (LPS), and how often: forward and down, up, medially, backward.
_TIP_DIRECTIONS = np.array(
    [[0.4, -0.85, -0.3], [0.35, -0.55, 0.75], [-0.7, -0.4, 0.5], [0.9, 0.2, 0]]
)
_TIP_SHARES, _RISING_TIP_SHARES = [0.6, 0.25, 0.08, 0.07], [0.05, 0.55, 0.4, 0]
_NECK_MM = 12.0


@dataclass(frozen=True, eq=False)
class Appendage:
    """Chains of balls about an ostium whose centre is at (0, 0, 0)."""

    normal: np.ndarray
    neck: np.ndarray
    lobes: np.ndarray
    # Ridges of muscle that cross the lumen.
    pectinates: np.ndarray


def grow_appendage(rng: np.random.Generator, obstacles: np.ndarray, rising: bool) -> Appendage:
    normal = unit([0.48, -0.4, 0.72] + rng.normal(0, 0.16, 3))
    size = rng.normal()
    short_radius = np.clip(8.1 + 1.0 * size + rng.normal(0, 1.0), 4.5, 13)
    long_radius = short_radius * rng.uniform(1.15, 1.75)
    length = np.clip(36 + 4 * size + rng.normal(0, 7), 22, 66)
    shares = _RISING_TIP_SHARES if rising else _TIP_SHARES
    candidates = [_main_lobe(rng, normal, short_radius, length, shares) for _ in range(5)]
    main = max(candidates, key=lambda lobe: min(clearance(lobe[-20:], obstacles).mean(), 2))
    along = np.linspace(-8, length, len(main))

    tangents = unit(np.gradient(main[:, :3], axis=0))
    sideways = [unit(np.cross(normal, [0.7, 0.3, -0.3] + rng.normal(0, 0.5, 3)))]
    for tangent in tangents[1:]:
        sideways.append(unit(sideways[-1] - tangent * (sideways[-1] @ tangent)))
    fan = np.interp(along, [0, length * 0.5, length], [1, rng.uniform(0.4, 1.5), rng.uniform(0, 1)])
    offsets = np.array(sideways) * (fan * (long_radius - 0.8 * short_radius))[:, None]
    strands = np.stack(
        [
            np.column_stack([main[:, :3] + side * offsets, main[:, 3] * (1 - 0.2 * side**2)])
            for side in (-1, -0.5, 0, 0.5, 1)
        ]
    )
    body = strands[:, along >= _NECK_MM].reshape(-1, 4)
    pouches = [
        _pouch(rng, body, normal, rng.uniform(2.2, 4.5), rng.uniform(5, 14))
        for _ in range(rng.choice(4, p=[0.2, 0.5, 0.24, 0.06]))
    ]
    lobes = np.concatenate([body, *pouches])
    recesses = [
        _pouch(rng, lobes, normal, rng.uniform(0.9, 2), rng.uniform(1, 5))
        for _ in range(rng.integers(4, 28))
    ]
    pectinates = [_pectinate(rng, body) for _ in range(rng.integers(1, 12))]
    neck = strands[:, along < _NECK_MM].reshape(-1, 4)
    return Appendage(normal, neck, np.concatenate([lobes, *recesses]), np.concatenate(pectinates))


def with_folded_lobe(
    appendage: Appendage, rng: np.random.Generator, obstacles: np.ndarray
) -> Appendage:
    """One more lobe, long and thin, that turns sharply into whatever gap the neighbours leave."""
    parents = appendage.lobes[appendage.lobes[:, 3] > min(2.5, appendage.lobes[:, 3].max() / 2)]

    def candidate() -> np.ndarray:
        *root, _ = parents[rng.integers(len(parents))]
        radius, length = rng.uniform(1.8, 3.6), rng.uniform(14, 30)
        outward = unit(rng.normal(size=3) + 0.5 * unit(root))
        knee = root + outward * length * 0.4
        tip = knee + unit(outward * 0.3 + unit(rng.normal(size=3) - [0.6, 0, 0])) * length * 0.6
        return tube([[*root, radius * 1.2], [*knee, radius], [*tip, radius * 0.6]])

    def room(lobe: np.ndarray) -> float:
        return min(float(clearance(lobe, obstacles).min()), 0.5)

    lobe = max((candidate() for _ in range(8)), key=room)
    return dataclasses.replace(appendage, lobes=np.concatenate([appendage.lobes, lobe]))


def _main_lobe(
    rng: np.random.Generator,
    normal: np.ndarray,
    radius: float,
    length: float,
    tip_shares: list[float],
) -> np.ndarray:
    along = np.linspace(-8, length, 48)
    tip = unit(_TIP_DIRECTIONS[rng.choice(4, p=tip_shares)] + rng.normal(0, 0.25, 3))
    turned = np.clip((along - rng.uniform(2, 0.3 * length)) / rng.uniform(6, 18), 0, 1.3)[:, None]
    centres = unit(normal * (1 - turned) + tip * turned).cumsum(axis=0) * (along[1] - along[0])
    centres -= centres[np.abs(along).argmin()]
    profile = [1.25, 1, rng.uniform(0.75, 1.05), rng.uniform(0.45, 0.75), rng.uniform(0.18, 0.35)]
    radii = radius * np.interp(along, [-8, 0, 0.22 * length, 0.55 * length, length], profile)
    return np.column_stack([centres, radii])


def _pouch(
    rng: np.random.Generator, parents: np.ndarray, normal: np.ndarray, radius: float, length: float
) -> np.ndarray:
    *centre, parent_radius = parents[rng.integers(len(parents))]
    direction = unit(unit(rng.normal(size=3)) + 0.7 * unit(centre) + 0.2 * normal)
    base = centre + direction * parent_radius * 0.7
    tip = base + unit(direction + rng.normal(0, 0.3, 3)) * (length + 0.3 * parent_radius)
    return tube([[*centre, radius], [*base, radius * 1.1], [*tip, max(radius * 0.55, 0.8)]])


def _pectinate(rng: np.random.Generator, body: np.ndarray) -> np.ndarray:
    *centre, radius = body[rng.integers(len(body))]
    outward = unit(rng.normal(size=3))
    across = unit(np.cross(outward, rng.normal(size=3))) * radius * 1.3
    middle = centre + outward * radius * rng.uniform(0.5, 0.95)
    thickness = rng.uniform(0.5, 1.1)
    return tube([[*(middle - across), thickness], [*(middle + across), thickness]])
