"""Times Gram matrices of a few rows with a larger set in complex128, against torch.

Memory bounds the products of both libraries there, so these are the closest cases.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import in_turns
from cases import Case

FEW_ROWS = (4, 16, 32)
MORE_ROWS = (48, 96, 128, 130, 530, 1100, 2400, 4200, 17000)


def shapes(qubits: list[int], size: int) -> Iterator[Case]:
    """A few rows with a set that has from 2^(size - 6) to 2^size amplitudes."""
    for n, more, few in itertools.product(qubits, MORE_ROWS, FEW_ROWS):
        if 1 << size - 6 <= more << n <= 1 << size:
            yield Case("gram", "qiskit.zz", n, few, n, columns=more, dtype="complex128")


def main() -> None:
    in_turns.main(shapes, qubits=list(range(12, 25)), size=31, turns=6)


if __name__ == "__main__":
    main()
