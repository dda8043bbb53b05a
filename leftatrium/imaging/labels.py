"""The values in the label map of the appendage and its neighbours."""

from enum import IntEnum


class Label(IntEnum):
    APPENDAGE = 1
    # With the stumps of the other veins.
    ATRIUM = 2
    # The left superior pulmonary vein.
    VEIN = 3


# By the segment's ID in Slicer.
SEGMENT_ROLES = {"LAA": Label.APPENDAGE, "LA": Label.ATRIUM, "LSPV": Label.VEIN}
