"""Packages from npm, installed once into pytest's cache."""

import hashlib
import shutil
import subprocess

import pytest


def installed(config, *packages):
    """The folder that holds their `node_modules`."""
    if not (npm := shutil.which("npm")):
        pytest.skip(f"{packages[0]} is installed with npm.")
    folder = config.cache.mkdir("npm-" + hashlib.sha256(repr(packages).encode()).hexdigest()[:12])
    if not (stamp := folder / "installed").exists():
        command = [npm, "install", "--prefix", folder, "--no-audit", "--no-fund", *packages]
        subprocess.run(command, check=True)
        stamp.touch()
    return folder
