"""Installing what Slicer lacks, without touching what it bundles."""

from __future__ import annotations

import contextlib
import importlib
import importlib.metadata
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from leftatrium.errors import InputError
from leftatrium.worker.client import NO_CONSOLE_WINDOW

OLDEST_VERSIONS = {
    "torch": (2, 2),
    "safetensors": (0, 4),
    "nibabel": (5, 1),
    "isal": (1, 6),
    "matplotlib": (3, 7),
    "Jinja2": (3, 0),
}
_BUNDLED = (
    "numpy",
    "scipy",
    "vtk",
    "SimpleITK",
    "pydicom",
    "Pillow",
    "packaging",
    "requests",
    "pip",
)
# Looking for a package takes too long to repeat while a plane is dragged.
_present: set[tuple[str, tuple[int, int]]] = set()
_OFFLINE_HINT = "The extension's guide shows how to install from a folder of wheels."
_CAUSES = {
    "CERTIFICATE_VERIFY_FAILED|SSLError": "a firewall or proxy intercepts secure connections",
    "ProxyError": "the proxy refused the connection",
    "No space left|Errno 28": "the disk is full",
    "Permission denied|Access is denied|Read-only file system": (
        "Slicer's folder cannot be written to"
    ),
    "ResolutionImpossible": "it would change a package that Slicer bundles",
    "ConnectionError|timed out|No matching distribution": "the package index cannot be reached",
}


def missing_packages() -> list[str]:
    """Reads metadata only, so nothing is imported."""

    def number(name: str) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", _installed_version(name))[:2]))

    _present.update(
        each for each in OLDEST_VERSIONS.items() - _present if number(each[0]) >= each[1]
    )
    return [name for name, oldest in OLDEST_VERSIONS.items() if (name, oldest) not in _present]


def require_dependencies() -> None:
    if missing := missing_packages():
        raise InputError(
            f"These Python packages are missing or too old: {', '.join(missing)}. "
            "Press Apply in the module to install them."
        )


def install(packages: list[str]) -> None:
    with _bundled_packages_pinned():
        # The small ones go first, since pip's own words tell why a network is blocked.
        if small := [name for name in packages if name != "torch"]:
            _pip_install([name + _requirement(name) for name in small])
        if "torch" in packages:
            _install_torch()
    importlib.invalidate_caches()


def _requirement(name: str) -> str:
    return ">=" + ".".join(map(str, OLDEST_VERSIONS[name]))


def _installed_version(name: str) -> str:
    try:
        return importlib.metadata.version(name)
    except importlib.metadata.PackageNotFoundError:
        return ""


@contextlib.contextmanager
def _bundled_packages_pinned() -> Iterator[None]:
    """Through the environment, so that it also binds the pip that the PyTorch extension runs."""
    before = os.environ.get("PIP_CONSTRAINT")
    with tempfile.TemporaryDirectory(prefix="leftatrium-") as folder:
        pins = Path(folder) / "constraints.txt"
        pins.write_text(
            "".join(f"{name}=={has}\n" for name in _BUNDLED if (has := _installed_version(name)))
        )
        # As a URL, since pip splits the variable at spaces.
        os.environ["PIP_CONSTRAINT"] = f"{before or ''} {pins.as_uri()}".strip()
        try:
            yield
        finally:
            del os.environ["PIP_CONSTRAINT"]
            if before is not None:
                os.environ["PIP_CONSTRAINT"] = before


def _pip_install(requirements: list[str]) -> None:
    finished = subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-input", "--retries=1", *requirements],
        capture_output=True,
        text=True,
        errors="replace",
        creationflags=NO_CONSOLE_WINDOW,
    )
    if finished.returncode:
        causes = (cause for sign, cause in _CAUSES.items() if re.search(sign, finished.stderr))
        cause = next(causes, f"pip says: {finished.stderr.strip()[-300:]}")
        raise InputError(
            f"{', '.join(requirements)} could not be installed: {cause}. {_OFFLINE_HINT}"
        )


def _install_torch() -> None:
    try:
        import PyTorchUtils
    except ImportError as error:
        raise InputError(
            "torch comes from the PyTorch extension, which is not installed. Install it in the "
            f"Extensions Manager and restart Slicer. {_OFFLINE_HINT}"
        ) from error
    failure = "the download was blocked or cancelled"
    try:
        PyTorchUtils.PyTorchUtilsLogic().installTorch(
            askConfirmation=False, torchVersionRequirement=_requirement("torch")
        )
    # On macOS it ends by trying to replace numpy, which the pins refuse.
    except Exception as error:
        failure = f"{error}. The Python console has pip's output"
    importlib.invalidate_caches()
    if "torch" in missing_packages():
        raise InputError(
            f"The PyTorch extension could not install torch: {failure}. {_OFFLINE_HINT}"
        )
