"""pip installs the package outside the checkout, where it needs nothing but itself."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from support import EXAMPLES, ROOT, amplitude, assert_states, run_python

import qdp

pytestmark = pytest.mark.slow

JOB = """
local qdp = require "qdp"
local digits, output = ...
qdp.run {
  source = qdp.open(digits, { label = "label" }),
  encoder = { encoding = "amplitude", qubits = 6 },
  output = output,
}
"""
SYSTEM_LIBRARIES = ("linux-vdso", "libc.", "libm.", "libmvec.", "libgcc_s.", "libstdc++.")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, env=ENVIRONMENT, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A new virtual environment, with the wheel in it and no other package."""
    if not (ROOT / "CMakeLists.txt").exists() or not find_spec("scikit_build_core"):
        pytest.skip("needs the sources and scikit-build-core")
    folder = tmp_path_factory.mktemp("wheel")
    pip = (sys.executable, "-m", "pip", "--disable-pip-version-check")
    # The kernels and the optimiser are tested elsewhere, and would take minutes here.
    quick = (
        "-Ccmake.define.QDP_CUDA=OFF",
        "-Ccmake.define.QDP_ARROW=OFF",
        "-Ccmake.build-type=None",
    )
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", *quick, "-w", folder, ROOT)
    (wheel,) = folder.glob("qdp-*-cp310-abi3-*.whl")
    run(sys.executable, "-m", "venv", "--without-pip", folder / "env")
    run(*pip, "--python", folder / "env/bin/python", "install", "--no-deps", "--no-index", wheel)
    return folder / "env"


def test_the_command_and_the_package_run_the_main_job(installed, folder):
    Path("job.lua").write_text(JOB)
    digits = EXAMPLES / "digits.csv"
    run(installed / "bin/qdp", "run", "job.lua", digits, "command.dlpack")
    code = "import sys, qdp; qdp.run('job.lua', args=sys.argv[1:]); print(qdp.__file__)"
    python = installed / "bin/python"
    found = run_python(code, digits, "package.dlpack", python=python, env=ENVIRONMENT)
    assert found.startswith(str(installed))
    expected = amplitude(np.loadtxt(digits, delimiter=",", skiprows=1, usecols=range(64)))
    for output in ("command.dlpack", "package.dlpack"):
        assert_states(qdp.load(output), expected)


def test_the_wheel_carries_its_libraries(installed):
    (package,) = installed.glob("lib/python*/site-packages/qdp")
    libraries = package.with_name("qdp.libs").resolve()
    assert (package / "py.typed").exists()
    for binary in (package / "_core.abi3.so", package / "bin/qdp"):
        found = [line.split() for line in run("ldd", binary).splitlines() if "=>" in line]
        assert any(name.startswith("libluajit") for name, *_ in found)
        for name, _, path, *_ in found:
            assert name.startswith(SYSTEM_LIBRARIES) or Path(path).resolve().parent == libraries, (
                name
            )


def test_the_wheel_runs_its_specs_and_a_study_with_what_it_carries(installed, folder):
    program = installed / "bin/qdp"
    hidden = "env", "LUA_PATH=none", "LUA_CPATH=none"
    assert " passed, 0 failed" in run(*hidden, program, "test", "-p", "view_spec")
    found = dict(
        line.split(None, 1) for line in run(*hidden, program, "devices").splitlines() if line
    )
    assert all("/qdp.libs/" in found[name] for name in ("LAPACK", "LIBSVM", "busted"))
    run(program, "examples", "iris.csv")
    study = "compare iris.csv --label species -e angle --components 2 --bandwidths 1 -C 1"
    assert "\nangle " in run(program, *study.split())


def test_pennylane_finds_the_device_by_the_wheels_entry_point(installed):
    code = "from importlib.metadata import entry_points as e; print(*e(group='pennylane.plugins'))"
    found = run_python(code, python=installed / "bin/python", env=ENVIRONMENT)
    assert "name='qdp.qubit', value='qdp.pennylane:QubitDevice'" in found


def test_the_version_is_the_librarys(installed):
    code = "from importlib.metadata import version; print(version('qdp'))"
    found = run_python(code, python=installed / "bin/python", env=ENVIRONMENT)
    assert found.strip() == qdp.__version__
