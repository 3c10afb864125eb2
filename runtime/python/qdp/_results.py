"""An encoder's results that have gradients, as torch and JAX compute them in their own memory.

A result is named by a key, which is JSON text so that a compiled graph can hold it.
"""

from __future__ import annotations

import functools
import itertools
import json
import math
import operator
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from qdp import _core
from qdp._device import Device, device
from qdp._libraries import is_making_fx, is_transformed, tracing_compiler
from qdp._measurements import BLOCH, Measurement, of_qubits, of_words
from qdp._options import read_options
from qdp._words import plain_words

if TYPE_CHECKING:
    from qdp._core import Request, Shape
    from qdp._encoder import Encoder

SECOND_DERIVATIVE = (
    "qdp has exact first derivatives, but no second ones; in PennyLane, give the QNode max_diff=2"
)
_MOST_INDEX_BITS = 56


class Result(NamedTuple):
    kind: str
    measurement: Measurement | None = None
    gram: _core.Options | None = None
    listed: int | None = None  # the number of words, or of qubits that are kept

    def request(self, encoder: Encoder, memory: Device) -> Request:
        """Arrays on a GPU are used where they lie, and host arrays on the encoder's device."""
        place = encoder.device if memory.index is None else memory
        return encoder._recipe, place._handle, self.measurement, self.gram

    def dtype(self, encoder: Encoder) -> str:
        if self.kind == "states":
            return encoder.dtype
        return "float32" if encoder.dtype == "complex64" else "float64"

    def shape(self, encoder: Encoder, x: Sequence[Any], y: Sequence[Any] | None) -> Shape:
        """From the shapes of the data, whose numbers of rows may be symbolic."""
        rows, width = rows_and_width(encoder, x)
        if self.kind == "gram":
            return rows, rows if y is None else rows_and_width(encoder, y)[0]
        if self.kind == "expectation":
            return rows, self.listed or 0
        qubits = encoder.qubits or _fix_qubits(encoder, width)
        if self.kind == "bloch":
            return rows, qubits, 3
        bits = qubits if self.listed is None else self.listed
        if bits > _MOST_INDEX_BITS:
            raise MemoryError(f"no array holds the {self.kind} of {bits} qubits")
        return rows, 1 << bits


def rows_and_width(encoder: Encoder, shape: Sequence[Any]) -> tuple[Any, int]:
    if len(shape) > 1:
        return shape[0], math.prod(int(size) for size in shape[1:])
    length = shape[0] if shape else 1
    return (length, 1) if encoder._is_basis else (1, int(length))


def _fix_qubits(encoder: Encoder, width: int) -> int:
    return _core.recipe_estimate(encoder._recipe, device("cpu")._handle, (1, width), "float64")[1]


def key_of(kind: str, detail: Any = None, method: str = "auto") -> str:
    """`detail` is the words, the qubits, or a Gram matrix's options as pairs."""
    if kind == "expectation":
        detail = plain_words(detail)
    elif kind == "probabilities" and detail is not None:
        detail = [operator.index(qubit) for qubit in itertools.islice(detail, 64)]
    elif kind == "gram":
        detail = {name: getattr(value, "tolist", lambda v=value: v)() for name, value in detail}
    parts = [kind, detail] if method == "auto" else [kind, detail, method]
    return json.dumps(parts, default=lambda _: None)  # the runtime refuses a None


@functools.lru_cache(maxsize=256)
def result_of(key: str) -> Result:
    kind, detail, *named = json.loads(key)
    method = named[0] if named else "auto"
    if kind == "expectation":
        measurement = of_words(detail).by(method)
        return Result(kind, measurement, listed=1 if isinstance(detail, str) else len(detail))
    if kind == "probabilities":
        measurement = of_qubits(detail).by(method)
        return Result(kind, measurement, listed=None if detail is None else len(detail))
    if kind == "gram":
        return Result(kind, gram=read_options("gram", detail))
    return Result(kind, Measurement(BLOCH).by(method) if kind == "bloch" else None)


def framework_of(*arrays: Any, compiles: bool = True) -> Any:
    """The module for torch or for JAX where that has to follow the call, and else None.

    Without `compiles`, torch.compile is no reason by itself.
    """
    torch, jax = sys.modules.get("torch"), sys.modules.get("jax")
    for array in arrays:
        if array is None:
            continue
        if torch is not None and isinstance(array, torch.Tensor):
            if _is_followed(torch, array, compiles):
                from qdp import _autograd

                return _autograd
        elif jax is not None and isinstance(array, jax.core.Tracer):
            from qdp import _jax

            return _jax
    return None


def _is_followed(torch: Any, tensor: Any, compiles: bool) -> bool:
    if tensor.requires_grad and torch.is_grad_enabled():
        return True
    if tracing_compiler() is not None:
        return compiles
    if torch.jit.is_tracing() or is_making_fx(torch):  # each would record only an allocation
        return True
    captured = compiles and tensor.is_cuda and torch.cuda.is_current_stream_capturing()
    return captured or is_transformed(torch, tensor)
