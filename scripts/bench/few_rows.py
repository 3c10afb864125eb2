"""Times Gram matrices of a few rows with a larger set in complex128, against torch.

Memory bounds both libraries there, so they differ by less than two processes' times would. The
calls therefore take turns in one process, and each one's median counts.
"""

from __future__ import annotations

import argparse
import itertools
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import peers
import results
from cases import Case, Inputs
from compare import SLACK_MS
from formulas import Job

FEW_ROWS = (4, 16, 32)
MORE_ROWS = (48, 96, 130, 530, 1100, 2400, 4200, 17000)


def shapes(qubits: list[int], size: int) -> Iterator[Case]:
    """The larger set has from 2^(size - 6) to 2^size amplitudes."""
    for n, more, few in itertools.product(qubits, MORE_ROWS, FEW_ROWS):
        if 1 << size - 6 <= more << n <= 1 << size:
            yield Case("gram", "qiskit.zz", n, few, n, columns=more, dtype="complex128")


def median_ms(peer: peers.Peer, jobs: list[Job], turns: int) -> list[float]:
    """A call's time depends on the one before it, so each timed call follows one of its own job.

    Each turn starts with another job, so that no job always meets a warmer card.
    """
    times: list[list[float]] = [[] for _ in jobs]
    for turn, place in itertools.product(range(turns), range(len(jobs))):
        i = (turn + place) % len(jobs)
        peer.wait(jobs[i]())
        start = time.perf_counter()
        peer.wait(jobs[i]())
        times[i].append((time.perf_counter() - start) * 1e3)
    return [statistics.median(each) for each in times]


def compare(case: Case, inputs: Inputs, gpu: bool, turns: int) -> tuple[float, float]:
    """Gives qdp's time and that of torch's fastest form, after checking that they agree."""
    ours, theirs = peers.Qdp(gpu), peers.Torch(gpu)
    ours.release()
    inputs.prepare(case)
    jobs = [*results.jobs(ours, case, inputs), *results.jobs(theirs, case, inputs)]
    matrix, *others = (ours.view(job()) for job in jobs)
    if not all(abs(matrix - other).max() <= 1e-9 * other.max() for other in others):
        raise SystemExit(f"{case.name}: qdp and torch disagree")
    qdp_ms, *torch_ms = median_ms(ours, jobs, turns)
    return qdp_ms, min(torch_ms)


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
    gpu, ratios = options.device == "cuda", {}
    print(f"{'case':32}{'qdp, ms':>10}{'torch, ms':>10}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for case in cases:
            ours, theirs = compare(case, Inputs(Path(folder)), gpu, options.turns)
            ratios[case.name] = ours / (theirs + SLACK_MS)
            print(f"{case.name:32}{ours:10.3f}{theirs:10.3f}{ratios[case.name]:8.3f}", flush=True)
    worst = max(ratios, key=ratios.__getitem__)
    over = sum(ratio > 1 for ratio in ratios.values())
    print(f"median {statistics.median(ratios.values()):.3f}, {over} of {len(ratios)} over 1")
    print(f"worst {ratios[worst]:.3f}, for {worst}")


if __name__ == "__main__":
    main()
