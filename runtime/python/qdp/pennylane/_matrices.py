"""Pauli rotations for an operation's matrix, with the gradient by that matrix."""

from __future__ import annotations

import functools
import itertools
import sys
from typing import Any

import numpy as np
import pennylane as qml
from numpy.typing import NDArray
from pennylane.exceptions import DeviceError

from qdp import _unitary
from qdp.pennylane._arrays import Array, dot, is_trained
from qdp.pennylane._gates import NAME, PauliRotations, Tangents, describe

_PAULIS = {letter: getattr(qml, letter).compute_matrix() for letter in "IXYZ"}
_MOST_TRAINED_WIRES = 5  # a gradient takes the matrices of all 4^n Pauli words


def from_matrix(op: Any) -> list[Any]:
    what, count = describe(op), len(op.wires)
    if not (op.has_matrix or op.has_sparse_matrix):
        raise DeviceError(f"{what} is not supported on {NAME}: it has no decomposition or matrix")
    if count > _unitary.MOST_QUBITS:
        raise DeviceError(
            f"{what} is not supported on {NAME}, which takes a matrix of at most "
            f"{_unitary.MOST_QUBITS} wires"
        )
    matrix = op.matrix() if op.has_matrix else op.sparse_matrix().toarray()
    words, fixed = _unitary.words_for(count), qml.math.detach(matrix)
    if qml.math.get_interface(fixed) == "jax":  # its values may not be known yet
        jax = sys.modules["jax"]
        shape = jax.ShapeDtypeStruct((*fixed.shape[:-2], len(words)), fixed.real.dtype)
        angles = jax.pure_callback(
            lambda values: _angles(what, values).astype(shape.dtype),
            shape,
            fixed,
            vmap_method="sequential",
        )
    else:
        angles = _angles(what, qml.math.toarray(1 * fixed))
    rotations = [PauliRotations(angles, op.wires, words)]
    if not is_trained(matrix):
        return rotations
    if count > _MOST_TRAINED_WIRES:
        raise DeviceError(
            f"a gradient by the matrix of {what} is not supported on {NAME}, which has one for at "
            f"most {_MOST_TRAINED_WIRES} wires"
        )
    return [_tangents(matrix, fixed, op.wires), *rotations]


def _angles(what: str, matrices: Array) -> NDArray[np.float64]:
    """The angles for one matrix, or for each of a batch."""
    matrices = np.asarray(matrices)
    size = matrices.shape[-1]
    if not np.allclose(matrices @ matrices.conj().swapaxes(-1, -2), np.eye(size), atol=1e-5):
        raise DeviceError(f"{what} is not unitary, and so is not supported on {NAME}")
    angles = np.array([_unitary.angles_for(each) for each in matrices.reshape(-1, size, size)])
    return angles if matrices.ndim == 3 else angles[0]


def _tangents(matrix: Array, fixed: Array, wires: Any) -> Tangents:
    """To first order, a unitary U near V is V times a rotation about each word P, by the angle
    -2 Im tr(P V^H U) / size."""
    words = ["".join(letters) for letters in itertools.product("IXYZ", repeat=len(wires))]
    paulis = np.array([functools.reduce(np.kron, [_PAULIS[p] for p in word]) for word in words])
    columns, changes = (qml.math.swapaxes(each + 0j, -1, -2) for each in (fixed, matrix - fixed))
    transposed = dot(qml.math.conj(columns)[..., None, :, :], changes[..., None, :])
    traces = dot(transposed.reshape((*matrix.shape[:-2], 1, -1)), paulis.reshape(len(words), -1))
    angles = -2 / paulis.shape[-1] * qml.math.imag(traces)
    return Tangents(angles, wires, tuple(words))
