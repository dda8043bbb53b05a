"""Cross-validation, robustness tests, and the two papers' experiments."""
