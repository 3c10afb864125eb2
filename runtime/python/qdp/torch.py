"""Encoders as torch modules, for training, `torch.compile` and CUDA graphs."""

import json
from collections.abc import Callable
from typing import Any

import torch

from qdp import _autograd, _torch_calls, _torch_ops
from qdp._common import to_json
from qdp._encoder import EncoderLike
from qdp._encoder import encoder as as_encoder
from qdp._results import key_of, result_of
from qdp._words import Words

__all__ = ["Encode", "Layer"]

_STATES = key_of("states")


# Programs that were exported from qdp 0.1 hold this operator.
@torch.library.custom_op("qdp::encode", mutates_args=())
def _encode(x: torch.Tensor, description: str) -> torch.Tensor:
    return _torch_ops.result(description, _STATES, False, None, x, None)[0]


@_encode.register_fake
def _encode_shape(x: torch.Tensor, description: str) -> torch.Tensor:
    return _torch_calls.empty_result(_torch_ops.encoder_for(description, x), _STATES, x, None)


def _keep_input(ctx: Any, inputs: tuple[torch.Tensor, str], output: torch.Tensor) -> None:
    ctx.save_for_backward(inputs[0])
    ctx.description = inputs[1]


def _encode_backward(ctx: Any, cotangent: torch.Tensor) -> tuple[torch.Tensor | None, None]:
    inputs = _torch_calls.Inputs(None, ctx.saved_tensors[0], None, None)
    wanted = False, True, False
    return _torch_ops.gradients(ctx.description, _STATES, wanted, cotangent, inputs)[1], None


_encode.register_autograd(_encode_backward, setup_context=_keep_input)


def _shown(description: str) -> str:
    spec = json.loads(description)[0]
    hidden = "gates", "weights", "row_holds"
    return ", ".join(f"{name}={value!r}" for name, value in spec.items() if name not in hidden)


class Encode(torch.nn.Module):
    """Gives the [rows, 2**qubits] states of its input, on the input's device and current stream.

    It never waits for a GPU, so a bad row comes out as NaN. `weights` replace the encoder's own.
    """

    def __init__(self, encoder: EncoderLike) -> None:
        super().__init__()
        self._description = _torch_ops.describe(as_encoder(encoder))

    def forward(self, x: torch.Tensor, weights: torch.Tensor | None = None) -> torch.Tensor:
        return _autograd.run_described(self._description, _STATES, weights, x)

    def extra_repr(self) -> str:
        return _shown(self._description)


class Layer(torch.nn.Module):
    """Gives the [rows, words] expectations of its input, as `Encoder.expectation` does.

    Its `weights` are a Parameter that starts as the encoder's, or None where that has none. Like
    `Encode`, it never waits for a GPU. After `double()` its states are complex128.
    """

    def __init__(self, encoder: EncoderLike, words: Words) -> None:
        super().__init__()
        encoder = as_encoder(encoder)
        self._key = key_of("expectation", words)
        self._dtype = dtype = getattr(torch, result_of(self._key).dtype(encoder))
        start = encoder.weights
        self.weights = (
            None if start is None else torch.nn.Parameter(torch.tensor(start, dtype=dtype))
        )
        self._description = _torch_ops.describe(encoder)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return _autograd.run_described(self._description, self._key, self.weights, x).to(
            self._dtype
        )

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> Any:
        """Every method of a module that moves or casts it comes here."""
        self._dtype = fn(torch.empty(0, dtype=self._dtype)).dtype
        spec, *rest = json.loads(self._description)
        spec["dtype"] = "complex128" if self._dtype is torch.float64 else "complex64"
        self._description = to_json([spec, *rest])
        apply: Callable[..., Any] = super()._apply
        return apply(fn, recurse)

    def extra_repr(self) -> str:
        return f"{_shown(self._description)}, words={result_of(self._key).listed}"
