"""Model folders, the shipped weights and the choice of device."""
