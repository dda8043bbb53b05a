"""The Slicer front: the only code that imports slicer or qt."""
