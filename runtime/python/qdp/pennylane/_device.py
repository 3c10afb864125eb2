"""The device's side of PennyLane's plugin interface."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
import pennylane as qml
from pennylane.devices import ExecutionConfig, preprocess
from pennylane.devices.modifiers import simulator_tracking, single_tape_support
from pennylane.exceptions import DeviceError
from pennylane.measurements import SampleMeasurement

from qdp._common import brief, dtype_name
from qdp._device import DeviceLike
from qdp._device import device as as_device
from qdp.pennylane import _transforms as transforms
from qdp.pennylane._arrays import is_plain
from qdp.pennylane._bases import split_by_basis
from qdp.pennylane._derivatives import jacobian_of, pullback_of
from qdp.pennylane._execution import Settings, run
from qdp.pennylane._gates import NAME
from qdp.pennylane._readout import is_shadow
from qdp.pennylane._second_order import parameter_shift

# All of these mean qdp's own vector-Jacobian products, which use the adjoint method.
_OWN_METHODS = "best", "adjoint", "backprop", "device"


@simulator_tracking
@single_tape_support
class QubitDevice(qml.devices.Device):  # type: ignore[misc]
    """A simulator of pure states, which takes a whole batch of circuits in one call.

    `wires`, `shots` and `seed` are as for default.qubit. `dtype` is "complex128" or the faster
    "complex64". `device` is where host data is computed; arrays on a GPU are used where they lie.
    """

    def __init__(
        self,
        wires: Any = None,
        shots: Any = None,
        seed: Any = "global",
        *,
        dtype: object = None,
        device: DeviceLike = None,
    ) -> None:
        super().__init__(wires=wires, shots=shots)
        self._dtype = None if dtype is None else dtype_name(dtype)
        if self._dtype not in (None, "complex64", "complex128"):
            raise ValueError(f"`dtype` must be 'complex64' or 'complex128', not {brief(dtype)}")
        self._device = None if device is None else as_device(device)
        if isinstance(seed, str) and seed == "global":
            seed = np.random.randint(2**31)
        elif qml.math.get_interface(seed) == "jax":
            seed = np.asarray(sys.modules["jax"].random.key_data(seed))
        self._random = np.random.default_rng(seed)

    @property
    def name(self) -> str:
        return NAME

    def supports_derivatives(
        self, execution_config: ExecutionConfig | None = None, circuit: Any = None
    ) -> bool:
        is_own = execution_config is None or execution_config.gradient_method in _OWN_METHODS
        return is_own and (circuit is None or not circuit.shots)

    supports_vjp = supports_derivatives

    def setup_execution_config(
        self, config: ExecutionConfig | None = None, circuit: Any = None
    ) -> ExecutionConfig:
        config = config or ExecutionConfig()
        if (method := config.mcm_config.mcm_method) not in (None, "deferred"):
            raise DeviceError(
                f"mcm_method={str(method)!r} is not supported on {self.name}, "
                "which defers mid-circuit measurements: leave it out"
            )
        mcm_config = dataclasses.replace(config.mcm_config, mcm_method="deferred")
        config = dataclasses.replace(config, mcm_config=mcm_config)
        if config.gradient_method not in _OWN_METHODS:
            return config
        # With "backprop" PennyLane hands over the framework's own arrays, uncopied, and qdp's
        # operations join the framework's graph. They have only first derivatives.
        first_order = config.derivative_order == 1
        return dataclasses.replace(
            config,
            gradient_method="backprop" if first_order else parameter_shift,
            use_device_gradient=first_order,
            use_device_jacobian_product=first_order,
            grad_on_execution=False,
        )

    def preprocess_transforms(self, execution_config: ExecutionConfig | None = None) -> Any:
        program = qml.CompilePipeline()
        program.add_transform(preprocess.device_resolve_dynamic_wires, self.wires, False)
        if self.wires is None:
            program.add_transform(transforms.name_measured_wires)
        program.add_transform(preprocess.validate_device_wires, self.wires, name=self.name)
        program.add_transform(qml.defer_measurements, allow_postselect=False)
        program.add_transform(transforms.decompose)
        program.add_transform(transforms.split_batch_if_needed)
        program.add_transform(
            preprocess.validate_measurements, sample_measurements=_is_sampled, name=self.name
        )
        return program

    def execute(
        self, circuits: Sequence[Any], execution_config: ExecutionConfig | None = None
    ) -> tuple[Any, ...]:
        with qml.QueuingManager.stop_recording():
            tapes, combine = split_by_basis(tuple(circuits))
            results = tuple(combine(self._run(tapes)))
        if execution_config is None or execution_config.gradient_method != "backprop":
            return results
        like = execution_config.interface.get_like()
        return results if like in (None, "numpy") else _in_interface(results, like)

    def _run(self, tapes: Sequence[Any]) -> tuple[Any, ...]:
        return run(tapes, Settings(self.wires, self._dtype, as_device(self._device), self._random))

    def compute_vjp(
        self,
        circuits: Sequence[Any],
        cotangents: Sequence[Any],
        execution_config: ExecutionConfig | None = None,
    ) -> tuple[Any, ...]:
        """For callers with NumPy tapes. A QNode gets the same products through its framework."""
        pairs = zip(circuits, cotangents, strict=True)
        return tuple(pullback_of(tape, self._run_raw)[0](cotangent) for tape, cotangent in pairs)

    def compute_derivatives(
        self, circuits: Sequence[Any], execution_config: ExecutionConfig | None = None
    ) -> tuple[Any, ...]:
        return tuple(jacobian_of(tape, self._run_raw) for tape in circuits)

    def _run_raw(self, tapes: Sequence[Any]) -> tuple[Any, ...]:
        """Preprocesses the tapes first, and lets autograd follow that too."""
        ready, combine = self.preprocess_transforms()(tuple(tapes))
        return tuple(combine(self._run(ready)))


def _is_sampled(mp: Any) -> bool:
    return isinstance(mp, SampleMeasurement) or is_shadow(mp)


def _in_interface(result: Any, like: str) -> Any:
    """A circuit of plain numbers still gives the arrays of the interface that its QNode names."""
    if isinstance(result, tuple):
        return tuple(_in_interface(each, like) for each in result)
    return qml.math.asarray(result, like=like) if is_plain(result) else result
