import sys
import tempfile

import pytest

if sys.version_info[:2] != (3, 12):
    pytest.skip("the modules need Slicer's Python: python3.12 run.py test", allow_module_level=True)


@pytest.fixture(scope="session")
def application(tmp_path_factory):
    from slicer_host.desktop import Desktop

    return Desktop(tmp_path_factory.mktemp("slicer"))


@pytest.fixture
def temporary_folder(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def desktop(application, temporary_folder):
    """Every test must end with no unread error dialog, and no temporary file."""
    application.errors.clear()
    application.questions.clear()
    application.answer = True
    yield application
    application.quit()
    application.settle()
    assert application.errors == []
    # torch makes an empty cache folder of its own when it trains.
    assert [path for path in temporary_folder.iterdir() if "torchinductor" not in path.name] == []


@pytest.fixture
def laa(desktop):
    return desktop.select("LAASegmentation")


@pytest.fixture
def la(desktop):
    return desktop.select("LASegmentation")
