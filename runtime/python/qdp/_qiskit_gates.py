"""The operations of a Qiskit circuit as the gates that libqdp records."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from qiskit.circuit import Barrier, ControlFlowOp, Parameter, Reset
from qiskit.circuit.library import get_standard_gate_name_mapping

from qdp._qiskit_angles import Roles, formula_of
from qdp._qiskit_synthesis import PauliRotation, parts_of

_FIXED = {"h", "x", "y", "z", "s", "sdg", "t", "tdg", "sx"}
_FIXED |= {"cx", "cy", "cz", "swap", "ccx", "cswap"}
_ROTATIONS = {"rx", "ry", "rz", "p", "crx", "cry", "crz", "cp", "rxx", "ryy", "rzz", "rzx"}
# The gates that are a `u`, each with the function from its own angles to the three of that.
_AS_U: dict[str, Callable[..., list[object]]] = {
    "u": lambda theta, phi, lam: [theta, phi, lam],
    "u3": lambda theta, phi, lam: [theta, phi, lam],
    "u2": lambda phi, lam: [math.pi / 2, phi, lam],
    "u1": lambda lam: [0, 0, lam],
    "r": lambda theta, phi: [theta, ["sub", phi, math.pi / 2], ["sub", math.pi / 2, phi]],
}
# Qiskit's own feature maps hold these.
_SPELLED_OUT = {"sxdg": ("h", "sdg", "h"), "id": (), "barrier": (), "delay": ()}
_KNOWN = {*_FIXED, *_ROTATIONS, *_AS_U, *_SPELLED_OUT, "global_phase"}
# A user's own gate may have any name, so only the class identifies a standard gate.
_CLASSES = {name: gate.base_class for name, gate in get_standard_gate_name_mapping().items()}
_CLASSES["barrier"] = Barrier

_MOST_GATES = 200_000  # the recorder's limit, which loops and decompositions can pass by far


class GateList:
    """Collects a circuit's gates. That of `raw_feature_vector` keeps its place and its qubits."""

    def __init__(self, roles: Roles) -> None:
        self.gates: list[dict[str, Any]] = []
        self._roles = roles
        self._used: set[int] = set()  # all other qubits are still in |0>

    def add_circuit(self, circuit: Any, qubits: Sequence[int]) -> None:
        if circuit.global_phase != 0:
            angle = formula_of(circuit.global_phase, self._roles)
            self._add({"gate": "global_phase", "angle": angle})
        for instruction in circuit.data:
            on = [qubits[circuit.find_bit(qubit).index] for qubit in instruction.qubits]
            self._add_operation(instruction.operation, on)

    def _add(self, gate: dict[str, Any]) -> None:
        if len(self.gates) == _MOST_GATES:
            raise ValueError(f"a circuit may have at most {_MOST_GATES} gates, once decomposed")
        self.gates.append(gate)
        self._used.update(gate.get("qubits", ()))

    def _add_operation(self, operation: Any, on: list[int]) -> None:
        name = operation.name
        # Qiskit 1 keeps `c_if` here. The public name, `condition`, warns each time that it is read.
        if getattr(operation, "_condition", None) is not None:
            raise ValueError(
                f"{_named(name, on)} has a classical condition, which a state cannot have"
            )
        if name in _KNOWN and getattr(operation, "base_class", None) is _CLASSES[name]:
            for gate in _standard_gates(operation, on, self._roles):
                self._add(gate)
        elif isinstance(operation, PauliRotation):
            angle = formula_of(operation.params[0], self._roles)
            self._add({"gate": name, "word": operation.word, "qubits": on, "angle": angle})
        elif name == "ParameterizedInitialize" and operation.is_parameterized():
            self._add_amplitudes(operation.params, on)
        elif not (isinstance(operation, Reset) and self._used.isdisjoint(on)):
            _check_unitary(operation, on)
            try:
                parts = parts_of(operation)
            except ValueError as error:
                raise ValueError(f"qdp cannot run {_named(name, on)}: {error}") from error
            for part in parts:
                self.add_circuit(part, on)

    def _add_amplitudes(self, values: Sequence[Any], on: list[int]) -> None:
        what = _named("raw_feature_vector", on)
        if not self._used.isdisjoint(on):
            raise ValueError(f"{what} resets its qubits, so it must come before their gates")
        if any(gate["gate"] == "amplitudes" for gate in self.gates):
            raise ValueError(f"{what} is the circuit's second, and a circuit may have only one")
        roles = [self._roles.get(v) if isinstance(v, Parameter) else None for v in values]
        first = roles[0][1] if roles[0] else 0
        if roles != [("x", first + k) for k in range(len(roles))]:
            raise ValueError(
                f"the amplitudes of {what} must be features that follow each other in a row, as "
                "the elements of one ParameterVector do, and not numbers, formulas or weights"
            )
        self._add({"gate": "amplitudes", "qubits": on, "features": [first, first + len(roles) - 1]})


def _standard_gates(operation: Any, on: list[int], roles: Roles) -> Iterator[dict[str, Any]]:
    name = operation.name
    if name in _SPELLED_OUT:
        yield from ({"gate": gate, "qubits": on} for gate in _SPELLED_OUT[name])
    elif name in _FIXED:
        yield {"gate": name, "qubits": on}
    elif name in _ROTATIONS:
        yield {"gate": name, "qubits": on, "angle": formula_of(operation.params[0], roles)}
    elif name in _AS_U:
        formulas = [formula_of(angle, roles) for angle in operation.params]
        yield {"gate": "u", "qubits": on, "angles": _AS_U[name](*formulas)}
    else:
        yield {"gate": name, "angle": formula_of(operation.params[0], roles)}


def _named(name: str, on: list[int]) -> str:
    return f"{name!r} (on qubits {on})" if len(on) <= 8 else f"{name!r} (on {len(on)} qubits)"


def _check_unitary(operation: Any, on: list[int]) -> None:
    name = operation.name
    if name == "measure":
        raise ValueError("a state has no 'measure': call circuit.remove_final_measurements()")
    if isinstance(operation, Reset):
        raise ValueError(
            f"{_named(name, on)} is not a gate; a reset or `initialize` must come before the "
            "gates on its qubits"
        )
    branches = isinstance(operation, ControlFlowOp) and name not in ("for_loop", "box")
    if branches or name in ("store", "break_loop", "continue_loop", "kraus"):
        raise ValueError(
            f"{_named(name, on)} is not a gate, and qdp runs only a fixed list of gates"
        )
