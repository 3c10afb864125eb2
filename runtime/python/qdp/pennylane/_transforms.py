"""Transforms that bring a tape into the form that the device runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import pennylane as qml
from pennylane.devices import preprocess
from pennylane.exceptions import DeviceError

from qdp.pennylane._arrays import is_complex
from qdp.pennylane._decompose import decomposition_of
from qdp.pennylane._gates import AMPLITUDES, NAME, is_native
from qdp.pennylane._readout import has_shadows

Transformed: TypeAlias = tuple[Sequence[Any], Callable[[Any], Any]]

MOST_AMPLITUDE_WIRES = 20  # a circuit's row has at most 2^20 values


def _only(tape: Any) -> Transformed:
    return (tape,), preprocess.null_postprocessing


@qml.transform  # type: ignore[untyped-decorator]
def name_measured_wires(tape: Any) -> Transformed:
    """Without the device's wires, `state()` and `probs()` take the tape's, in the order that
    default.qubit gives them. Decomposing may change which wire comes first, so this goes before."""
    if all(mp.obs is not None or mp.wires for mp in tape.measurements):
        return _only(tape)
    wires = sorted(tape.wires) if tape.map_to_standard_wires() is tape else tape.wires
    transformed: Transformed = preprocess.validate_device_wires(tape, qml.wires.Wires(wires))
    return transformed


def decomposed(tape: Any) -> Any:
    """The tape with only such operations as qdp takes."""
    start = start_of(tape)
    if start is not None and len(start.wires) > MOST_AMPLITUDE_WIRES:
        raise DeviceError(
            f"{start.name} on {len(start.wires)} wires is not supported on {NAME}, which loads "
            f"the amplitudes of at most {MOST_AMPLITUDE_WIRES}"
        )
    if all(map(is_native, tape.operations[start is not None :])):
        return tape
    (tape,), _ = preprocess.decompose(
        tape,
        stopping_condition=is_native,
        skip_initial_state_prep=start is not None,
        decomposer=decomposition_of,
        name=NAME,
    )
    (tape,), _ = preprocess.device_resolve_dynamic_wires(tape, None, allow_resets=False)
    return tape


@qml.transform  # type: ignore[untyped-decorator]
def decompose(tape: Any) -> Transformed:
    return _only(decomposed(tape))


@qml.transform  # type: ignore[untyped-decorator]
def split_batch_if_needed(tape: Any) -> Transformed:
    """Makes a tape of each row of a batch, where the rows cannot go through in one call."""
    apart = start_fills_row(tape) and any(op.batch_size is not None for op in tape.operations[1:])
    transformed: Transformed = (
        qml.transforms.broadcast_expand(tape) if apart or has_shadows(tape) else _only(tape)
    )
    return transformed


def start_of(tape: Any) -> Any:
    """The first operation if it loads amplitudes, and else None."""
    return tape[0] if tape.operations and type(tape[0]) in AMPLITUDES else None


def start_fills_row(tape: Any) -> bool:
    """Whether a row that holds the tape's amplitudes has no room for angles, which must be real."""
    start = start_of(tape)
    return start is not None and (
        is_complex(start.data[0]) or len(start.wires) == MOST_AMPLITUDE_WIRES
    )
