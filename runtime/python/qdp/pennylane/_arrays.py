"""Joins the arrays of NumPy, autograd, torch or JAX, such that their gradients are kept."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import autograd.numpy
import numpy as np
import pennylane as qml

Array: TypeAlias = Any


def is_plain(value: Array) -> bool:
    """Whether it is a number or a NumPy array, which no framework follows."""
    return isinstance(value, float | int | complex | np.ndarray | np.generic)


def is_trained(value: Array) -> bool:
    """Whether a framework is recording its use for a gradient."""
    return not is_plain(value) and bool(qml.math.requires_grad(value))


def stacked(values: Sequence[Array]) -> Array:
    """Numbers as a vector, or vectors as the columns of a matrix."""
    if qml.math.get_interface(*values) in ("numpy", "autograd"):
        # The gradient of autograd's own `stack` takes quadratic time.
        return autograd.numpy.array(list(values)).T
    return qml.math.stack(values, axis=-1)


def joined(parts: Iterable[Array | None], axis: int) -> Array | None:
    present = [part for part in parts if part is not None]
    return (
        qml.math.concatenate(present, axis=axis) if len(present) > 1 else next(iter(present), None)
    )


def dot(a: Array, b: Array) -> Array:
    """Sums products along the last axis. A GPU's matrix product might round them to 10 bits."""
    if is_plain(a) and not is_plain(b):
        a = qml.math.convert_like(a, b)
    return (a * qml.math.convert_like(b, a)).sum(-1)


def outer(values: Array, factors: Array) -> Array:
    """A number, or each of a batch, times a NumPy vector."""
    if is_plain(values):
        return np.multiply.outer(np.asarray(values), factors)
    return qml.math.expand_dims(values, -1) * qml.math.convert_like(factors, values)


def is_complex(value: Array) -> bool:
    return "complex" in str(getattr(value, "dtype", type(value)))


def values_of(array: Array) -> Array | None:
    """The array in NumPy, or None where JAX is tracing and its values are not known."""
    if qml.math.get_interface(array) == "jax":
        return None if qml.math.requires_grad(array) else np.asarray(array)
    return np.asarray(qml.math.unwrap([array])[0])


def real_if_close(array: Array) -> Array:
    """PennyLane's arithmetic gives some real numbers a complex dtype."""
    if not is_complex(array):
        return array
    values = values_of(array)
    return qml.math.real(array) if values is None or np.allclose(values.imag, 0) else array
