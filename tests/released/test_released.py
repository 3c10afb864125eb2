"""Checks the build against each release: its public names, its programs and the files it wrote.

Each folder beside this file is one release, and never changes. docs/building.md says what a folder
holds, and how to add the next.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
INCLUDE = ROOT / "runtime/include"
BUILD = Path(os.environ.get("QDP_BUILD") or ROOT / "build").resolve()
RELEASES = sorted(folder.name for folder in HERE.glob("[0-9]*"))
COMMANDS = [
    (release, command)
    for release in RELEASES
    for command in (HERE / release / "commands.txt").read_text().splitlines()
]


def missing_names(release, build, include):
    command = [sys.executable, HERE / "names.py", build, include]
    present = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    released = (HERE / release / "names.txt").read_text()
    return sorted(set(released.splitlines()) - set(present.splitlines()))


def environment():
    """Makes `qdp`, `$PYTHON` and the C compiler find the build before anything installed."""
    folders = {
        "PATH": BUILD,
        "PYTHONPATH": BUILD / "python",
        "CPATH": INCLUDE,
        "LIBRARY_PATH": BUILD,
        "LD_LIBRARY_PATH": BUILD,
    }
    found = {"QDP_DEVICE": "cpu", **os.environ, "PYTHON": sys.executable}
    for name, folder in folders.items():
        found[name] = os.pathsep.join(filter(None, [str(folder), found.get(name)]))
    return found


@pytest.mark.parametrize("release", RELEASES)
def test_every_released_name_is_still_there(release):
    missing = missing_names(release, BUILD, INCLUDE)
    assert not missing, f"names of {release} that are gone:\n" + "\n".join(missing)


@pytest.mark.parametrize(("release", "command"), COMMANDS)
def test_released_program_still_runs(release, command, tmp_path):
    for file in [*ROOT.glob("scripts/examples/*.csv"), *(HERE / release).iterdir()]:
        shutil.copyfile(file, tmp_path / file.name)
    result = subprocess.run(
        command, shell=True, cwd=tmp_path, env=environment(), capture_output=True, text=True
    )
    if lacking := re.search("No module named '(torch|sklearn)'", result.stderr):
        pytest.skip(f"needs {lacking[1]}")
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_missing_name_of_each_kind_is_noticed(tmp_path):
    """Checks a copy of the build that has lost a few names against the first release."""
    include = shutil.copytree(INCLUDE, tmp_path / "include")
    for header in include.rglob("*.h"):
        renamed = re.sub(r"\b(qdp_buffer_retain|QDP_ENOMEM|ndim)\b", "other", header.read_text())
        header.write_text(renamed)

    shutil.copytree(BUILD / "python", tmp_path / "python")
    with open(tmp_path / "python/qdp/__init__.py", "a") as package:
        package.write("\n__all__.remove('zeros')\n")
    for library in BUILD.glob("libqdp.so*"):
        (tmp_path / library.name).symlink_to(library)

    program = tmp_path / "qdp"
    hide = "sed -e '/^ *--resume /d; /^| `resume` /d; s/^### `Circuit:cz(/### `Circuit:other(/'"
    program.write_text(f'#!/bin/sh\n{shlex.quote(str(BUILD / "qdp"))} "$@" | {hide}\n')
    program.chmod(0o755)

    missing = missing_names("0.1.0", tmp_path, include)
    assert {
        "c qdp_buffer_retain",
        "c QDP_ENOMEM",
        "c qdp_shape 0 ndim",
        "flag encode --resume",
        "lua Circuit:cz",
        "lua qdp.run 0 resume",
        "python zeros",
    } <= set(missing)
    assert "python empty" not in missing
