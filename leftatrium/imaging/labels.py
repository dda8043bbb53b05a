"""The values in the label map of the appendage and its neighbours."""

from enum import IntEnum


class Label(IntEnum):
    APPENDAGE = 1
    # With the stumps of the other veins.
    ATRIUM = 2
    # The left superior pulmonary vein.
    VEIN = 3
