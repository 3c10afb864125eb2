#!/usr/bin/env python3
"""Times Gram matrices of wide circuits on the chain engine, beside two peers, and compares them.

torch contracts dense site tensors with einsum. Qiskit Aer runs its matrix product state method on
the CPU, with a circuit for each entry. Both get a few rows, and their times are scaled up.
"""

from __future__ import annotations

import argparse
import math
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

import qdp

Array = NDArray[Any]
MOST_DISTANCE = 1e-3  # torch's angles are rounded to float32
AER_ROWS = 6

PUBLISHED = {
    "ising": """return function(c, x)
      c:h()
      for _ = 1, 2 do
        c:rz(0.2 * x)
        for q = 0, c.qubits - 2 do
          c:rxx(q, q + 1, 0.01 * math.pi * (1 - x[q + 1]) * (1 - x[q + 2]))
        end
      end
    end""",
    "cx-chain": """return function(c, x)
      c:h():rz(x):ry(x)
      for q = 0, c.qubits - 2 do c:cx(q, q + 1) end
      c:rz(x)
    end""",
}


class Case(NamedTuple):
    circuit: str  # "zz" for qiskit.zz with linear entanglement, or a key of PUBLISHED
    qubits: int
    rows: int
    reps: int = 2
    dtype: str = "complex64"
    columns: int = 0  # the rows of a second set

    def encoder(self, device: qdp.Device) -> qdp.Encoder:
        common: dict[str, Any] = {"qubits": self.qubits, "dtype": self.dtype, "device": device}
        if self.circuit in PUBLISHED:
            return qdp.Encoder.from_lua(PUBLISHED[self.circuit], **common)
        return qdp.Encoder("qiskit.zz", entanglement="linear", reps=self.reps, **common)


GPU_CASES = [
    *(Case("zz", *shape) for shape in ((24, 8192), (100, 8192), (784, 2048), (4096, 1024))),
    Case("zz", 100, 8192, dtype="complex128"),
    Case("zz", 100, 1, columns=100000),
    *(Case("zz", qubits, rows) for qubits in (16, 100, 4096) for rows in (2, 128)),
    *(Case("zz", 100, 16384 >> reps, reps) for reps in (1, 3, 4, 5, 6)),
    Case("zz", 100, 2, 6),
    Case("ising", 165, 5120),
    Case("cx-chain", 784, 1000, dtype="complex128"),
]
CPU_CASES = [
    *(Case("zz", 60, rows, dtype=d) for d in ("complex64", "complex128") for rows in (1000, 100)),
    Case("zz", 60, 1, columns=4000),
    Case("zz", 60, 2),
    Case("zz", 60, 200, 4),
    Case("zz", 60, 48, 6),
    Case("zz", 784, 300),
]


def best_seconds(call: Callable[[], Any], gpu: bool, repeats: int) -> tuple[float, Any]:
    result, best = call(), math.inf
    for _ in range(repeats):
        if gpu:
            torch.cuda.synchronize()
        start = time.perf_counter()
        result = call()
        if gpu:
            torch.cuda.synchronize()
        best = min(best, time.perf_counter() - start)
    return best, result


def site_tensors(x: Tensor, reps: int, dtype: torch.dtype) -> Tensor:
    """[qubits, rows, left, value, right] of linear qiskit.zz. A bond holds a qubit's value in each
    repetition, with the last one lowest."""
    paths = torch.arange(1 << reps, device=x.device)
    bits = (paths[:, None] >> torch.arange(reps, device=x.device)) & 1
    signs = 1 - 2 * ((bits[:, 1:] & bits[:, :-1]).sum(1) & 1)
    differing = (bits[:, None] ^ bits[None]).sum(2)
    couplings = torch.nn.functional.pad((math.pi - x[:, 1:]) * (math.pi - x[:, :-1]), (1, 0))
    angles = 2 * (couplings.T[..., None, None] * differing + x.T[..., None, None] * bits.sum(1))
    bonds = torch.exp(1j * angles).to(dtype) * signs * 2 ** (-reps / 2)
    values = torch.stack([1 - bits[:, 0], bits[:, 0]])
    return bonds[..., None, :] * values


def einsum_gram(x: Tensor, y: Tensor, reps: int, dtype: torch.dtype) -> Tensor:
    kets, bras = site_tensors(x, reps, dtype), site_tensors(y, reps, dtype).conj()
    carried = torch.einsum("isc,jsd->ijcd", kets[0, :, 0], bras[0, :, 0])
    for ket, bra in zip(kets[1:], bras[1:], strict=True):
        carried = torch.einsum(
            "ijbsc,jbsd->ijcd", torch.einsum("ijab,iasc->ijbsc", carried, ket), bra
        )
    return carried.sum((2, 3)).abs() ** 2


def time_torch(case: Case, x: Tensor, y: Tensor, repeats: int) -> tuple[float, Array]:
    """Of a set with itself, torch is charged for one triangle of blocks."""
    entries = (1 << (26 if x.is_cuda else 20)) >> 2 * case.reps
    rows = min(len(x), math.isqrt(entries))
    columns = min(len(y), entries // rows)
    dtype = getattr(torch, case.dtype)
    seconds, matrix = best_seconds(
        lambda: einsum_gram(x[:rows], y[:columns], case.reps, dtype), x.is_cuda, repeats
    )
    blocks = len(x) / rows * len(y) / columns
    return seconds * (
        blocks if case.columns else (blocks + len(x) / rows) / 2
    ), matrix.cpu().numpy()


def time_aer(case: Case, x: Array, y: Array) -> tuple[float, Array]:
    """Only the simulator's run counts, and not the making of its circuits."""
    from qiskit.circuit.library import zz_feature_map
    from qiskit_aer import AerSimulator

    feature_map = zz_feature_map(case.qubits, reps=case.reps, entanglement="linear")
    kets, bras = ([feature_map.assign_parameters(r) for r in rows[:AER_ROWS]] for rows in (x, y))
    circuits = [ket.compose(bra.inverse()) for ket in kets for bra in bras]
    for circuit in circuits:
        circuit.save_amplitudes_squared([0], label="overlap")
    simulator = AerSimulator(method="matrix_product_state", max_parallel_experiments=0)
    result = simulator.run(circuits, shots=1).result()
    overlaps = [result.data(k)["overlap"][0] for k in range(len(circuits))]
    entries = len(x) * len(y) if case.columns else len(x) * (len(x) - 1) / 2
    return result.time_taken / len(circuits) * entries, np.reshape(overlaps, (len(kets), -1))


def run(case: Case, device: qdp.Device, peers: list[str], repeats: int) -> bool:
    """Prints a line, and returns whether the peers agree with qdp."""
    gpu, generator = device.index is not None, np.random.default_rng(1)
    centre = generator.uniform(0.5, 2.5, case.qubits)  # nearby rows, so that overlaps are not all 0
    rows = centre + generator.normal(0, 0.1 / case.qubits**0.5, (case.rows + case.columns, 1))
    every = torch.from_numpy(rows).to(device.name)
    x, y = (every[: case.rows], every[case.rows :]) if case.columns else (every, every)
    encoder = case.encoder(device)
    seconds, matrix = best_seconds(lambda: encoder.gram(x, y), gpu, repeats)
    shape = f"{case.rows}x{case.columns}" if case.columns else case.rows
    name = f"zz, {case.reps} reps" if case.circuit == "zz" else case.circuit
    cells, agree = [f"{name:<11}{case.qubits:>5} qubits {shape:>9} {case.dtype:<11}"], True
    bloch_seconds = best_seconds(lambda: encoder.bloch(y), gpu, repeats)[0]
    cells.append(f"{seconds * 1e3:9.3f} ms  (bloch {bloch_seconds * 1e3:.3g} ms)")

    def distance_to(corner: Array) -> float:
        return float(np.abs(matrix[: len(corner), : corner.shape[1]].cpu().numpy() - corner).max())

    if case.circuit != "zz":  # no peer has this circuit
        distance = distance_to(case.encoder(qdp.device("cpu")).gram(rows[:40]))
        agree = distance <= MOST_DISTANCE
        cells.append(f"within {distance:.0e} of the CPU")
    for peer in peers if case.circuit == "zz" else []:
        theirs, corner = (
            time_torch(case, x, y, min(repeats, 2))
            if peer == "torch"
            else time_aer(case, x.cpu().numpy(), y.cpu().numpy())
        )
        distance = distance_to(corner)
        agree &= distance <= MOST_DISTANCE
        cells.append(
            f"{peer} {theirs * 1e3:.4g} ms, {theirs / seconds:.1f}x, within {distance:.0e}"
        )
    print("  ".join(cells), flush=True)
    return agree


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda"), help="the GPU if there is one")
    parser.add_argument("--peers", nargs="*", choices=("torch", "aer"), default=["torch"])
    parser.add_argument("--qubits", type=int, help="only the cases of so many qubits")
    parser.add_argument("--repeats", type=int, choices=range(1, 101), metavar="N", default=3)
    arguments = parser.parse_args()
    device = qdp.device(arguments.device)
    print(f"{device.name} ({device.model})")
    cases = CPU_CASES if device.index is None else GPU_CASES
    chosen = [case for case in cases if arguments.qubits in (None, case.qubits)]
    if not chosen:
        parser.error(f"the cases have {sorted({case.qubits for case in cases})} qubits")
    agreed = [run(case, device, arguments.peers, arguments.repeats) for case in chosen]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
