"""What is timed, and the input that every peer gets for it."""

from __future__ import annotations

import dataclasses
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# What a case times:
#   device        encoding data that is already on the device
#   call          the host's work to enqueue one small row
#   host          encoding from pageable memory
#   npy, parquet  encoding from a cached file
#   dlpack        a job from a file to a file
#   batches       many small uploads, one after another
#   gram          a Gram matrix from data on the device
#   fidelity      the same matrix from states on the device
#   step          a training step: a loss and all its gradients
#   svc, qsvc     fitting a classifier of scikit-learn or of Qiskit Machine Learning
#   features      a transformer's Bloch vectors
#   qnode*        a training step through PennyLane
#   the others    a measurement of states on the device
MEASUREMENTS = ("z", "bloch", "words", "probabilities", "sample")
MATRICES = ("gram", "fidelity")
FITS = ("svc", "qsvc")
STEPS = ("qnode", "qnode-templates")
SWITCHES = (*FITS, "features", *STEPS)
RESULTS = (*MATRICES, *MEASUREMENTS, "step", *SWITCHES)

PRODUCTS = ("angle", "phase", "dense-angle", "iqp-z")
CIRCUITS = ("qiskit.zz", "pennylane.iqp", "ry-ring")
DISTINCT_BATCHES = 8  # more than any cache holds; a "batches" case goes round them


@dataclasses.dataclass(frozen=True)
class Case:
    kind: str
    encoding: str
    qubits: int
    rows: int
    width: int
    input: str = "float32"
    batches: int = 1
    columns: int = 0
    """The rows of a Gram matrix's second set, or 0 for a set with itself."""
    dtype: str = "complex64"
    layers: int = 0

    @property
    def name(self) -> str:
        """Such as "device/iqp/12". Filters are matched against it."""
        if self.kind in RESULTS:
            sets = f"{self.rows}x{self.columns}" if self.columns else self.rows
            return f"{self.kind}/{self.dtype}/{self.qubits}/{sets}"
        narrow = self.encoding == "amplitude" and self.width < 1 << self.qubits
        size = f"{self.qubits}-from-{self.width}" if narrow else self.qubits
        return f"{self.kind}/{self.encoding}/{size}"


def _on_device(encoding: str, qubits: int, amplitudes: int) -> Case:
    widths = {
        "amplitude": 1 << qubits,
        "basis": 1,
        "dense-angle": 2 * qubits,
        "iqp": qubits * (qubits + 1) // 2,
    }
    rows, dtype = max(amplitudes >> qubits, 1), "int64" if encoding == "basis" else "float32"
    return Case("device", encoding, qubits, rows, widths.get(encoding, qubits), dtype)


def all_cases(gpu: bool, size: int, qubits: list[int] | None) -> list[Case]:
    """A large batch holds 2^size amplitudes."""
    amplitudes = 1 << size
    sizes = qubits or ([4, 8, 12, 16, 20, 24] if gpu else [12, 16])
    cases = [_on_device("amplitude", n, amplitudes) for n in sizes]
    if not qubits:
        cases.append(dataclasses.replace(_on_device("amplitude", 10, amplitudes), width=28 * 28))
    for encoding in ("basis", *PRODUCTS, "iqp"):
        cases += [_on_device(encoding, n, amplitudes) for n in sizes]
    for encoding in CIRCUITS:
        cases += [_on_device(encoding, n, amplitudes) for n in qubits or [12, 16]]

    wide = _on_device("amplitude", 16, amplitudes)
    cases.append(Case("call", "amplitude", 4, 1, 16))
    if gpu:
        cases.append(dataclasses.replace(wide, kind="host"))
    cases.append(dataclasses.replace(wide, kind="npy"))
    cases.append(dataclasses.replace(wide, kind="parquet", rows=math.ceil(wide.rows / 8)))
    cases.append(dataclasses.replace(wide, kind="dlpack", rows=math.ceil(wide.rows / 8)))
    # At a GPU's default size this is the load that Mahout quotes: 200 batches of 64.
    cases.append(Case("batches", "amplitude", 16, 64, 1 << 16, "float64", 200 << size >> 28 or 1))
    return cases


class Inputs:
    """Seeded input in files, which the peers' processes map or read."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _shape(self, case: Case) -> tuple[int, int]:
        return case.rows * min(case.batches, DISTINCT_BATCHES) + case.columns, case.width

    def _values_path(self, case: Case) -> Path:
        high = case.qubits if case.encoding == "basis" else "pi"
        return self.folder / f"{math.prod(self._shape(case))}-{case.input}-{high}.npy"

    def source(self, case: Case, dtype: str) -> Path:
        """The input file of a case that reads one. It is written when it is first asked for."""
        path = self.folder / f"{case.kind}-{dtype}.{'parquet' if case.kind == 'parquet' else 'npy'}"
        if not path.exists():
            save = _save_parquet if case.kind == "parquet" else np.save
            save(path, self.rows(case).astype(dtype, copy=False))
        return path

    def rows(self, case: Case) -> NDArray[Any]:
        values: NDArray[Any] = np.load(self._values_path(case), mmap_mode="c")
        return np.asarray(values).reshape(self._shape(case))

    def prepare(self, case: Case) -> None:
        if not self._values_path(case).exists():
            np.save(self._values_path(case), _random_values(case, math.prod(self._shape(case))))


def _random_values(case: Case, count: int) -> NDArray[Any]:
    generator = np.random.default_rng(1)
    if case.encoding == "basis":
        return generator.integers(1 << case.qubits, size=count)
    values = generator.random(count, dtype=np.float32).astype(case.input, copy=False)
    values *= math.pi
    return values


def _save_parquet(path: Path, rows: NDArray[Any]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pa.table({"x": pa.FixedSizeListArray.from_arrays(rows.reshape(-1), rows.shape[1])})
    pq.write_table(table, path, row_group_size=32, use_dictionary=False)
