"""What each module segments, and how its segments are named and coded."""

from __future__ import annotations

from dataclasses import dataclass

from leftatrium.imaging.labels import Label


@dataclass(frozen=True)
class Part:
    segment_id: str
    name: str
    label: int
    colour: tuple[float, float, float]
    snomed: str

    @property
    def terminology(self) -> str:
        return (
            "Segmentation category and type - DICOM master list~SCT^123037004^Anatomical Structure"
            f"~SCT^{self.snomed}~^^~Anatomic codes - DICOM master list~^^~^^"
        )


@dataclass(frozen=True)
class Structure:
    key: str
    noun: str
    modality: str
    # The structure itself comes first.
    parts: tuple[Part, ...]

    @property
    def main(self) -> Part:
        return self.parts[0]


_LEFT_ATRIUM = "82471001^Left atrium"
ATRIUM = Structure(
    "la", "atrium", "MRI", (Part("LA", "Left atrium", 1, (0.8, 0.42, 0.32), _LEFT_ATRIUM),)
)
APPENDAGE = Structure(
    "laa",
    "appendage",
    "Contrast CT",
    (
        Part(
            "LAA",
            "Left atrial appendage",
            Label.APPENDAGE,
            (0.95, 0.75, 0.2),
            "33626005^Left auricular appendage",
        ),
        Part("LA", "Left atrium (nearby part)", Label.ATRIUM, (0.8, 0.42, 0.32), _LEFT_ATRIUM),
        Part(
            "LSPV",
            "Left superior vein (nearby part)",
            Label.VEIN,
            (0.35, 0.55, 0.9),
            "122972007^Pulmonary vein",
        ),
    ),
)
