"""Times Gram matrices whose states nearly fill the card, against torch."""

from __future__ import annotations

import argparse
import itertools
from collections.abc import Iterator

import in_turns
import numpy as np
from cases import Case

FEW_ROWS = 32


def shapes(qubits: list[int], size: int) -> Iterator[Case]:
    """A set of 2^size bytes with itself, its halves with each other, and a few rows with it."""
    for dtype, n in itertools.product(("complex64", "complex128"), qubits):
        count = (1 << size >> n) // np.dtype(dtype).itemsize
        sets = [(count, 0), (count // 2, count // 2), (min(FEW_ROWS, count // 8), count)]
        for rows, columns in sets:
            if rows:
                yield Case("gram", "qiskit.zz", n, rows, n, columns=columns, dtype=dtype)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--qubits", type=int, nargs="+", default=[24, 26, 28])
    parser.add_argument("--size", type=int, default=36, help="log2 of the bytes of the states")
    parser.add_argument("--turns", type=int, default=2)
    options = parser.parse_args()
    cases = list(shapes(options.qubits, options.size))
    if not cases:
        parser.error("no state of these --qubits fits the --size")
    in_turns.report(cases, options.device == "cuda", options.turns)


if __name__ == "__main__":
    main()
