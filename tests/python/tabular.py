"""Helpers for the tests of tables."""

import os
import subprocess

import numpy as np
import pytest
from conftest import BUILT, PROGRAM

import qdp

needs_plugin = pytest.mark.skipif(
    not [*BUILT.glob("libqdp_arrow.so"), *BUILT.glob("lib/libqdp_arrow.so")],
    reason="qdp was built without Arrow",
)


def load(path, **options):
    """The rows as a NumPy array, and the labels as a list or None."""
    result = qdp.load(path, **options)
    rows, labels = result if isinstance(result, tuple) else (result, None)
    return np.from_dlpack(rows), None if labels is None else labels.tolist()


def check(path, rows, labels=None, chunks=(2,), **options):
    """Asserts the values and the labels, whole and in chunks. Gives the rows."""
    whole, whole_labels = load(path, **options)
    np.testing.assert_array_equal(whole, rows)
    assert whole.shape == np.shape(rows)
    assert whole_labels == labels
    for size in chunks:
        parts = list(qdp.open(path, **options).chunks(size))
        np.testing.assert_array_equal(np.concatenate([np.from_dlpack(x) for x, _ in parts]), rows)
        assert labels is None or [label for _, y in parts for label in y.tolist()] == labels
    return whole


def refusal(path, **options):
    """The message with which the file is refused."""
    with pytest.raises((ValueError, OSError)) as caught:
        qdp.load(path, **options)
    assert str(path) in str(caught.value)
    return str(caught.value)


def run_program(*arguments, env=None, **options):
    """Runs the qdp program on the CPU. `env` is the whole of its environment, if given."""
    env = {**(os.environ if env is None else env), "QDP_DEVICE": "cpu"}
    command = [PROGRAM, *map(str, arguments)]
    return subprocess.run(command, env=env, capture_output=True, timeout=60, **options)
