"""What differs between array libraries. None is imported here unless the caller has imported it.

NumPy is the one exception: it reads lists and data frames, and holds labels.
"""

from __future__ import annotations

import functools
import math
import numbers
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from qdp._common import brief
from qdp._frames import Frames, frames_of
from qdp._pages import LEAST_ELEMENTS, prefer_huge_pages

if TYPE_CHECKING:
    from qdp._core import Layout, Shape

# DLDeviceType
DL_CPU, DL_CUDA, DL_CUDA_HOST, DL_CUDA_MANAGED = 1, 2, 3, 13
# The values of `stream` in `__dlpack__` that are not handles.
UNORDERED, LEGACY_STREAM, PER_THREAD_STREAM = -1, 1, 2


class Library:
    """Any producer of DLPack tensors. Its results stay qdp's own buffers."""

    frames: Frames | None = None  # set where its arrays are data frames or series

    def prepare(self, array: Any) -> Any:
        """An array whose memory holds the values that `array` stands for."""
        return array

    def check_writable(self, array: Any) -> None:
        """Refuses an array that a result cannot be written to."""

    def write_hook(self, array: Any) -> Callable[[], None] | None:
        """What to call when qdp writes to the array's memory, if its library has to know."""
        return None

    def check_result(self, dtype: str) -> None:
        """Refuses a dtype that the library would not keep."""

    def gpu_index(self, array: Any) -> int | None:
        """The GPU that holds the array, or None for the host."""
        kind, index = array.__dlpack_device__()
        if kind in (DL_CPU, DL_CUDA_HOST):
            return None
        if kind in (DL_CUDA, DL_CUDA_MANAGED):
            return int(index)
        raise BufferError(f"qdp reads host and CUDA memory, not DLPack's device type {kind!r}")

    def capsule(self, array: Any, stream: int | None) -> object:
        """Exports the array, ready on `stream`: None for host memory."""
        try:
            return array.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # a producer from before DLPack 1.0
            return array.__dlpack__(stream=stream)

    def empty(self, like: Any, shape: Shape, dtype: str) -> Any:
        """Memory of the library's own beside `like`, or None if it has none to write to."""
        return None

    def adopt(self, buffer: Any, like: Any) -> Any:
        """Where `empty` gives None: a buffer beside `like` as the library's array, with no copy."""
        return buffer


class StreamLibrary(Library):
    """A library with a current stream, and an allocator that reuses memory in its order.

    Its GPU arrays are ready on that stream, so they are read by address. That is several times
    quicker than `__dlpack__`, in which CuPy 14 also gets negative strides wrong.
    """

    def current_stream(self, index: int) -> int:
        """The handle of the stream that the library works on."""
        raise NotImplementedError

    def address(self, array: Any) -> int:
        raise NotImplementedError

    def layout(self, array: Any) -> Layout:
        raise NotImplementedError

    def owner(self, array: Any) -> object:
        """What keeps the array's memory alive."""
        return array

    def lend(self, array: Any, index: int, stream: int) -> object:
        """Keeps the array's memory from reuse until the stream's work so far has run.

        Gives what qdp has to hold until then, or None if the allocator takes care of it.
        """
        return self.owner(array)


class NumPy(Library):
    """NumPy's arrays, and whatever it can read: lists and scalars."""

    def __init__(self) -> None:
        import numpy

        self.numpy = numpy

    def prepare(self, array: Any) -> Any:
        numpy = self.numpy
        if type(array) is not numpy.ndarray:
            array = self._read(array)
        dtype = array.dtype
        if dtype.kind not in "biufc" or not dtype.isnative or dtype.char in "gG":
            array = self._convert(array)
        if not array.flags.aligned or math.gcd(*array.strides) % array.itemsize:
            array = array.copy()  # a field of a record array: DLPack counts strides in elements
        return array if array.ndim else array.reshape(1)

    def _read(self, data: Any) -> Any:
        if hasattr(data, "toarray"):
            raise TypeError("a sparse matrix cannot be encoded; pass its toarray()")
        if hasattr(data, "filled") and self.numpy.ma.is_masked(data):
            return self.numpy.where(data.mask, self.numpy.nan, data.data)
        try:
            array = self.numpy.asarray(data)
        except ValueError:
            _name_the_fault(data)
            raise
        if array.dtype.kind in "US":  # one string in a list turns its numbers into text too
            _name_the_fault(data)
        return array

    def _convert(self, array: Any) -> Any:
        kind = array.dtype.kind
        if kind in "biufc" and array.dtype.char not in "gG":
            return array.astype(array.dtype.newbyteorder("="))
        if kind in "OUS":
            _name_the_fault(array.tolist())
        elif kind not in "fc" and array.dtype.name != "bfloat16":
            raise TypeError(f"expected numbers, got an array of {array.dtype}")
        complex_values = kind == "c" or (
            kind == "O" and any(isinstance(value, complex) for value in array.flat)
        )
        return array.astype("complex128" if complex_values else "float64")

    def check_writable(self, array: Any) -> None:
        if not isinstance(array, self.numpy.ndarray):
            raise TypeError(f"`out` must be an array or a buffer, not a {type(array).__name__}")
        if not array.flags.writeable:
            raise ValueError("`out` is read-only")

    def gpu_index(self, array: Any) -> None:
        return None

    def capsule(self, array: Any, stream: int | None) -> object:
        try:
            return super().capsule(array, stream)
        except (BufferError, TypeError):
            if not array.flags.writeable:  # before 2.1, NumPy exports nothing read-only
                return self.capsule(array.copy(), stream)
            if array.dtype != bool:  # and before 1.25, no booleans
                raise
            return array.view("uint8").__dlpack__()

    def empty(self, like: Any, shape: Shape, dtype: str) -> Any:
        return self.numpy.empty(shape, dtype)


class DataFrames(NumPy):
    """Data frames and series, which NumPy reads once their columns have been checked."""

    frames: Frames

    def __init__(self, frames: Frames) -> None:
        super().__init__()
        self.frames = frames

    def _read(self, data: Any) -> Any:
        vectors = self.frames.vectors(data)
        return super()._read(data) if vectors is None else vectors


class ArrowArray(Library):
    """A pyarrow array is a producer of DLPack tensors, but only of plain numbers."""

    def __init__(self, frames: Frames) -> None:
        self._reader = DataFrames(frames)

    def prepare(self, array: Any) -> Any:
        return self._reader.prepare(array)

    def capsule(self, array: Any, stream: int | None) -> object:
        return self._reader.capsule(array, stream)


def _is_row(value: object) -> bool:
    if isinstance(value, str | bytes):
        return False
    return isinstance(value, Sequence) or getattr(value, "ndim", 0) > 0


def _name_the_fault(data: Any) -> None:
    """Raises an error that names the first ragged row, or the first value that is no number."""
    if not _is_row(data):
        raise TypeError(f"expected an array or rows of numbers, got a {type(data).__name__}")
    if isinstance(data, tuple) and [getattr(part, "ndim", 0) for part in data] == [2, 1]:
        raise ValueError("this is a pair of rows and labels: write rows, labels = qdp.load(...)")
    rows = data if len(data) and _is_row(data[0]) else [data]
    for number, row in enumerate(rows, 1):
        if not _is_row(row):
            raise ValueError(f"row {number} is {brief(row)}, not a row of numbers")
        if len(row) != len(rows[0]):
            raise ValueError(f"row {number} has {len(row)} values, but row 1 has {len(rows[0])}")
        for column, value in enumerate(row, 1):
            if not isinstance(value, numbers.Number) and not _is_row(value):
                raise ValueError(f"row {number}, column {column} is {brief(value)}, not a number")


class Torch(StreamLibrary):
    def __init__(self) -> None:
        self.torch = torch = sys.modules["torch"]
        # The public way builds a Stream object, which takes as long as the launch itself.
        self._raw_stream = getattr(torch._C, "_cuda_getCurrentRawStream", None) or (
            lambda index: torch.cuda.current_stream(index).cuda_stream
        )
        self._streams: dict[tuple[int, int], Any] = {}
        self._names = {
            dtype: str(dtype).removeprefix("torch.")
            for dtype in vars(torch).values()
            if type(dtype) is torch.dtype
        }
        self._dtypes = {name: dtype for dtype, name in self._names.items()}

    def prepare(self, array: Any) -> Any:
        if array.requires_grad:
            if self.torch.is_grad_enabled():
                raise RuntimeError(NO_GRADIENTS)
            array = array.detach()
        if array.layout is not self.torch.strided:
            raise TypeError(
                f"a tensor of layout {array.layout} cannot be read; pass its to_dense()"
            )
        if array.is_conj() or array.is_neg():
            array = array.resolve_conj().resolve_neg()
        return array if array.ndim else array.reshape(1)

    def check_writable(self, array: Any) -> None:
        if array.requires_grad:
            raise RuntimeError(NO_GRADIENTS)
        if array.is_conj() or array.is_neg():
            raise ValueError("`out` cannot be a conjugated or negated view")

    def write_hook(self, array: Any) -> Callable[[], None]:
        return functools.partial(self._bump_version, array)

    def _bump_version(self, array: Any) -> None:
        """Makes `backward` raise if it needs the values that are being overwritten."""
        if not array.is_inference():  # such a tensor has no version
            self.torch.autograd.graph.increment_version(array)

    def gpu_index(self, array: Any) -> int | None:
        if array.is_cuda:
            return int(array.get_device())
        if array.is_cpu:
            return None
        raise BufferError(f"qdp reads host and CUDA memory, not a tensor on {array.device}")

    def current_stream(self, index: int) -> int:
        return int(self._raw_stream(index))

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def layout(self, array: Any) -> Layout:
        return array.data_ptr(), self._names[array.dtype], array.shape, array.stride()

    def owner(self, array: Any) -> object:
        return array.untyped_storage()  # the tensor itself could be given another storage

    def lend(self, array: Any, index: int, stream: int) -> None:
        known = self._streams.get((index, stream))
        if known is None:
            known = self._streams[index, stream] = self.torch.cuda.current_stream(index)
        array.record_stream(known)

    def empty(self, like: Any, shape: Shape, dtype: str) -> Any:
        result = like.new_empty(shape, dtype=self._dtypes[dtype])
        count = math.prod(shape)
        if count >= LEAST_ELEMENTS and result.is_cpu:
            prefer_huge_pages(result.data_ptr(), count * result.element_size())
        return result


NO_GRADIENTS = (
    "this call has no gradients, and a tensor requires one: pass x.detach() for each such tensor "
    "x, or call it under torch.no_grad(). An encoder's states, expectation, bloch, probabilities "
    "and gram have them by the data and the weights, if they are given no `stream`, `out`, "
    "`output`, `scale` or `pullback`"
)


def is_transformed(torch: Any, tensor: Any) -> bool:
    """Whether a transform of torch.func, or forward-mode differentiation, follows the tensor."""
    wrapped: bool = torch._C._functorch.is_functorch_wrapped_tensor(tensor)
    return wrapped or torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None


def is_making_fx(torch: Any) -> bool:
    """Whether `make_fx` is recording torch's operators."""
    if not torch._C._len_torch_dispatch_stack():
        return False
    return torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.PROXY) is not None


def refuse_shot_gradient(*arrays: Any) -> None:
    torch = sys.modules.get("torch")
    if (
        torch
        and torch.is_grad_enabled()
        and any(getattr(a, "requires_grad", False) for a in arrays)
    ):
        raise RuntimeError(
            "shot noise has no gradient: leave `shots` out, or call it under torch.no_grad()"
        )


def tracing_compiler() -> Any:
    """`torch.compiler` while it traces the caller, and else None."""
    compiler: Any = getattr(sys.modules.get("torch"), "compiler", None)
    tracing = hasattr(compiler, "is_dynamo_compiling") and compiler.is_dynamo_compiling()
    return compiler if tracing else None


class CuPy(StreamLibrary):
    def __init__(self) -> None:
        self.cupy = sys.modules["cupy"]

    def prepare(self, array: Any) -> Any:
        if not array.flags.c_contiguous and any(step % array.itemsize for step in array.strides):
            array = array.copy()  # qdp counts strides in elements
        return array if array.ndim else array.reshape(1)

    def gpu_index(self, array: Any) -> int:
        return int(array.data.device_id)

    def current_stream(self, index: int) -> int:
        return int(self.cupy.cuda.get_current_stream(index).ptr)

    def address(self, array: Any) -> int:
        return int(array.data.ptr)

    def layout(self, array: Any) -> Layout:
        size = array.itemsize
        strides = tuple([step // size for step in array.strides])
        return array.data.ptr, _dtype_name(array.dtype), array.shape, strides

    def empty(self, like: Any, shape: Shape, dtype: str) -> Any:
        if like.data.device_id == self.cupy.cuda.runtime.getDevice():
            return self.cupy.empty(shape, dtype)
        with like.device:
            return self.cupy.empty(shape, dtype)

    def adopt(self, buffer: Any, like: Any) -> Any:
        return self.cupy.from_dlpack(buffer)


@functools.cache
def _dtype_name(dtype: Any) -> str:
    return str(dtype.name)  # NumPy takes microseconds to work the name out each time


def owner_of_stream(index: int, handle: int) -> object:
    """The object that must be kept alive for a consumer's stream to stay valid, or None.

    CuPy destroys a stream that nobody refers to. Those of torch and JAX last for good.
    """
    cupy = sys.modules.get("cupy")
    if cupy is None or handle <= PER_THREAD_STREAM:
        return None
    stream = cupy.cuda.get_current_stream(index)
    return stream if stream.ptr == handle else None


class Jax(Library):
    def __init__(self) -> None:
        self.jax = sys.modules["jax"]

    def prepare(self, array: Any) -> Any:
        if isinstance(array, self.jax.core.Tracer):
            raise TypeError(
                "this call cannot read a JAX tracer: make it outside jit, grad and vmap, or "
                "through jax.pure_callback. An encoder's states, expectation, bloch, "
                "probabilities and gram can, if they are given no `shots`, `stream`, `out`, "
                "`output` or `scale`"
            )
        return array if array.ndim else array.reshape(1)

    def check_writable(self, array: Any) -> None:
        raise TypeError("`out` cannot be a JAX array, since those are immutable")

    def check_result(self, dtype: str) -> None:
        if self.jax.dtypes.canonicalize_dtype(dtype).name != dtype:
            raise ValueError(
                f'JAX has no {dtype} until you call jax.config.update("jax_enable_x64", True)'
            )

    def adopt(self, buffer: Any, like: Any) -> Any:
        (place,) = like.devices()
        return self.jax.numpy.from_dlpack(buffer, device=place)


_by_type: dict[type, Library] = {}


def library_of(array: object) -> Library:
    kind = type(array)
    library = _by_type.get(kind)
    if library is None:
        library = _by_type[kind] = _recognise(array)
    return library


def _recognise(array: object) -> Library:
    for module, name, library in (
        ("numpy", "ndarray", NumPy),
        ("torch", "Tensor", Torch),
        ("cupy", "ndarray", CuPy),
        ("jax", "Array", Jax),
        ("jax.core", "Tracer", Jax),
    ):
        if isinstance(array, getattr(sys.modules.get(module), name, ())):
            return library()
    frames = frames_of(array)
    if hasattr(array, "__dlpack__"):
        return Library() if frames is None else ArrowArray(frames)
    return NumPy() if frames is None else DataFrames(frames)
