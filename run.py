"""Set up a private environment, then run `demo`, `test` or any other leftatrium command."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv" / f"{sys.version_info.major}.{sys.version_info.minor}"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def set_up(target: str) -> None:
    """Install the project, unless this environment has it from the same requirements."""
    stamp = ENVIRONMENT / f"installed {target}"
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {ENVIRONMENT}. This happens once.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    install = ["-m", "pip", "install", "--quiet", "-c", "constraints.txt", "--editable", target]
    if subprocess.call([PYTHON, *install], cwd=ROOT):
        sys.exit("The install failed. pip's message above says why.")
    stamp.write_bytes(wanted)


if __name__ == "__main__":
    if sys.argv[1:2] == ["test"]:
        set_up(".[test]")
        sys.exit(subprocess.call([PYTHON, "-m", "pytest", *sys.argv[2:]], cwd=ROOT))
    set_up(".")
    sys.exit(subprocess.call([PYTHON, "-m", "leftatrium", *sys.argv[1:]]))
