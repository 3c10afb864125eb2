"""What to measure, in the form that the extension takes."""

from __future__ import annotations

import array
import itertools
import operator
import secrets
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, get_args

from qdp import _core
from qdp._common import brief
from qdp._words import Words, plain_words

EXPECTATION, BLOCH, PROBABILITIES, SAMPLE = range(4)
Method = Literal["auto", "states", "chain"]
_METHODS = get_args(Method)


class Measurement(NamedTuple):
    """A qdp_measurement. The qubits and the indices are packed into bytes."""

    kind: int
    words: _core.Options | None = None
    qubits: bytes | None = None
    shots: int = 0
    seed: int = 0
    first: int = 0
    indices: bytes | None = None
    method: int = 0

    def by(self, method: str) -> Measurement:
        if method == "auto":
            return self
        if method not in _METHODS:
            raise ValueError(f"`method` must be 'auto', 'states' or 'chain', not {brief(method)}")
        return self._replace(method=_METHODS.index(method))

    def with_shots(
        self, shots: int | None, seed: int | None, first: int, indices: Iterable[int] | None
    ) -> Measurement:
        if shots is None and self.kind != SAMPLE:
            return self
        if shots is None:
            raise TypeError("a sample needs a number of `shots`")
        shots, first = _whole("shots", shots), _whole("first", first)
        if self.kind != SAMPLE and shots < 1:
            raise ValueError(f"`shots` must be at least 1, not {brief(shots)}")
        if first and indices is not None:
            raise TypeError("give `first` or `indices`, not both")
        key = secrets.randbits(64) if seed is None else _whole("seed", seed)
        numbers = None if indices is None else _packed("q", indices)
        return self._replace(shots=shots, seed=key, first=first, indices=numbers)


def _whole(name: str, value: Any) -> int:
    """Takes what the options of `gram` take: an integer of any library, or a float such as 1e4."""
    try:
        return operator.index(value)
    except TypeError:
        if isinstance(value, float) and value.is_integer():
            return int(value)
        raise TypeError(f"`{name}` must be a whole number, not {brief(value)}") from None


def _packed(code: str, values: Iterable[int]) -> bytes:
    return array.array(code, values.tolist() if hasattr(values, "tolist") else values).tobytes()


def of_words(words: Words) -> Measurement:
    return Measurement(EXPECTATION, _core.options_read("words", {"words": plain_words(words)}))


def of_qubits(qubits: Iterable[int] | None) -> Measurement:
    # No result has 64 qubits, so a list that is cut short there is still refused.
    listed = None if qubits is None else _packed("i", itertools.islice(qubits, 64))
    return Measurement(PROBABILITIES, qubits=listed)
