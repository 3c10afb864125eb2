"""A training step: a loss, and its gradients by every weight and every feature.

A layer of the circuit is RY(x_q) and then RZ RY RZ of three weights on each qubit q, followed by a
ring of CX. The loss is the mean square of every <Z_q>. Each job waits for its step, as a loop that
reads its loss does, and gives the gradient by the weights.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import peers
from cases import Case, Inputs
from formulas import Array, Job
from numpy.typing import NDArray

SCRIPT = Path(__file__).with_name("step.lua")
CIRCUIT = Path(__file__).with_name("step_circuit.lua")
PEERS = (peers.Qdp, peers.Torch, peers.Jax)
SMALL_BATCH = 32
GROUP = 4  # qubits whose gates a peer applies as one matrix


def sweep(
    gpu: bool, qubits: list[int] | None, dtypes: list[str], batches: list[int] | None = None
) -> Iterator[Case]:
    for dtype in dtypes:
        for n in qubits or ([4, 8, 12, 16, 20] if gpu else [4, 8, 12]):
            layers = 6 if 4 < n < 20 else 4
            large = min(max(1 << 24 >> n, SMALL_BATCH), 1024)
            for rows in batches or sorted({SMALL_BATCH, large}):
                yield Case("step", "ring", n, rows, n, dtype=dtype, layers=layers)


class MatrixForm:
    """The loss in an array library. Qubit 0 is the highest bit of an index."""

    def __init__(self, peer: peers.Peer, case: Case) -> None:
        self.xp, self.qubits = peer.arrays(), case.qubits
        n, real = case.qubits, np.finfo(case.dtype).dtype
        bits = np.arange(1 << n)[:, None] >> np.arange(n)[::-1] & 1
        signs = (1 - 2 * bits).astype(real)
        for control in reversed(range(n if n > 1 else 0)):
            bits[:, (control + 1) % n] ^= bits[:, control]
        sources = bits @ (1 << np.arange(n)[::-1])
        start = np.eye(1, 1 << n, dtype=case.dtype)
        self.tables = tuple(peer.put(table) for table in (start, sources, signs))

    def _gates(self, x: Array, angles: Array) -> Array:
        """The [rows, qubits, 2, 2] product of a layer's four rotations."""
        xp = self.xp
        first, middle, last = (angles[:, k] / 2 for k in range(3))
        top = xp.exp(-1j * (first + last)) * xp.cos(middle)
        right = -xp.exp(1j * (first - last)) * xp.sin(middle)
        cos, sin = xp.cos(x / 2), xp.sin(x / 2)
        a, b = top * cos + right * sin, right * cos - top * sin
        return xp.stack([a, b, -b.conj(), a.conj()], -1).reshape(*x.shape, 2, 2)

    @staticmethod
    def _kron(a: Array, b: Array) -> Array:
        size = a.shape[1] * b.shape[1]
        return (a[:, :, None, :, None] * b[:, None, :, None, :]).reshape(-1, size, size)

    def _joined(self, gates: Array) -> Array:
        half = gates.shape[1] // 2
        if half == 0:
            return gates[:, 0]
        return self._kron(self._joined(gates[:, :half]), self._joined(gates[:, half:]))

    def loss(self, weights: Array, x: Array, start: Array, sources: Array, signs: Array) -> Array:
        rows = len(x)
        state = self.xp.broadcast_to(start, (rows, start.shape[1]))
        for angles in weights:
            gates = self._gates(x, angles)
            for q in range(0, self.qubits, GROUP):  # each product moves its qubits to the low end
                matrix = self._joined(gates[:, q : q + GROUP])
                state = state.reshape(rows, matrix.shape[1], -1).mT @ matrix.mT
            state = state.reshape(rows, -1)[:, sources]
        return (((state.real**2 + state.imag**2) @ signs) ** 2).mean()


def _as_graph(torch: Any, step: Job) -> Job:
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        gradient = step()

    def replay(holds_the_tensors: Job = step) -> Array:
        graph.replay()
        return gradient

    return replay


def _torch_steps(peer: peers.Torch, loss: Callable[[], Array], *inputs: Array) -> list[Job]:
    def step() -> Array:
        return peer.torch.autograd.grad(loss(), inputs)[0]

    return [step, _as_graph(peer.torch, step)] if peer.gpu else [step]


def _qdp_steps(peer: peers.Qdp, case: Case, weights: NDArray[Any], x: Array) -> list[Job]:
    import qdp.torch

    options = {"layers": case.layers, "weights": weights, "dtype": case.dtype}
    encoder = qdp.Encoder.from_lua(CIRCUIT, case.qubits, device=peer.place, **options)
    layer = qdp.torch.Layer(encoder, [f"Z{q}" for q in range(case.qubits)]).to(peer.device)
    return _torch_steps(peer, lambda: (layer(x) ** 2).mean(), layer.weights, x.requires_grad_())


def _steps(peer: peers.Peer, case: Case, weights: NDArray[Any], x: Array) -> list[Job]:
    if isinstance(peer, peers.Qdp):
        return _qdp_steps(peer, case, weights, x)
    form = MatrixForm(peer, case)
    inputs = peer.put(weights), x
    if isinstance(peer, peers.Jax):
        step = peer.compiled(peer.jax.value_and_grad(form.loss, (0, 1)))
        return [lambda: step(*inputs, *form.tables)[1][0]]
    assert isinstance(peer, peers.Torch)
    loss = functools.partial(form.loss, *(each.requires_grad_() for each in inputs), *form.tables)
    return _torch_steps(peer, loss, *inputs)


def jobs(peer: peers.Peer, case: Case, inputs: Inputs) -> list[Job]:
    """A job for each of the peer's forms."""

    def waited_for(step: Job) -> Array:
        gradient = step()
        peer.wait(gradient)
        return gradient

    peer.allow(case.dtype)
    real = np.finfo(case.dtype).dtype
    weights = np.random.default_rng(1).uniform(0, 0.5, (case.layers, case.qubits, 3)).astype(real)
    steps = _steps(peer, case, weights, peer.put(inputs.rows(case).astype(real)))
    return [functools.partial(waited_for, step) for step in steps]


def from_lua(peer: peers.Qdp, case: Case, repeats: int) -> dict[str, float]:
    """The time of the same step from Lua, and that of a new encoder's first step."""
    sizes = case.qubits, case.layers, case.rows, repeats
    arguments = [peer.place.name, CIRCUIT, case.dtype, *sizes]
    return dict(peer.qdp.run(SCRIPT, args=[str(word) for word in arguments]))
