"""The clone's `.venv`, made and filled on demand."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")


def prepare(*extras: str) -> None:
    """Install Callboard with these extras, unless that is done for today's pyproject.toml."""
    # The install points at the clone by its path, so a clone that has moved needs a new one.
    wanted = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamps = [VENV / f"callboard-{name}.stamp" for name in ("base", *extras)]
    if PYTHON.exists() and all(each.exists() and each.read_text() == wanted for each in stamps):
        return
    print("Installing Callboard into .venv ...", file=sys.stderr, flush=True)
    if not PYTHON.exists():
        run(sys.executable, "-m", "venv", "--clear", "--without-pip", VENV)
    run(*installer(), "--quiet", "--editable", f".[{','.join(extras)}]" if extras else ".")
    for stamp in stamps:
        stamp.write_text(wanted)


def installer() -> list[str | Path]:
    if uv := shutil.which("uv"):
        return [uv, "pip", "install", "--compile-bytecode", "--python", PYTHON]
    if subprocess.run([PYTHON, "-m", "ensurepip"], capture_output=True).returncode:
        sys.exit("This Python lacks pip. Install uv, or (on Debian and Ubuntu) python3-venv.")
    return [PYTHON, "-m", "pip", "install", "--disable-pip-version-check"]


def run(*command: str | Path) -> None:
    try:
        if subprocess.call(command, cwd=ROOT):
            sys.exit("The install failed, for the reason above. Run this again to retry.")
    except KeyboardInterrupt:
        sys.exit(130)
