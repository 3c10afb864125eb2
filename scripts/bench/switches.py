"""A user's script in scikit-learn, Qiskit or PennyLane, before and after its one line is changed.

Each job is the whole of the framework's own call, and gives a vector by which the two are compared.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator
from importlib.metadata import version
from typing import Any

import numpy as np
import peers
from cases import FITS, STEPS, SWITCHES, Case, Inputs
from formulas import Array, Job
from numpy.typing import NDArray

LAYERS = 6
LIGHTNING_ROWS = 8


class Qiskit(peers.Peer):
    """FidelityStatevectorKernel, the fastest of Qiskit Machine Learning's kernels."""

    def __init__(self, gpu: bool) -> None:
        super().__init__(gpu)
        self.version = version("qiskit-machine-learning")

    @classmethod
    def takes(cls, case: Case, gpu: bool) -> bool:
        return case.kind in FITS


class DefaultQubit(peers.Torch):
    """PennyLane's own simulator under torch, with its tensors on the device that is timed."""

    name = "default.qubit"

    def __init__(self, gpu: bool) -> None:
        super().__init__(gpu)
        importlib.import_module("pennylane").device(self.name, wires=1)
        self.version = f"{version('pennylane')} with torch {self.version}"

    @classmethod
    def takes(cls, case: Case, gpu: bool) -> bool:
        return case.kind in (*STEPS, "features")


class LightningQubit(DefaultQubit):
    """It runs a batch row by row, with the adjoint method and its own vector-Jacobian products."""

    name = "lightning.qubit"

    def __init__(self, gpu: bool) -> None:
        super().__init__(False)

    @classmethod
    def takes(cls, case: Case, gpu: bool) -> bool:
        return case.kind in STEPS

    def most_rows(self, case: Case) -> int:
        return min(case.rows, LIGHTNING_ROWS)


class LightningGpu(LightningQubit):
    name = "lightning.gpu"

    @classmethod
    def takes(cls, case: Case, gpu: bool) -> bool:
        return gpu and super().takes(case, gpu)


PEERS = (Qiskit, DefaultQubit, LightningQubit, LightningGpu)


def sweep(qubits: list[int] | None, dtypes: list[str], batches: list[int] | None) -> Iterator[Case]:
    for kind in SWITCHES:
        for dtype in dtypes:
            for n in qubits or [4, 12]:
                for rows in batches or [32, 1000 if kind in FITS else 1024]:
                    if n > 1 and (rows > 1 or kind not in FITS):  # pairs, and two classes
                        yield Case(kind, "", n, rows, n, "float64", dtype=dtype)


def _fit(peer: peers.Peer, case: Case, x: NDArray[Any]) -> Job:
    """The kernel is made inside the job, as a script makes it."""
    from qiskit.circuit.library import zz_feature_map
    from qiskit_machine_learning.algorithms import QSVC
    from qiskit_machine_learning.kernels import FidelityStatevectorKernel
    from sklearn.svm import SVC

    feature_map, labels = zz_feature_map(case.qubits), np.arange(len(x)) % 2
    x = np.pi - (x + labels[:, None]) / case.qubits  # near pi, overlaps do not vanish

    def model() -> Any:
        if not isinstance(peer, peers.Qdp):
            kernel = FidelityStatevectorKernel(feature_map=feature_map)
            return (
                SVC(kernel=kernel.evaluate) if case.kind == "svc" else QSVC(quantum_kernel=kernel)
            )
        options = {"dtype": case.dtype, "device": peer.place}
        if case.kind == "svc":
            return SVC(kernel=peer.qdp.sklearn.Kernel("qiskit.zz", options=options))
        return QSVC(quantum_kernel=peer.qdp.qiskit.Kernel(feature_map, **options))

    def job() -> Array:
        fitted, weights = model().set_params(tol=1e-5).fit(x, labels), np.zeros(len(x))
        weights[fitted.support_] = fitted.dual_coef_[0]
        return np.append(weights, fitted.intercept_)

    return job


def _qnode(peer: peers.Peer, case: Case, circuit: Callable[..., Any]) -> Any:
    import pennylane as qml

    if isinstance(peer, peers.Qdp):
        ours = qml.device("qdp.qubit", wires=case.qubits, dtype=case.dtype, device=peer.place)
        return qml.QNode(circuit, ours)
    assert isinstance(peer, DefaultQubit)
    if isinstance(peer, LightningQubit):
        lightning = qml.device(peer.name, wires=case.qubits, c_dtype=np.dtype(case.dtype).type)
        return qml.QNode(circuit, lightning, diff_method="adjoint", device_vjp=True)
    zero = peer.put(np.array([1, 0], case.dtype))

    def on_device(*arguments: Array) -> Any:
        qml.StatePrep(zero, 0)  # or its state stays on the host, and a batch on a GPU fails
        return circuit(*arguments)

    return qml.QNode(on_device, qml.device(peer.name, wires=case.qubits))


def _features(peer: Any, case: Case, x: NDArray[Any]) -> Job:
    """Every Bloch vector after IQPEmbedding, from and to the host."""
    import pennylane as qml

    if isinstance(peer, peers.Qdp):
        options = {"dtype": case.dtype, "device": peer.place}
        return lambda: peer.qdp.sklearn.Features("pennylane.iqp", options=options).fit_transform(x)[
            0
        ]
    wires = range(case.qubits)

    def circuit(rows: Array) -> list[Any]:
        qml.IQPEmbedding(rows, wires)
        return [qml.expval(axis(wire)) for wire in wires for axis in (qml.X, qml.Y, qml.Z)]

    node = _qnode(peer, case, circuit)
    return lambda: peer.fetch(peer.torch.stack(node(peer.put(x)), 1))[0]


def _step(peer: Any, case: Case, x: NDArray[Any]) -> Job:
    """The circuit of training.py gate by gate, or two templates. The first rows outweigh the
    others in the loss, so that a peer which is timed on those alone has the same gradient."""
    import pennylane as qml

    wires = range(case.qubits)

    def circuit(rows: Array, weights: Array) -> list[Any]:
        if case.kind == "qnode-templates":
            qml.AngleEmbedding(rows, wires)
            qml.StronglyEntanglingLayers(weights, wires)
        for layer in weights if case.kind == "qnode" else ():
            for wire in wires:
                qml.RY(rows[:, wire], wire)
                qml.Rot(*layer[wire], wire)
            for wire in wires:
                qml.CNOT([wire, (wire + 1) % case.qubits])
        return [qml.expval(qml.Z(wire)) for wire in wires]

    node, rows = _qnode(peer, case, circuit), peer.put(x)
    weights = peer.put(np.random.default_rng(1).uniform(0, 0.5, (LAYERS, case.qubits, 3)))
    weights.requires_grad_()
    shares = peer.put(np.where(np.arange(len(x)) < LIGHTNING_ROWS, 1, 1e-9))

    def job() -> Array:
        loss = (peer.torch.stack(node(rows, weights)).square() * shares).sum()
        return peer.fetch(peer.torch.autograd.grad(loss, weights)[0])

    return job


def job(peer: peers.Peer, case: Case, inputs: Inputs, rows: int) -> Job:
    make = _fit if case.kind in FITS else _step if case.kind in STEPS else _features
    return make(peer, case, np.array(inputs.rows(case)[:rows]))
