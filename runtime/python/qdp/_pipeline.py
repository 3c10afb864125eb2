"""Pipelines: from a source to states, a batch at a time, with the stages overlapping."""

from __future__ import annotations

import dataclasses
import functools
import json
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, cast, overload

from qdp import _core
from qdp._buffer import Buffer, Data, as_buffer
from qdp._columns import ColumnOrder, as_features
from qdp._common import Path, Resource
from qdp._device import Device, Stream
from qdp._encoder import Encoder, EncoderLike
from qdp._encoder import encoder as as_encoder
from qdp._files import Source, label_array
from qdp._options import check_names, declared, read_options
from qdp._scaler import Scale, Scaler

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack

# A Source, a path, an array, or an iterator or function that gives rows or (rows, labels). A
# function ends by giving None.
SourceLike: TypeAlias = Any


class BatchOptions(TypedDict, total=False):
    scale: Scale
    """A method or options to fit first, a fitted scaler, or a .dlpack file that holds one."""
    batch: int | None
    """Rows in a batch. Chosen if left out."""
    streams: int | None
    """Batches under way at once."""
    drop_last: bool
    shuffle: int | None
    """A seed. All rows are shuffled where the source has random access, and else windows."""
    shard: tuple[int, int] | bool | None
    """(index, count) takes a contiguous share of the rows. True follows mpirun or srun."""
    measure: str | Mapping[str, Any] | None
    """In place of the states: "bloch", {"expectation": words} or {"probabilities": qubits}."""


class RunOptions(BatchOptions, total=False):
    map: Callable[[Buffer, Batch], Data] | None
    """Gives a row to write for each row of the states."""
    map_ignore: list[str] | tuple[str, ...] | None
    """Variables of `map` that have no effect on its results, which `resume` does not compare."""
    output: Path | None
    labels: Path | None
    """Where to write the labels."""
    resume: bool
    checkpoint: float | None
    """Seconds between checkpoints, 0 for every batch. Chosen if left out."""


@dataclasses.dataclass(frozen=True)
class Batch:
    """Where a batch's rows come from."""

    first: int
    """The number of its first row in the whole source."""
    stream: Stream
    labels: NDArray[Any] | None
    bad_rows: list[int]
    """With bad_rows="nan", the source's rows that became NaN."""
    _rows: int = dataclasses.field(repr=False)
    _indices: bytearray | None = dataclasses.field(repr=False)

    @property
    def indices(self) -> NDArray[Any]:
        """The number of each row in the whole source."""
        import numpy

        if self._indices is None:
            return numpy.arange(self.first, self.first + self._rows)
        return numpy.frombuffer(self._indices, "int64")


@dataclasses.dataclass(frozen=True)
class Report:
    """What a job did. Printed, it shows where the time went."""

    device: Device
    rows: int
    seconds: float
    bad_rows: list[int]
    first: int
    """Where this shard starts in the whole job."""
    resumed_rows: int
    qubits: int
    batch: int
    streams: int
    output: str | None
    labels: str | None
    scaler: Scaler | None
    stages: dict[str, float]
    """How many seconds each was busy."""
    overlap: float
    """The seconds that the stages saved by running at once."""
    bound: str
    """The busiest stage."""
    input_bytes: float
    state_bytes: float
    output_bytes: float
    device_memory: float
    host_memory: float
    text: str = dataclasses.field(repr=False)

    def __str__(self) -> str:
        return self.text


def _producer(source: Iterator[Any] | Callable[[], Any]) -> Callable[[], object]:
    order = ColumnOrder("batch")

    def produce() -> tuple[_core.Buffer | None, list[Any]]:
        item = next(source, None) if isinstance(source, Iterator) else source()
        rows, labels = item if isinstance(item, tuple) else (item, None)
        if rows is None:
            return None, []
        if labels is None:
            labels = []
        listed = list(labels.tolist() if hasattr(labels, "tolist") else labels)
        return order.features(rows)._live, listed

    return produce


def _refuse_source_options(options: Mapping[str, Any]) -> None:
    for name in options.keys() & declared("source"):
        raise TypeError(f"`{name}` belongs to the source: give qdp.open(path, {name}=...)")


def _inputs(
    options: _core.Options, source: SourceLike, encoder: Encoder, scaled: bool
) -> tuple[_core.Inputs, Callable[[], object] | None]:
    """A job's handles, and the function that produces its rows if it has one."""
    encoding = encoder._recipe, encoder.device._handle
    if isinstance(source, str | os.PathLike):
        source = Source(source)
    if isinstance(source, Source):
        return (options, source._reader(), None, *encoding), None
    if isinstance(source, Iterator) or callable(source):
        return (options, None, None, *encoding), _producer(source)
    return (options, None, as_features(source, named=scaled)._live, *encoding), None


def _unpack(batch: _core.Batch, place: Device) -> tuple[Buffer, Batch]:
    handle, stream, first, indices, labels, bad_rows = batch
    states = Buffer(handle)
    return states, Batch(
        first, Stream(place, *stream), label_array(labels), list(bad_rows), len(states), indices
    )


class Batches(Resource["_core.Batches"]):
    """An iterator of (states, batch). It ends its pipeline when exhausted, closed or dropped."""

    __slots__ = ("_device", "_lock", "_produce", "_raised")

    def __init__(
        self, source: SourceLike, encoder: Encoder, options: _core.Options, scaled: bool
    ) -> None:
        inputs, self._produce = _inputs(options, source, encoder, scaled)
        self._raised: _core.Raised = [None]
        super().__init__(_core.batches_open(inputs, self._produce, self._raised))
        self._device = encoder.device
        self._lock = threading.Lock()

    def close(self) -> None:
        """Ends the pipeline now, and drops what was read ahead. Harmless twice."""
        super().close()
        self._produce = self._raised[0] = None

    def __iter__(self) -> Batches:
        return self

    def __next__(self) -> tuple[Buffer, Batch]:
        with self._lock:
            produce, handle, batch = self._produce, self._handle, None
            try:
                if handle is not None:
                    batch = _core.batches_next(handle, produce, self._raised)
            finally:
                del handle  # a traceback keeps this frame
                if batch is None:
                    self.close()
        if batch is None:
            raise StopIteration
        return _unpack(batch, self._device)


def batches(source: SourceLike, encoder: EncoderLike, **options: Unpack[BatchOptions]) -> Batches:
    """Yields (states, batch), with the next batches already on their way.

    The states are a Buffer on the encoder's device, and stay valid while they are referred to.
    """
    _refuse_source_options(options)
    scaled = options.get("scale") is not None
    return Batches(source, as_encoder(encoder), read_options("batches", options), scaled)


def _map(
    function: Callable[[Buffer, Batch], Data], place: Device, packed: _core.Batch
) -> _core.Buffer | None:
    states, batch = _unpack(packed, place)
    result = function(states, batch)
    return None if result is None else as_buffer(result, batch.stream)._live


def _run_job(source: SourceLike, spec: EncoderLike, options: RunOptions, dry: bool) -> Report:
    _refuse_source_options(options)
    follow_launcher = {"shard": _core.shards_by_default()} if options.get("shard") is None else {}
    checked = read_options("run", {**options, **follow_launcher}, others=["map", "map_ignore"])
    encoder, function = as_encoder(spec), options.get("map")
    place, map_batch = encoder.device, None
    identity: tuple[str | None, str | None] = None, None
    if function is not None:
        map_batch = functools.partial(_map, function, place)
        if not dry and (options.get("output") or options.get("labels")):
            from qdp._map_identity import identify  # it loads `inspect`, which is slow

            resumable = bool(options.get("resume")) or isinstance(
                source, str | os.PathLike | Source
            )
            identity = identify(function, options.get("map_ignore") or (), resumable)
    inputs, produce = _inputs(checked, source, encoder, options.get("scale") is not None)
    report = _core.run_job(inputs, produce, [None], map_batch, *identity, dry)
    report.update(
        bad_rows=list(report["bad_rows"]),
        stages=dict(report["stages"]),
        scaler=None if report["scaler"] is None else Scaler(report["scaler"]),
    )
    return Report(place, **report)


@overload
def run(source: SourceLike, encoder: EncoderLike, **options: Unpack[RunOptions]) -> Report: ...
@overload
def run(source: Path, *, args: list[str] | tuple[str, ...] = ()) -> Any: ...
def run(source: SourceLike, encoder: EncoderLike | None = None, **options: Any) -> Any:
    """Runs a whole job and gives its report; or, with no encoder, a Lua script or a YAML job.

    A script gets `args` as its arguments and runs with your full rights. What it returns comes
    back, as far as JSON can hold it. Under mpirun or srun a job takes this rank's share of the
    rows, unless `shard` is False.
    """
    is_script = isinstance(source, str | os.PathLike) and os.fspath(source).endswith(
        (".lua", ".yaml", ".yml")
    )
    if is_script == (encoder is not None):
        raise TypeError("run takes a source and an encoder, or a .lua or .yaml file and its `args`")
    if encoder is not None:
        return _run_job(source, encoder, cast(RunOptions, options), dry=False)
    check_names(options, ("args",))
    arguments = options.get("args", ())
    if isinstance(arguments, str):
        raise TypeError("`args` is a list of strings")
    if sys.stdout is not None:
        sys.stdout.flush()  # so that what the script prints comes after it
    texts = tuple(os.fsencode(str(argument)) for argument in arguments)
    return json.loads(_core.run_script(os.fsencode(source), texts))


def dry_run(source: SourceLike, encoder: EncoderLike, **options: Unpack[RunOptions]) -> Report:
    """Checks a job and reports its sizes, with nothing encoded or written."""
    return _run_job(source, encoder, options, dry=True)
