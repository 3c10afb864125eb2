"""An encoder's results as operations of torch, with their gradients.

Eager code takes an autograd Function, which is quick to call and which torch.func can transform.
Compiled code takes the operators of _torch_ops.py.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from qdp import _torch_calls as calls
from qdp import _torch_ops as ops
from qdp._buffer import as_buffer
from qdp._encoder import Encoder, encoder_named
from qdp._libraries import is_making_fx, is_transformed
from qdp._results import key_of
from qdp._torch_calls import Inputs


def _items(size: int, axes: Sequence[Any], arguments: Sequence[Any]) -> Iterator[list[Any]]:
    """The arguments of each item of a batch under torch.vmap. An empty batch gets one item of
    ones, from which its results take their shapes."""
    if size == 0:
        pairs = zip(arguments, axes, strict=True)
        yield [each.sum(axis) + 1 if isinstance(axis, int) else each for each, axis in pairs]
    for item in range(size):
        pairs = zip(arguments, axes, strict=True)
        yield [each.select(axis, item) if isinstance(axis, int) else each for each, axis in pairs]


class _Result(torch.autograd.Function):
    """Takes the encoder, the key, `check`, and then the Inputs."""

    @staticmethod
    def forward(*arguments: Any) -> Tensor:
        encoder, key, check, *inputs = arguments
        return calls.compute(encoder, key, check, Inputs(*inputs))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.encoder, ctx.key = inputs[:2]
        ctx.save_for_backward(*inputs[3:])

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
        followed = torch.is_grad_enabled() or is_transformed(torch, cotangent)
        pull_back = _apply_pullback if followed else _Pullback.forward
        wanted = ctx.needs_input_grad[3:6]
        found = pull_back(ctx.encoder, ctx.key, wanted, cotangent, *ctx.saved_tensors)
        return None, None, None, *found, None

    @staticmethod
    def vmap(info: Any, axes: Sequence[Any], *arguments: Any) -> tuple[Tensor, int]:
        size = info.batch_size
        return torch.stack([_apply(*item) for item in _items(size, axes, arguments)])[:size], 0

    jvp = staticmethod(calls.refuse_forward_mode)


class _Pullback(torch.autograd.Function):
    """Stands in the graph of a backward pass, so that its derivative is an error and not zero."""

    @staticmethod
    def forward(*arguments: Any) -> tuple[Tensor | None, ...]:
        encoder, key, wanted, cotangent, *inputs = arguments
        return tuple(calls.pull_back(encoder, key, wanted, cotangent, Inputs(*inputs)))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def vmap(info: Any, axes: Sequence[Any], *arguments: Any) -> tuple[Any, int]:
        size = info.batch_size
        found = [_apply_pullback(*item) for item in _items(size, axes, arguments)]
        by_input = zip(*found, strict=True)
        return tuple(None if each[0] is None else torch.stack(each)[:size] for each in by_input), 0

    backward = jvp = staticmethod(calls.refuse_second_derivative)


_apply: Callable[..., Tensor] = _Result.apply
_apply_pullback: Callable[..., tuple[Any, ...]] = _Pullback.apply


def _constant(function: Callable[..., str]) -> Callable[..., str]:
    """torch.compile runs it as it traces, and guards on its arguments. This is what
    `torch.compiler.assume_constant_result` does, which takes a second to import the compiler."""
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function


@_constant
def _describe_named(name: str) -> str:
    return ops.describe(encoder_named(name))


@_constant
def _constant_key(kind: str, detail: Any, method: str) -> str:
    return key_of(kind, detail, method)


def _will_go_back(weights: Tensor | None, x: Tensor) -> bool:
    trained = x.requires_grad or (weights is not None and weights.requires_grad)
    return trained and torch.is_grad_enabled()


def _may_keep_when_traced(weights: Tensor | None, x: Tensor) -> bool:
    """Whether states are kept depends on the number of rows, so that must be fixed: a program with
    a dynamic one may not allow a guard on it. An exported program may never be trained."""
    from torch.fx.experimental import symbolic_shapes

    if not _will_go_back(weights, x) or getattr(torch.compiler, "is_exporting", bool)():
        return False
    return hasattr(symbolic_shapes, "has_static_value") and symbolic_shapes.has_static_value(
        x.numel()
    )


def _is_traced() -> bool:
    return torch.compiler.is_compiling() or is_making_fx(torch)


def _run_eagerly(
    encoder: Encoder, key: str, check: bool, weights: Tensor | None, x: Tensor, y: Tensor | None
) -> Tensor:
    """The items of a batch under torch.vmap would all keep their states in one place, and
    torch.jit.trace wants the same operations with and without gradients."""
    special = torch._C._are_functorch_transforms_active() or torch._C._is_tracing()
    keeps = _will_go_back(weights, x) and not special
    states = calls.room_for_states(encoder, key, x) if keeps else None
    return _apply(encoder, key, check, weights, x, y, states)


def run_described(description: str, key: str, weights: Tensor | None, x: Tensor) -> Tensor:
    """For modules, which never wait for a GPU."""
    if not isinstance(x, Tensor):
        raise TypeError(f"a module takes a tensor, not a {type(x).__name__}")
    if _is_traced():
        keep = _may_keep_when_traced(weights, x)
        return ops.result(description, key, keep, weights, x, None)[0]
    return _run_eagerly(ops.encoder_for(description, x), key, False, weights, x, None)


def _beside(value: Any, like: Tensor) -> Any:
    if value is None or isinstance(value, Tensor):
        return value if value is None else value.to(like.device)
    return torch.from_numpy(as_buffer(value).numpy().copy()).to(like.device)


def run(
    encoder: Encoder,
    kind: str,
    detail: Any,
    weights: Any,
    x: Any,
    y: Any,
    check: bool = True,
    method: str = "auto",
) -> Tensor:
    """For an encoder's methods. Whatever is not on the device of the first tensor goes there."""
    like = x if isinstance(x, Tensor) else y if isinstance(y, Tensor) else weights
    inputs = _beside(weights, like), _beside(x, like), None if y is x else _beside(y, like)
    if _is_traced():
        names = _describe_named(encoder._name), _constant_key(kind, detail, method)
        return ops.result(*names, _may_keep_when_traced(*inputs[:2]), *inputs)[0]
    return _run_eagerly(encoder, key_of(kind, detail, method), check, *inputs)
