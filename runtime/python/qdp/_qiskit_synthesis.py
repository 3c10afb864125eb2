"""Circuits of simpler gates for the Qiskit operations that qdp has no gate for."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import (
    AnnotatedOperation,
    ControlModifier,
    ForLoopOp,
    Gate,
    InverseModifier,
)
from qiskit.circuit.library import HamiltonianGate, PauliEvolutionGate, UnitaryGate
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import SparsePauliOp

from qdp import _unitary
from qdp._common import warn

# An exact evolution takes two matrices, of 6,049 gates each, and a circuit often has several.
_MOST_EXACT_QUBITS = 6


def parts_of(operation: Any) -> Iterable[Any]:
    """The circuits that the operation stands for, one after another, on its own qubits."""
    if isinstance(operation, ForLoopOp):
        values, counter, body = operation.params
        counts = counter is not None and counter in body.parameters
        return (body.assign_parameters({counter: value}) if counts else body for value in values)
    try:
        return [_circuit_for(operation)]
    except (QiskitError, TypeError) as error:
        raise ValueError(f"Qiskit cannot decompose it: {error}") from error


def _circuit_for(operation: Any) -> Any:
    if operation.name == "box" and hasattr(operation, "body"):
        return operation.body
    if isinstance(operation, AnnotatedOperation):
        return _holding(_without_modifiers(operation))
    # An early Qiskit 2 gives it no matrix, and then its Statevector takes the definition too.
    if isinstance(operation, PauliEvolutionGate) and "to_matrix" in vars(PauliEvolutionGate):
        return _pauli_evolution(operation)
    if isinstance(operation, UnitaryGate | HamiltonianGate):
        if operation.num_qubits > _unitary.MOST_QUBITS:
            raise ValueError(f"a matrix may act on at most {_unitary.MOST_QUBITS} qubits")
        by_matrix = _rotations if isinstance(operation, UnitaryGate) else _evolution_by_eigenvectors
        return by_matrix(*operation.params)
    if hasattr(operation, "to_instruction"):  # a Clifford
        return _holding(operation.to_instruction())
    if getattr(operation, "definition", None) is not None:
        return operation.definition
    if operation.name == "permutation":
        return transpile(_holding(operation), basis_gates=["swap"], optimization_level=0)
    if isinstance(operation, Gate) and hasattr(operation, "__array__"):
        return _holding(UnitaryGate(operation.to_matrix()))
    raise ValueError("it is not one of Qiskit's own gates, and has no definition")


def _holding(operation: Any) -> Any:
    circuit = QuantumCircuit(operation.num_qubits)
    circuit.append(operation, circuit.qubits)
    return circuit


def _without_modifiers(annotated: Any) -> Any:
    operation = annotated.base_op
    if isinstance(operation, AnnotatedOperation):
        operation = _without_modifiers(operation)
    for modifier in annotated.modifiers:
        if isinstance(modifier, InverseModifier):
            operation = operation.inverse()
        elif isinstance(modifier, ControlModifier):
            controls, state = modifier.num_ctrl_qubits, modifier.ctrl_state
            operation = operation.control(controls, ctrl_state=state, annotated=False)
        elif operation.is_parameterized() and modifier.power == int(modifier.power):
            once = operation if modifier.power >= 0 else operation.inverse()
            operation = _holding(once).repeat(abs(int(modifier.power))).to_gate()
        else:
            operation = operation.power(modifier.power)
    return operation


def _pauli_evolution(gate: Any) -> Any:
    """Qiskit's Statevector takes the exact exponential, but the definition is a product formula."""
    parts = gate.operator if isinstance(gate.operator, list) else [gate.operator]
    hamiltonian = SparsePauliOp.sum(
        [
            part if isinstance(part, SparsePauliOp) else SparsePauliOp.from_sparse_observable(part)
            for part in parts
        ]
    )
    paulis = hamiltonian.paulis
    if len(paulis.commutes_with_all(paulis)) == len(paulis):
        return _commuting_evolution(hamiltonian, gate.time)
    active = np.flatnonzero((paulis.x | paulis.z).any(axis=0)).tolist()
    if len(active) > _MOST_EXACT_QUBITS:
        warn(
            f"the terms of a PauliEvolutionGate on {len(active)} qubits do not commute, so qdp "
            "runs its product formula, where Qiskit's Statevector takes the exact exponential; "
            "pass circuit.decompose() to choose the formula without this warning"
        )
        return gate.definition
    terms = [
        (word, [active.index(qubit) for qubit in qubits], weight)
        for word, qubits, weight in hamiltonian.to_sparse_list()
    ]
    matrix = SparsePauliOp.from_sparse_list(terms, len(active)).to_matrix()
    exact = _evolution_by_eigenvectors(matrix, gate.time)
    return QuantumCircuit(gate.num_qubits).compose(exact, active)


class PauliRotation(Gate):  # type: ignore[misc]
    """qdp's `pauli_rot`. The first letter of the word acts on the first qubit."""

    def __init__(self, word: str, angle: Any) -> None:
        super().__init__("pauli_rot", len(word), [angle])
        self.word = word


def _rotations(matrix: Any) -> Any:
    count = len(matrix).bit_length() - 1
    circuit = QuantumCircuit(count)
    for word, angle in zip(_unitary.words_for(count), _unitary.angles_for(matrix), strict=True):
        circuit.append(PauliRotation(word, angle), circuit.qubits[::-1], copy=False)
    return circuit


def _commuting_evolution(hamiltonian: Any, time: Any) -> Any:
    circuit = QuantumCircuit(hamiltonian.num_qubits)
    for word, qubits, weight in hamiltonian.to_sparse_list():
        if word:
            circuit.append(PauliRotation(word, 2 * weight.real * time), qubits)
        else:
            circuit.global_phase -= weight.real * time
    return circuit


def _evolution_by_eigenvectors(matrix: Any, time: Any) -> Any:
    energies, vectors = np.linalg.eigh(matrix)
    diagonal = SparsePauliOp.from_operator(np.diag(energies), atol=0, rtol=0)
    circuit = _holding(UnitaryGate(vectors.conj().T))
    circuit.compose(_commuting_evolution(diagonal, time), inplace=True)
    circuit.append(UnitaryGate(vectors), circuit.qubits)
    return circuit
