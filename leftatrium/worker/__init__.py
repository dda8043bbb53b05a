"""A warm process that runs the pipelines, so that its caller never loads torch."""
