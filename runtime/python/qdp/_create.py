"""New buffers."""

from __future__ import annotations

import secrets
from collections.abc import Iterable

from qdp import _core
from qdp._buffer import Buffer, Data, as_buffer, as_shape, call
from qdp._columns import ColumnOrder
from qdp._common import dtype_name
from qdp._device import DeviceLike, StreamLike, as_stream, stream_handle
from qdp._device import device as as_device


def empty(
    shape: int | Iterable[int],
    *,
    dtype: object = "float64",
    device: DeviceLike = "cpu",
    pinned: bool = False,
    stream: StreamLike = None,
) -> Buffer:
    """A buffer of uninitialised values. `pinned` is page-locked host memory."""
    place = as_device(device)
    handle = stream_handle(stream, place)
    return Buffer(
        _core.buffer_empty(place._handle, dtype_name(dtype), as_shape(shape), pinned, handle)
    )


def zeros(
    shape: int | Iterable[int],
    *,
    dtype: object = "float64",
    device: DeviceLike = "cpu",
    pinned: bool = False,
    stream: StreamLike = None,
) -> Buffer:
    """A buffer of zeros."""
    result = empty(shape, dtype=dtype, device=device, pinned=pinned, stream=stream)
    _core.buffer_fill(result._live, 0, 0, stream_handle(stream, result.device))
    return result


def random(
    shape: int | Iterable[int],
    *,
    seed: int | None = None,
    low: float = 0,
    high: float = 1,
    dtype: object = "float64",
    device: DeviceLike = "cpu",
    pinned: bool = False,
    stream: StreamLike = None,
) -> Buffer:
    """Uniform values in [low, high). A seed gives the same ones on every device."""
    if seed is None:
        seed = secrets.randbits(64)
    result = empty(shape, dtype=dtype, device=device, pinned=pinned, stream=stream)
    _core.buffer_random(result._live, seed, low, high, stream_handle(stream, result.device))
    return result


def buffer(
    data: Data,
    *,
    dtype: object = None,
    device: DeviceLike = "cpu",
    pinned: bool = False,
    stream: StreamLike = None,
) -> Buffer:
    """A copy of an array or of nested lists. Lists of real numbers become float64."""
    source = as_buffer(data)
    if dtype is None:
        listed = isinstance(data, list | tuple) and not source.dtype.startswith("complex")
        dtype = "float64" if listed else source.dtype
    result = empty(source.shape, dtype=dtype, device=device, pinned=pinned, stream=stream)
    return result.copy_from(source, stream=stream)


def concat(parts: Iterable[Data], *, stream: StreamLike = None, out: Data = None) -> Buffer:
    """Joins the rows of several arrays, on the device of the first."""
    order = ColumnOrder("part")
    buffers = [order.rows(part, stream) for part in parts]
    if not buffers:
        raise ValueError("there is nothing to join")
    stream = as_stream(stream, buffers[0].device)
    return Buffer(
        _core.buffer_concat(tuple(part._live for part in buffers), *call(stream, out)), out
    )
