"""Simulated hearts, and the CT and MRI drawn from them."""
