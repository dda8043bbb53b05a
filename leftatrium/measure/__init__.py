"""Figures from masks. Nothing here imports torch."""
