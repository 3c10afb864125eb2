"""A start from amplitudes on any qubits, for gate lists that come from other frameworks."""

from __future__ import annotations

from typing import Any


def with_amplitudes_first(
    gates: list[dict[str, Any]], qubits: int, order: object
) -> list[dict[str, Any]]:
    """Rewrites an `amplitudes` gate that names its qubits, the one of the lowest bit first.

    No earlier gate may act on those. The amplitudes fill the lowest bits of the state's index, and
    swaps then take each bit to its qubit.
    """
    start = next((gate for gate in gates if gate["gate"] == "amplitudes"), None)
    if start is None:
        return gates
    wanted = start.pop("qubits")
    places = [qubits - 1 - bit if order == "big" else bit for bit in range(len(wanted))]
    swaps = []
    for bit, target in enumerate(wanted):
        if (source := places[bit]) != target:
            swaps.append({"gate": "swap", "qubits": [source, target]})
            places = [source if place == target else place for place in places]
    return [start, *swaps, *(gate for gate in gates if gate is not start)]
