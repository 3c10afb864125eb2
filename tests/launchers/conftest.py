"""Runs the build under real launchers. `scripts/test launchers` installs Slurm and runs these."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from cluster import slurm

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("QDP_BUILD") or ROOT / "build").resolve()

os.environ["PATH"] = os.pathsep.join(
    [str(BUILD), str(Path(sys.executable).parent), os.environ["PATH"]]
)
os.environ["PYTHONPATH"] = str(BUILD / "python")
os.environ["QDP_DEVICE"] = "cpu"  # the node's GPUs are only claimed


class Workplace:
    """A folder with ten rows in `in.npy`, whose states are known."""

    def __init__(self, folder):
        self.folder, self.environment = folder, dict(os.environ)
        rows = np.arange(1.0, 41).reshape(10, 4)
        np.save(folder / "in.npy", rows)
        self.states = rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def run(self, *command, typed=""):
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env=self.environment,
            input=typed,
            capture_output=True,
            text=True,
            timeout=600,
        )
        logs = [path.read_text() for path in self.folder.glob("slurm-*.out")]
        assert done.returncode == 0, "\n".join([done.stdout, done.stderr, *logs])

    def assert_whole(self, shards=None, name="out"):
        """The files with this name are just these shards, or one file, and hold all the states."""
        endings = [f"-{i:05}-of-{shards:05}" for i in range(shards)] if shards else [""]
        files = sorted(self.folder.glob(f"{name}*"))
        assert [file.name for file in files] == [f"{name}{ending}.npy" for ending in endings]
        states = np.concatenate([np.load(file) for file in files])
        assert np.abs(states - self.states).max() < 1e-6


@pytest.fixture
def here(tmp_path):
    return Workplace(tmp_path)


@pytest.fixture(scope="session")
def cluster():
    with (
        tempfile.TemporaryDirectory() as folder,  # a socket's path must be short
        slurm(Path(folder)) as environment,
    ):
        yield environment


@pytest.fixture
def node(here, cluster):
    here.environment = cluster
    return here
