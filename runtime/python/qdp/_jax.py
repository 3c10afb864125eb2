"""An encoder's results under JAX's jit, grad and vmap.

XLA calls back with its own buffers and stream, so nothing is copied and nothing waits. JAX's
cotangent of a complex value is the conjugate of qdp's.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy
from jax.experimental.buffer_callback import buffer_callback

from qdp import _core
from qdp._buffer import as_buffer
from qdp._device import Device, device, gpu
from qdp._libraries import DL_CPU, Jax
from qdp._results import SECOND_DERIVATIVE, key_of, result_of, rows_and_width

if TYPE_CHECKING:
    from qdp._encoder import Encoder

Array: TypeAlias = Any
# The weights, x and y, each None where there is none. The data has two axes.
Inputs: TypeAlias = tuple[Array, Array, Array]


class Call(NamedTuple):
    encoder: Encoder
    key: str


# ---- Callbacks ----


def _layout(buffer: Any, on_host: bool) -> _core.Layout:
    about = (
        numpy.asarray(buffer).__array_interface__ if on_host else buffer.__cuda_array_interface__
    )
    shape = tuple(buffer.shape)
    strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    return about["data"][0], numpy.dtype(buffer.dtype).name, shape, strides


def _loan(context: Any, buffers: Sequence[Any]) -> tuple[Device, _core.Loan]:
    kind, index = buffers[1].__dlpack_device__()
    on_host = kind == DL_CPU
    memory = device("cpu") if on_host else gpu(index)
    layouts = tuple(None if buffer is None else _layout(buffer, on_host) for buffer in buffers)
    return memory, (memory._handle, 0 if on_host else context.stream, layouts, None)


def _run_compute(call: Call, context: Any, out: Any, inputs: Inputs) -> None:
    memory, loan = _loan(context, (*inputs, out))
    _core.compute_borrowed(result_of(call.key).request(call.encoder, memory), loan, False)


def _run_pullback(
    call: Call, by_row: bool, context: Any, out: Inputs, inputs: Inputs, cotangent: Any
) -> None:
    memory, loan = _loan(context, (*inputs, cotangent, None, *out))
    _core.pullback_borrowed(result_of(call.key).request(call.encoder, memory), loan, by_row)


# ---- vmap ----


def _one_by_one(
    function: Callable[..., Any], batched: Sequence[Any], arguments: Sequence[Any]
) -> Any:
    """Calls the function for each item of a batch, where that cannot become rows."""
    leaves, tree = jax.tree.flatten(tuple(arguments))
    flags = jax.tree.leaves(tuple(batched))

    def with_item(items: list[Array]) -> Any:
        rest = iter(items)
        return function(
            *tree.unflatten(
                next(rest) if flag else leaf for leaf, flag in zip(leaves, flags, strict=True)
            )
        )

    return jax.lax.map(with_item, [leaf for leaf, flag in zip(leaves, flags, strict=True) if flag])


def _with_vmap(function: Callable[..., Any], rule: Callable[..., Any]) -> Any:
    mapped = jax.custom_batching.custom_vmap(function)
    mapped.def_vmap(rule)
    return mapped


def _as_rows(array: Array, batched: bool, size: int) -> Array:
    whole = array if batched else jnp.broadcast_to(array, (size, *array.shape))
    return whole.reshape(size * whole.shape[1], *whole.shape[2:])


def _forward(call: Call, inputs: Inputs) -> Array:
    result = result_of(call.key)

    def forward(inputs: Inputs) -> Array:
        _, x, y = inputs
        shape = result.shape(call.encoder, x.shape, None if y is None else y.shape)
        out = jax.ShapeDtypeStruct(shape, result.dtype(call.encoder))
        return buffer_callback(functools.partial(_run_compute, call), out)(inputs)

    def of_batch(size: int, batched: Sequence[Any], inputs: Inputs) -> tuple[Array, bool]:
        (weights, x, y), (many_weights, many_x, many_y) = inputs, batched[0]
        if many_weights or (many_x and many_y) or (result.kind == "gram" and y is None):
            return _one_by_one(functools.partial(_forward, call), batched, (inputs,)), True
        if many_y:
            matrix = _forward(call, (weights, x, _as_rows(y, True, size)))
            return matrix.reshape(len(x), size, y.shape[1]).swapaxes(0, 1), True
        rows = _forward(call, (weights, _as_rows(x, True, size), y))
        return rows.reshape(size, x.shape[1], *rows.shape[1:]), True

    return _with_vmap(forward, of_batch)(inputs)


def _backward(
    call: Call, wanted: Sequence[bool], groups: int, inputs: Inputs, cotangent: Array
) -> Inputs:
    """The weights' gradient has a first axis of `groups`, each for an equal share of the rows."""

    def backward(inputs: Inputs, cotangent: Array) -> Inputs:
        weights, x, _ = inputs
        outs = [
            jax.ShapeDtypeStruct(of.shape, of.dtype) if want else None
            for of, want in zip(inputs, wanted, strict=True)
        ]
        if wanted[0] and groups > 1:
            outs[0] = jax.ShapeDtypeStruct((len(x), weights.size), weights.dtype)
        callback = functools.partial(_run_pullback, call, groups > 1)
        by_weights, by_x, by_y = buffer_callback(callback, tuple(outs))(inputs, cotangent)
        if wanted[0]:
            shares = len(x) // groups if groups > 1 else 1
            by_weights = by_weights.reshape(groups, shares, *weights.shape).sum(1)
        return by_weights, by_x, by_y

    def of_batch(
        size: int, batched: Sequence[Any], inputs: Inputs, cotangent: Array
    ) -> tuple[Inputs, Any]:
        (weights, x, _), (many_weights, many_x, _) = inputs, batched[0]
        if many_weights or size == 0 or result_of(call.key).kind == "gram":
            each = functools.partial(_backward, call, wanted, groups)
            found = _one_by_one(each, batched, (inputs, cotangent))
        else:
            rows = weights, _as_rows(x, many_x, size), None
            found = _backward(
                call, wanted, groups * size, rows, _as_rows(cotangent, batched[1], size)
            )
            found = jax.tree.map(lambda g: g.reshape(size, len(g) // size, *g.shape[1:]), found)
        return found, jax.tree.map(lambda _: True, found)

    found: Inputs = _final(_with_vmap(backward, of_batch))(inputs, cotangent)
    return found


# ---- grad ----


def _final(function: Callable[..., Any]) -> Any:
    """The same function, with a clear error where it is differentiated."""

    def refuse(*_: Any) -> Any:
        raise TypeError(SECOND_DERIVATIVE)

    final = jax.custom_jvp(function)
    final.defjvp(refuse)
    return final


def _differentiable(call: Call, inputs: Inputs) -> Array:
    def forward(primals: Any) -> tuple[Array, Any]:
        _check_differentiable(call, primals[1].value.shape[1])
        values = jax.tree.map(lambda primal: primal.value, primals, is_leaf=_is_primal)
        # Which inputs are wanted is kept in the structure of the residuals, and so stays static.
        wanted = tuple(
            () if primal is not None and primal.perturbed else None for primal in primals
        )
        return _final(functools.partial(_forward, call))(values), (values, wanted)

    def backward(kept: Any, cotangent: Array) -> tuple[Inputs]:
        if isinstance(cotangent, jax.custom_derivatives.SymbolicZero):
            return ((None, None, None),)
        wanted = [mark is not None for mark in kept[1]]
        by_weights, by_x, by_y = _backward(call, wanted, 1, kept[0], cotangent.conj())
        found: Inputs = jax.tree.map(
            jnp.conj, (None if by_weights is None else by_weights[0], by_x, by_y)
        )
        return (found,)

    result = jax.custom_vjp(lambda inputs: _forward(call, inputs))
    result.defvjp(forward, backward, symbolic_zeros=True)
    return result(inputs)


def _check_differentiable(call: Call, width: int) -> None:
    """Given no cotangent, the runtime only checks that the result has a gradient."""
    host = device("cpu")
    request = result_of(call.key).request(call.encoder, host)
    row = as_buffer(numpy.zeros((1, width)))
    _core.pullback(request, None, row._live, None, None, (False, False, False), None)


def _is_primal(value: object) -> bool:
    return isinstance(value, jax.custom_derivatives.CustomVJPPrimal)


def _as_array(value: Any) -> Array:
    return (
        value
        if value is None or isinstance(value, jax.Array)
        else jnp.asarray(as_buffer(value).numpy())
    )


def run(
    encoder: Encoder,
    kind: str,
    detail: Any,
    weights: Any,
    x: Any,
    y: Any,
    check: bool = True,
    method: str = "auto",
) -> Array:
    """It never waits, so a bad row comes out as NaN whatever `check` says."""
    call = Call(encoder, key_of(kind, detail, method))
    Jax().check_result(result_of(call.key).dtype(encoder))
    weights, x, y = (_as_array(value) for value in (weights, x, None if y is x else y))
    x, y = (
        None if data is None else data.reshape(rows_and_width(encoder, data.shape))
        for data in (x, y)
    )
    return _jitted(call)((weights, x, y))


@functools.lru_cache(maxsize=256)
def _jitted(call: Call) -> Any:
    """Outside a jit of the caller's, XLA would otherwise compile each callback at every call."""

    def checked(inputs: Inputs) -> Array:
        _check(call, inputs)
        return _differentiable(call, inputs)

    return jax.jit(checked)


def _check(call: Call, inputs: Inputs) -> None:
    """Raises now what XLA would bury in an error of its own: it makes the result of no rows."""
    weights, x, y = inputs
    empty = [
        None if data is None else numpy.zeros((0, data.shape[1]), data.dtype) for data in (x, y)
    ]
    arrays = [None if weights is None else numpy.zeros(weights.shape, weights.dtype), *empty]
    result = result_of(call.key)
    arrays.append(
        numpy.zeros(result.shape(call.encoder, (0, x.shape[1]), None), result.dtype(call.encoder))
    )
    layouts = tuple(None if array is None else _layout(array, True) for array in arrays)
    host = device("cpu")._handle
    request = call.encoder._recipe, host, result.measurement, result.gram
    _core.compute_borrowed(request, (host, 0, layouts, None), False)
