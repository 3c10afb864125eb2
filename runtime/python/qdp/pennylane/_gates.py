"""The PennyLane operations that qdp takes as they are, and the gate list that they make."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pennylane as qml
from pennylane.exceptions import DeviceError

from qdp.pennylane._arrays import Array, is_complex, real_if_close, values_of

NAME = "qdp.qubit"
Gate = dict[str, Any]

_GATES: dict[type, str] = {
    qml.Hadamard: "h",
    qml.PauliX: "x",
    qml.PauliY: "y",
    qml.PauliZ: "z",
    qml.S: "s",
    qml.T: "t",
    qml.SX: "sx",
    qml.RX: "rx",
    qml.RY: "ry",
    qml.RZ: "rz",
    qml.PhaseShift: "p",
    qml.U1: "p",
    qml.U3: "u",
    qml.Rot: "rot",
    qml.CNOT: "cx",
    qml.CY: "cy",
    qml.CZ: "cz",
    qml.SWAP: "swap",
    qml.Toffoli: "ccx",
    qml.CSWAP: "cswap",
    qml.CRX: "crx",
    qml.CRY: "cry",
    qml.CRZ: "crz",
    qml.ControlledPhaseShift: "cp",
    qml.IsingXX: "rxx",
    qml.IsingYY: "ryy",
    qml.IsingZZ: "rzz",
    qml.MultiRZ: "pauli_rot",
    qml.PauliRot: "pauli_rot",
    qml.GlobalPhase: "global_phase",
    qml.Identity: "identity",
}


class PauliRotations(qml.operation.Operation):  # type: ignore[misc]
    """A rotation about each of `words`. It is one operation, where a matrix takes thousands."""

    num_params, ndim_params, grad_method = 1, (1,), None

    def __init__(self, angles: Any, wires: Any, words: tuple[str, ...], id: Any = None) -> None:
        self._hyperparameters = {"words": words}
        super().__init__(angles, wires=wires, id=id)

    @property
    def hash(self) -> int:
        """PennyLane's cache would take the angles as they print, which is rounded and abridged."""
        known = values_of(self.data[0])
        exact = id(self.data[0]) if known is None else known.tobytes()
        return hash((self.wires, self.hyperparameters["words"], exact))

    @staticmethod
    def compute_decomposition(angles: Any, wires: Any, words: tuple[str, ...]) -> list[Any]:
        return [qml.PauliRot(angles[..., k], word, wires) for k, word in enumerate(words)]


class Tangents(PauliRotations):
    """Rotations by 0, whose angles carry the first derivatives of a matrix, and no higher ones."""


# These templates only hand their parameters' entries to the gates above. So each is decomposed
# once, with the entries' numbers as its values, and not again for each call.
_TEMPLATES: dict[type, tuple[int, ...]] = {
    PauliRotations: (1,),
    Tangents: (1,),
    qml.AngleEmbedding: (1,),
    qml.BasicEntanglerLayers: (2,),
    qml.QAOAEmbedding: (1, 2),
    qml.SimplifiedTwoDesign: (1, 3),
    qml.StronglyEntanglingLayers: (3,),
}
MOST_FLIP_WIRES = 10  # a MultiControlledX on n wires is a diagonal of 2^n terms
_BITS = qml.BasisState, qml.BasisEmbedding
AMPLITUDES = qml.StatePrep, qml.AmplitudeEmbedding
# The axes of each parameter, without that of a batch. A gate's angles have none.
AXES = _TEMPLATES | dict.fromkeys((*_BITS, *AMPLITUDES), (1,))


class Step(NamedTuple):
    """An operation, less its parameters' values."""

    kind: Any
    qubits: tuple[int, ...]
    settings: tuple[tuple[str, Any], ...]


def describe(op: Any) -> str:
    return f"{op.name} on wires {op.wires.tolist()}"


def as_angles(array: Array) -> Array:
    """Its real part. An imaginary part is an error, or gives NaN where JAX is tracing."""
    if is_complex(array) and values_of(array) is None:
        return qml.math.where(abs(array.imag) <= 1e-8, array.real, np.nan)
    angles = real_if_close(array)
    if is_complex(angles):
        raise DeviceError(f"an angle is complex, so its gate is not unitary or supported on {NAME}")
    return angles


def is_native(op: Any) -> bool:
    """A subclass may act in another way than its base, so only the class itself counts."""
    kind = type(op)
    if kind is qml.MultiControlledX:
        return len(op.wires) <= MOST_FLIP_WIRES
    if kind not in _TEMPLATES:
        return kind in _GATES or kind in _BITS
    gates = [value for value in op.hyperparameters.values() if callable(value)]
    # Some templates learn of a batch only when they are decomposed.
    hides_batch = op.batch_size is None and tuple(map(qml.math.ndim, op.data)) != AXES[kind]
    return all(gate in _GATES for gate in gates) and not hides_batch


def step_of(op: Any, qubit_of: dict[Any, int]) -> Step:
    kind = type(op)
    settings: tuple[tuple[str, Any], ...] = ()
    if kind in _TEMPLATES or kind is qml.PauliRot:
        settings = tuple(op.hyperparameters.items())
    elif kind is qml.MultiControlledX:
        settings = (("control_values", tuple(map(bool, op.control_values))),)
    return Step(kind, tuple([qubit_of[wire] for wire in op.wires.labels]), settings)


def gates_of(step: Step, numbers: Sequence[Any], angles: Sequence[object]) -> Iterator[Gate]:
    """`numbers` stands for the step's parameters, and gives each entry's place in `angles`."""
    kind, qubits, settings = step.kind, list(step.qubits), dict(step.settings)
    if kind in _TEMPLATES:
        with qml.QueuingManager.stop_recording():
            parts = kind.compute_decomposition(*numbers, wires=qml.wires.Wires(qubits), **settings)
        for part in parts:
            yield from gates_of(step_of(part, {q: q for q in qubits}), part.data, angles)
    elif kind is qml.MultiControlledX:
        yield from _controlled_flip(qubits, settings["control_values"])
    elif kind in AMPLITUDES:
        yield {"gate": "amplitudes", "qubits": qubits[::-1], "features": [0, 2 ** len(qubits) - 1]}
    elif kind in _BITS:  # X to the power of each bit, so that other bits need no other plan
        for qubit, number in zip(qubits, numbers[0], strict=True):
            yield {"gate": "rx", "qubits": [qubit], "angle": ["mul", math.pi, angles[number]]}
            yield {"gate": "global_phase", "angle": ["mul", math.pi / 2, angles[number]]}
    elif kind is not qml.Identity:
        yield _gate(_GATES[kind], qubits, [angles[int(n)] for n in numbers], settings)


def _controlled_flip(qubits: list[int], values: Sequence[bool]) -> Iterator[Gate]:
    """Between Hadamard gates it is a phase of pi times a product of projectors (1 +- Z) / 2."""
    turn = {"gate": "h", "qubits": qubits[-1:]}
    yield turn
    for letters in itertools.product("IZ", repeat=len(qubits)):
        ones = sum(value for value, p in zip((*values, 1), letters, strict=True) if p == "Z")
        angle = (-1) ** ones * -2 * math.pi / 2 ** len(qubits)
        yield {"gate": "pauli_rot", "word": "".join(letters), "qubits": qubits, "angle": angle}
    yield turn


def _gate(name: str, qubits: list[int], angles: list[object], settings: dict[str, Any]) -> Gate:
    if name == "global_phase":
        return {"gate": name, "angle": ["neg", *angles]}
    gate: Gate = {"gate": name, "qubits": qubits}
    if name == "pauli_rot":
        gate["word"] = settings.get("pauli_word", "Z" * len(qubits))
    if angles:
        gate |= {"angle": angles[0]} if len(angles) == 1 else {"angles": angles}
    return gate
