"""First use, with the real pip on folders of wheels and no network."""

import importlib.metadata
import zipfile

import pytest

from slicer_host.scene import open_ct

pytestmark = pytest.mark.slicer


def write_wheel(folder, name, version, needs=""):
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        details = f"{name}-{version}.dist-info"
        requirement = f"Requires-Dist: {needs}\n" if needs else ""
        wheel.writestr(
            f"{details}/METADATA",
            f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requirement}",
        )
        wheel.writestr(
            f"{details}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr(f"{details}/RECORD", "")


@pytest.fixture
def wheels(desktop, tmp_path, monkeypatch):
    """The module needs one more package, which pip can find only in this folder."""
    from leftatrium.slicer_app.dependencies import OLDEST_VERSIONS

    monkeypatch.setitem(OLDEST_VERSIONS, "needed", (1, 0))
    monkeypatch.setattr("leftatrium.slicer_app.dependencies._present", set())
    (tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(tmp_path / "site")
    for name, value in {
        "NO_INDEX": "1",
        "FIND_LINKS": tmp_path,
        "TARGET": tmp_path / "site",
    }.items():
        monkeypatch.setenv(f"PIP_{name}", str(value))
    return tmp_path


def test_asks_then_installs(wheels, desktop, laa):
    write_wheel(wheels, "needed", "1.0")
    open_ct(laa)
    desktop.answer = False
    desktop.apply(laa)
    assert "needed" in desktop.questions.pop()
    assert laa.logic.result is None
    assert list((wheels / "site").iterdir()) == []
    desktop.answer = True
    desktop.apply(laa)
    desktop.apply(laa)
    assert len(desktop.questions) == 1
    assert laa.logic.result is not None


def test_a_blocked_install_names_the_cause(wheels, desktop, laa):
    open_ct(laa)
    desktop.apply(laa)
    assert "index cannot be reached" in laa.run.problem.text


def test_bundled_packages_are_left_alone(wheels, desktop, laa):
    write_wheel(wheels, "needed", "1.0", needs="numpy>=99")
    write_wheel(wheels, "numpy", "99.0")
    open_ct(laa)
    desktop.apply(laa)
    assert "a package that Slicer bundles" in laa.run.problem.text
    assert importlib.metadata.version("numpy") != "99.0"


def test_torch_needs_the_pytorch_extension(desktop, monkeypatch):
    from leftatrium.slicer_app.dependencies import OLDEST_VERSIONS

    monkeypatch.setitem(OLDEST_VERSIONS, "torch", (99, 0))
    panel = desktop.select("LAASegmentation")
    desktop.click(panel.scan.example)
    desktop.apply(panel)
    assert "PyTorch extension" in panel.run.problem.text
