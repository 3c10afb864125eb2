"""Pauli words and weighted sums, in the few types that the extension reads."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias

from qdp._common import brief
from qdp._libraries import library_of


class PauliOperator(Protocol):
    """Qiskit's SparsePauliOp."""

    @property
    def paulis(self) -> Any: ...
    def to_list(self) -> Any: ...


# A word such as "X0 Z2", or a list. Its items are words, and weighted sums of words.
PauliSum: TypeAlias = Iterable[tuple[str, complex]] | Mapping[str, complex] | PauliOperator
Words: TypeAlias = str | PauliOperator | Iterable[str | PauliSum]

# Products of operators leave an imaginary part of rounding in weights that are real.
_ROUNDING = 1e-12


def _is_operator(value: object) -> bool:
    return hasattr(type(value), "paulis")


def _word_of_label(label: str) -> str:
    """The last letter of a label in Qiskit is that of qubit 0."""
    letters = [f"{letter}{qubit}" for qubit, letter in enumerate(label[::-1]) if letter != "I"]
    return " ".join(letters) or "I"


def _real_weight(word: str, weight: Any) -> float | None:
    if type(weight) is float:
        return weight
    if isinstance(weight, str | bool):
        return None
    if getattr(weight, "requires_grad", False):
        weight = library_of(weight).prepare(weight)  # refuses it where a gradient is wanted
    try:
        number = complex(weight)
    except TypeError:
        return None
    if not abs(number.imag) <= _ROUNDING * max(1, abs(number.real)):
        raise TypeError(
            f"{brief(word)} needs a real weight, not {number}: measure the real and the imaginary "
            "parts of the weights as two sums"
        )
    return number.real


def _plain_term(term: Any) -> object:
    if isinstance(term, str | int | float):
        return term
    pair = term if isinstance(term, list | tuple) or not isinstance(term, Iterable) else list(term)
    if isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str):
        return [pair[0], _real_weight(*pair)]
    return None


def _plain_sum(terms: Any) -> object:
    if _is_operator(terms):
        terms = [(_word_of_label(label), weight) for label, weight in terms.to_list()]
    elif isinstance(terms, Mapping):
        terms = sorted(terms.items(), key=lambda term: str(term[0]))  # as in Lua and YAML
    elif isinstance(terms, bytes) or not isinstance(terms, Iterable):
        return terms
    return [_plain_term(term) for term in terms]


def plain_words(words: Any) -> object:
    """What is neither a word nor a sum is left for the runtime to refuse, by its place."""
    if _is_operator(words):
        return [_plain_sum(words)]
    if isinstance(words, str) or not isinstance(words, Iterable):
        return words
    return [item if isinstance(item, str) else _plain_sum(item) for item in words]
