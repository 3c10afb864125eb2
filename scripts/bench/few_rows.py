"""Times Gram matrices of a few rows with a larger set in complex128, against torch.

Memory bounds the products of both libraries there, so these are the closest cases.
"""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Iterator

import in_turns
from cases import Case

FEW_ROWS = (4, 16, 32)
MORE_ROWS = (48, 96, 128, 130, 530, 1100, 2400, 4200, 17000)


def shapes(qubits: list[int], size: int) -> Iterator[Case]:
    """The larger set has from 2^(size - 6) to 2^size amplitudes."""
    for n, more, few in itertools.product(qubits, MORE_ROWS, FEW_ROWS):
        if 1 << size - 6 <= more << n <= 1 << size:
            yield Case("gram", "qiskit.zz", n, few, n, columns=more, dtype="complex128")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--qubits", type=int, nargs="+", default=list(range(12, 25)))
    parser.add_argument("--size", type=int, default=31, help="log2 of the most amplitudes in a set")
    parser.add_argument("--turns", type=int, default=6)
    options = parser.parse_args()
    cases = list(shapes(options.qubits, options.size))
    if not cases:
        parser.error("no set of these --qubits has a fitting --size")
    in_turns.report(cases, options.device == "cuda", options.turns)


if __name__ == "__main__":
    main()
