"""One call of an encoder on the arrays of any framework, with its gradient."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pennylane as qml
from autograd.extend import defvjp_argnums, primitive
from autograd.tracer import getval, isbox
from pennylane.exceptions import DeviceError

from qdp._encoder import Encoder
from qdp._pullback import Pullback
from qdp._results import SECOND_DERIVATIVE
from qdp.pennylane._arrays import Array, is_plain, joined
from qdp.pennylane._circuit import Inputs


class Request(NamedTuple):
    """The name of an encoder's method, and its arguments after the data."""

    method: str
    arguments: tuple[Any, ...] = ()


STATES = Request("encode")


def results_of(encoder: Encoder, request: Request, inputs: Inputs, rows: int, seed: int) -> Array:
    x, weights = joined([inputs.start, inputs.features], 1), inputs.weights
    x = np.zeros((rows, 1)) if x is None else x
    if request.method == "sample":
        if any(qml.math.requires_grad(each) for each in (x, weights) if each is not None):
            raise DeviceError('a circuit with shots needs diff_method="parameter-shift" or None')
        return encoder.sample(qml.math.toarray(x), *request.arguments, weights=weights, seed=seed)
    if isbox(x) or isbox(weights):
        call = getattr(encoder, request.method)
        x_values, values = np.asarray(getval(x)), None if weights is None else getval(weights)
        result, pullback = call(x_values, *request.arguments, weights=values, pullback=True)
        result = _with_pullback(
            x, weights, result.numpy() if request == STATES else result, pullback
        )
    else:  # qdp's own operations serve torch and JAX, and the result lies where x does
        if weights is not None and not is_plain(weights) and not getattr(x, "is_cuda", False):
            x = qml.math.convert_like(x, weights)
        call = encoder if request == STATES else getattr(encoder, request.method)
        result = call(x, *request.arguments, weights=weights)
    return result if inputs.start is None else _as_if_unnormalised(result, request, inputs.start)


def _as_if_unnormalised(result: Array, request: Request, start: Array) -> Array:
    """qdp divides amplitudes by their norm. PennyLane does not, and its gradients show that."""
    squares = qml.math.sum(qml.math.real(start * qml.math.conj(start)), axis=1)[:, None]
    factors = qml.math.sqrt(1.0 * squares) if request == STATES else squares
    return result * qml.math.convert_like(factors, result)


@primitive  # type: ignore[untyped-decorator]
def _with_pullback(x: Array, weights: Array, result: Array, pullback: Pullback) -> Array:
    """Tells autograd that the result depends on the data and the weights."""
    return result


def _vjp(
    wanted: Sequence[int], result: Array, arguments: Sequence[Any], options: object
) -> Callable[[Array], list[Array]]:
    def vjp(cotangent: Array) -> list[Array]:
        if any(map(isbox, (cotangent, *arguments))):
            raise DeviceError(SECOND_DERIVATIVE)
        # autograd's gradient of a complex value is the conjugate of qdp's.
        cotangent = np.conj(np.asarray(cotangent, dtype=result.dtype))
        found = arguments[3](cotangent, x=0 in wanted, weights=1 in wanted)
        return [np.conj((found.x, found.weights)[k]) for k in wanted]

    return vjp


defvjp_argnums(_with_pullback, _vjp)
