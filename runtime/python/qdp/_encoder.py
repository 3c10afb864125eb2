"""Encoders."""

from __future__ import annotations

import functools
import itertools
import json
import math
import os
import re
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from qdp import _core, _measure_data
from qdp._buffer import Buffer, Data, as_buffer, call, handle_of, import_array, weights_of
from qdp._columns import as_features
from qdp._common import Path, brief, dtype_name, to_json, wants_gradient, warn
from qdp._device import Device, DeviceLike, Stream, StreamLike, as_stream, gpu, own_stream
from qdp._device import device as as_device
from qdp._libraries import Library, StreamLibrary, library_of, tracing_compiler
from qdp._measure import same_kind
from qdp._overlaps import gram
from qdp._pullback import with_pullback
from qdp._qiskit import spec_of_circuit
from qdp._results import framework_of

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from qdp._core import Shape

# An Encoder, an encoding's name, or a spec: a dict of the arguments of Encoder.
EncoderLike: TypeAlias = "Encoder | str | Mapping[str, Any]"

# A larger result is checked against the device's free memory before a library allocates it.
_HUGE_BYTES = 2.0**38

_TO_TRAIN = {"weights": "give `weights` to each call", "bandwidth": "scale the data itself"}

_LONG_OPTIONS = "gates", "weights"  # `repr` gives only their sizes
_NOT_SHOWN = {"encoding", "qubits", "dtype", "row_holds", *_LONG_OPTIONS}

# torch.compile can guard on an encoder's name, and not on the object.
_named: weakref.WeakValueDictionary[str, Encoder] = weakref.WeakValueDictionary()
_numbers = itertools.count()


def encoder_named(name: str) -> Encoder:
    return _named[name]


class Estimate(NamedTuple):
    """The memory that an encode needs."""

    input_bytes: int
    output_bytes: int
    scratch_bytes: int


class Encoder:
    """Turns each row of a batch into a state of `qubits` qubits. Picklable and thread-safe.

    Left out, `qubits` becomes the fewest that fit the first data. The options are `dtype`
    ("complex64"), `order`, `bandwidth`, `bad_rows` ("error" or "nan"), `weights`, and the
    encoding's own.
    `device` is where host data is encoded.

    In place of `encoding`, `gates` gives a circuit as data, with features counted from 0:

    >>> Encoder(qubits=2, gates=[{"gate": "ry", "qubits": [0], "feature": 0},
    ...                          {"gate": "cx", "qubits": [0, 1]}])
    """

    def __init__(
        self,
        encoding: str | None = None,
        qubits: int | None = None,
        *,
        device: DeviceLike = None,
        gates: Iterable[Mapping[str, Any]] | None = None,
        **options: Any,
    ) -> None:
        if gates is not None:
            options["gates"] = [dict(gate) if isinstance(gate, Mapping) else gate for gate in gates]
        elif not isinstance(encoding, str):
            raise TypeError(
                f"`encoding` is a name, not {brief(encoding)}; "
                "for your own use `gates`, Encoder.from_lua or Encoder.from_qiskit"
            )
        self._setup({"encoding": encoding, "qubits": qubits, **options}, None, device)

    def _setup(self, spec: Mapping[str, Any], source: str | None, device: DeviceLike) -> None:
        spec = {key: value for key, value in spec.items() if value is not None}
        for name in (name for name, value in spec.items() if wants_gradient(value)):
            warn(
                f"an encoder copies `{name}`, so it gets no gradient: to train it, "
                f"{_TO_TRAIN.get(name, 'make it a weight')}, and otherwise pass its detach()"
            )
        if "dtype" in spec:
            spec["dtype"] = dtype_name(spec["dtype"])
        self._source = source
        self._last_sizes: tuple[object, tuple[Shape, int]] = None, ((), 0)
        # The default device is looked up on first use, so that a parent process can make an
        # encoder for its forked workers without starting CUDA.
        self._named_device = None if device is None else as_device(device)
        self._device = self._named_device
        self._recipe, self.dtype = _core.recipe_create(to_json(spec), source)
        self._name = str(next(_numbers))
        _named[self._name] = self

    @classmethod
    def _build(cls, spec: Mapping[str, Any], source: str | None, device: DeviceLike) -> Encoder:
        encoder = cls.__new__(cls)
        encoder._setup(spec, source, device)
        return encoder

    @classmethod
    def from_lua(
        cls, source: Path, qubits: int | None = None, *, device: DeviceLike = None, **options: Any
    ) -> Encoder:
        """The encoding that Lua source gives to `qdp.define`, or the function that it returns.

        A pathlib.Path, or a single word that ends in .lua, names a file that holds the source.
        It runs with your full rights, now and wherever the encoder is unpickled.
        """
        if not isinstance(source, str) or re.fullmatch(r"\S+\.lua", source):
            _core.protect_file(os.fsencode(source))
            with open(source, encoding="utf-8-sig") as file:
                source = file.read()
        return cls._build({"qubits": qubits, **options}, source, device)

    @classmethod
    def from_qiskit(
        cls,
        circuit: Any,
        *,
        weights: Iterable[Any] | None = None,
        device: DeviceLike = None,
        **options: Any,
    ) -> Encoder:
        """A parameterised QuantumCircuit. A row holds its `circuit.parameters`, in that order.

        The parameters that `weights` lists are left out of the row. They become the encoder's
        weights, in the order given, and their values start at 0. A mapping gives other values.
        """
        spec = spec_of_circuit(circuit, weights, options.get("order"))
        for name, value in spec.items():
            if options.get(name, value) != value:
                raise TypeError(f"the circuit decides `{name}`; leave it out")
        return cls._build({**options, **spec}, None, device)

    def __reduce__(self) -> tuple[Callable[..., Encoder], tuple[object, ...]]:
        return self._build, (self.spec, self._source, self._named_device)

    def __sklearn_clone__(self) -> Encoder:
        """An estimator's clone shares it, where a copy would record the circuit again."""
        return self

    @property
    def device(self) -> Device:
        if self._device is None:
            self._device = as_device()
        return self._device

    @property
    def qubits(self) -> int | None:
        """None where they were left out and no data has been seen."""
        return _core.recipe_qubits(self._recipe) or None

    @property
    def spec(self) -> dict[str, Any]:
        """The encoding and every option, with the defaults filled in."""
        spec: dict[str, Any] = json.loads(_core.recipe_spec(self._recipe))
        spec.pop("device", None)
        return spec

    @property
    def encoding(self) -> str:
        return str(self.spec.get("encoding", "circuit"))

    @functools.cached_property
    def _is_basis(self) -> bool:
        """Whether data with one axis holds an index for each row, instead of being one row."""
        return self.encoding == "basis"

    @property
    def weights(self) -> NDArray[Any] | None:
        """A copy of the weights that it starts with, or None where it has none."""
        import numpy

        values = json.loads(_core.recipe_weights(self._recipe))
        return None if values is None else numpy.array(values, "float64")

    def with_weights(self, weights: Any) -> Encoder:
        """A new encoder like this one, whose own weights are a copy of those given."""
        values = weights.detach() if wants_gradient(weights) else weights
        values = values.numpy() if isinstance(values, Buffer) else values
        return self._build({**self.spec, "weights": values}, self._source, self._named_device)

    @property
    def order(self) -> str:
        """Whether qubit 0 is the lowest bit of an index ("little") or the highest ("big")."""
        return str(self.spec["order"])

    def __repr__(self) -> str:
        qubits = "" if self.qubits is None else f", {self.qubits} qubits"
        spec = self.spec
        sizes = [f"{_count(spec[name])} {name}" for name in _LONG_OPTIONS if name in spec]
        options = [f"{k}={brief(value, 3)}" for k, value in spec.items() if k not in _NOT_SHOWN]
        return f"<qdp.Encoder {self.encoding}{qubits}, {', '.join([self.dtype, *sizes, *options])}>"

    def explain(self, width: int | None = None) -> str:
        """The circuit's layers, the engine that runs it and why, and its passes over memory."""
        return _core.recipe_explain(self._recipe, self.device._handle, width or 0)

    def draw(self, width: int | None = None) -> str:
        """The circuit as text."""
        return _core.recipe_draw(self._recipe, width or 0)

    def estimate(self, rows: int, width: int | None = None, dtype: object = "float64") -> Estimate:
        """The bytes that an encode of so many rows needs, with nothing allocated."""
        if rows < 0 or (width or 0) < 0:
            raise ValueError("`rows` and `width` cannot be negative")
        shape = (rows, width or 0)
        sizes = _core.recipe_estimate(self._recipe, self.device._handle, shape, dtype_name(dtype))
        return Estimate(*map(int, sizes[2:]))

    def encode(
        self,
        data: Data,
        *,
        stream: StreamLike = None,
        out: Data = None,
        check: bool = True,
        weights: Data = None,
        pullback: bool = False,
    ) -> Any:
        """The states of `data`, as a [rows, 2**qubits] Buffer on the encoder's device.

        The work goes on `stream`; with none, on the current stream of a torch or CuPy input or
        `out`, or else on one of qdp's. The call waits for it, and raises DataError, a ValueError,
        for a bad row. With `check=False`, and during graph capture, it does not wait, and bad rows
        are NaN.

        `weights` replace the encoder's own for this call. With `pullback=True` it gives the states
        and a Pullback. Where torch or JAX follows the call, it gives their own array.
        """
        if stream is out is None and not pullback:
            framework = framework_of(data, weights, compiles=weights is not None)
            if framework:
                return framework.run(self, "states", None, weights, data, None, check)
        place = self.device
        if stream is None:
            stream = _current_stream(data, place) or _current_stream(out, place)
            if stream is not None and out is None and stream.capturing():
                return as_buffer(self(data))  # a library's graph may use only its own memory
        else:
            stream = as_stream(stream, place)
        if stream is None and not check:
            stream = own_stream(place)
        rows, values = as_features(data, stream, named=False), weights_of(weights, stream)
        if not pullback:
            return self._encode(rows, place, stream, out, check, values)
        forward = functools.partial(self._encode, rows, place, stream, out, check, values)
        request = self._recipe, place._handle, None, None
        return with_pullback(
            request, place, stream, (weights, data, None), (values, rows, None), forward
        )

    gram = gram
    expectation = _measure_data.expectation
    bloch = _measure_data.bloch
    probabilities = _measure_data.probabilities
    sample = _measure_data.sample

    def _encode(
        self,
        data: Buffer,
        place: Device,
        stream: Stream | None,
        out: Data,
        check: bool,
        weights: Buffer | None = None,
    ) -> Buffer:
        inputs = handle_of(weights), data._live
        return Buffer(
            _core.encode(self._recipe, place._handle, *inputs, *call(stream, out), check), out
        )

    def __call__(self, data: Data, *, check: bool = True, weights: Data = None) -> Any:
        """The states of `data`, as the same kind of array on the same device.

        GPU data is encoded where it lies: for torch and CuPy on the current stream, into memory of
        their own allocator. Host data is encoded on the encoder's device and brought back. Lists
        and data frames give a NumPy array. `check` and `weights` are as for `encode`.
        """
        if framework := framework_of(data, weights, compiles=weights is not None):
            return framework.run(self, "states", None, weights, data, None, check)
        if weights is not None:
            return self._apply_with_weights(data, weights, check)
        if (compiler := tracing_compiler()) is not None:  # it would trace into pointers and streams
            return compiler.disable(self._apply)(data, check, lend=not check)
        return self._apply(data, check, lend=not check)

    def _apply_with_weights(self, data: Data, weights: Data, check: bool) -> Any:
        rows = as_features(data, named=False)
        place = _measure_data.place_for(self, data, rows, None)
        states = self._encode(rows, place, None, None, check, as_buffer(weights))
        return same_kind(states, data, rows.device)

    def _apply(self, data: Data, check: bool, lend: bool) -> Any:
        library = library_of(data)
        array = library.prepare(data)
        if library.frames is not None:
            library.frames.warn_of_labels(data)
        index = library.gpu_index(array)
        if index is not None and isinstance(library, StreamLibrary):
            return self._apply_in_library(library, array, index, check, lend)
        library.check_result(self.dtype)
        stream = None if index is None else own_stream(gpu(index))
        rows = array if isinstance(array, Buffer) else import_array(library, array, stream)
        if stream is None:
            return self._apply_on_host(library, array, rows, check)
        return library.adopt(self._encode(rows, stream.device, stream, None, check), array)

    def _apply_in_library(
        self, library: StreamLibrary, array: Any, index: int, check: bool, lend: bool
    ) -> Any:
        """Allocates nothing but through the library, so that its graphs can capture the call."""
        if array.ndim > 2:
            array = array.reshape(len(array), math.prod(array.shape[1:]))
        place, layout = gpu(index), library.layout(array)
        key, sizes = self._last_sizes  # a training loop asks the same again and again
        if key != (place, layout[1:3]):
            sizes = self._sizes(place, layout[2], layout[1])
            self._last_sizes = (place, layout[1:3]), sizes
        shape, scratch_bytes = sizes
        states = library.empty(array, shape, self.dtype)
        scratch = library.empty(array, (scratch_bytes,), "uint8") if scratch_bytes else None
        stream = library.current_stream(index)
        _core.encode_borrowed(
            self._recipe,
            place._handle,
            stream,
            layout,
            library.address(states),
            shape,
            0 if scratch is None else library.address(scratch),
            scratch_bytes,
            library.lend(array, index, stream) if lend else None,
            check,
        )
        return states

    def _apply_on_host(self, library: Library, array: Any, rows: Buffer, check: bool) -> Any:
        place, host = self.device, rows.device
        shape, _ = self._sizes(place, rows.shape, rows.dtype)
        result = library.empty(array, shape, self.dtype)
        states = self._encode(rows, place, None, result if place is host else None, check)
        if place is not host:
            states = states.to(host, out=result)
        return library.adopt(states, array) if result is None else result

    def _sizes(self, place: Device, shape: Shape, dtype: str) -> tuple[Shape, int]:
        """The shape of the states, and the bytes of scratch."""
        rows, qubits, _, needed, scratch = _core.recipe_estimate(
            self._recipe, place._handle, shape, dtype
        )
        if needed > _HUGE_BYTES and needed > (free := place.stats()["free_bytes"]):
            _core.check_states(self._recipe, place._handle, shape, rows)  # says what would work
            states = f"{rows} states of {qubits} qubits"
            raise MemoryError(f"{states} need {needed:.0f} bytes, and {place} has {free} free")
        if qubits > 62:  # a row's length would overflow, even in an empty array
            raise MemoryError(f"no array holds states of {qubits} qubits")
        return (rows, 1 << qubits), int(scratch)


def _count(values: object) -> int:
    return sum(map(_count, values)) if isinstance(values, list) else 1


def _current_stream(array: Data, place: Device) -> Stream | None:
    """The stream that the library of an array on the GPU `place` works on, if it has one."""
    if place.index is None or array is None or isinstance(array, Buffer):
        return None
    library = library_of(array)
    if isinstance(library, StreamLibrary) and library.gpu_index(array) == place.index:
        return place.wrap_stream(library.current_stream(place.index))
    return None


def encoder(spec: EncoderLike, **options: Any) -> Encoder:
    """An Encoder from an encoding's name or from a dict of its arguments. An Encoder stays."""
    if isinstance(spec, Encoder):
        if options:
            raise TypeError(f"an Encoder cannot be given options: {', '.join(options)}")
        return spec
    if isinstance(spec, Mapping):
        return Encoder(**{**spec, **options})
    return Encoder(spec, **options)


def encode(
    data: Data,
    spec: EncoderLike,
    *,
    stream: StreamLike = None,
    out: Data = None,
    check: bool = True,
    pullback: bool = False,
    **options: Any,
) -> Any:
    """`Encoder.encode` with an encoder that is made for this one call."""
    weights = options.pop("weights", None) if isinstance(spec, Encoder) else None
    if framework_of(options.get("weights"), compiles=False):  # the spec needs only their shape
        import numpy

        weights = options["weights"]
        options["weights"] = numpy.zeros(weights.shape)
    made = encoder(spec, **options)
    return made.encode(
        data, stream=stream, out=out, check=check, weights=weights, pullback=pullback
    )


def encodings() -> list[str]:
    """The names of the built-in encodings."""
    return list(json.loads(_core.encodings()))
