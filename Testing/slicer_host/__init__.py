"""Runs the modules outside desktop Slicer: real MRML from slicer-core, and real Qt from PySide6.

Only what Slicer's desktop application supplies is stood in for. Nothing of ours is.
"""
