"""An encoder's results and their gradients, in torch's own memory and on its current stream."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import torch
from torch import Tensor

from qdp import _core
from qdp._device import Device, device, gpu
from qdp._encoder import Encoder
from qdp._libraries import Torch
from qdp._results import SECOND_DERIVATIVE, result_of, rows_and_width

_library = Torch()


class Inputs(NamedTuple):
    weights: Tensor | None
    x: Tensor
    y: Tensor | None
    states: Tensor | None  # which a result writes and its pullback reads


def _layout(tensor: Tensor | None) -> Any:
    return None if tensor is None else _library.layout(tensor)


def _memory_of(tensor: Tensor) -> Device:
    index = _library.gpu_index(tensor)
    return device("cpu") if index is None else gpu(index)


def _loan(inputs: Inputs, result: Tensor, *gradients: Tensor | None) -> tuple[Device, _core.Loan]:
    """The second item refers to copies where torch needs them, and keeps them alive."""
    x = inputs.x
    given = *inputs[:3], result, inputs.states, *gradients
    if any(tensor is not None and tensor.device != x.device for tensor in given):
        raise ValueError(f"the data is on {x.device}, so the weights and `y` must be there too")
    held = [None if tensor is None else _library.prepare(tensor.detach()) for tensor in given]
    layouts = tuple(map(_layout, held))

    def lend(size: int) -> int:
        held.append(scratch := x.new_empty(size, dtype=torch.uint8))
        return scratch.data_ptr()

    memory = _memory_of(x)
    stream = 0 if memory.index is None else _library.current_stream(memory.index)
    return memory, (memory._handle, stream, layouts, lend)


def empty_result(encoder: Encoder, key: str, x: Tensor, y: Tensor | None) -> Tensor:
    result = result_of(key)
    shape = result.shape(encoder, x.shape, None if y is None else y.shape)
    return x.new_empty(shape, dtype=getattr(torch, result.dtype(encoder)))


def room_for_states(encoder: Encoder, key: str, x: Tensor) -> Tensor | None:
    """A tensor in which a measurement keeps its states for the backward pass, where that pays."""
    if result_of(key).measurement is None or not (x.is_cuda or x.is_cpu):
        return None
    memory = _memory_of(x)
    if memory.index is None and encoder.device.index is not None:
        return None
    rows, width = rows_and_width(encoder, x.shape)
    most = _core.most_rows_kept(encoder._recipe, memory._handle, (1, width))
    if most == 0 or not 0 < rows <= most:
        return None
    return x.new_empty((rows, 1 << (encoder.qubits or 0)), dtype=getattr(torch, encoder.dtype))


def empty_gradients(inputs: Inputs, wanted: Sequence[bool]) -> list[Tensor | None]:
    pairs = zip(inputs[:3], wanted, strict=True)
    return [of.new_empty(of.shape) if of is not None and want else None for of, want in pairs]


def compute(encoder: Encoder, key: str, check: bool, inputs: Inputs) -> Tensor:
    out = empty_result(encoder, key, inputs.x, inputs.y)
    memory, loan = _loan(inputs, out)
    _core.compute_borrowed(result_of(key).request(encoder, memory), loan, check)
    return out


def pull_back(
    encoder: Encoder, key: str, wanted: Sequence[bool], cotangent: Tensor, inputs: Inputs
) -> list[Tensor | None]:
    gradients, states = empty_gradients(inputs, wanted), inputs.states
    if states is not None and not (states.is_contiguous() and states.storage_offset() == 0):
        inputs = inputs._replace(states=None)  # a hook on saved tensors has moved them
    memory, loan = _loan(inputs, cotangent, *gradients)
    _core.pullback_borrowed(result_of(key).request(encoder, memory), loan, False)
    return gradients


def refuse_second_derivative(ctx: Any, *_: Any) -> NoReturn:
    raise RuntimeError(SECOND_DERIVATIVE)


def refuse_forward_mode(ctx: Any, *_: Any) -> NoReturn:
    raise RuntimeError("qdp has no forward-mode derivatives: use grad, vjp or jacrev")
