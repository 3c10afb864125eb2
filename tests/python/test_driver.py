"""A driver that is installed but cannot be used, played by a library with its name."""

import os
import subprocess

import pytest
from conftest import PROGRAM
from support import run_python

# It reports VERSION, and answers every other call with ERROR.
DRIVER = """
#include <string.h>
int cuDriverGetVersion(int *version) { *version = VERSION; return 0; }
static int fail(void) { return ERROR; }
int cuGetProcAddress_v2(const char *name, void **function, int version, long flags, int *found) {
    *function = !strcmp(name, "cuDriverGetVersion") ? (void *)cuDriverGetVersion
              : !strcmp(name, "cuGetProcAddress") ? (void *)cuGetProcAddress_v2 : (void *)fail;
    if (found) *found = 0;
    return 0;
}
"""


@pytest.fixture
def with_driver(tmp_path):
    def environment(version, error):
        defines = [f"-DVERSION={version}", f"-DERROR={error}"]
        command = ["cc", "-shared", "-fPIC", *defines, "-o", tmp_path / "libcuda.so.1", "-xc", "-"]
        subprocess.run(command, input=DRIVER, text=True, check=True)
        variables = {**os.environ, "LD_LIBRARY_PATH": str(tmp_path), "QDP_DEVICE": ""}
        if "without the CUDA toolkit" in devices(variables).stdout:
            pytest.skip("needs a build with CUDA")
        return variables

    return environment


def devices(environment):
    command = [PROGRAM, "--quiet", "devices"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


@pytest.mark.parametrize(
    ("version", "error", "reason"),
    [(11040, 802, "driver is for CUDA 11.4"), (99000, 802, "cudaErrorSystemNotReady")],
)
def test_the_fall_back_to_the_cpu_gives_its_reason(with_driver, version, error, reason):
    environment = with_driver(version, error)
    (warning,) = devices(environment).stderr.splitlines()
    assert warning.startswith("qdp: warning: using the CPU")
    assert reason in warning
    assert devices({**environment, "QDP_DEVICE": "cpu"}).stderr == ""


def test_a_driver_that_finds_no_gpu_is_no_surprise(with_driver):
    listed = devices(with_driver(99000, 100))
    assert "finds no GPU" in listed.stdout
    assert listed.stderr == ""


def test_python_warns_once_at_the_callers_line(with_driver):
    code = """
        import warnings, qdp
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            print(qdp.device(), qdp.device())
        print(*[(w.category.__name__, w.filename, "11.4" in str(w.message)) for w in caught])
    """
    printed = run_python(code, env=with_driver(11040, 802))
    assert printed == "cpu cpu\n('RuntimeWarning', '<string>', True)\n"


def test_a_warning_can_be_made_an_exception(with_driver):
    code = """
        import warnings, qdp
        warnings.simplefilter("error")
        try:
            qdp.device()
        except RuntimeWarning:
            print("raised", qdp.device())
    """
    assert run_python(code, env=with_driver(11040, 802)) == "raised cpu\n"
