"""A heart drawn on a grid: its tissues with any brightness, and its labels."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from leftatrium.imaging.grid import Grid
from leftatrium.imaging.labels import Label
from leftatrium.imaging.masks import largest_component
from leftatrium.imaging.noise import smooth_noise
from leftatrium.phantoms.heart import Heart
from leftatrium.phantoms.shapes import Lattice, distance_to

CORONARIES, PULMONARY_TRUNK = 1, 2
_CHEST_CENTRE_MM = (-30.0, 8.0)
_CHEST_RADII_MM = (128.0, 92.0)


@dataclass(frozen=True)
class Brightness:
    air: float
    lung: float
    fat: float
    muscle: float
    bone: float
    atrial_wall: float
    left_blood: float
    right_blood: float
    vena_cava: float
    cardiac_vein: float
    # Contrast may not reach the appendage's tip.
    tip_blood: float
    # A clot that fills the appendage's far part.
    thrombus: float | None = None


class Drawing:
    """Paints the tissues from back to front, each from its signed distance in mm."""

    def __init__(self, heart: Heart, grid: Grid, brightness: Brightness) -> None:
        self._heart, self._grid, self._brightness = heart, grid, brightness
        self._rng = np.random.default_rng(heart.seed)
        self._lattice = Lattice(grid)
        self._ripple = smooth_noise(self._rng, self._lattice.grid.shape, 6.0)
        self._z, self._y, self._x = (
            (np.arange(size) * step + origin).astype(np.float32).reshape(shape)
            for size, step, origin, shape in zip(
                grid.shape,
                grid.spacing_mm,
                grid.to_lps([0, 0, 0])[::-1],
                [(-1, 1, 1), (-1, 1), (-1,)],
                strict=True,
            )
        )
        self.image = np.full(grid.shape, brightness.lung, np.float32)
        self.arteries = np.zeros(grid.shape, np.uint8)
        self._neck = distance_to(heart.appendage.neck, grid, 6)
        self._lobes = distance_to(heart.appendage.lobes, grid, 6)
        self._appendage = np.minimum(self._neck, self._lobes)
        self._paint_chest()
        self._paint_neighbours()
        self.labels = self._paint_left_atrium()

    def _paint(self, distance: np.ndarray, value: float | np.ndarray) -> None:
        edge_mm = float(self._grid.spacing_mm.mean())
        near = distance < edge_mm / 2
        cover = np.minimum(0.5 - distance[near] / edge_mm, 1)
        values = value[near] if isinstance(value, np.ndarray) else value
        self.image[near] += (values - self.image[near]) * cover

    def _organ(self, *names: str, rounding_mm: float = 1.5, ripple_mm: float = 0.4) -> np.ndarray:
        balls = np.concatenate([self._heart.organs[name] for name in names])
        distance = self._lattice.distance_to(balls, rounding_mm, reach_mm=14)
        # Smoothing shrinks a convex organ; this gives that back.
        return self._lattice.refine(distance + self._ripple * ripple_mm - 0.08 * rounding_mm**2)

    def _vessel(self, name: str) -> np.ndarray:
        return distance_to(self._heart.organs[name], self._grid, 2)

    def _paint_chest(self) -> None:
        level, rng = self._brightness, self._rng
        across, deep = self._x - _CHEST_CENTRE_MM[0], self._y - _CHEST_CENTRE_MM[1]
        chest = np.hypot(across / _CHEST_RADII_MM[0], deep / _CHEST_RADII_MM[1]) * 100 - 100
        for depth, value in [(0, level.muscle), (18, level.fat), (30, level.air)]:
            self._paint(np.broadcast_to(depth - chest, self._grid.shape), value)
        self._paint(self._z + 82 + (across**2 + deep**2) / 600, level.muscle)
        self._paint(self._vessel("lung vessels"), level.left_blood * rng.uniform(0.8, 1))

        padding = {"ventricle": 11, "right heart": 3, "coronaries": 3, "spine": 2, "atrium": 1}
        padding |= {"aorta": 0, "pulmonary artery": -1, "oesophagus": 2, "vena cava": -1}
        padding |= {"mediastinum": 0, "superior vein": -2}
        balls = [self._heart.organs[name] + [0, 0, 0, extra] for name, extra in padding.items()]
        mediastinum = self._lattice.distance_to(np.concatenate(balls), 6, reach_mm=14)
        envelope = self._lattice.refine(mediastinum + self._ripple * 0.5 - rng.uniform(4, 8))
        envelope = np.minimum(envelope, self._appendage - rng.uniform(1, 4))
        streaky = self._lattice.refine(smooth_noise(rng, self._lattice.grid.shape, 1.3))
        strands = np.clip(streaky * rng.uniform(0.05, 0.25) + 0.1, 0, 1)
        self._paint(envelope, level.fat + (level.muscle - level.fat) * strands)
        spine = self._organ("spine")
        self._paint(spine, level.bone)
        self._paint(spine + 1.8, (level.bone + 2 * level.muscle) / 3 * (1 + 0.1 * streaky))
        self._paint(self._organ("oesophagus"), level.muscle * 0.6 + level.fat * 0.2)

    def _paint_neighbours(self) -> None:
        level, rng = self._brightness, self._rng
        ventricle = self._organ("ventricle", rounding_mm=3)
        myocardium = ventricle - rng.uniform(7, 11)
        self._paint(np.maximum(myocardium, rng.uniform(2, 5) - self._appendage), level.muscle)
        wall = (level.muscle * 2 + level.fat) / 3
        trunk, coronaries = self._organ("pulmonary artery"), self._vessel("coronaries")
        for distance, value in [
            (self._organ("airways"), level.air),
            (np.maximum(self._organ("right heart", rounding_mm=3), -myocardium), level.right_blood),
            (self._organ("vena cava"), level.vena_cava),
            (trunk, level.right_blood),
            (self._organ("aorta"), level.left_blood * rng.uniform(0.92, 1.05)),
            (self._vessel("cardiac vein"), level.cardiac_vein),
            (coronaries, level.left_blood * rng.uniform(0.85, 1)),
        ]:
            # A neighbour yields to the appendage, at times leaving only a thin wall between.
            yielded = np.maximum(distance, rng.uniform(0.9, 2.5) - self._appendage)
            self._paint(np.maximum(yielded - 1, -ventricle), wall)
            self._paint(yielded, value)
            if distance is trunk or distance is coronaries:
                self.arteries[yielded < 0] = PULMONARY_TRUNK if distance is trunk else CORONARIES
        self._ventricle = np.maximum(ventricle, 4 - self._appendage)

    def _paint_left_atrium(self) -> np.ndarray:
        level, rng, appendage = self._brightness, self._rng, self._heart.appendage
        normal_x, normal_y, normal_z = appendage.normal.tolist()
        past_ostium = self._z * normal_z + (self._y * normal_y + self._x * normal_x)
        body = self._organ("atrium", rounding_mm=4, ripple_mm=0.7)
        vein = np.minimum(self._organ("superior vein"), self._vessel("superior branches"))
        others = self._organ("other veins")
        atrium = _blend(_blend(body, vein, 3), others, 3)
        # The ridge: past the ostium, a fold of wall parts the appendage from atrium and vein.
        ridge_mm = rng.uniform(1.6, 5)
        fold = _blend(ridge_mm - self._appendage, past_ostium + rng.uniform(1, 4), 3)
        atrium = -_blend(-atrium, -np.maximum(fold, 1.8 - self._lobes), 2)
        atrium = _blend(atrium, self._neck, 1.5)

        crumple = smooth_noise(rng, self._grid.shape, 3 / self._grid.spacing_mm)
        lobes = self._lobes + crumple * rng.uniform(0.1, 0.6)
        blood = np.minimum(atrium, lobes)
        self._paint(np.maximum(blood - rng.uniform(0.7, 1.6), -self._ventricle), level.atrial_wall)
        self._paint(self._ventricle, level.left_blood * rng.uniform(0.92, 1.03))
        depth_mm = np.sqrt(self._z**2 + (self._y**2 + self._x**2))
        unfilled = np.clip(depth_mm / 25 - 0.4, 0, 1) * (self._lobes < 2)
        blood = np.maximum(blood, -distance_to(appendage.pectinates, self._grid, 2))
        self._paint(blood, level.left_blood + (level.tip_blood - level.left_blood) * unfilled)
        if level.thrombus is not None:
            clear_mm = float(np.median(depth_mm[lobes < 0]))
            self._paint(np.maximum(lobes, clear_mm - depth_mm), level.thrombus)

        self.near_body = body < 11
        labels = np.zeros(self._grid.shape, np.uint8)
        labels[blood < 0] = Label.ATRIUM
        labels[(blood < 0) & (body > 2) & (vein < others) & (vein < self._neck)] = Label.VEIN
        own = ((self._neck < 1.5) & (past_ostium > 0)) | (
            (self._lobes < 1.5) & ((past_ostium > 0) | (self._neck > 0.5))
        )
        labels[own] = 0
        labels[largest_component(own & (blood < 0))] = Label.APPENDAGE
        return labels


def _blend(first: np.ndarray, second: np.ndarray, width_mm: float) -> np.ndarray:
    """The union of two shapes, with the crease between them rounded."""
    overlap = np.maximum(width_mm - np.abs(first - second), 0)
    return np.minimum(first, second) - overlap * overlap / (4 * width_mm)
