"""An encoder's methods that measure straight from data. Results come back as those of states do.

`weights` and `pullback` are as in `Encoder.encode`. `method` is "states", "chain" for a matrix
product, or "auto" for the cheaper of the two, which `Encoder.explain` names.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from qdp import _core
from qdp._buffer import Buffer, Data, call, handle_of, weights_of
from qdp._columns import as_features
from qdp._common import warn
from qdp._device import Device, StreamLike, as_stream
from qdp._libraries import refuse_shot_gradient
from qdp._measure import same_kind
from qdp._measurements import BLOCH, SAMPLE, Measurement, Method, of_qubits, of_words
from qdp._pullback import with_pullback
from qdp._results import framework_of
from qdp._words import Words

if TYPE_CHECKING:
    from qdp._encoder import Encoder


def place_for(encoder: Encoder, data: Data, rows: Buffer, stream: StreamLike) -> Device:
    """Another library's array is used on the GPU where it lies, as in `Encoder.__call__`."""
    in_place = rows.device.index is not None and not isinstance(data, Buffer) and stream is None
    return rows.device if in_place else encoder.device


def _measure(
    encoder: Encoder,
    data: Data,
    what: Measurement,
    weights: Data,
    stream: StreamLike,
    out: Data,
    pullback: bool = False,
) -> Any:
    if what.shots and what.kind != SAMPLE:
        refuse_shot_gradient(data, weights)
    rows, values = as_features(data, stream, named=False), weights_of(weights, stream)
    place = place_for(encoder, data, rows, stream)

    def forward() -> Any:
        inputs = handle_of(values), rows._live, what, *call(as_stream(stream, place), out)
        result = Buffer(_core.measure_data(encoder._recipe, place._handle, *inputs), out)
        return (
            result
            if stream is not None or out is not None
            else same_kind(result, data, rows.device)
        )

    if not pullback:
        return forward()
    request = encoder._recipe, place._handle, what, None
    return with_pullback(
        request, place, stream, (weights, data, None), (values, rows, None), forward
    )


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
    weights: Data = None,
    pullback: bool = False,
    method: Method = "auto",
) -> Any:
    """`qdp.expectation` of the rows' states, which are never all in memory at once."""
    if isinstance(words, Mapping):
        warn(
            "`words` is a mapping, so each key gives a column and the values are not used: for "
            "their weighted sum pass [words], and for the keys alone list(words)"
        )
    if (
        shots is stream is out is None
        and not pullback
        and (framework := framework_of(data, weights))
    ):
        return framework.run(self, "expectation", words, weights, data, None, method=method)
    what = of_words(words).with_shots(shots, seed, first, indices).by(method)
    return _measure(self, data, what, weights, stream, out, pullback)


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
    weights: Data = None,
    pullback: bool = False,
    method: Method = "auto",
) -> Any:
    """`qdp.bloch` of the rows' states, which are never all in memory at once."""
    if (
        shots is stream is out is None
        and not pullback
        and (framework := framework_of(data, weights))
    ):
        return framework.run(self, "bloch", None, weights, data, None, method=method)
    what = Measurement(BLOCH).with_shots(shots, seed, first, indices).by(method)
    return _measure(self, data, what, weights, stream, out, pullback)


def probabilities(
    self: Encoder,
    data: Data,
    qubits: Iterable[int] | None = None,
    *,
    stream: StreamLike = None,
    out: Data = None,
    weights: Data = None,
    pullback: bool = False,
    method: Method = "auto",
) -> Any:
    """`qdp.probabilities` of the rows' states, which are never all in memory at once."""
    if stream is out is None and not pullback and (framework := framework_of(data, weights)):
        return framework.run(self, "probabilities", qubits, weights, data, None, method=method)
    return _measure(self, data, of_qubits(qubits).by(method), weights, stream, out, pullback)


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
    weights: Data = None,
) -> Any:
    """`qdp.sample` of the rows' states, which are never all in memory at once."""
    what = Measurement(SAMPLE).with_shots(shots, seed, first, indices)
    return _measure(self, data, what, weights, stream, out)
