"""What a report needs: masks, and an honest account of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from leftatrium.errors import InputError
from leftatrium.imaging.dataset import read_labels
from leftatrium.imaging.masks import trim
from leftatrium.imaging.segmentation import Segmentation, poor_warnings
from leftatrium.imaging.stamp import mask_checksum, read_stamp, scan_checksum
from leftatrium.imaging.volume import Volume
from leftatrium.measure.structures import Masks
from leftatrium.report.figures import NOT_REVIEWED

PREDICTED, EDITED = "as predicted, not edited", "edited after its prediction"
UNKNOWN = "edited or made elsewhere"


@dataclass(frozen=True)
class About:
    """What a report says of its case."""

    case: str
    # Series and phase.
    scan: str
    # Where the mask is from, and whether it was edited.
    mask: str
    confidence: float | None = None
    warnings: Sequence[str] = ()
    review: str = NOT_REVIEWED
    # The checksum of the weights, if known.
    weights: int | None = None
    patient: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Outlined:
    masks: Masks
    state: str
    confidence: float | None = None
    warnings: tuple[str, ...] = ()

    def about(self, case: str, scan: str, notes: Sequence[str] = (), **more: Any) -> About:
        """`notes` are from reading the scan."""
        return About(case, scan, self.state, self.confidence, [*notes, *self.warnings], **more)

    @classmethod
    def predicted(cls, result: Segmentation) -> Outlined:
        masks = Masks.from_labels(result.cropped)
        return cls(masks, PREDICTED, result.confidence, tuple(result.warnings))

    @classmethod
    def read(
        cls, path: Path, structure: str, label: str | None = None, scan: Volume | None = None
    ) -> Outlined:
        """Refuses a mask that does not belong to the scan."""
        masks, stamp = Masks.from_labels(read_labels(path, structure, label)), read_stamp(path)
        if scan is not None:
            if stamp and stamp.scan != scan_checksum(scan):
                raise InputError(
                    f"{path} is stale: it was computed from another scan, series or phase. "
                    "Give that one, or segment this one again."
                )
            solid = trim(masks.main)
            if solid and not scan.grid.contains(solid.grid.centre_lps_mm):
                raise InputError(f"{path} lies outside the scan. They must share patient space.")
        if stamp is None:
            return cls(masks, UNKNOWN)
        if stamp.mask != mask_checksum(masks.main):
            return cls(masks, EDITED)
        return cls(masks, PREDICTED, stamp.confidence, tuple(poor_warnings(stamp.confidence)))
