"""References and helpers for the tests."""

import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
EXAMPLES = ROOT / "scripts" / "examples"


def rows(count, width, seed=0, dtype="float32"):
    return np.random.default_rng(seed).uniform(0.1, 2, (count, width)).astype(dtype)


def amplitude(x):
    x = np.asarray(x, dtype="complex128")
    x = x.reshape(len(x), -1)
    padded = np.zeros((len(x), max(2, 1 << (x.shape[1] - 1).bit_length())), "complex128")
    padded[:, : x.shape[1]] = x
    return padded / np.linalg.norm(padded, axis=1, keepdims=True)


def angle(x):
    states = np.ones((len(x), 1))
    for column in np.asarray(x, dtype="float64").T:
        states = np.hstack([states * np.cos(column)[:, None], states * np.sin(column)[:, None]])
    return states


def assert_states(got, expected, bound=2e-6):
    got = np.asarray(got)
    assert got.shape == np.shape(expected)
    assert np.linalg.norm(got - expected, axis=1).max(initial=0) <= bound


def held_back(milliseconds=300):
    """Gives (seed, delay) for two rounds of a race.

    The first has no delay. It loads kernels and fills allocators' caches, which may wait for the
    device, and leaves stale values for the second round to find if it runs too early.
    """
    return [(1, 0), (2, milliseconds)]


def in_time(attempt):
    """Calls `attempt(milliseconds)`, which says whether it was done before a delay of that length.

    A busy machine may stall the host past a short delay, so only outlasting the longest one fails.
    """
    assert any(map(attempt, [100, 1000, 10_000])), "it waited for the delayed stream"


def run_python(code, *arguments, python=sys.executable, **options):
    """Runs code in a new interpreter, which must end cleanly, and gives what it printed."""
    done = subprocess.run(
        [python, "-c", textwrap.dedent(code), *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=120,
        **options,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
