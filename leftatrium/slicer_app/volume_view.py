"""The volume view: a table node with each segment's volume and its change from the prediction."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from leftatrium.measure.comparison import volume_ml
from leftatrium.report.spreadsheet import write_csv
from leftatrium.slicer_app.geometry import frame_to_world
from leftatrium.slicer_app.nodes import Node, add_node, fill_table, in_scene, remove_node
from leftatrium.slicer_app.result import Result


@dataclass(frozen=True)
class SegmentVolume:
    name: str
    volume_ml: float
    predicted_ml: float | None

    @property
    def change_ml(self) -> float | None:
        return (
            None
            if self.predicted_ml is None
            else round(self.volume_ml - self.predicted_ml, 6) + 0.0
        )


def segment_volumes(result: Result) -> list[SegmentVolume]:
    frame_to_world(result.node)
    volumes = []
    for segment_id, name in result.segment_names.items():
        predicted = result.predicted_mask(segment_id)
        predicted_ml = None if predicted is None else volume_ml(predicted)
        volumes.append(SegmentVolume(name, volume_ml(result.mask(segment_id)), predicted_ml))
    return volumes


def export_volumes(result: Result, path: str | Path) -> None:
    rows = [
        [
            each.name,
            *(ml and round(ml, 3) for ml in (each.volume_ml, each.predicted_ml, each.change_ml)),
        ]
        for each in segment_volumes(result)
    ]
    write_csv(Path(path), [["segment", "volume_ml", "predicted_ml", "change_ml"], *rows])


class VolumeView:
    def __init__(self) -> None:
        self.table: Node = None

    def update(self, result: Result) -> None:
        volumes = segment_volumes(result)
        if not in_scene(self.table):
            self.table = add_node(
                "vtkMRMLTableNode", f"{result.structure.main.segment_id} volumes", saved=False
            )
        columns = {
            "Segment": [each.name for each in volumes],
            "Volume (mL)": [f"{each.volume_ml:.2f}" for each in volumes],
            "Change (mL)": [
                "" if each.change_ml is None else f"{each.change_ml:+.2f}" for each in volumes
            ],
        }
        fill_table(self.table, columns)

    def clear(self) -> None:
        remove_node(self.table)
        self.table = None
