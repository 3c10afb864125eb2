"""Classical data to quantum state vectors, on a GPU or the CPU.

>>> encoder = qdp.Encoder("qiskit.zz", qubits=4, reps=2)
>>> states = encoder(x)  # NumPy, torch, CuPy or JAX in; the same kind out

Rows, columns and qubits count from 0. Error messages count rows and columns from 1.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from qdp._alignment import alignment
from qdp._buffer import Buffer, from_dlpack
from qdp._common import GuessWarning
from qdp._core import DataError, DeviceError
from qdp._core import version as __version__
from qdp._create import buffer, concat, empty, random, zeros
from qdp._device import Device, Event, Graph, Stream, device, devices
from qdp._encoder import Encoder, Estimate, encode, encoder, encodings
from qdp._files import Source, Writer, inspect, load, open, save, writer
from qdp._measure import bloch, expectation, probabilities, sample
from qdp._overlaps import GramReport, fidelity
from qdp._pipeline import Batch, Batches, Report, batches, dry_run, run
from qdp._pullback import Gradients, Pullback
from qdp._scaler import Scaler, scaler

if TYPE_CHECKING:
    from qdp import pennylane as pennylane
    from qdp import qiskit as qiskit
    from qdp import sklearn as sklearn
    from qdp import torch as torch

__all__ = [
    "Batch",
    "Batches",
    "Buffer",
    "DataError",
    "Device",
    "DeviceError",
    "Encoder",
    "Estimate",
    "Event",
    "Gradients",
    "GramReport",
    "Graph",
    "GuessWarning",
    "Pullback",
    "Report",
    "Scaler",
    "Source",
    "Stream",
    "Writer",
    "__version__",
    "alignment",
    "batches",
    "bloch",
    "buffer",
    "concat",
    "device",
    "devices",
    "dry_run",
    "empty",
    "encode",
    "encoder",
    "encodings",
    "expectation",
    "fidelity",
    "from_dlpack",
    "inspect",
    "load",
    "open",
    "probabilities",
    "random",
    "run",
    "sample",
    "save",
    "scaler",
    "writer",
    "zeros",
]


def _import_on_first_use(name: str) -> ModuleType:
    if name in ("pennylane", "qiskit", "sklearn", "torch"):
        return importlib.import_module(f"qdp.{name}")
    raise AttributeError(f"module 'qdp' has no attribute {name!r}")


if not TYPE_CHECKING:  # to a type checker, this would make every misspelt name valid
    __getattr__ = _import_on_first_use
