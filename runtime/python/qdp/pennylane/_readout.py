"""What a tape's measurements ask of an encoder, and their results from its answers."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping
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

from qdp.pennylane._arrays import Array, dot, is_plain, real_if_close, stacked
from qdp.pennylane._calls import STATES, Request

# An encoder's answers for one tape. They have an axis of rows only if the tape is broadcast.
Answers: TypeAlias = Mapping[Request, Array]
Reader: TypeAlias = Callable[[Answers], Array]


def is_shadow(mp: Any) -> bool:
    return isinstance(mp, ClassicalShadowMP | ShadowExpvalMP)


def has_shadows(tape: Any) -> bool:
    return any(map(is_shadow, tape.measurements))


class ExactReadout:
    """qdp measures Pauli words and probabilities, and PennyLane all else from the states."""

    def __init__(self, tape: Any, qubit_of: dict[Any, int]) -> None:
        self._qubit_of = qubit_of
        self._words: dict[str, int] = {}  # all that the tape measures, each with its column
        self._others: dict[Request, None] = {}
        self._readers = [self._reader(mp) for mp in tape.measurements]
        self._of_words = Request("expectation", (tuple(self._words),))
        self.requests = [*self._others, *([self._of_words] if self._words else [])]
        self.values_per_row = len(self._words) + len(self._others) * 2 ** len(qubit_of)

    def results(self, answers: Answers) -> Any:
        # The reader of a lone word is its column's number, so that one operation takes out all.
        has_words = any(isinstance(reader, int) for reader in self._readers)
        columns = qml.math.unstack(qml.math.T(answers[self._of_words])) if has_words else ()
        return one_or_all(columns[r] if isinstance(r, int) else r(answers) for r in self._readers)

    def _reader(self, mp: Any) -> int | Reader:
        terms = None if mp.obs is None else mp.obs.pauli_rep
        if type(mp) is ExpectationMP and terms:
            first, *others = terms.values()
            is_word = not others and type(first) in (float, int) and first == 1
            return self._columns(terms)[0] if is_word else self._sum_reader(terms)
        if type(mp) is VarianceMP and terms:
            mean, mean_square = self._sum_reader(terms), self._sum_reader(terms @ terms)
            return lambda answers: mean_square(answers) - mean(answers) ** 2
        if type(mp) is ProbabilityMP and mp.obs is None:
            qubits = [self._qubit_of[wire] for wire in mp.wires or self._qubit_of]
            request = Request("probabilities", (tuple(qubits[::-1]),))  # the lowest bit first
            self._others[request] = None
            return operator.itemgetter(request)
        self._others[STATES] = None
        mapped = mp.map_wires(self._qubit_of)
        return lambda answers: _from_states(mapped, answers[STATES])

    def _columns(self, terms: Mapping[Any, Array]) -> list[int]:
        words = (
            " ".join([f"{letter}{self._qubit_of[wire]}" for wire, letter in word.items()]) or "I"
            for word in terms
        )
        return [self._words.setdefault(word, len(self._words)) for word in words]

    def _sum_reader(self, terms: Mapping[Any, Array]) -> Reader:
        columns, weights = np.array(self._columns(terms)), list(terms.values())
        factors = real_if_close(
            np.array(weights) if all(map(is_plain, weights)) else stacked(weights)
        )
        return lambda answers: dot(answers[self._of_words][..., columns], factors)


def one_or_all(results: Iterable[Any]) -> Any:
    """PennyLane leaves out the tuple around a single result."""
    every = tuple(results)
    return every[0] if len(every) == 1 else every


def _from_states(mp: Any, states: Array) -> Array:
    rows, qubits = tuple(states.shape[:-1]), states.shape[-1].bit_length() - 1
    if type(mp) is ExpectationMP and _is_sparse(mp.obs):  # PennyLane's way has no gradient
        matrix = mp.obs.sparse_matrix(wire_order=range(qubits)).tocoo()
        bras, kets = states[..., matrix.row], states[..., matrix.col]
        return qml.math.real(dot(qml.math.conj(bras) * kets, matrix.data))
    tensors = [value for value in getattr(mp.obs, "data", ()) if not is_plain(value)]
    if tensors and is_plain(states):
        states = qml.math.convert_like(states, tensors[0])
    return measure(mp, qml.math.reshape(states, (*rows, *[2] * qubits)), bool(rows))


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
        return one_or_all(
            one_or_all(self._read(mp, indices[..., first:end]) for mp in self._tape.measurements)
            for first, end in self._tape.shots.bins()
        )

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
        return one_or_all(
            mp.process_state_with_shots(state, self._wires, shots, rng=self._random)
            for shots in self._tape.shots
        )
