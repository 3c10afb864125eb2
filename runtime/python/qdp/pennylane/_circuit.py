"""A tape's operations as an encoder, which their structure decides, and the values for one call.

Broadcast parameters are the encoder's features, and all others its weights. Where several tapes
share a call, their weights differ from row to row, and so are features too.
"""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import autograd.numpy
import numpy as np
import pennylane as qml
from cachetools import LRUCache, cached

from qdp._amplitudes import with_amplitudes_first
from qdp._device import Device
from qdp._encoder import Encoder
from qdp.pennylane._arrays import Array, is_plain, joined, stacked
from qdp.pennylane._gates import AMPLITUDES, AXES, Step, as_angles, gates_of, step_of

# A call's values come in these blocks, so that each takes few operations to put together: the
# loaded amplitudes, and then for features and for weights the values that no framework follows,
# a framework's single angles, and its arrays of them.
START, PLAIN_FEATURES, FEATURES, FEATURE_ARRAYS, PLAIN_WEIGHTS, WEIGHTS, WEIGHT_ARRAYS = range(7)
_SCALARS = (0, 0, 0)  # a gate has at most three angles


class Structure(NamedTuple):
    qubits: int
    steps: tuple[Step, ...]
    parameters: tuple[tuple[tuple[int, tuple[int, ...]], ...], ...]  # each one's block and shape


class Inputs(NamedTuple):
    """`start` is [rows, amplitudes], `features` [rows, any], and `weights` has one axis."""

    start: Array | None
    features: Array | None
    weights: Array | None


class Circuit:
    """A decomposed tape."""

    def __init__(self, tape: Any, qubit_of: dict[Any, int]) -> None:
        self._batches: set[tuple[int, ...]] = set()
        self._blocks: list[list[Array]] = [[] for _ in range(WEIGHT_ARRAYS + 1)]
        steps, parameters = [], []
        for op in tape.operations:
            steps.append(step_of(op, qubit_of))
            pairs = zip(op.data, AXES.get(type(op), _SCALARS), strict=False)
            parameters.append(tuple([self._place(op, value, axes) for value, axes in pairs]))
        self.structure = Structure(max(1, len(qubit_of)), tuple(steps), tuple(parameters))
        # `tape.batch_size` would take a fifth of a training step.
        self._batches.discard(())
        if len(self._batches) > 1:
            self._batches.discard((1,))  # it is broadcast against the others
        if len(self._batches) > 1 or any(len(shape) > 1 for shape in self._batches):
            shapes = " and ".join(map(str, sorted(self._batches)))
            raise ValueError(f"a batch has one axis and one size, but the parameters add {shapes}")
        self.batch = self._batches.pop()[0] if self._batches else None
        self.rows = 1 if self.batch is None else self.batch

    def _place(self, op: Any, value: Array, axes: int) -> tuple[int, tuple[int, ...]]:
        """Files a value under its block, and gives that and its shape without a batch's axis."""
        loads = type(op) in AMPLITUDES
        if loads and op.is_sparse:
            value = value.toarray().ravel()
        if isinstance(value, np.ndarray) and value.dtype == object:  # a list of autograd's values
            value = autograd.numpy.array(value.tolist())
        shape = tuple(getattr(value, "shape", ()))
        self._batches.add(batch := shape[: len(shape) - axes])
        kind = 0 if is_plain(value) else 2 if axes else 1
        block = START if loads else (PLAIN_FEATURES if batch else PLAIN_WEIGHTS) + kind
        self._blocks[block].append(value)
        return block, shape[len(batch) :]

    @property
    def width(self) -> int:
        return sum(math.prod(shape) for each in self.structure.parameters for _, shape in each)

    def inputs(self) -> Inputs:
        blocks, start = self._blocks, None
        if blocks[START]:
            (start,) = blocks[START]
            start = self._for_each_row(qml.math.reshape(start, (-1, qml.math.shape(start)[-1])))
        by_row = [list(map(self._for_each_row, b)) for b in blocks[PLAIN_FEATURES:PLAIN_WEIGHTS]]
        features = _side_by_side(by_row, (self.rows,))
        return Inputs(start, features, _side_by_side(blocks[PLAIN_WEIGHTS:], ()))

    def _for_each_row(self, value: Array) -> Array:
        return value if value.shape[0] == self.rows else value[np.zeros(self.rows, int)]


def _side_by_side(blocks: list[list[Array]], rows: tuple[int, ...]) -> Array | None:
    """Joins the three blocks of features or of weights. `rows` is the shape of their batch."""

    def flat(value: Array) -> Array:
        return value.reshape((*rows, math.prod(value.shape[len(rows) :])))

    plain, scalars, arrays = blocks
    parts = [np.concatenate([flat(np.asarray(value)) for value in plain], -1)] if plain else []
    parts += [stacked(scalars)] if scalars else []
    return as_angles(joined([*parts, *map(flat, arrays)], -1))


def inputs_of(circuits: Sequence[Circuit]) -> Inputs:
    """The rows of circuits of one structure, one circuit's after another's."""
    if len(circuits) == 1:
        return circuits[0].inputs()
    starts, features, weights = zip(*(circuit.inputs() for circuit in circuits), strict=True)
    by_row = None
    if weights[0] is not None:
        owners = np.repeat(range(len(circuits)), [circuit.rows for circuit in circuits])
        by_row = stacked(weights).T[owners]
    return Inputs(joined(starts, 0), joined([joined(features, 0), by_row], 1), None)


class Plan(NamedTuple):
    encoder: Encoder
    gates: int


# A plan takes up to 5 KiB for each gate. This is room for the largest one, or for 500 small ones.
_PLANS: LRUCache[Any, Plan] = LRUCache(210_000, lambda plan: plan.gates + 400)


@cached(_PLANS, lock=threading.Lock(), info=True)
def plan_for(structure: Structure, shared: bool, dtype: str, device: Device) -> Plan:
    """With `shared`, it is for a call that several circuits share, and so has no weights."""
    sizes = [0] * (WEIGHT_ARRAYS + 1)
    for block, shape in (parameter for each in structure.parameters for parameter in each):
        sizes[block] += math.prod(shape)
    width = sum(sizes if shared else sizes[:PLAIN_WEIGHTS])
    weights = sum(sizes) - width
    angles = [["x", k] for k in range(width)] + [["w", k] for k in range(weights)]

    gates: list[dict[str, Any]] = []
    following = np.cumsum([0, *sizes])  # the number of each block's next entry
    for step, parameters in zip(structure.steps, structure.parameters, strict=True):
        numbers = []
        for block, shape in parameters:
            numbers.append(following[block] + np.arange(math.prod(shape)).reshape(shape))
            following[block] += math.prod(shape)
        gates += gates_of(step, numbers, angles)
    encoder = Encoder(
        qubits=structure.qubits,
        gates=with_amplitudes_first(gates, structure.qubits, "big"),
        width=max(1, width),
        weights=[0] * weights or None,
        order="big",
        dtype=dtype,
        device=device,
    )
    return Plan(encoder, len(gates))
