"""`python -m Testing.benchmarks` times us and each peer in one run, with equal threads."""
