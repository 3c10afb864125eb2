"""Buffers, and their exchange with other libraries through DLPack."""

from __future__ import annotations

import array
import functools
import json
import operator
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

from qdp import _core
from qdp._common import Resource, dtype_name
from qdp._device import (
    Device,
    DeviceLike,
    Stream,
    StreamLike,
    as_stream,
    gpu,
    own_stream,
    stream_handle,
)
from qdp._device import device as as_device
from qdp._libraries import (
    DL_CPU,
    DL_CUDA,
    LEGACY_STREAM,
    PER_THREAD_STREAM,
    UNORDERED,
    Library,
    StreamLibrary,
    library_of,
    owner_of_stream,
)

if TYPE_CHECKING:
    from numpy.typing import NDArray

# A Buffer, any producer of DLPack tensors, or whatever NumPy reads as an array of numbers.
Data: TypeAlias = Any


class Buffer(Resource["_core.Buffer"]):
    """A strided view of memory on one device, which orders its own use between streams.

    With a `stream`, a method only enqueues its work. Without, it returns when the result is ready.
    """

    __slots__ = ("_layout", "_write_hook")

    def __init__(self, handle: _core.Buffer, alias: Data = None) -> None:
        """`alias` is the buffer or the array whose memory this is, where the caller knows one."""
        self._handle = handle
        self._layout = _core.buffer_layout(handle)
        self._write_hook: Callable[[], None] | None = None
        if isinstance(alias, Buffer):
            self._write_hook = alias._write_hook
        elif alias is not None:
            self._write_hook = library_of(alias).write_hook(alias)

    def _for_writing(self) -> _core.Buffer:
        """The handle. A library that lent the memory is told of the write."""
        if self._write_hook is not None:
            self._write_hook()
        return self._live

    def close(self) -> None:
        """The same as `free`."""
        self._handle = self._write_hook = None

    @property
    def device(self) -> Device:
        return as_device(self._layout[0])

    @property
    def pointer(self) -> int:
        """The address of the first element. Call `wait` before the host reads from it."""
        return _core.buffer_layout(self._live)[1]

    @property
    def dtype(self) -> str:
        """NumPy's name for the type of the elements."""
        return self._layout[2]

    @property
    def shape(self) -> tuple[int, ...]:
        return self._layout[3]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements."""
        return self._layout[4]

    @property
    def nbytes(self) -> int:
        return self._layout[5]

    @property
    def pinned(self) -> bool:
        return self._layout[6]

    @property
    def read_only(self) -> bool:
        return self._layout[7]

    @property
    def meta(self) -> dict[str, Any] | None:
        """What the buffer holds. For states: the encoder's spec, with `qubits` and `order`."""
        text = _core.buffer_meta(self._live)
        return None if text is None else dict(json.loads(text))

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        state = "freed" if self._handle is None else f"on {self.device}"
        return f"<qdp.Buffer {list(self.shape)} {self.dtype} {state}>"

    def __str__(self) -> str:
        """The corner values, or for states their largest amplitudes. It waits for pending work."""
        return repr(self) if self._handle is None else _core.buffer_text(self._live)

    # Views

    def rows(self, start: int, stop: int) -> Buffer:
        """A view of the rows from `start` up to, but not including, `stop`."""
        _check_range("rows", start, stop, len(self))
        return Buffer(_core.buffer_rows(self._live, start, stop - start), self)

    def columns(self, start: int, stop: int) -> Buffer:
        """A view of the columns from `start` up to, but not including, `stop`."""
        if self.ndim < 2:
            raise IndexError("a buffer with one axis has no columns")
        _check_range("columns", start, stop, self.shape[1])
        return Buffer(_core.buffer_columns(self._live, start, stop - start), self)

    def __getitem__(self, index: slice | tuple[slice, slice]) -> Buffer:
        """`b[2:5]` and `b[:, :4]` are views, as from `rows` and `columns`."""
        parts = index if isinstance(index, tuple) else (index,)
        if len(parts) > min(self.ndim, 2) or not all(
            isinstance(part, slice) and part.step in (None, 1) for part in parts
        ):
            raise TypeError(
                "a buffer takes a slice of rows and one of columns, with no step; "
                "use take() for a list of rows, get() for one value, or numpy()"
            )
        view = self
        for part, size, cut in zip(parts, self.shape, (Buffer.rows, Buffer.columns), strict=False):
            start, stop, _ = part.indices(size)
            view = cut(view, start, max(start, stop))
        return view

    def reshape(self, shape: int | Iterable[int], *more: int) -> Buffer:
        """A view in another shape. One size may be -1."""
        return Buffer(_core.buffer_reshape(self._live, as_shape(shape) + more), self)

    # Copies

    def to(
        self,
        device: DeviceLike,
        *,
        dtype: object = None,
        stream: StreamLike = None,
        out: Data = None,
    ) -> Buffer:
        """A compact copy on a device."""
        target = as_device(device)
        stream = as_stream(stream, self.device if target.index is None else target)
        name = self.dtype if dtype is None else dtype_name(dtype)
        return Buffer(_core.buffer_to(self._live, target._handle, name, *call(stream, out)), out)

    def astype(self, dtype: object, *, stream: StreamLike = None, out: Data = None) -> Buffer:
        """A compact copy with elements of another type."""
        return self.to(self.device, dtype=dtype, stream=stream, out=out)

    def copy_from(self, data: Data, *, stream: StreamLike = None) -> Buffer:
        """Overwrites the values with those of `data`, of the same shape, and returns the buffer."""
        if self.device.index is not None:
            stream = as_stream(stream, self.device)
        source = as_buffer(data, stream)
        _core.buffer_copy(self._for_writing(), source._live, stream_handle(stream, source.device))
        return self

    def take(self, rows: Iterable[int], *, stream: StreamLike = None, out: Data = None) -> Buffer:
        """A copy of the listed rows, or of those where a mask of booleans is true."""
        given = rows.tolist() if hasattr(rows, "tolist") else rows
        if isinstance(given, int):
            raise TypeError(f"`rows` must list the rows to take, such as [{given!r}]")
        listed = list(given)
        count = len(self)
        if listed and all(type(row).__name__ in ("bool", "bool_") for row in listed):
            if len(listed) != count:
                raise IndexError(f"a mask of {len(listed)} values for {count} rows")
            listed = [row for row, wanted in enumerate(listed) if wanted]
        try:
            listed = list(map(operator.index, listed))
        except TypeError as error:
            raise TypeError(f"`rows` must be a flat list of whole numbers: {error}") from None
        lowest, highest = min(listed, default=0), max(listed, default=-1)
        if lowest < -count or highest >= count:
            row = next(row for row in listed if not -count <= row < count)
            raise IndexError(f"index {row} is outside a buffer of {count} rows")
        if lowest < 0:
            listed = [row % count for row in listed]
        packed = array.array("q", listed).tobytes()
        stream = as_stream(stream, self.device)
        return Buffer(_core.buffer_take(self._live, packed, *call(stream, out)), out)

    # Host access. It waits for pending work, and raises DataError if that work met a bad row.

    def wait(self) -> Buffer:
        """Waits for all pending work on the buffer, and returns it."""
        _core.buffer_wait(self._live)
        return self

    def bad_rows(self) -> list[int]:
        """The rows that an encoder with `bad_rows="nan"` filled with NaN."""
        return list(_core.buffer_bad_rows(self._live))

    def numpy(self) -> NDArray[Any]:
        """The values as a NumPy array: a view of host memory, a copy of a GPU's."""
        import numpy

        if self.dtype == "bfloat16":  # which NumPy lacks
            return self.astype("float32").numpy()
        if self.dtype == "bool" and numpy.lib.NumpyVersion(numpy.__version__) < "1.25.0":
            return self.astype("uint8").numpy().view(bool)  # its from_dlpack takes no booleans
        host = self.wait() if self.device.index is None else self.to("cpu")
        return numpy.from_dlpack(host)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        values = self.numpy()
        converted = values.astype(dtype or values.dtype, copy=bool(copy))
        if copy is False and (converted is not values or self.device.index is not None):
            raise ValueError(f"{self!r} cannot become this NumPy array without a copy")
        return converted

    def tolist(self) -> list[Any]:
        """The values as nested lists."""
        return list(self.numpy().tolist())

    def get(self, *index: int) -> Any:
        """One value, with an index for each axis."""
        if len(index) != self.ndim:
            raise IndexError(f"{len(index)} indices for a buffer with {self.ndim} axes")
        # The view keeps the copy from the device small.
        starts = [range(size)[at] for at, size in zip(index[:2], self.shape, strict=False)]
        view = self.rows(starts[0], starts[0] + 1)
        if len(starts) == 2:
            view = view.columns(starts[1], starts[1] + 1)
        return view.numpy()[(0,) * len(starts) + index[2:]].item()

    def free(self) -> None:
        """Gives the memory up now. Its views and exports stay valid, and pending work goes on."""
        self.close()

    # DLPack

    def __dlpack_device__(self) -> tuple[int, int]:
        index = self.device.index
        return (DL_CPU, 0) if index is None else (DL_CUDA, index)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Exports the buffer as the array API standard lays down, any number of times.

        The consumer's `stream` waits for the values on the device; on a GPU the host never does.
        """
        place = self.device if dl_device is None else _device_of_dlpack(dl_device)
        consumer = _consumer_stream(stream, place)
        legacy = max_version is None or max_version[0] < 1
        needs_copy = place is not self.device or (legacy and self.read_only)
        if needs_copy and copy is False:
            why = "it is read-only" if place is self.device else f"it is not on {place}"
            raise BufferError(f"{self!r} cannot be exported without a copy: {why}")
        copied = needs_copy or bool(copy)
        buffer = self._copy_for_export(place, consumer) if copied else self
        if consumer is None:
            unordered = place.index is not None
            return _core.dlpack_export(buffer._live, None, unordered, legacy, copied, None)
        owner = owner_of_stream(place.index or 0, consumer.handle)
        return _core.dlpack_export(buffer._live, consumer._live, False, legacy, copied, owner)

    def _copy_for_export(self, place: Device, consumer: Stream | None) -> Buffer:
        if consumer is None and place.index is not None:
            return self.to(place)  # the consumer has no way to order itself after a copy of ours
        # The copy goes on a stream. Without one it would wait, and so raise for a bad row, which an
        # export must never do.
        return self.to(place, stream=consumer or own_stream(self.device))


def _check_range(what: str, start: int, stop: int, size: int) -> None:
    if not 0 <= start <= stop <= size:
        raise IndexError(f"{what} {start} up to {stop} are outside a buffer of {size} {what}")


def _device_of_dlpack(dl_device: tuple[int, int]) -> Device:
    kind, index = dl_device
    if (kind, index) == (DL_CPU, 0):
        return as_device("cpu")
    if kind == DL_CUDA and 0 <= index < _core.gpu_count():
        return gpu(index)
    raise BufferError(f"qdp cannot export to the DLPack device {(int(kind), index)}")


def _consumer_stream(stream: int | None, place: Device) -> Stream | None:
    """The stream that `__dlpack__` has to order, if any."""
    if stream is not None and (not isinstance(stream, int) or isinstance(stream, bool)):
        raise TypeError(f"`stream` must be an int or None, not a {type(stream).__name__}")
    if stream == UNORDERED:
        return None
    if place.index is None:
        if stream is not None:
            raise ValueError(f"`stream` must be None for host memory, not {stream}")
        return None
    if stream is not None and stream <= 0:
        raise ValueError(f"DLPack does not allow stream {stream}; the legacy default stream is 1")
    return place.wrap_stream(stream or LEGACY_STREAM)


def as_shape(shape: int | Iterable[int]) -> tuple[int, ...]:
    return tuple(shape) if isinstance(shape, Iterable) else (shape,)


@functools.cache
def _legacy_stream(place: Device) -> Stream:
    """Most arrays come on this stream, and wrapping it takes as long as the rest of an import."""
    return place.wrap_stream(LEGACY_STREAM)


def import_array(library: Library, array: Any, stream: StreamLike = None) -> Buffer:
    """Shares an array's memory, ordered after its library's pending work with no host wait."""
    index = library.gpu_index(array)
    if index is None:
        return Buffer(_core.dlpack_import(library.capsule(array, None), None))
    place = gpu(index)
    stream = as_stream(stream, place)
    # The buffer remembers the stream on which it is ready. Other streams that use it wait for that.
    if isinstance(library, StreamLibrary):
        current = library.current_stream(index) or LEGACY_STREAM
        if stream is None or stream.device is not place or stream.handle != current:
            stream = (
                _legacy_stream(place) if current == LEGACY_STREAM else place.wrap_stream(current)
            )
        return Buffer(_core.buffer_wrap(library.layout(array), stream._live, library.owner(array)))
    if stream is None or stream.device is not place or not _can_be_handed_over(stream):
        stream = own_stream(place)
    return Buffer(_core.dlpack_import(library.capsule(array, stream.handle), stream._live))


def _can_be_handed_over(stream: Stream) -> bool:
    # Not every producer takes the per-thread stream, and a capture cannot wait for outside work.
    return stream.handle != PER_THREAD_STREAM and not stream.capturing()


def as_buffer(data: Data, stream: StreamLike = None) -> Buffer:
    """`data` as a Buffer to read from, with no copy where its layout allows."""
    if isinstance(data, Buffer):
        return data
    library = library_of(data)
    return import_array(library, library.prepare(data), stream)


def weights_of(weights: Data, stream: StreamLike) -> Buffer | None:
    return None if weights is None else as_buffer(weights, stream)


def handle_of(buffer: Buffer | None) -> _core.Buffer | None:
    return None if buffer is None else buffer._live


def call(stream: Stream | None, out: Data) -> tuple[_core.Stream | None, _core.Buffer | None]:
    """The `stream` and `out` of a call, in the form that the C extension takes."""
    if out is not None and not isinstance(out, Buffer):
        library = library_of(out)
        library.check_writable(out)
        array, out = out, import_array(library, out, stream)
        out._write_hook = library.write_hook(array)
    return None if stream is None else stream._live, None if out is None else out._for_writing()


def from_dlpack(tensor: Any, *, stream: StreamLike = None) -> Buffer:
    """A buffer that shares the memory of any object with `__dlpack__`, or of a DLPack capsule.

    The host does not wait: the producer is handed `stream` or one of qdp's, and the arrays of torch
    and CuPy are taken on their current stream. A bare capsule must be ready on `stream`, or now.
    """
    if isinstance(tensor, Buffer):
        return tensor.rows(0, len(tensor))
    if hasattr(tensor, "__dlpack__"):
        return Buffer(as_buffer(tensor, stream)._live, tensor)
    if stream is not None:
        stream = stream_handle(stream, as_device())
    return Buffer(_core.dlpack_import(tensor, stream))
