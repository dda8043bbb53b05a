"""Runs both self-tests inside desktop Slicer: `Slicer --testing --python-script THIS_FILE`."""

import importlib
import os
import unittest
from pathlib import Path

import slicer

names = ["LAASegmentation", "LASegmentation"]
suite = unittest.TestSuite()
for name in names:
    slicer.util.selectModule(name)
    test_class = getattr(importlib.import_module(name), f"{name}Test")
    suite.addTests(unittest.defaultTestLoader.loadTestsFromTestCase(test_class))
outcome = unittest.TextTestRunner(verbosity=2).run(suite)
passed = outcome.wasSuccessful() and outcome.testsRun == len(names)
# Slicer also exits with 0 when it runs nothing, so the workflow looks for this file.
if passed:
    Path(os.environ["SELF_TESTS_PASSED"]).touch()
slicer.util.exit(0 if passed else 1)
