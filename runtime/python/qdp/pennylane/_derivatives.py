"""Derivatives of NumPy tapes, for code that calls the device itself and not through a QNode."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import autograd
import numpy as np

from qdp.pennylane._arrays import Array, is_complex

Runner: TypeAlias = Callable[[Sequence[Any]], Sequence[Any]]


def pullback_of(tape: Any, run: Runner) -> tuple[Callable[[Any], tuple[Array, ...]], Any]:
    """The function from a cotangent to the trainable parameters' gradients, and the result."""

    def result_of(values: Sequence[Array]) -> Any:
        (result,) = run([tape.bind_new_parameters(list(values), tape.trainable_params)])
        return autograd.builtins.tuple(result) if isinstance(result, tuple) else result

    values = tuple(1.0 * np.asarray(value) for value in tape.get_parameters())
    pull_back, result = autograd.make_vjp(result_of)(values)
    return pull_back, result


def jacobian_of(tape: Any, run: Runner) -> Any:
    """A block for each measurement and parameter. It takes a pullback for each value measured."""
    by_measurement = []
    for mp in tape.measurements:
        alone = tape.copy(measurements=[mp], trainable_params=tape.trainable_params)
        pull_back, result = pullback_of(alone, run)
        rows = [_row(pull_back, result, place) for place in np.ndindex(np.shape(result))]
        blocks = [
            np.reshape(block, (*np.shape(result), *np.shape(block[0])))
            for block in zip(*rows, strict=True)
        ]
        by_measurement.append(blocks[0] if len(blocks) == 1 else tuple(blocks))
    return by_measurement[0] if len(by_measurement) == 1 else tuple(by_measurement)


def _row(
    pull_back: Callable[[Array], Sequence[Array]], result: Array, place: tuple[int, ...]
) -> Sequence[Array]:
    unit = np.zeros_like(result)
    unit[place] = 1
    if not is_complex(result):
        return pull_back(unit)
    return [a - 1j * b for a, b in zip(pull_back(unit), pull_back(1j * unit), strict=True)]
