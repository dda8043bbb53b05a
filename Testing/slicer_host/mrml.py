"""A scene with the module logics that desktop Slicer would have set up."""

import types

import slicer
import slicer.util
import vtk

_LOGICS = {
    "Colors": "Color",
    "SubjectHierarchy": "SubjectHierarchyModule",
    "Transforms": "Transform",
    "Volumes": "Volumes",
    "Models": "Models",
    "Markups": "Markups",
    "Terminologies": "TerminologiesModule",
    "Segmentations": "SegmentationsModule",
    "Tables": "Tables",
    "Sequences": "Sequences",
}


def start_scene(scratch):
    """Returns the application logic, which must be kept alive."""
    slicer.mrmlScene = scene = slicer.vtkMRMLScene()
    application = slicer.vtkSlicerApplicationLogic()
    application.SetMRMLScene(scene)
    application.SetTemporaryPath(str(scratch))
    cache, transfers = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
    cache.SetRemoteCacheDirectory(str(scratch))
    transfers.SetCacheManager(cache)
    scene.SetCacheManager(cache)
    scene.SetDataIOManager(transfers)
    slicer.modules = types.SimpleNamespace()
    for module, stem in _LOGICS.items():
        logic = getattr(slicer, f"vtkSlicer{stem}Logic")()
        logic.SetMRMLApplicationLogic(application)
        application.SetModuleLogic(module, logic)
        logic.SetMRMLScene(scene)
        setattr(
            slicer.modules, module.lower(), types.SimpleNamespace(logic=lambda kept=logic: kept)
        )
    application.SetColorLogic(slicer.modules.colors.logic())
    for kind in ("vtkMRMLSliceNode", "vtkMRMLSliceCompositeNode"):
        view = getattr(slicer, kind)()
        view.SetLayoutName("Red")
        scene.AddNode(view)
    scene.AddNewNodeByClass("vtkMRMLCameraNode").SetSingletonTag("1")
    scene.AddObserver(scene.NodeAddedEvent, _add_to_tree)
    scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _remove_from_tree)
    return application


def _in_tree(scene, node):
    listed = node.IsA("vtkMRMLStorableNode") and not node.GetHideFromEditors()
    return listed and not scene.IsBatchProcessing()


@vtk.calldata_type(vtk.VTK_OBJECT)
def _add_to_tree(scene, _event, node):
    if _in_tree(scene, node) and not (tree := scene.GetSubjectHierarchyNode()).GetItemByDataNode(
        node
    ):
        tree.CreateItem(tree.GetSceneItemID(), node)


@vtk.calldata_type(vtk.VTK_OBJECT)
def _remove_from_tree(scene, _event, node):
    if _in_tree(scene, node) and (item := scene.GetSubjectHierarchyNode().GetItemByDataNode(node)):
        scene.GetSubjectHierarchyNode().RemoveItem(item, False, False)
