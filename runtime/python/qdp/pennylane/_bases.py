"""Splits a tape with shots into tapes that each sample in one basis."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import pennylane as qml
from pennylane.devices.preprocess import null_postprocessing
from pennylane.measurements import ExpectationMP, ProbabilityMP

from qdp.pennylane._readout import is_shadow, one_or_all
from qdp.pennylane._transforms import Transformed


@qml.transform  # type: ignore[untyped-decorator]
def split_by_basis(tape: Any) -> Transformed:
    """The last gates of each new tape turn its basis into Z."""
    if not tape.shots:
        return (tape,), null_postprocessing
    measurements = list(map(_simplified, tape.measurements))
    alone = [k for k, mp in enumerate(measurements) if _needs_own_shots(mp)]
    shared = [k for k in range(len(measurements)) if k not in alone]
    tapes, combine = qml.transforms.split_non_commuting(
        tape.copy(measurements=[measurements[k] for k in shared])
    )
    if not (shared and tapes):  # PennyLane makes no tape for constants, and loses a shot vector
        tapes, alone, shared = [], [*alone, *shared], []
    count = len(tapes)

    def in_order(results: Sequence[Any]) -> Any:
        parts = [([k], result) for k, result in zip(alone, results[count:], strict=True)]
        parts += [(shared, combine(results[:count]))] if shared else []
        by_shots: list[dict[int, Any]] = [{} for _ in tape.shots]
        for places, result in parts:
            for found, own in zip(by_shots, _listed(result, len(by_shots)), strict=True):
                found.update(zip(places, _listed(own, len(places)), strict=True))
        return one_or_all(one_or_all(found[k] for k in sorted(found)) for found in by_shots)

    tapes = [*tapes, *(tape.copy(measurements=[measurements[k]]) for k in alone)]
    return list(map(_rotated, tapes)), in_order


def _listed(result: Any, count: int) -> Sequence[Any]:
    """Undoes `one_or_all`."""
    return [result] if count == 1 else list(result)


def _needs_own_shots(mp: Any) -> bool:
    """PennyLane splits sums into terms and leaves out identities, which suits only expectations."""
    if mp.obs is None or type(mp) is ExpectationMP:
        return is_shadow(mp)
    terms = mp.obs.pauli_rep
    is_constant = terms is not None and not any(terms)
    is_whole = type(mp) is ProbabilityMP and mp.obs.arithmetic_depth > 0
    return is_constant or is_whole or isinstance(mp.obs, qml.ops.Sum)


def _simplified(mp: Any) -> Any:
    """A product may have several factors on one wire, or hide a sum. Probabilities need its wires
    as they were written."""
    if not isinstance(mp.obs, qml.ops.Prod | qml.ops.SProd) or type(mp) is ProbabilityMP:
        return mp
    mp = copy.copy(mp)
    mp.obs = qml.simplify(mp.obs)
    return mp


def _rotated(tape: Any) -> Any:
    """Measurements that share a wire need the same gates there, which are applied once."""
    gates, rotated = [], set[Any]()
    for mp in tape.measurements:
        new = [gate for gate in mp.diagonalizing_gates() if rotated.isdisjoint(gate.wires)]
        gates += new
        rotated.update(wire for gate in new for wire in gate.wires)
    return tape.copy(operations=[*tape.operations, *gates])
