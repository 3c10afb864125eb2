"""A kernel for Qiskit Machine Learning."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qdp._common import needing
from qdp._device import DeviceLike
from qdp._encoder import Encoder

with needing("qiskit qiskit-machine-learning"):
    from qiskit import QiskitError, QuantumCircuit
    from qiskit_machine_learning.kernels import TrainableKernel
    from qiskit_machine_learning.utils import algorithm_globals

__all__ = ["Kernel"]


class Kernel(TrainableKernel):  # type: ignore[misc]
    """Stands in for FidelityQuantumKernel, FidelityStatevectorKernel and their trainable forms.

    `feature_map` is a circuit, or an Encoder. A row holds the circuit's parameters in their order,
    less the `training_parameters`. `shots` adds the noise of that many measurements, drawn from
    `algorithm_globals.random`, and `enforce_psd` then takes the negative eigenvalues out of a
    set's matrix with itself. `dtype` and `device` are those of the circuit's encoder.
    """

    def __init__(
        self,
        feature_map: QuantumCircuit | Encoder,
        training_parameters: Sequence[Any] | None = None,
        shots: int | None = None,
        *,
        enforce_psd: bool = True,
        dtype: object = None,
        device: DeviceLike = None,
    ) -> None:
        self._shots = shots
        self._feature_map: Any
        if isinstance(feature_map, Encoder):
            if not (training_parameters is dtype is device is None):
                raise TypeError(
                    "an Encoder has its own weights, `dtype` and `device`, so those options and "
                    "`training_parameters` go only with a QuantumCircuit"
                )
            super().__init__(feature_map=QuantumCircuit(), enforce_psd=enforce_psd)
            self._feature_map = self._encoder = feature_map
            return
        self._options = {"dtype": dtype or "complex128", "device": device}
        self._record(feature_map, training_parameters)
        super().__init__(
            feature_map=feature_map,
            training_parameters=training_parameters,
            enforce_psd=enforce_psd,
        )

    def _record(self, circuit: QuantumCircuit, weights: Sequence[Any] | None) -> None:
        self._encoder = Encoder.from_qiskit(circuit, weights=weights, **self._options)
        self._recorded = circuit.copy()

    @property
    def encoder(self) -> Encoder:
        """The encoder of the feature map as it is now. Its weights are the training parameters."""
        circuit = self._feature_map
        if circuit is not self._encoder and not _same_gates(circuit, self._recorded):
            self._record(circuit, self._training_parameters)
        return self._encoder

    @property
    def num_features(self) -> int | None:
        """The values in a row, or None for an Encoder, which may take several widths."""
        if isinstance(self._feature_map, Encoder):
            return None
        return int(self._feature_map.num_parameters - self.num_training_parameters)

    def evaluate(self, x_vec: ArrayLike, y_vec: ArrayLike | None = None) -> NDArray[np.float64]:
        """The [len(x_vec), len(y_vec)] fidelities. Data with one axis is one row."""
        self._check_trainable_parameters()
        x, y = _rows("x_vec", x_vec), None if y_vec is None else _rows("y_vec", y_vec)
        if y is not None and np.array_equal(x, y):
            y = None
        if self.num_features not in (None, x.shape[1]) and _is_resizable(self._feature_map):
            self._feature_map.num_qubits = x.shape[1]
        weights = self.parameter_values.astype(float) if self.num_training_parameters else None
        seed = None if self._shots is None else int(algorithm_globals.random.integers(2**53))
        matrix = self.encoder.gram(x, y, weights=weights, shots=self._shots, seed=seed)
        matrix = np.asarray(matrix, dtype=np.float64)
        if self._shots is None or y is not None or not self._enforce_psd:
            return matrix
        values, vectors = np.linalg.eigh(matrix)
        root = vectors * np.sqrt(values.clip(0))
        return np.asarray(root @ root.T)


def _rows(name: str, data: ArrayLike) -> NDArray[Any]:
    rows = np.atleast_2d(data)
    if rows.ndim > 2:
        raise ValueError(f"`{name}` must have one or two axes, but its shape is {rows.shape}")
    return rows


def _same_gates(a: QuantumCircuit, b: QuantumCircuit) -> bool:
    """Much quicker than `a == b`, which builds a graph of each."""
    try:
        return bool(a.num_qubits == b.num_qubits and a.data == b.data)
    except QiskitError:  # it compares definitions, and raw_feature_vector has none while unbound
        return list(map(_outline, a.data)) == list(map(_outline, b.data))


def _outline(instruction: Any) -> tuple[object, ...]:
    return instruction.name, instruction.qubits, list(map(str, instruction.params))


def _is_resizable(circuit: QuantumCircuit) -> bool:
    """Qiskit's kernels resize a class such as ZZFeatureMap to fit the data."""
    return hasattr(circuit, "feature_dimension")
