"""An encoder as a torch module, for `torch.compile` and CUDA graphs."""

import functools
import json
import math

import torch

from qdp import _core
from qdp._common import to_json
from qdp._device import device
from qdp._encoder import Encoder, EncoderLike
from qdp._encoder import encoder as as_encoder
from qdp._libraries import NO_GRADIENTS

__all__ = ["Encode"]


def _describe(encoder: Encoder) -> str:
    """JSON from which to make the encoder again, since compiled graphs outlive the object."""
    named = encoder._named_device
    return to_json([encoder.spec, encoder._source, None if named is None else named.name])


# `width` is in the key since the first data fixes the qubits of an encoder that names none.
@functools.lru_cache(maxsize=256)
def _encoder(description: str, width: tuple[int, ...]) -> Encoder:
    return Encoder._build(*json.loads(description))


@functools.lru_cache(maxsize=256)
def _is_basis(description: str) -> bool:
    """Whether data with one axis holds an index for each row, instead of being one row."""
    return _encoder(description, ()).encoding == "basis"


def _encoder_for(description: str, x: torch.Tensor) -> tuple[Encoder, tuple[int, ...]]:
    """The encoder, and a shape with the same width as `x` that holds no symbolic size."""
    if x.ndim > 1:
        shape: tuple[int, ...] = (1, math.prod(int(size) for size in x.shape[1:]))
    elif _is_basis(description):
        shape = (1, 1)
    else:
        shape = (1, int(x.numel()))
    return _encoder(description, shape), shape


@torch.library.custom_op("qdp::encode", mutates_args=())
def _encode(x: torch.Tensor, description: str) -> torch.Tensor:
    encoder, _ = _encoder_for(description, x)
    # It never waits, so that a warm-up and a replay behave alike. Like torch's own operators, it
    # does not call record_stream on its input: memory from a graph's pool cannot be recorded.
    states: torch.Tensor = encoder._apply(x.detach(), check=False, lend=False)
    return states


@_encode.register_fake
def _encode_shape(x: torch.Tensor, description: str) -> torch.Tensor:
    encoder, shape = _encoder_for(description, x)
    qubits = _core.recipe_estimate(encoder._recipe, device("cpu")._handle, shape, "float64")[1]
    rows = x.shape[0] if x.ndim > 1 or (x.ndim == 1 and _is_basis(description)) else 1
    return x.new_empty((rows, 1 << qubits), dtype=getattr(torch, encoder.dtype))


class Encode(torch.nn.Module):
    """Gives the [rows, 2**qubits] states of its input, on the input's device and current stream.

    It never waits for a GPU, so a bad row comes out as NaN. It has no gradient.
    """

    def __init__(self, encoder: EncoderLike) -> None:
        super().__init__()
        self._description = _describe(as_encoder(encoder))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if x.requires_grad and torch.is_grad_enabled():
            raise RuntimeError(NO_GRADIENTS)
        states: torch.Tensor = _encode(x, self._description)
        return states

    def extra_repr(self) -> str:
        spec = json.loads(self._description)[0]
        return ", ".join(f"{key}={value!r}" for key, value in spec.items() if key != "gates")
