"""Runs a peer in a process of its own, so that it cannot crash, slow down or starve another."""

from __future__ import annotations

import contextlib
import dataclasses
import multiprocessing
import statistics
import time
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import peers
import results
import simulators
import switches
import training
from cases import RESULTS, SWITCHES, Case, Inputs
from numpy.typing import NDArray

PEERS: dict[str, type[peers.Peer]] = {
    "qdp": peers.Qdp,
    "mahout": peers.Mahout,
    "torch": peers.Torch,
    "torch-matmul": peers.TorchMatmul,
    "torch-compiled": peers.TorchCompiled,
    "jax": peers.Jax,
    "numpy": peers.NumPy,
    "lightning": simulators.Lightning,
    "aer": simulators.Aer,
    "qiskit": switches.Qiskit,
    "default.qubit": switches.DefaultQubit,
    "lightning.qubit": switches.LightningQubit,
    "lightning.gpu": switches.LightningGpu,
}

SKETCH_SIZE = 1 << 16
SPAN_SECONDS = 0.005  # short calls are timed in a row, so that the wait at the end counts little
MOST_CALLS_A_SPAN = 200
IDLE_SECONDS = 0.01
MOST_IDLE_CHECKS = 50
MOST_HOARDED = 1 << 28  # amplitudes; after a larger case, a hoarder would starve the other peers


@dataclasses.dataclass
class Measurement:
    ms: float
    rows: int
    """How many rows were timed. `ms` is scaled up to all of them."""
    sketches: dict[int, NDArray[Any]]
    """A sketch of the first and of the last row of the result, by row."""
    from_lua: dict[str, float]


def takes(name: str, case: Case, gpu: bool) -> bool:
    """Whether the peer has an entry in this case at all."""
    peer = PEERS[name]
    if peer in switches.PEERS:
        return peer.takes(case, gpu)
    if case.kind in SWITCHES:
        return peer is peers.Qdp
    if case.kind == "step":
        return peer in training.PEERS
    return results.takes(peer, case, gpu) if case.kind in RESULTS else peer.takes(case, gpu)


class PeerFailedError(Exception):
    """Says why a peer gave no time."""


def sketch(peer: peers.Peer, state: Any) -> NDArray[Any]:
    """Shortens a state by adding its parts with random signs, which keeps distances on average."""
    parts = state.reshape(-1, min(len(state), SKETCH_SIZE))
    signs = np.random.default_rng(1).choice(np.array([-1, 1], np.float32), (len(parts), 1))
    return peer.fetch((parts * peer.put(signs)).sum(0))


def _job(peer: peers.Peer, case: Case, inputs: Inputs, rows: int) -> Callable[[], Any]:
    if case.kind in ("npy", "parquet", "dlpack"):
        from_file, source = peer.file_encoder(case), inputs.source(case, peer.input_dtype(case))
        return lambda: from_file(source)
    data = inputs.rows(case).astype(peer.input_dtype(case), copy=False)
    if case.kind in ("device", "call"):
        encode, on_device = peer.encoder(case), peer.put(data[:rows])
        return lambda: encode(on_device)
    from_host = peer.host_encoder(case)
    batches = np.split(data.copy(), len(data) // rows)  # ordinary memory, and no longer a file's

    def encode_batches() -> Any:
        for i in range(case.batches - 1):
            from_host(batches[i % len(batches)])
        return from_host(batches[-1])

    return encode_batches


def _wait_until_idle() -> None:
    """The threads of BLAS and OpenMP spin after their work, and would slow the next job down."""
    for _ in range(MOST_IDLE_CHECKS):
        before = time.process_time()
        time.sleep(IDLE_SECONDS)
        if time.process_time() - before < IDLE_SECONDS / 10:
            return


def _seconds(peer: peers.Peer, job: Callable[[], Any], calls: int, waits: bool) -> float:
    start = time.perf_counter()
    for _ in range(calls - 1):
        job()
    states = job()
    enqueued = time.perf_counter()
    peer.wait(states)
    return ((time.perf_counter() if waits else enqueued) - start) / calls


def _median_seconds(peer: peers.Peer, job: Callable[[], Any], waits: bool, repeats: int) -> float:
    if not peer.gpu:
        _wait_until_idle()  # taking the sketches has woken the threads of the peer's library
    first = _seconds(peer, job, 1, waits)
    if first >= 1:  # a slower run is its own average
        return first
    calls = min(int(SPAN_SECONDS / first) + 1, MOST_CALLS_A_SPAN)
    return statistics.median(_seconds(peer, job, calls, waits) for _ in range(repeats))


def _measure_result(peer: peers.Peer, case: Case, inputs: Inputs, repeats: int) -> Measurement:
    """Takes the fastest of the peer's forms. Samples are random, and so are not compared."""
    measured = []
    for job in results.jobs(peer, case, inputs):
        result = peer.view(job())  # also the warm-up
        rows = () if case.kind == "sample" else {0, len(result) - 1}
        sketches = {row: sketch(peer, result[row].reshape(-1)) for row in rows}
        del result
        measured.append(
            Measurement(_median_seconds(peer, job, True, repeats) * 1e3, case.rows, sketches, {})
        )
    return min(measured, key=lambda measurement: measurement.ms)


def _measure_step(peer: peers.Peer, case: Case, inputs: Inputs, repeats: int) -> Measurement:
    """Takes the fastest of the peer's forms. Gradients may be tiny, so they are normalised."""
    measured = []
    from_lua = training.from_lua(peer, case, repeats) if isinstance(peer, peers.Qdp) else {}
    for job in training.jobs(peer, case, inputs):
        gradient = peer.fetch(job()).ravel()  # also the warm-up
        ms = _median_seconds(peer, job, True, repeats) * 1e3
        measured.append(
            Measurement(ms, case.rows, {0: gradient / np.linalg.norm(gradient)}, from_lua)
        )
    return min(measured, key=lambda measurement: measurement.ms)


def _measure_switch(peer: peers.Peer, case: Case, inputs: Inputs, repeats: int) -> Measurement:
    """A peer warms up on two rows, since all of them may take minutes. For qdp, the first call
    counts apart: it includes making the plan, and in a new process starting the device."""
    rows = peer.most_rows(case)
    job = switches.job(peer, case, inputs, rows)
    if not isinstance(peer, peers.Qdp):
        switches.job(peer, case, inputs, 2)()
    start = time.perf_counter()
    vector = job().ravel()
    seconds = first = time.perf_counter() - start
    if isinstance(peer, peers.Qdp) or first < 5:
        seconds = _median_seconds(peer, job, True, repeats)
    sketches = {0: vector / np.linalg.norm(vector)}
    return Measurement(seconds * 1e3 * case.rows / rows, rows, sketches, {"first_ms": first * 1e3})


def _measure(peer: peers.Peer, case: Case, inputs: Inputs, repeats: int) -> Measurement:
    if case.kind in SWITCHES:
        return _measure_switch(peer, case, inputs, repeats)
    if case.kind == "step":
        return _measure_step(peer, case, inputs, repeats)
    if case.kind in RESULTS:
        return _measure_result(peer, case, inputs, repeats)
    rows = peer.most_rows(case)
    job = _job(peer, case, inputs, rows)
    states = peer.view(job())  # also the warm-up
    sketches = {row: sketch(peer, states[row]) for row in {0, len(states) - 1}}
    del states
    seconds = _median_seconds(peer, job, case.kind != "call", repeats)
    from_lua = peer.from_lua(case, repeats, inputs.folder) if isinstance(peer, peers.Qdp) else {}
    return Measurement(seconds * 1e3 * case.rows / rows, rows, sketches, from_lua)


def _reason(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def _serve(name: str, gpu: bool, inputs: Inputs, repeats: int, parent: Connection) -> None:
    warnings.simplefilter("ignore")
    try:
        peer = PEERS[name](gpu)
    except Exception as error:
        parent.send(PeerFailedError(_reason(error)))
        return
    parent.send(peer.version)
    while case := parent.recv():
        answer: Measurement | PeerFailedError
        try:
            answer = _measure(peer, case, inputs, repeats)
        except Exception as error:
            answer = PeerFailedError(_reason(error))
        peer.release()
        _wait_until_idle()
        parent.send(answer)


class Worker:
    def __init__(self, name: str, gpu: bool, inputs: Inputs, repeats: int, timeout: float) -> None:
        self._task = (name, gpu, inputs, repeats)
        self._hoards, self._timeout = PEERS[name].hoards, timeout
        self.version: str | None = None
        self.failure: str | None = None
        """Why the process takes no more cases."""
        self._start()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(*self._task, theirs))
        self._process.start()
        theirs.close()

    def _receive(self) -> Any:
        try:
            answer = self._pipe.recv() if self._pipe.poll(self._timeout) else None
        except (EOFError, OSError):
            self._process.join()
            self.failure = f"its process ended with status {self._process.exitcode}"
            raise PeerFailedError(self.failure) from None
        if answer is None:
            self._process.kill()
            self.failure = f"stopped after {self._timeout:g} s without an answer"
            raise PeerFailedError(self.failure)
        if isinstance(answer, PeerFailedError):
            raise answer
        return answer

    def wait_until_ready(self) -> None:
        try:
            self.version = self._receive()
        except PeerFailedError as failure:
            self.failure = str(failure)

    def measure(self, case: Case) -> Measurement:
        if self.failure:
            raise PeerFailedError(self.failure)
        self._pipe.send(case)
        try:
            measurement: Measurement = self._receive()
        finally:
            if self._hoards and case.rows << case.qubits > MOST_HOARDED and not self.failure:
                self.close()
                self._start()
                self.wait_until_ready()
        return measurement

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._pipe.send(None)
        self._process.join(5)
        self._process.kill()
        self._process.join()
