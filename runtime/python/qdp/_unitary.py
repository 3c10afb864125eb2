"""A unitary matrix as Pauli rotations, by the quantum Shannon decomposition.

Qiskit and PennyLane round a matrix that is near a simpler gate to that gate, which errs by up to
1e-4. This keeps every digit, and its words depend only on the matrix's size.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cossin, hadamard, schur

MOST_QUBITS = 8  # 97,921 rotations; one more qubit would pass the limit on gates


@functools.cache
def words_for(qubits: int) -> tuple[str, ...]:
    """The rotations' words, in order. A word's first letter is that of an index's highest bit."""
    return *_words(qubits), "I" * qubits


def angles_for(matrix: NDArray[Any]) -> NDArray[np.float64]:
    """An angle for each of those words. The last one, of the identity, is the global phase."""
    return _angles_of_bytes(np.asarray(matrix, np.complex128).tobytes(), len(matrix))


@functools.lru_cache(maxsize=64)  # a QNode brings the same matrices for each call
def _angles_of_bytes(entries: bytes, size: int) -> NDArray[np.float64]:
    phases: list[float] = []
    angles = list(_angles(np.frombuffer(entries, np.complex128).reshape(size, size), phases))
    return np.concatenate([*angles, [-2 * np.angle(np.exp(1j * np.array(phases)).prod())]])


def _words(qubits: int) -> list[str]:
    if qubits == 0:
        return []
    below = ["I" + word for word in _words(qubits - 1)]
    selectors = ["".join(letters) for letters in itertools.product("IZ", repeat=qubits - 1)]
    block_diagonal = [*below, *("Z" + word for word in selectors), *below]
    return [*block_diagonal, *("Y" + word for word in selectors), *block_diagonal]


def _angles(matrix: NDArray[Any], phases: list[float]) -> Iterator[NDArray[np.float64]]:
    """The matrix is an RY of the highest qubit, whose angle the others select, between two block
    diagonal matrices. Each of those is such an RZ between two matrices of the lower qubits."""
    half = len(matrix) // 2
    if half == 0:
        phases.append(np.angle(matrix[0, 0]))
        return
    walsh = hadamard(half) / half  # from the selected angles to those of the words

    def block_diagonal(upper: NDArray[Any], lower: NDArray[Any]) -> Iterator[NDArray[np.float64]]:
        squares, after = schur(upper @ lower.conj().T, output="complex")
        turns = np.angle(squares.diagonal())
        yield from _angles(np.exp(0.5j * turns)[:, None] * (after.conj().T @ lower), phases)
        yield walsh @ -turns
        yield from _angles(after, phases)

    left, theta, right = cossin(matrix, half, half, separate=True)
    yield from block_diagonal(*right)
    yield walsh @ (2 * theta)
    yield from block_diagonal(*left)
