"""PennyLane's parameter-shift rule for a QNode with `max_diff=2`, where it is exact."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

import pennylane as qml
from pennylane.devices import preprocess
from pennylane.exceptions import DeviceError
from pennylane.measurements import ExpectationMP, ProbabilityMP, VarianceMP

from qdp.pennylane._arrays import is_trained, values_of
from qdp.pennylane._decompose import decomposition_of
from qdp.pennylane._gates import AMPLITUDES, NAME, Tangents, describe, is_native
from qdp.pennylane._transforms import Transformed


def _refuse(what: str) -> NoReturn:
    raise DeviceError(
        f"with max_diff=2, a derivative {what} is not supported on {NAME}; "
        "for a first derivative leave max_diff out, and for a second use default.qubit"
    )


def _check(tape: Any) -> None:
    """The rule would give zeros or NaN for these, and no error."""
    for op in tape.operations:
        if type(op) in AMPLITUDES and is_trained(op.data[0]):
            known = values_of(op.data[0])
            if known is not None and not known.all():
                _refuse(f"by the amplitudes of {describe(op)}, of which some are 0,")
    has_gradient = any(map(is_trained, tape.get_parameters(trainable_only=False)))
    for mp in tape.measurements:
        if has_gradient and type(mp) not in (ExpectationMP, VarianceMP, ProbabilityMP):
            _refuse(f"of the measurement {mp}")
        if mp.obs is not None and any(map(is_trained, mp.obs.data)):
            _refuse(f"by the parameters of {describe(mp.obs)}")


def _is_shiftable(op: Any) -> bool:
    """The device decomposes fixed gates later, and PennyLane decomposes amplitudes."""
    return is_native(op) or not op.data or type(op) in AMPLITUDES


def _holds_tangents(op: Any) -> bool:
    return isinstance(op, Tangents) or (hasattr(op, "base") and _holds_tangents(op.base))


def _decomposition_of(op: Any) -> Sequence[Any]:
    parts = decomposition_of(op)
    if any(map(_holds_tangents, parts)):
        _refuse(f"by the matrix of {describe(op)}")
    return parts


@qml.transform  # type: ignore[untyped-decorator]
def _prepare(tape: Any) -> Transformed:
    transformed: Transformed = preprocess.decompose(
        tape, stopping_condition=_is_shiftable, decomposer=_decomposition_of, name=NAME
    )
    _check(transformed[0][0])
    return transformed


def _shiftable(tape: Any) -> Transformed:
    """The rule takes no gradient by a batch, so each row becomes a tape. For a conditional gate it
    would take finite differences, so that becomes a controlled one."""
    program = qml.CompilePipeline()
    program.add_transform(qml.defer_measurements, allow_postselect=False)
    if any(is_trained(v) for mp in tape.measurements for v in getattr(mp.obs, "data", ())):
        program.add_transform(qml.transforms.split_to_single_terms)
    program.add_transform(_prepare)
    program.add_transform(qml.transforms.broadcast_expand)
    program.add_transform(qml.transform(qml.gradients.param_shift.expand_transform))
    tapes, combine = program((tape,))
    return tapes, lambda results: combine(results)[0]


parameter_shift = qml.transform(
    qml.gradients.param_shift.tape_transform, expand_transform=_shiftable, final_transform=True
)
