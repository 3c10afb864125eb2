"""Decomposes an operation that qdp lacks. PennyLane does that, except where it would be inexact.

Its ways for matrices and for controlled rotations depend on the values. They round some, take no
batch, and have wrong gradients at others, such as an angle of 0.
"""

from __future__ import annotations

import functools
import itertools
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pennylane as qml
from numpy.typing import NDArray
from pennylane.exceptions import DeviceError

from qdp import _unitary
from qdp.pennylane._arrays import Array, dot
from qdp.pennylane._gates import NAME, PauliRotations

_CONTROLLED = qml.ops.Controlled, qml.ops.ControlledOp, qml.ControlledQubitUnitary
_AXIS_OF = {qml.RX: "X", qml.RY: "Y", qml.RZ: "Z"}
_PAULIS = {letter: getattr(qml, letter).compute_matrix() for letter in "IXYZ"}
_MOST_TRAINED_WIRES = 5  # a gradient takes the matrices of all 4^n Pauli words


def decomposition_of(op: Any) -> Sequence[Any]:
    if isinstance(op, qml.operation.Channel):
        raise DeviceError(
            f"noise such as {op.name} is not supported on {NAME}, which holds pure states: "
            "use default.mixed"
        )
    if type(op) in _CONTROLLED and op.base.data and not isinstance(op.base, qml.GlobalPhase):
        return _controlled(op)
    if type(op) in _CONTROLLED and type(op.base) is qml.PauliZ:
        turn, flip = qml.Hadamard(op.base.wires), qml.X(op.base.wires)
        return [turn, qml.ctrl(flip, op.control_wires, op.control_values), turn]
    if isinstance(op, qml.ops.Evolution) and len(op.base.pauli_rep or ()) == 1:
        return [_evolution(op)]
    try:
        if op.has_decomposition and not isinstance(op, qml.QubitUnitary):
            return list(op.decomposition())
    except (ImportError, RuntimeError, TypeError, ValueError):  # some take no batch, or no tensor
        if not op.has_matrix or len(op.wires) > _unitary.MOST_QUBITS:
            raise
    return _from_matrix(op)


def _evolution(op: Any) -> Any:
    ((word, weight),) = op.base.pauli_rep.items()
    letters = "".join(word[wire] for wire in op.wires)
    return qml.PauliRot(2 * qml.math.real(weight * op.param), letters, op.wires)


def _controlled(op: Any) -> list[Any]:
    base = op.base
    controlled = functools.partial(
        qml.ctrl, control=op.control_wires, control_values=op.control_values
    )
    word = base.hyperparameters.get("pauli_word") if type(base) is qml.PauliRot else None
    word = word or _AXIS_OF.get(type(base), "")
    turned = [
        (letter, wire) for letter, wire in zip(word, base.wires, strict=False) if letter != "I"
    ]
    if not turned:
        return list(map(controlled, decomposition_of(base)))
    # A Pauli that does not commute with the word reverses the second half of the rotation, which
    # otherwise undoes the first.
    letter, wire = turned[0]
    flip = [controlled(qml.X(wire))]
    if letter == "X":
        flip = [qml.Hadamard(wire), *flip, qml.Hadamard(wire)]
    first, second = (qml.PauliRot(base.data[0] * half, word, base.wires) for half in (0.5, -0.5))
    return [first, *flip, second, *flip]


def _from_matrix(op: Any) -> list[Any]:
    what, count = f"{op.name} on wires {op.wires.tolist()}", len(op.wires)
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
    if not qml.math.requires_grad(matrix) or isinstance(matrix, np.ndarray):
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


def _tangents(matrix: Array, fixed: Array, wires: Any) -> PauliRotations:
    """Rotations by 0, whose angles carry the matrix's gradient.

    To first order, a unitary U near V is V times a rotation about each word P, by the angle
    -2 Im tr(P V^H U) / size.
    """
    words = ["".join(letters) for letters in itertools.product("IXYZ", repeat=len(wires))]
    paulis = np.array([functools.reduce(np.kron, [_PAULIS[p] for p in word]) for word in words])
    columns, changes = (qml.math.swapaxes(each + 0j, -1, -2) for each in (fixed, matrix - fixed))
    transposed = dot(qml.math.conj(columns)[..., None, :, :], changes[..., None, :])
    traces = dot(transposed.reshape((*matrix.shape[:-2], 1, -1)), paulis.reshape(len(words), -1))
    angles = -2 / paulis.shape[-1] * qml.math.imag(traces)
    return PauliRotations(angles, wires, tuple(words))
