"""What to measure, in the form that the extension takes."""

from __future__ import annotations

import array
import itertools
import secrets
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeAlias

from qdp import _core
from qdp._common import brief, warn
from qdp._options import read_options

# A word such as "X0 Z2", or a list. Its items are words, and weighted sums of words.
PauliSum: TypeAlias = Iterable[tuple[str, float]] | Mapping[str, float]
Words: TypeAlias = str | Iterable[str | PauliSum]

EXPECTATION, BLOCH, PROBABILITIES, SAMPLE = range(4)


class Measurement(NamedTuple):
    """A qdp_measurement. The qubits and the indices are packed into bytes."""

    kind: int
    words: _core.Options | None = None
    qubits: bytes | None = None
    shots: int = 0
    seed: int = 0
    first: int = 0
    indices: bytes | None = None

    def with_shots(
        self, shots: int | None, seed: int | None, first: int, indices: Iterable[int] | None
    ) -> Measurement:
        if shots is None and self.kind != SAMPLE:
            return self
        if shots is None:
            raise TypeError("a sample needs a number of `shots`")
        if self.kind != SAMPLE and shots < 1:
            raise ValueError(f"`shots` must be at least 1, not {brief(shots)}")
        if first and indices is not None:
            raise TypeError("give `first` or `indices`, not both")
        return self._replace(
            shots=shots,
            seed=secrets.randbits(64) if seed is None else seed,
            first=first,
            indices=None if indices is None else _packed("q", indices),
        )


def _packed(code: str, values: Iterable[int]) -> bytes:
    return array.array(code, values.tolist() if hasattr(values, "tolist") else values).tobytes()


def of_words(words: Words) -> Measurement:
    if isinstance(words, Mapping):
        warn(
            "`words` is a mapping, so each key gives a column and the values are not used: for "
            "their weighted sum pass [words], and for the keys alone list(words)"
        )
    listed = words if isinstance(words, str) else list(words)
    return Measurement(EXPECTATION, read_options("words", {"words": listed}))


def of_qubits(qubits: Iterable[int] | None) -> Measurement:
    # No result has 64 qubits, so a list that is cut short there is still refused.
    listed = None if qubits is None else _packed("i", itertools.islice(qubits, 64))
    return Measurement(PROBABILITIES, qubits=listed)
