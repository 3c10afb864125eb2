"""How the scripts choose and enter a conda environment, with a stand-in for micromamba."""

import os
import subprocess

import pytest
from support import ROOT

STAND_IN = """#!/bin/bash
echo "$*" >>"${0%/*}/calls"
folder=$5
mkdir -p "$folder"/{bin,lib/pkgconfig,include/fast_float,etc/conda/activate.d}
touch "$folder/lib/pkgconfig/luajit.pc"
install /dev/null "$folder/bin/cmake"
echo 'export CC=conda-cc CFLAGS="$CFLAGS-ours"' >"$folder/etc/conda/activate.d/compiler.sh"
"""
# A user without root, on a system that lacks a package.
SCRIPT = f"""set -euo pipefail
source "{ROOT}/scripts/lib/setup.sh"
may_install() {{ false; }}
need_packages no-such-package
echo "${{CC:-}} ${{CFLAGS:-}} $CONDA_PREFIX"
"""


@pytest.fixture
def enter(folder):
    (folder / "micromamba").write_text(STAND_IN)
    (folder / "micromamba").chmod(0o755)
    (folder / "build").mkdir()

    def run(**variables):
        own = {"PATH": f"{folder}:{os.defpath}", "HOME": str(folder), "QDP_BUILD": "build"}
        done = subprocess.run(
            ["bash", "-c", SCRIPT], env=own | variables, capture_output=True, text=True
        )
        return done.stdout.split() or done.stderr

    return run


def test_the_environment_is_made_once_for_each_driver_and_activated(enter, folder):
    compiler, flags, first = enter()
    assert (compiler, flags) == ("conda-cc", "-ours") and first.startswith(f"{folder}/.cache/qdp/")
    assert enter(CONDA_PREFIX="/another", CFLAGS="-theirs") == [compiler, flags, first]
    assert enter(CONDA_OVERRIDE_CUDA="12.4")[2] != first
    calls = (folder / "calls").read_text().splitlines()
    assert len(calls) == 2 and calls[0] == f"env create -q -p {first} -f {ROOT}/environment.yml"


def test_a_build_folder_keeps_its_compilers(enter, folder):
    first = enter()[2]
    (folder / "build/build.ninja").touch()
    (folder / "build/CMakeCache.txt").write_text(f"QDP_CONDA_PREFIX:UNINITIALIZED={first}\n")
    assert enter(CONDA_OVERRIDE_CUDA="12.4")[2] == first
    (folder / "build/CMakeCache.txt").write_text("")
    assert "remove it, or name another folder in QDP_BUILD" in enter(QDP_CONDA="1")


def test_busted_goes_into_the_active_environment(enter, folder):
    prefix = enter()[2]
    (folder / "apt-get").symlink_to("/bin/false")
    (folder / "luarocks").write_text('#!/bin/bash\necho "$*" >"${0%/*}/rocks"\n')
    (folder / "luarocks").chmod(0o755)
    variables = {"PATH": f"{folder}:{os.defpath}", "HOME": str(folder), "CONDA_PREFIX": prefix}
    subprocess.run([ROOT / "scripts/busted"], env=variables, check=True, capture_output=True)
    assert (folder / "rocks").read_text().endswith(f"--tree {prefix} install busted\n")
