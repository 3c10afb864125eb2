"""Devices, streams, events and graphs."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Callable
from typing import Any, TypeAlias

from qdp import _core
from qdp._common import Resource

# A Device, a name such as "cuda:1", or a torch.device.
DeviceLike: TypeAlias = Any
# A Stream, a stream of torch or CuPy, any object with `__cuda_stream__`, or a cudaStream_t.
StreamLike: TypeAlias = Any


class Device:
    """The CPU or one GPU. There is one object for each, which `qdp.device` gives."""

    __slots__ = ("_handle", "index", "model", "name")

    def __init__(self, handle: _core.Device, name: str, model: str, index: int) -> None:
        self._handle = handle
        self.name = name
        self.model = model
        self.index = index if index >= 0 else None  # of the GPU

    def stream(self, priority: int = 0) -> Stream:
        """A new stream. As in CUDA, a lower priority runs sooner."""
        return Stream(self, *_core.stream_open(self._handle, priority))

    def wrap_stream(self, stream: StreamLike) -> Stream:
        """Borrows another library's stream, or a raw handle. Its owner must keep it open."""
        handle = _handle_of(stream)
        if handle < 0:
            raise ValueError(f"{handle} is not the handle of a stream")
        return Stream(self, *_core.stream_wrap(self._handle, handle), owner=stream)

    def event(self, timing: bool = False) -> Event:
        """A new event. `Event.elapsed` needs `timing`."""
        return Event(_core.event_open(self._handle, timing))

    def synchronize(self) -> None:
        """Waits for all work on the device, and raises a bad row that nobody has seen."""
        _core.device_synchronize(self._handle)

    def trim(self) -> None:
        """Waits for all work on the device, and gives cached memory back to the system."""
        _core.device_trim(self._handle)

    def set_memory_limit(self, limit: int | None) -> None:
        """Caps the bytes that qdp may hold on the device. None or 0 lifts the cap."""
        _core.device_set_memory_limit(self._handle, limit or 0)

    def stats(self) -> dict[str, int]:
        """`live_bytes`, `peak_bytes`, `free_bytes`, `live_streams`, `events_created` and more."""
        return _core.device_stats(self._handle)

    def __reduce__(self) -> tuple[Callable[[str], Device], tuple[str]]:
        return device, (self.name,)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<qdp.Device {self.name}: {self.model}>"


class Stream(Resource["_core.Stream"]):
    """An ordered queue of work on one device."""

    __slots__ = ("_owner", "device", "handle")

    def __init__(
        self, device: Device, handle: int, stream: _core.Stream, owner: object = None
    ) -> None:
        super().__init__(stream)
        self.device = device
        self.handle = handle  # the cudaStream_t, on a GPU
        self._owner = owner

    def wait(self, other: Event | StreamLike) -> None:
        """Makes later work here wait, on the device, for an event or another stream's work."""
        if isinstance(other, Event):
            _core.stream_wait_event(self._live, other._live)
        else:
            stream = other if isinstance(other, Stream) else self.device.wrap_stream(other)
            _core.stream_wait_stream(self._live, stream._live)

    def record(self, event: Event | None = None) -> Event:
        """Marks the work so far with the event, or with a new one, and returns it."""
        event = event or self.device.event()
        _core.stream_record(self._live, event._live)
        return event

    def done(self) -> bool:
        """Whether all work so far has run."""
        return _core.stream_done(self._live)

    def synchronize(self) -> None:
        """Waits for the work so far, and raises a bad row of it that nobody has seen."""
        _core.stream_synchronize(self._live)

    def delay(self, milliseconds: float) -> None:
        """Keeps the stream busy for a while, to test that code is ordered."""
        _core.stream_delay(self._live, milliseconds)

    def capturing(self) -> bool:
        """Whether a graph, qdp's or the owner's, is being captured from the stream."""
        return _core.stream_capturing(self._live)

    def capture(self, function: Callable[[], object]) -> Graph:
        """Records the work that `function` gives to this stream, and runs none of it."""
        stream = self._live
        _core.capture_begin(stream)
        try:
            function()
        except BaseException:
            _core.capture_abandon(stream)
            raise
        return Graph(self.device, _core.capture_end(stream))

    def __cuda_stream__(self) -> tuple[int, int]:
        if self.device.index is None or self._handle is None:
            raise TypeError("only an open stream of a GPU is a CUDA stream")
        return 0, self.handle

    def __repr__(self) -> str:
        return f"<qdp.Stream {self.handle:#x} on {self.device}>"


class Event(Resource["_core.Event"]):
    """A point in a stream's work. One that was never recorded counts as done."""

    __slots__ = ()

    def done(self) -> bool:
        """Whether the work before the event has run."""
        return _core.event_done(self._live)

    def synchronize(self) -> None:
        """Waits for the work before the event."""
        _core.event_synchronize(self._live)

    def elapsed(self, later: Event) -> float:
        """Waits for both timing events, and gives the milliseconds between them."""
        return _core.event_elapsed(self._live, later._live)


class Graph(Resource["_core.Graph"]):
    """Captured work. It keeps alive every buffer and encoder that it touches."""

    __slots__ = ("device",)

    def __init__(self, device: Device, graph: _core.Graph) -> None:
        super().__init__(graph)
        self.device = device

    def launch(self, stream: StreamLike = None) -> None:
        """Enqueues the work, by default on the stream that it was captured from."""
        _core.graph_launch(self._live, stream_handle(stream, self.device))


_devices: dict[str, Device] = {}


def device(name: DeviceLike = None) -> Device:
    """The device "cpu", "cuda" or "cuda:N".

    With no name it is $QDP_DEVICE, else the first GPU, else the CPU.
    """
    if isinstance(name, Device):
        return name
    text = None if name is None else str(name)
    if text in _devices:
        return _devices[text]
    opened = Device(*_core.device_open(text))
    return _devices.setdefault(opened.name, opened)


def devices() -> list[Device]:
    """The CPU, then every GPU."""
    return [device("cpu"), *map(gpu, range(_core.gpu_count()))]


@functools.cache
def gpu(index: int) -> Device:
    return device(f"cuda:{index}")


def _handle_of(stream: StreamLike) -> int:
    if isinstance(stream, Stream):
        return stream.handle
    if isinstance(stream, int) and not isinstance(stream, bool):
        return stream
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    for attribute in ("cuda_stream", "ptr"):  # torch and CuPy before they had the protocol
        if hasattr(stream, attribute):
            return int(getattr(stream, attribute))
    raise TypeError(f"expected a stream, got a {type(stream).__name__}")


def as_stream(stream: StreamLike, place: Device) -> Stream | None:
    """A Stream or None. Another library's stream is taken to be on `place`."""
    if stream is None or isinstance(stream, Stream):
        return stream
    return place.wrap_stream(stream)


def stream_handle(stream: StreamLike, place: Device) -> _core.Stream | None:
    """`as_stream`, in the form that the C extension takes."""
    stream = as_stream(stream, place)
    return None if stream is None else stream._live


class _ThreadStreams(threading.local):
    def __init__(self) -> None:
        self.of: dict[Device, Stream] = {}


_thread_streams = _ThreadStreams()


def own_stream(place: Device) -> Stream:
    """This thread's own stream, for when neither the caller nor the data brings one."""
    streams = _thread_streams.of
    if place not in streams:
        streams[place] = place.stream()
    return streams[place]


os.register_at_fork(after_in_child=lambda: _thread_streams.of.clear())
