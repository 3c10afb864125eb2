"""An encoder's methods that measure straight from data. Results come back as those of states do."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from qdp import _core
from qdp._buffer import Buffer, Data, call
from qdp._columns import as_features
from qdp._common import warn
from qdp._device import Device, StreamLike, as_stream
from qdp._measure import same_kind
from qdp._measurements import BLOCH, SAMPLE, Measurement, of_qubits, of_words
from qdp._words import Words

if TYPE_CHECKING:
    from qdp._encoder import Encoder


def place_for(encoder: Encoder, data: Data, rows: Buffer, stream: StreamLike) -> Device:
    """Another library's array is used on the GPU where it lies, as in `Encoder.__call__`."""
    in_place = rows.device.index is not None and not isinstance(data, Buffer) and stream is None
    return rows.device if in_place else encoder.device


def _measure(encoder: Encoder, data: Data, what: Measurement, stream: StreamLike, out: Data) -> Any:
    rows = as_features(data, stream, named=False)
    place = place_for(encoder, data, rows, stream)
    stream_and_out = call(as_stream(stream, place), out)
    handle = _core.measure_data(encoder._recipe, place._handle, rows._live, what, *stream_and_out)
    result = Buffer(handle, out)
    return result if stream is not None or out is not None else same_kind(result, data, rows.device)


def expectation(
    self: Encoder,
    data: Data,
    words: Words,
    *,
    shots: int | None = None,
    seed: int | None = None,
    first: int = 0,
    indices: Iterable[int] | None = None,
    stream: StreamLike = None,
    out: Data = None,
) -> Any:
    """`qdp.expectation` of the rows' states, which are never all in memory at once."""
    if isinstance(words, Mapping):
        warn(
            "`words` is a mapping, so each key gives a column and the values are not used: for "
            "their weighted sum pass [words], and for the keys alone list(words)"
        )
    what = of_words(words).with_shots(shots, seed, first, indices)
    return _measure(self, data, what, stream, out)


def bloch(
    self: Encoder,
    data: Data,
    *,
    shots: int | None = None,
    seed: int | None = None,
    first: int = 0,
    indices: Iterable[int] | None = None,
    stream: StreamLike = None,
    out: Data = None,
) -> Any:
    """`qdp.bloch` of the rows' states, which are never all in memory at once."""
    what = Measurement(BLOCH).with_shots(shots, seed, first, indices)
    return _measure(self, data, what, stream, out)


def probabilities(
    self: Encoder,
    data: Data,
    qubits: Iterable[int] | None = None,
    *,
    stream: StreamLike = None,
    out: Data = None,
) -> Any:
    """`qdp.probabilities` of the rows' states, which are never all in memory at once."""
    return _measure(self, data, of_qubits(qubits), stream, out)


def sample(
    self: Encoder,
    data: Data,
    shots: int,
    *,
    seed: int | None = None,
    first: int = 0,
    indices: Iterable[int] | None = None,
    stream: StreamLike = None,
    out: Data = None,
) -> Any:
    """`qdp.sample` of the rows' states, which are never all in memory at once."""
    what = Measurement(SAMPLE).with_shots(shots, seed, first, indices)
    return _measure(self, data, what, stream, out)
