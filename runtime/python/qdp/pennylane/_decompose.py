"""Decomposes an operation that qdp lacks. PennyLane does that, except where it would be inexact.

Its ways for matrices, exponentials and controlled rotations depend on the values. They round some,
take no batch, and have wrong gradients at others, such as an angle or a coefficient of 0.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pennylane as qml
from pennylane.exceptions import DeviceError

from qdp import _unitary
from qdp.pennylane._arrays import Array, is_plain, outer, values_of
from qdp.pennylane._gates import MOST_FLIP_WIRES, NAME, PauliRotations, as_angles, describe
from qdp.pennylane._matrices import from_matrix

_CONTROLLED = qml.ops.Controlled, qml.ops.ControlledOp, qml.ControlledQubitUnitary
_AXIS_OF = {qml.RX: "X", qml.RY: "Y", qml.RZ: "Z"}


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
    if isinstance(op, qml.ops.Adjoint) and _has_own_way(op.base):
        return [qml.adjoint(part) for part in reversed(decomposition_of(op.base))]
    if _has_own_way(op):
        return _own_decomposition(op)
    try:
        if op.has_decomposition:
            return list(op.decomposition())
    except (ImportError, RuntimeError, TypeError, ValueError):  # some take no batch, or no tensor
        if not op.has_matrix or len(op.wires) > _unitary.MOST_QUBITS:
            raise
    return from_matrix(op)


def _has_own_way(op: Any) -> bool:
    if isinstance(op, qml.ops.Exp):
        return bool(op.base.has_matrix)
    return isinstance(op, qml.QubitUnitary | qml.SpecialUnitary | qml.DiagonalQubitUnitary)


def _own_decomposition(op: Any) -> list[Any]:
    if isinstance(op, qml.ops.Exp):
        return _exponential(op)
    if not isinstance(op, qml.DiagonalQubitUnitary):
        return from_matrix(op)
    entries, known = op.data[0] + 0j, values_of(op.data[0])
    if known is not None and not np.allclose(abs(known), 1, atol=1e-5):
        raise DeviceError(f"{describe(op)} is not unitary, and so is not supported on {NAME}")
    return [_diagonal(qml.math.arctan2(qml.math.imag(entries), qml.math.real(entries)), op.wires)]


def _exponential(op: Any) -> list[Any]:
    """A rotation for each term where they commute, and else phases between changes of basis."""
    terms = op.base.pauli_rep
    if terms is not None and _commute(terms, op.wires):
        return [_rotation(word, as_angles(2j * op.coeff * terms[word])) for word in terms]
    is_fixed = all(map(is_plain, op.base.data)) and op.base.batch_size is None
    if is_fixed and len(op.wires) <= _unitary.MOST_QUBITS:
        matrix = np.asarray(op.base.matrix(op.wires))
        if np.allclose(matrix, matrix.conj().T, rtol=0, atol=1e-12 * abs(matrix).max()):
            energies, vectors = np.linalg.eigh(matrix)
            phases = _diagonal(outer(as_angles(-1j * op.coeff), energies), op.wires)
            before, after = (qml.QubitUnitary(u, op.wires) for u in (vectors.conj().T, vectors))
            return [before, phases, after]
    return from_matrix(op)


def _commute(words: Any, wires: Any) -> bool:
    letters = np.array([[word[wire] for wire in wires] for word in words], str, ndmin=2)
    flips, signs = (1.0 * np.isin(letters, ["Y", letter]) for letter in "XZ")
    return not ((flips @ signs.T + signs @ flips.T) % 2).any()


def _rotation(word: Any, angle: Array) -> Any:
    if not word:
        return qml.GlobalPhase(angle / 2)
    return qml.PauliRot(angle, "".join(word.values()), list(word))


def _diagonal(phases: Array, wires: Any) -> PauliRotations:
    """Multiplies each amplitude by exp(i phase). The angles are the phases' Walsh transform."""
    for _ in wires:
        even, odd = phases[..., ::2], phases[..., 1::2]
        phases = qml.math.concatenate([even + odd, even - odd], axis=-1) / 2
    return PauliRotations(-2 * phases, wires, _words_of_z(len(wires)))


@functools.lru_cache(maxsize=64)
def _words_of_z(count: int, tail: str = "") -> tuple[str, ...]:
    return tuple("".join(letters) + tail for letters in itertools.product("IZ", repeat=count))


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
    if word and len(op.control_wires) < MOST_FLIP_WIRES:
        # The controls are a product of projectors (1 +- Z) / 2, and each term gives a rotation.
        halves = [[0.5, -0.5 if value else 0.5] for value in op.control_values]
        angles = outer(base.data[0], np.prod(list(itertools.product(*halves)), axis=1))
        words = _words_of_z(len(halves), word)
        return [PauliRotations(angles, op.control_wires + base.wires, words)]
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
