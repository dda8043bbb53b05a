"""A structure over the phases of the heartbeat."""

from __future__ import annotations

from dataclasses import dataclass

from leftatrium.measure.appendage import AppendageFigures
from leftatrium.measure.atrium import AtriumFigures


@dataclass(frozen=True, eq=False)
class Cycle:
    # In order, with None for a phase that has no figures.
    phases: dict[str, AppendageFigures | AtriumFigures | None]

    @property
    def volumes_ml(self) -> dict[str, float | None]:
        """Of the appendage, or of the atrium's body."""
        return {
            name: getattr(each, "body_volume_ml", each.volume_ml) if each else None
            for name, each in self.phases.items()
        }

    @property
    def emptying_percent(self) -> float | None:
        """None unless every phase has a volume: a missing one may be the largest or smallest."""
        volumes = [volume for volume in self.volumes_ml.values() if volume]
        if len(volumes) < max(2, len(self.phases)):
            return None
        return 100 * (1 - min(volumes) / max(volumes))

    @property
    def largest_ostium_phase(self) -> str | None:
        areas = {
            name: each.ostium.area_mm2
            for name, each in self.phases.items()
            if isinstance(each, AppendageFigures) and each.ostium
        }
        return max(areas, key=areas.__getitem__) if len(areas) == len(self.phases) > 0 else None

    def __str__(self) -> str:
        text = "The emptying fraction is withheld until every phase has a volume."
        if self.emptying_percent is not None:
            text = f"Emptying fraction {self.emptying_percent:.0f}%."
        if self.largest_ostium_phase is not None:
            text += f" The ostium is largest in phase {self.largest_ostium_phase}."
        return text
