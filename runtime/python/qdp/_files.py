"""Reading and writing files."""

from __future__ import annotations

import functools
import json
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, overload

from qdp import _core
from qdp._buffer import Buffer, Data, as_buffer
from qdp._columns import ColumnOrder
from qdp._common import Path, Resource, printable, to_json, warn_of_guess
from qdp._device import StreamLike, stream_handle
from qdp._open_options import Label, OpenOptions, ReadOptions
from qdp._options import read_options

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Unpack


def label_array(labels: _core.Labels | None) -> NDArray[Any] | None:
    if labels is None:
        return None
    import numpy

    dtype, values = labels
    if isinstance(values, list):
        return numpy.array(values, dtype=str)
    return numpy.frombuffer(values, dtype)


class Source(Resource["_core.Source"]):
    """Rows in a file, a directory, a glob or a bucket. Each reader starts at the first row."""

    __slots__ = (
        "_lock",
        "_options",
        "_repeatable",
        "columns",
        "dtype",
        "format",
        "labelled",
        "meta",
        "notes",
        "path",
        "shape",
    )

    def __init__(self, path: Path, **options: Unpack[OpenOptions]) -> None:
        super().__init__(_core.source_open(os.fsencode(path), read_options("source", options)))
        self._lock = threading.Lock()
        self.path = os.fspath(path)
        self.format, self.dtype, shape, self.labelled, self._repeatable, names, meta, _ = (
            _core.source_describe(self._live)
        )
        # The number of rows is None where the format does not state it.
        self.shape = (None if shape[0] < 0 else shape[0], *shape[1:])
        self.columns: list[str] | None = None if names is None else json.loads(names)
        self.meta: dict[str, Any] | None = None if meta is None else json.loads(meta)
        self.notes: list[str] = []  # what was guessed
        self._options = options
        self._take_notes(self._live)

    def _take_notes(self, reader: _core.Source) -> None:
        for note in (_core.source_describe(reader)[-1] or "").splitlines():
            if note not in self.notes:
                self.notes.append(note)
                warn_of_guess(f"{self.path}: {note}")

    def _read(self, reader: _core.Source, most: int) -> tuple[Buffer, NDArray[Any] | None]:
        handle, labels = _core.source_load(reader, most)
        self._take_notes(reader)  # reading may add to them
        return Buffer(handle), label_array(labels)

    def __reduce__(self) -> tuple[Callable[[], Source], tuple[()]]:
        return functools.partial(Source, self.path, **self._options), ()

    def _reader(self) -> _core.Source:
        """A handle at the first row, for one reader alone."""
        with self._lock:
            if self._repeatable:
                return _core.source_reopen(self._live)
            if self._handle is None:
                raise ValueError(f"{printable(self.path)} can be read only once")
            handle, self._handle = self._handle, None
            return handle

    def chunks(self, rows: int) -> Iterator[tuple[Buffer, NDArray[Any] | None]]:
        """Yields host buffers of up to `rows` rows, each with its labels or None."""
        if rows < 1:
            raise ValueError(f"a chunk has at least 1 row, not {rows}")
        return self._chunks(self._reader(), rows)

    def _chunks(
        self, reader: _core.Source, rows: int
    ) -> Iterator[tuple[Buffer, NDArray[Any] | None]]:
        while True:
            chunk, labels = self._read(reader, rows)
            if len(chunk) == 0:
                return
            yield chunk, labels

    def __repr__(self) -> str:
        shape = ", ".join("?" if size is None else str(size) for size in self.shape)
        return f"<qdp.Source {printable(self.path)}: {self.format}, [{shape}] {self.dtype}>"


def open(path: Path, **options: Unpack[OpenOptions]) -> Source:
    """Opens data for `chunks`, `batches`, `run` or `scaler`. It is read as it is used."""
    return Source(path, **options)


@overload
def load(path: Path, *, label: None = None, **options: Unpack[ReadOptions]) -> Buffer: ...
@overload
def load(
    path: Path, *, label: Label, **options: Unpack[ReadOptions]
) -> tuple[Buffer, NDArray[Any]]: ...
def load(path: Path, **options: Any) -> object:
    """The whole array as a writable host Buffer; with `label`, a pair of it and the labels."""
    source = Source(path, **options)
    rows, labels = source._read(source._live, -1)
    return rows if labels is None else (rows, labels)


def inspect(path: Path, *, verify: bool = False, **options: Unpack[OpenOptions]) -> dict[str, Any]:
    """Describes a file. With `verify` it reads every byte, and checks what checksums there are."""
    values = read_options("source", options)
    return dict(json.loads(_core.inspect(os.fsencode(path), values, verify)))


def save(path: Path, data: Data, *, format: str | None = None) -> None:
    """Writes an array from any device. The format goes by the name; the file appears when whole."""
    _core.save(os.fsencode(path), format, as_buffer(data)._live)


class Writer(Resource["_core.Writer"]):
    """Writes rows in the background. The file appears on `close`, or at the end of a `with`."""

    __slots__ = ("_lock", "_order")

    def __init__(self, path: Path, *, meta: Mapping[str, Any] | None = None) -> None:
        text = None if meta is None else to_json(dict(meta))
        super().__init__(_core.writer_open(os.fsencode(path), text))
        self._lock = threading.Lock()
        self._order = ColumnOrder("append")

    def append(self, data: Data, *, stream: StreamLike = None) -> None:
        """Adds rows. The array may be reused at once."""
        with self._lock:
            rows = self._order.rows(data, stream)
            _core.writer_append(self._live, rows._live, stream_handle(stream, rows.device))
        if rows is not data:
            rows.wait()  # another library's next write is not ordered after qdp's read

    def close(self) -> None:
        """Waits for the writes, and gives the file its name. Harmless twice."""
        with self._lock:
            handle, self._handle = self._handle, None
        if handle is not None:
            _core.writer_commit(handle)

    def abort(self) -> None:
        """Ends without a file. An earlier file of the name stays as it was."""
        super().close()

    def __exit__(self, *exception: object) -> None:
        if exception[0] is None:
            self.close()
        else:
            self.abort()


def writer(path: Path, *, meta: Mapping[str, Any] | None = None) -> Writer:
    """A Writer. The file's metadata is `meta`, or else what all its buffers share."""
    return Writer(path, meta=meta)
