"""Both modules' self-test. It uses a phantom and the shipped weights, and downloads nothing."""

from __future__ import annotations

import numpy as np
import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleTest

from leftatrium.measure.comparison import compare
from leftatrium.slicer_app.distance_view import DISTANCE_ARRAY, DistanceView
from leftatrium.slicer_app.logic import SegmentationLogic
from leftatrium.slicer_app.volume_view import VolumeView


def check_module(
    test: ScriptedLoadableModuleTest, logic: SegmentationLogic, least_dice: float
) -> None:
    phantom = logic.load_example()
    volume, segment_id = logic.volume, logic.structure.main.segment_id
    assert volume is not None
    node = logic.segment(volume)
    result = logic.result
    assert result is not None

    test.delayDisplay("Checking the mask and its geometry")
    # Read back through Slicer's own resampling, so a misplaced mask would show.
    voxels = slicer.util.arrayFromSegmentBinaryLabelmap(node, segment_id, volume)
    test.assertEqual(voxels.shape, phantom.image.grid.shape)
    test.assertGreater(compare(phantom.image.with_voxels(voxels), phantom.mask).dice, least_dice)
    test.assertGreater(
        node.GetClosedSurfaceInternalRepresentation(segment_id).GetNumberOfPoints(), 0
    )

    test.delayDisplay("Checking both views")
    volumes, distances = VolumeView(), DistanceView()
    voxel_ml = float(np.prod(volume.GetSpacing())) / 1000
    volumes.update(result)
    test.assertAlmostEqual(
        float(volumes.table.GetCellText(0, 1)), voxels.sum() * voxel_ml, delta=0.006
    )
    test.assertEqual(distances.update(result).hd_mm, 0)

    test.delayDisplay("Checking an edit")
    top = np.flatnonzero(voxels.any(axis=(1, 2)))[-1]
    removed_ml = voxels[top - 7 :].sum() * voxel_ml
    voxels[top - 7 :] = 0
    slicer.util.updateSegmentBinaryLabelmapFromArray(voxels, node, segment_id, volume)
    volumes.update(result)
    test.assertAlmostEqual(float(volumes.table.GetCellText(0, 2)), -removed_ml, delta=0.006)
    test.assertGreaterEqual(distances.update(result).hd_mm, 7.99 * volume.GetSpacing()[2])
    test.assertGreater(
        slicer.util.arrayFromModelPointData(distances.model, DISTANCE_ARRAY).max(), 0
    )

    test.delayDisplay("Checking that another run keeps the edit")
    test.assertIsNot(logic.segment(volume), node)
    np.testing.assert_array_equal(
        slicer.util.arrayFromSegmentBinaryLabelmap(node, segment_id, volume), voxels
    )
