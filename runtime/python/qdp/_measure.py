"""Measurements of states.

Each gives the same kind of array as it was given, on the same device, and waits for it. With a
`stream` or an `out` it gives a Buffer instead, and with a `stream` it does not wait.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeAlias

from qdp import _core
from qdp._buffer import Buffer, Data, as_buffer, call
from qdp._common import brief
from qdp._device import Device, StreamLike, as_stream
from qdp._libraries import NumPy, library_of
from qdp._measurements import BLOCH, SAMPLE, Measurement, of_qubits, of_words
from qdp._words import Words

QubitOrder: TypeAlias = Literal["little", "big"] | None

_ORDERS = {None: 0, "little": 1, "big": 2}


def _order_code(order: QubitOrder) -> int:
    if order not in _ORDERS:
        raise ValueError(f"`order` is 'little' or 'big', not {brief(order)}")
    return _ORDERS[order]


def answer(
    data: Data,
    stream: StreamLike,
    out: Data,
    compute: Callable[[_core.Buffer, _core.Stream | None, _core.Buffer | None], _core.Buffer],
) -> Any:
    """What `compute` makes of `data`, on the data's device."""
    rows = as_buffer(data, stream)
    result = Buffer(compute(rows._live, *call(as_stream(stream, rows.device), out)), out)
    return result if stream is not None or out is not None else same_kind(result, data, rows.device)


def own_array(data: Data, shape: tuple[int, ...], dtype: str) -> Any:
    """An empty array of the same kind as `data` and beside it, or None if its library has none."""
    library = library_of(data)
    library.check_result(dtype)
    return library.empty(
        None if isinstance(library, NumPy) else library.prepare(data), shape, dtype
    )


def same_kind(result: Buffer, data: Data, device: Device) -> Any:
    """A result as the same kind of array as `data`, which lies on `device`."""
    if isinstance(data, Buffer):
        return result
    own = own_array(data, result.shape, result.dtype)
    if own is not None:
        result.to(device, out=own)
        return own
    library = library_of(data)
    return library.adopt(
        result if result.device is device else result.to(device), library.prepare(data)
    )


def _own_weights(states: Data) -> Any:
    """An array like `states` for all their probabilities, which spares a large copy, or None."""
    if isinstance(states, Buffer) or getattr(states, "ndim", 0) != 2:
        return None
    name = str(getattr(states, "dtype", "")).rpartition(".")[2]
    dtype = {"complex64": "float32", "complex128": "float64"}.get(name)
    return None if dtype is None else own_array(states, tuple(states.shape), dtype)


def _measure(
    states: Data, what: Measurement, order: QubitOrder, stream: StreamLike, out: Data
) -> Any:
    code = _order_code(order)
    return answer(states, stream, out, lambda s, q, o: _core.measure_states(s, what, code, q, o))


def expectation(
    states: Data,
    words: Words,
    *,
    order: QubitOrder = None,
    shots: int | None = None,
    seed: int | None = None,
    first: int = 0,
    indices: Iterable[int] | None = None,
    stream: StreamLike = None,
    out: Data = None,
) -> Any:
    """The [rows, words] expectations of Pauli words such as "Z0" and "X0 Z2".

    An item of `words` may be a weighted sum, such as [("Z0 Z1", 0.5), ("X2", -1)] or a Qiskit
    SparsePauliOp, which gives one column. With `shots`, each word is estimated from that many
    measurements, which are drawn as in `sample`. A Buffer from an encoder knows its `order`; any
    other array needs it.
    """
    what = of_words(words).with_shots(shots, seed, first, indices)
    return _measure(states, what, order, stream, out)


def bloch(
    states: Data,
    *,
    order: QubitOrder = None,
    shots: int | None = None,
    seed: int | None = None,
    first: int = 0,
    indices: Iterable[int] | None = None,
    stream: StreamLike = None,
    out: Data = None,
) -> Any:
    """Every qubit's X, Y and Z, as [rows, qubits, 3]. `shots` is as in `expectation`."""
    what = Measurement(BLOCH).with_shots(shots, seed, first, indices)
    return _measure(states, what, order, stream, out)


def probabilities(
    states: Data,
    qubits: Iterable[int] | None = None,
    *,
    order: QubitOrder = None,
    stream: StreamLike = None,
    out: Data = None,
) -> Any:
    """The probabilities of the qubits' values, the first one listed as the lowest bit.

    With no qubits named, that of each amplitude.
    """
    own = _own_weights(states) if qubits is stream is out is None else None
    result = _measure(states, of_qubits(qubits), order, stream, out if own is None else own)
    return result if own is None else own


def sample(
    states: Data,
    shots: int,
    *,
    seed: int | None = None,
    first: int = 0,
    indices: Iterable[int] | None = None,
    stream: StreamLike = None,
    out: Data = None,
) -> Any:
    """[rows, shots] indices of amplitudes, drawn from the seed, the row's number and the shot.

    Rows are numbered from `first`, or each by its entry in `indices`. With `batch.indices`, a job's
    samples do not depend on its batch size, shuffle or shards.
    """
    what = Measurement(SAMPLE).with_shots(shots, seed, first, indices)
    return _measure(states, what, None, stream, out)
