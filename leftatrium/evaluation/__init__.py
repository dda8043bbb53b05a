"""Scoring masks against a data set's labels."""
