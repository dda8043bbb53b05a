"""The extension as Slicer's build lays it out, and as Slicer loads it."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from helpers import ROOT

pytestmark = pytest.mark.slicer

RUN_FROM_FOLDER = """
import sys, unittest
from pathlib import Path
from slicer_host.desktop import Desktop
folder = Path(sys.argv[1])
# As in Slicer, the module folder is the only place where the library can be found.
sys.meta_path[:] = [finder for finder in sys.meta_path if "editable" not in repr(finder).lower()]
desktop = Desktop(folder.parent, [folder])
assert Path(sys.modules["leftatrium"].__file__).is_relative_to(folder)
assert not {"torch", "nibabel", "scipy.ndimage", "matplotlib"} & set(sys.modules), "slow start-up"
for name, module in desktop.modules.items():
    desktop.select(name)
    assert not {"nibabel", "matplotlib", "contourpy", "isal"} & set(sys.modules), "first use"
    unittest.defaultTestLoader.loadTestsFromTestCase(getattr(module, name + "Test")).debug()
    print(name, "passed")
desktop.quit()
assert "torch" not in sys.modules
"""


@pytest.mark.skipif(not shutil.which("cmake") and not os.environ.get("CI"), reason="needs cmake")
def test_self_tests_pass_from_the_built_folder(tmp_path):
    # The stub compiles nothing, so CMake is told not to look for a compiler.
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(Host NONE)\nmacro(project)\nendmacro()\n"
        f'add_subdirectory("{ROOT.as_posix()}" extension)\n'
    )
    stub = ROOT / "Testing" / "slicer_stub"
    subprocess.run(
        ["cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DSlicer_DIR={stub}"], check=True
    )
    folder = tmp_path / "build" / "qt-scripted-modules"
    for path in (ROOT / "leftatrium").rglob("*.*"):
        if path.suffix not in (".pyc", ".txt"):
            assert (folder / path.relative_to(ROOT)).is_file()
    assert len(list(folder.glob("Resources/Icons/*.png"))) == 2
    finished = subprocess.run(
        [sys.executable, "-c", RUN_FROM_FOLDER, folder],
        cwd=ROOT / "Testing",
        env=os.environ | {"PYTHONPATH": ""},
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.count("passed") == 2


@pytest.mark.parametrize("name", ["LAASegmentation", "LASegmentation"])
def test_drag_and_drop_finds_the_module(application, name):
    source = (ROOT / name / f"{name}.py").read_bytes()
    assert source.isascii()
    assert f"class {name}(ScriptedLoadableModule):".encode() in source
    assert [path.name for path in (ROOT / name).glob("*.py")] == [f"{name}.py"]
    assert application.metadata[name].helpText


def test_catalogue_entry_agrees_with_cmake():
    entry = json.loads((ROOT / "Resources" / "LeftAtrium.json").read_text())
    cmake = (ROOT / "CMakeLists.txt").read_text()
    assert "project(LeftAtrium)" in cmake
    assert f"set(EXTENSION_DEPENDS {' '.join(entry['build_dependencies'])})" in cmake
    assert f'"{entry["scm_url"].removeprefix("https://github.com/")}"' in cmake
    for picture in cmake.split("${pictures}/")[1:]:
        assert (ROOT / "Resources" / (picture.split(".png")[0] + ".png")).is_file()


def test_the_stand_in_enforces_pythonqt_rules(application):
    import numpy as np
    import qt

    button, heard = qt.QPushButton("text"), []
    for mistake in (
        lambda: button.text(),
        lambda: setattr(button, "colour", 1),
        lambda: button.connect("clicked(int)", print),
        lambda: button.setFixedHeight(np.int64(3)),
        lambda: qt.QLabel(text="keyword"),
        lambda: qt.Qt.AlignmentFlag.AlignLeft,
        lambda: qt.Signal,
    ):
        with pytest.raises((TypeError, AttributeError)):
            mistake()
    button.connect("clicked(bool)", lambda name="default": heard.append(name))
    button.connect("clicked()", lambda: 1 / 0)
    button.click()
    assert heard == [False]
    with pytest.raises(ZeroDivisionError):
        application.settle()
