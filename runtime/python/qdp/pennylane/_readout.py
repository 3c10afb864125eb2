"""What a tape's measurements ask of an encoder, and their results from its answers."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pennylane as qml
from pennylane.devices.qubit import measure
from pennylane.measurements import (
    ClassicalShadowMP,
    ExpectationMP,
    ProbabilityMP,
    ShadowExpvalMP,
    VarianceMP,
)

from qdp.pennylane._arrays import Array, dot, is_plain, stacked
from qdp.pennylane._calls import STATES, Request

# An encoder's answers for one tape. They have an axis of rows only if the tape is broadcast.
Answers: TypeAlias = Mapping[Request, Array]


def has_shadows(tape: Any) -> bool:
    return any(isinstance(mp, ClassicalShadowMP | ShadowExpvalMP) for mp in tape.measurements)


class ExactReadout:
    """Pauli words and probabilities are measured by qdp, and all else by PennyLane on the states."""

    def __init__(self, tape: Any, qubit_of: dict[Any, int]) -> None:
        self._qubit_of = qubit_of
        self._words: dict[str, int] = {}
        self.requests: list[Request] = []
        self._readers = [self._reader(mp) for mp in tape.measurements]
        self._of_words = Request("expectation", (tuple(self._words),))
        self.requests += [self._of_words] if self._words else []
        self.requests = list(dict.fromkeys(self.requests))
        whole = any(request.method != "expectation" for request in self.requests)
        self.values_per_row = len(self._words) + (2 ** len(qubit_of) if whole else 0)

    def results(self, answers: Answers) -> Any:
        self._answers, self._columns = answers, None
        results = tuple(read() for read in self._readers)
        return results[0] if len(results) == 1 else results

    def _reader(self, mp: Any) -> Callable[[], Array]:
        terms = None if mp.obs is None else mp.obs.pauli_rep
        if type(mp) is ExpectationMP and terms:
            return self._sum_reader(terms)
        if type(mp) is VarianceMP and terms and len(terms) == 1:
            mean, mean_square = self._sum_reader(terms), self._sum_reader(terms @ terms)
            return lambda: mean_square() - mean() ** 2
        if type(mp) is ProbabilityMP and mp.obs is None:
            qubits = [self._qubit_of[wire] for wire in mp.wires or self._qubit_of]
            self.requests.append(request := Request("probabilities", (tuple(qubits[::-1]),)))
            return lambda: self._answers[request]
        self.requests.append(STATES)
        return functools.partial(self._from_states, mp.map_wires(self._qubit_of))

    def _sum_reader(self, terms: Mapping[Any, Array]) -> Callable[[], Array]:
        words = (
            " ".join([f"{letter}{self._qubit_of[wire]}" for wire, letter in word.items()]) or "I"
            for word in terms
        )
        columns = [self._words.setdefault(word, len(self._words)) for word in words]
        weights = list(terms.values())
        if len(weights) == 1 and type(weights[0]) in (float, int) and weights[0] == 1:
            return lambda: self._column(columns[0])
        return lambda: _weighted_sum(self._answers[self._of_words], columns, weights)

    def _column(self, column: int) -> Array:
        if self._columns is None:  # one operation, where indexing would take one for each word
            self._columns = qml.math.unstack(qml.math.T(self._answers[self._of_words]))
        return self._columns[column]

    def _from_states(self, mp: Any) -> Array:
        states, qubits = self._answers[STATES], max(1, len(self._qubit_of))
        if type(mp) is ExpectationMP and _is_sparse(mp.obs):  # PennyLane's way has no gradient
            matrix = mp.obs.sparse_matrix(wire_order=range(qubits)).tocoo()
            bras, kets = states[..., matrix.row], states[..., matrix.col]
            return qml.math.real(dot(qml.math.conj(bras) * kets, matrix.data))
        rows = tuple(states.shape[:-1])
        return measure(mp, qml.math.reshape(states, (*rows, *[2] * qubits)), bool(rows))


def _weighted_sum(values: Array, columns: list[int], weights: list[Array]) -> Array:
    factors = np.array(weights) if all(map(is_plain, weights)) else stacked(weights)
    return dot(values[..., np.array(columns)], qml.math.real(factors))


def _is_sparse(observable: Any) -> bool:
    parts = (
        [observable.base] if hasattr(observable, "base") else getattr(observable, "operands", ())
    )
    return isinstance(observable, qml.SparseHamiltonian) or any(map(_is_sparse, parts))


class SampledReadout:
    """For a tape whose last gates have made its observables diagonal. They share its shots."""

    def __init__(self, tape: Any, qubit_of: dict[Any, int]) -> None:
        self._tape, self._qubit_of = tape, qubit_of
        self.requests = [Request("sample", (tape.shots.total_shots,))]
        self.values_per_row = tape.shots.total_shots

    def results(self, answers: Answers) -> Any:
        (indices,) = answers.values()
        by_shots = []
        for first, end in self._tape.shots.bins():
            results = tuple(
                self._read(mp, indices[..., first:end]) for mp in self._tape.measurements
            )
            by_shots.append(results[0] if len(results) == 1 else results)
        return tuple(by_shots) if self._tape.shots.has_partitioned_shots else by_shots[0]

    def _read(self, mp: Any, indices: Array) -> Any:
        wires = mp.wires or qml.wires.Wires(list(self._qubit_of))
        bits = np.array([len(self._qubit_of) - 1 - self._qubit_of[wire] for wire in wires], int)
        return mp.process_samples(indices[..., None] >> bits & 1, wires)


class ShadowReadout:
    """Each shot of a classical shadow has a basis of its own, so PennyLane draws from the state."""

    def __init__(self, tape: Any, qubit_of: dict[Any, int], random: np.random.Generator) -> None:
        self._tape, self._wires, self._random = tape, qml.wires.Wires(list(qubit_of)), random
        self.requests, self.values_per_row = [STATES], 2 ** len(qubit_of)

    def results(self, answers: Answers) -> Any:
        (mp,), state = self._tape.measurements, answers[STATES].reshape([2] * len(self._wires))
        by_shots = tuple(
            mp.process_state_with_shots(state, self._wires, shots, rng=self._random)
            for shots in self._tape.shots
        )
        return by_shots if self._tape.shots.has_partitioned_shots else by_shots[0]
