"""Runs a circuit on qdp.qubit and on default.qubit, for the tests of the device."""

import numpy as np
import pennylane as qml

RANDOM = np.random.default_rng(0)
LAYERS = RANDOM.uniform(0, 3, (2, 4, 3))


def prepare():
    """Takes four wires to a state with no symmetry."""
    qml.StronglyEntanglingLayers(LAYERS, range(4))


def on_both(function, wires=4, **options):
    """The QNodes of the two devices, qdp's first."""
    ours, theirs = qml.device("qdp.qubit", wires, **options), qml.device("default.qubit", wires)
    return qml.QNode(function, ours), qml.QNode(function, theirs)


def assert_same(ours, theirs, bound=1e-11):
    """Their nesting, their shapes and their values are the same."""
    if isinstance(theirs, tuple | list):
        assert type(ours) is type(theirs)
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair, bound)
        return
    assert np.shape(ours) == np.shape(theirs)
    np.testing.assert_allclose(qml.math.toarray(ours), qml.math.toarray(theirs), 0, bound)


def assert_agree(function, *arguments, wires=4, **options):
    ours, theirs = on_both(function, wires, **options)
    assert_same(ours(*arguments), theirs(*arguments))
