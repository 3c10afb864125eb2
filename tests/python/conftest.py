"""Finds the built package: in $BUNDLE, else in $QDP_BUILD, else in build/."""

import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILT = Path(os.environ.get("BUNDLE") or os.environ.get("QDP_BUILD") or ROOT / "build").resolve()
PROGRAM = BUILT / "bin" / "qdp" if (BUILT / "bin").is_dir() else BUILT / "qdp"

sys.path.insert(0, str(BUILT / "python"))
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(BUILT / "python"), os.environ.get("PYTHONPATH")])
)
# JAX would take three quarters of the card.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# Streams that share a hardware queue wait for each other, which would hide a race.
os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", "32")
os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
pytest.register_assert_rewrite("support")

import qdp  # noqa: E402


@pytest.fixture
def gpu():
    devices = qdp.devices()
    if len(devices) == 1:
        if os.environ.get("QDP_DEVICE", "").startswith("cuda"):
            pytest.fail("QDP_DEVICE asks for a GPU, and there is none")
        pytest.skip("needs a GPU")
    return devices[1]


@pytest.fixture(params=["cpu", "gpu"])
def device(request):
    return qdp.device("cpu") if request.param == "cpu" else request.getfixturevalue("gpu")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cuda_torch(gpu, torch):
    if not torch.cuda.is_available():
        pytest.skip("needs torch with CUDA")
    return torch


@pytest.fixture
def torch_device(request, device, torch):
    """The name of each device that both qdp and torch have."""
    if device.index is not None:
        request.getfixturevalue("cuda_torch")
    return device.name


@pytest.fixture
def cupy(gpu):
    return pytest.importorskip("cupy")


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
