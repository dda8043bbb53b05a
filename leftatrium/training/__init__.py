"""Data sets, augmentation, losses and the trainers."""
