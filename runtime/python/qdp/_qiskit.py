"""A Qiskit circuit as the spec of an encoder."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from qdp._amplitudes import with_amplitudes_first
from qdp._common import brief, printable, warn

_MOST_NAMES = 12  # in an error about a row's width


def spec_of_circuit(circuit: Any, weights: Iterable[Any] | None, order: object) -> dict[str, Any]:
    """The part of an encoder's spec that stands for the circuit."""
    if not hasattr(circuit, "find_bit"):
        raise TypeError(f"expected a QuantumCircuit, got a {type(circuit).__name__}")
    if not circuit.parameters:
        raise ValueError("the circuit has no parameters, so there is nothing to encode")
    from qdp._qiskit_gates import GateList

    trained = _weight_roles(circuit, () if weights is None else weights)
    features = [parameter for parameter in circuit.parameters if parameter not in trained]
    if not features:
        raise ValueError("every parameter of the circuit is a weight, so no feature is left")
    found = GateList({parameter: ("x", k) for k, parameter in enumerate(features)} | trained)
    found.add_circuit(circuit, range(circuit.num_qubits))
    gates = found.gates
    qubits = circuit.num_qubits if circuit.layout is None else _undo_layout(circuit.layout, gates)
    spec = {
        "qubits": qubits,
        "width": len(features),
        "row_holds": _listed(features),
        "gates": with_amplitudes_first(gates, qubits, order),
    }
    start = list(weights.values()) if isinstance(weights, Mapping) else [0.0] * len(trained)
    return {**spec, "weights": start} if trained else spec


def _listed(parameters: Sequence[Any]) -> str:
    """The parameters' names, where a run of a ParameterVector's elements is one item."""

    def run_of(numbered: tuple[int, Any]) -> object:
        place, parameter = numbered
        vector = getattr(parameter, "vector", None)
        return place if vector is None else (vector.name, parameter.index - place)

    names = []
    for _, run in itertools.groupby(enumerate(parameters), run_of):
        first, *others = (parameter.name[:40] for _, parameter in run)
        names.append(f"{first} to {others[-1]}" if others else first)
    rest = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return printable(", ".join(names[:_MOST_NAMES]) + rest)


def _weight_roles(circuit: Any, weights: Iterable[Any]) -> dict[Any, tuple[str, int]]:
    """Checks the parameters that are to be weights, and numbers them."""
    from qiskit.circuit import Parameter

    expected = "`weights` lists some of the circuit's parameters, in order"
    try:
        listed = list(weights)
    except TypeError:
        raise TypeError(f"{expected}, and cannot be {brief(weights)}") from None
    if isinstance(weights, set | frozenset):
        raise TypeError(f"{expected}, and a set has no order")
    present = set(circuit.parameters)
    roles: dict[Any, tuple[str, int]] = {}
    for parameter in listed:
        if not isinstance(parameter, Parameter):
            raise TypeError(f"{expected}, and {brief(parameter)} is not a Parameter")
        if parameter not in present:
            namesake = any(other.name == parameter.name for other in present)
            hint = "; it has another Parameter of that name" if namesake else ""
            raise ValueError(f"the weight {parameter} is not a parameter of the circuit{hint}")
        if parameter in roles:
            raise ValueError(f"the weight {parameter} is listed twice")
        roles[parameter] = ("w", len(roles))
    return roles


def _undo_layout(layout: Any, gates: Sequence[dict[str, Any]]) -> int:
    """Renumbers a transpiled circuit's qubits as they were before, and returns their count.

    Every qubit starts in |0>, so only the place where it ends matters.
    """
    places = layout.final_index_layout(filter_ancillas=False)
    own = len(layout.final_index_layout(filter_ancillas=True))
    used = {place for gate in gates for place in gate.get("qubits", ())}
    kept = places[:own] + [place for place in places[own:] if place in used]
    if len(kept) > own:
        warn(
            f"the transpiled circuit has gates on ancillas, so its states have {len(kept)} qubits "
            f"and not {own}; transpile with no backend or coupling map to avoid that"
        )
    qubit_at = {place: qubit for qubit, place in enumerate(kept)}
    for gate in gates:
        if "qubits" in gate:
            gate["qubits"] = [qubit_at[place] for place in gate["qubits"]]
    return len(kept)
