"""Volumes in patient space: geometry, files and resampling."""
