"""Runs tapes, with one call of an encoder for all those of one structure."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pennylane as qml

from qdp._core import DataError
from qdp._device import Device
from qdp.pennylane._arrays import values_of
from qdp.pennylane._calls import results_of
from qdp.pennylane._circuit import Circuit, inputs_of, plan_for
from qdp.pennylane._gates import describe
from qdp.pennylane._readout import ExactReadout, SampledReadout, ShadowReadout, has_shadows
from qdp.pennylane._transforms import decomposed, start_fills_row

# Tapes share a call until its inputs and results have this many values.
_MOST_SHARED_VALUES = 1 << 22


class Settings(NamedTuple):
    wires: Any
    dtype: str | None
    device: Device
    random: np.random.Generator


class Job:
    """One tape, and in the end its result."""

    def __init__(self, tape: Any, settings: Settings) -> None:
        tape = decomposed(tape)
        self.tape = tape
        qubit_of = {wire: qubit for qubit, wire in enumerate(_in_order(tape, settings.wires))}
        self.circuit = Circuit(tape, qubit_of)
        self.readout: ExactReadout | SampledReadout | ShadowReadout
        if not tape.shots:
            self.readout = ExactReadout(tape, qubit_of)
        elif has_shadows(tape):
            self.readout = ShadowReadout(tape, qubit_of, settings.random)
        else:
            self.readout = SampledReadout(tape, qubit_of)
        self.runs_alone = start_fills_row(tape)
        self.result: Any = None


def _in_order(tape: Any, device_wires: Any) -> list[Any]:
    """The wires that the tape uses. Deferred measurements may add some that the device lacks."""
    used = tape.wires.toset()
    if device_wires is None:
        return sorted(used) if all(isinstance(wire, int) for wire in used) else list(tape.wires)
    return [wire for wire in dict.fromkeys([*device_wires, *tape.wires]) if wire in used]


def run(tapes: Sequence[Any], settings: Settings) -> tuple[Any, ...]:
    jobs = [Job(tape, settings) for tape in tapes]
    for group in _groups(jobs):
        try:
            _run_together(group, settings)
        except ValueError:
            _name_values_that_are_not_finite(group)
            raise
    return tuple(job.result for job in jobs)


def _name_values_that_are_not_finite(jobs: list[Job]) -> None:
    """qdp's own error counts rows and weights, which a tape does not show."""
    for op in (op for job in jobs for op in job.tape.operations):
        for values in map(values_of, op.data):
            if values is not None and values.dtype != object and not np.isfinite(values).all():
                raise DataError(f"a parameter of {describe(op)} holds a NaN or an infinity")


def _groups(jobs: list[Job]) -> Iterator[list[Job]]:
    if len(jobs) == 1:
        yield jobs
        return
    alike = defaultdict(list)
    for job in jobs:
        key = job.circuit.structure, tuple(job.readout.requests), job.runs_alone and job
        alike[key].append(job)
    for group in alike.values():
        per_row = group[0].circuit.width + group[0].readout.values_per_row
        per_job = max(1, per_row * max(job.circuit.rows for job in group))
        count = max(1, _MOST_SHARED_VALUES // per_job)
        yield from (group[first : first + count] for first in range(0, len(group), count))


def _run_together(jobs: list[Job], settings: Settings) -> None:
    circuits = [job.circuit for job in jobs]
    inputs, rows = inputs_of(circuits), sum(circuit.rows for circuit in circuits)
    dtype = settings.dtype or _widest_dtype(inputs)
    encoder = plan_for(circuits[0].structure, len(jobs) > 1, dtype, settings.device).encoder
    seed = int(settings.random.integers(2**53))
    answers = {
        request: results_of(encoder, request, inputs, rows, seed)
        for request in jobs[0].readout.requests
    }
    first = 0
    for job in jobs:
        end = first + job.circuit.rows
        own = first if job.circuit.batch is None else slice(first, end)
        job.result = job.readout.results({request: of[own] for request, of in answers.items()})
        first = end


def _widest_dtype(inputs: Sequence[Any]) -> str:
    """JAX has no complex128 unless it is switched on."""
    in_jax = qml.math.get_interface(*inputs) == "jax"
    return "complex64" if in_jax and not sys.modules["jax"].config.jax_enable_x64 else "complex128"
