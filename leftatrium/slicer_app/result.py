"""A result: a segmentation node to edit, and the untouched prediction beside it.

The prediction is a label-map volume, which Segment Editor cannot change.
"""

from __future__ import annotations

import json
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer

from leftatrium.imaging.masks import trim
from leftatrium.imaging.volume import Volume
from leftatrium.slicer_app.geometry import (
    add_volume,
    oriented_image,
    segment_mask,
    set_volume,
    volume_of,
)
from leftatrium.slicer_app.nodes import Node, add_node, claim, claimed, owner, remove_node
from leftatrium.slicer_app.structures import Structure

_PREDICTION_REFERENCE, _RECORD = "LeftAtrium.Prediction", "LeftAtrium.Record"
_PREDICTION_KIND = "prediction"


@dataclass(frozen=True)
class Result:
    node: Node
    structure: Structure

    @classmethod
    def all_of(cls, structure: Structure, volume: Node | None = None) -> list[Result]:
        """With the one that was made or chosen last at the end."""
        return [cls(node, structure) for node in claimed(structure.key, volume)]

    @classmethod
    def add(cls, structure: Structure, volume: Node) -> Result:
        name = f"{volume.GetName()} {structure.main.segment_id}"
        result = cls(add_node("vtkMRMLSegmentationNode", name), structure)
        claim(result.node, structure.key, volume)
        result.node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
        return result

    @property
    def volume(self) -> Node:
        return owner(self.node)

    @property
    def prediction_node(self) -> Node | None:
        return self.node.GetNodeReference(_PREDICTION_REFERENCE)

    @property
    def record(self) -> dict[str, Any]:
        """The inputs, frame, device and warnings of the run, and the annotator's verdict."""
        return dict(json.loads(self.node.GetAttribute(_RECORD) or "{}"))

    def note(self, **entries: Any) -> None:
        self.node.SetAttribute(_RECORD, json.dumps(self.record | entries))

    @property
    def segment_names(self) -> dict[str, str]:
        return segment_names(self.node)

    def mask(self, segment_id: str | None = None) -> Volume:
        return segment_mask(self.node, segment_id or self.structure.main.segment_id)

    def predicted_mask(self, segment_id: str) -> Volume | None:
        """None for a segment of the user's own, or if the prediction was deleted."""
        labels = {part.segment_id: part.label for part in self.structure.parts}
        if self.prediction_node is None or segment_id not in labels:
            return None
        prediction = volume_of(self.prediction_node)
        return prediction.with_voxels(prediction.voxels == labels[segment_id])

    def signature(self) -> str:
        """Changes with any edit, and with nothing else."""
        names = self.segment_names
        contents = [(key, name, mask_signature(self.mask(key))) for key, name in names.items()]
        return f"{zlib.crc32(json.dumps(sorted(contents)).encode()):08x}"

    @property
    def edited(self) -> bool:
        return bool(self.signature() != self.record.get("untouched"))

    @property
    def accepted(self) -> bool:
        return bool(self.signature() == self.record.get("accepted"))

    def fill(self, labels: Volume, scan: Volume) -> None:
        """Replace both the segments and the prediction. The labels are cropped from the scan."""
        node, volume = self.node, self.volume
        image = oriented_image(labels, scan.grid)
        segmentation = node.GetSegmentation()
        with slicer.util.NodeModify(node):
            segmentation.RemoveAllSegments()
            node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
            node.SetReferenceImageGeometryParameterFromVolumeNode(volume)
            for part in self.structure.parts:
                segment = slicer.vtkSegment()
                segment.SetName(part.name)
                segment.SetColor(part.colour)
                segment.SetLabelValue(int(part.label))
                segment.SetTag("TerminologyEntry", part.terminology)
                segment.AddRepresentation("Binary labelmap", image)
                segmentation.AddSegment(segment, part.segment_id)
        self.set_prediction(labels)
        self.note(untouched=self.signature(), accepted=None)
        self.show_surfaces()

    def set_prediction(self, labels: Volume) -> None:
        prediction = self.prediction_node
        if prediction is None:
            name = f"{self.node.GetName()} prediction"
            prediction = add_volume(labels, name, "vtkMRMLLabelMapVolumeNode")
            claim(prediction, _PREDICTION_KIND, self.volume)
            self.node.SetNodeReferenceID(_PREDICTION_REFERENCE, prediction.GetID())
        else:
            set_volume(prediction, labels)
        prediction.SetAndObserveTransformNodeID(self.node.GetTransformNodeID())

    def show_surfaces(self) -> None:
        self.node.CreateClosedSurfaceRepresentation()
        for neighbour in self.structure.parts[1:]:
            self.node.GetDisplayNode().SetSegmentOpacity3D(neighbour.segment_id, 0.35)

    def remove(self) -> None:
        remove_node(self.prediction_node)
        remove_node(self.node)


def segment_names(segmentation: Node) -> dict[str, str]:
    segments = segmentation.GetSegmentation()
    return {key: segments.GetSegment(key).GetName() for key in segments.GetSegmentIDs()}


def mask_signature(mask: Volume) -> int:
    """Of a mask's shape and place, whatever extent it is stored in."""
    trimmed = trim(mask)
    if trimmed is None:
        return 0
    # The odd offset keeps round positions away from where saving could tip the rounding.
    place = np.floor(trimmed.grid.centre_lps_mm * 10 + 0.4321).astype(int).tolist()
    layout = zlib.crc32(json.dumps([trimmed.grid.shape, place]).encode())
    return zlib.crc32(np.packbits(trimmed.voxels).data, layout)
