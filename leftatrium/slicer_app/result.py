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
    frame_to_world,
    oriented_image,
    segment_mask,
    set_volume,
    volume_of,
)
from leftatrium.slicer_app.nodes import Node, add_node, claim, claimed, owner, remove_node
from leftatrium.slicer_app.sequences import scan_at
from leftatrium.slicer_app.structures import Structure

_PREDICTION_REFERENCE, _RECORD = "LeftAtrium.Prediction", "LeftAtrium.Record"
_UNCERTAINTY_REFERENCE = "LeftAtrium.Uncertainty"
_FAINTEST_DOUBT_PERCENT = 15
# By node: its latest version, and the signature of that.
_signatures: dict[str, tuple[tuple[object, ...], str]] = {}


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
    def uncertainty_node(self) -> Node | None:
        return self.node.GetNodeReference(_UNCERTAINTY_REFERENCE)

    @property
    def frame(self) -> str:
        return str(self.record.get("frame", ""))

    @property
    def scan(self) -> Node:
        """The volume, or the frame of its sequence that this is a result of."""
        return scan_at(self.volume, self.frame)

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

    def mask_on_scan(self, segment_id: str | None = None) -> Volume:
        """In the volume's own frame, which differs from the result's after hardening."""
        mask = self.mask(segment_id)
        to_volume = np.linalg.solve(frame_to_world(self.volume), frame_to_world(self.node))
        return Volume(mask.voxels, mask.grid.moved(to_volume))

    def predicted_mask(self, segment_id: str) -> Volume | None:
        """None for a segment of the user's own, or if the prediction was deleted."""
        labels = {part.segment_id: part.label for part in self.structure.parts}
        if self.prediction_node is None or segment_id not in labels:
            return None
        prediction = volume_of(self.prediction_node)
        return prediction.with_voxels(prediction.voxels == labels[segment_id])

    def version(self) -> tuple[object, ...]:
        """Changes with any edit, and costs nothing. It holds only within this process."""
        names, layer_of = self.segment_names, self.node.GetBinaryLabelmapInternalRepresentation
        self.node.CreateBinaryLabelmapRepresentation()
        times = [layer and layer.GetMTime() for layer in map(layer_of, names)]
        return self.node.GetID(), *names.items(), *times

    def signature(self) -> str:
        """Changes with any edit, and with nothing else."""
        version = self.version()
        known, signature = _signatures.get(self.node.GetID(), ((), ""))
        if version != known:
            names = self.segment_names
            contents = [(key, name, mask_signature(self.mask(key))) for key, name in names.items()]
            signature = f"{zlib.crc32(json.dumps(sorted(contents)).encode()):08x}"
            _signatures[self.node.GetID()] = version, signature
        return signature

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
        self._attach(labels, "prediction", _PREDICTION_REFERENCE, "vtkMRMLLabelMapVolumeNode")

    def set_uncertainty(self, percent: Volume) -> None:
        node = self._attach(
            percent, "uncertainty", _UNCERTAINTY_REFERENCE, "vtkMRMLScalarVolumeNode"
        )
        display = node.GetDisplayNode()
        display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeIron")
        display.SetAutoWindowLevel(False)
        display.SetWindowLevelMinMax(0, 100)
        display.SetThreshold(_FAINTEST_DOUBT_PERCENT, 100)
        display.SetApplyThreshold(True)

    def _attach(self, values: Volume, kind: str, reference: str, class_name: str) -> Node:
        node = self.node.GetNodeReference(reference)
        if node is None:
            node = add_volume(values, f"{self.node.GetName()} {kind}", class_name)
            claim(node, kind, self.volume)
            self.node.SetNodeReferenceID(reference, node.GetID())
        else:
            set_volume(node, values)
        node.SetAndObserveTransformNodeID(self.node.GetTransformNodeID())
        return node

    def show_surfaces(self) -> None:
        # Surface nets with their own smoothing are several times faster than Slicer's default.
        for parameter in ("Conversion method", "SurfaceNets smoothing"):
            self.node.GetSegmentation().SetConversionParameter(parameter, "1")
        self.node.CreateClosedSurfaceRepresentation()
        for neighbour in self.structure.parts[1:]:
            self.node.GetDisplayNode().SetSegmentOpacity3D(neighbour.segment_id, 0.35)

    def remove(self) -> None:
        remove_node(self.prediction_node)
        remove_node(self.uncertainty_node)
        remove_node(self.node)


def overlay_uncertainty(structure: Structure, node: Node | None) -> None:
    """As the slices' foreground. Without a node, any such overlay of the structure goes."""
    maps = [each.uncertainty_node for each in Result.all_of(structure)]
    for view in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
        if node is not None and view.GetForegroundVolumeID() != node.GetID():
            view.SetForegroundVolumeID(node.GetID())
            view.SetForegroundOpacity(0.6)
        elif node is None and view.GetForegroundVolumeID() in [m.GetID() for m in maps if m]:
            view.SetForegroundVolumeID(None)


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
