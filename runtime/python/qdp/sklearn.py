"""A kernel and a transformer for scikit-learn."""

from __future__ import annotations

import functools
import hashlib
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from qdp._buffer import Data
from qdp._common import brief, dtype_name, needing, to_json
from qdp._device import DeviceLike
from qdp._encoder import Encoder, EncoderLike
from qdp._words import Words

with needing("scikit-learn"):
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.gaussian_process import kernels
    from sklearn.utils.validation import check_array, check_is_fitted, validate_data

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Features", "Kernel"]

# The step in the logarithm of the bandwidth, at which a central difference's errors from rounding
# and from curvature are both small.
_STEP = 1e-6


class _Encoding:
    """The parameters that make an encoder. A search may set any of them at any time."""

    encoding: EncoderLike
    bandwidth: float
    options: Mapping[str, Any] | None
    device: DeviceLike

    def set_params(self, **params: Any) -> Self:
        """Also takes one of the encoding's options, under a name such as `options__reps`."""
        nested = [name for name in params if name.startswith("options__")]
        if nested:
            changes = {name.removeprefix("options__"): params.pop(name) for name in nested}
            params["options"] = {**(params.get("options", self.options) or {}), **changes}
        super().set_params(**params)  # type: ignore[misc]
        return self

    def _encoder(self, width: int, factor: float = 1, **overrides: Any) -> Encoder:
        if not isinstance(self.encoding, Encoder | str | Mapping):
            raise TypeError(
                f"`encoding` is a name, a dict or an Encoder, not {brief(self.encoding)}; "
                "for a Qiskit circuit pass qdp.Encoder.from_qiskit(circuit)"
            )
        if not isinstance(self.options, Mapping | None):
            raise TypeError(f"`options` must be a dict or None, not {brief(self.options)}")
        given = self.encoding
        base = given if isinstance(given, Encoder) else None
        own = {"encoding": given} if isinstance(given, str) else {} if base else given
        spec = {"dtype": "complex128", **own, **(self.options or {}), **overrides}  # type: ignore[dict-item]
        spec["dtype"], device = dtype_name(spec["dtype"]), spec.pop("device", None)
        scale = self._checked_bandwidth() * factor
        return _shared_encoder(base, to_json(spec), scale, self.device or device, width)

    def _checked_bandwidth(self) -> float:
        if isinstance(self.bandwidth, str | bool) or np.ndim(self.bandwidth) != 0:
            raise TypeError(f"`bandwidth` must be a number, not {brief(self.bandwidth)}")
        return float(self.bandwidth)


@functools.lru_cache(maxsize=32)
def _shared_encoder(
    base: Encoder | None, changes: str, scale: float, device: DeviceLike, width: int
) -> Encoder:
    """Clones share it. Each width has its own, since an encoder's first data fixes its qubits."""
    spec = {**(base.spec if base else {}), **json.loads(changes)}
    if scale != 1:
        spec["bandwidth"] = spec.get("bandwidth", 1) * scale
    if base is None:
        return Encoder._build(spec, None, device)
    return Encoder._build(spec, base._source, device or base._named_device)


def _number_for(*parts: Data) -> int:
    """qdp draws shot noise by a row's place, so with a seed each call would repeat the same noise.
    A number that is made of the values gives other rows other noise."""
    values = b"".join(np.asarray(part, np.complex128).tobytes() for part in parts)
    return int.from_bytes(hashlib.blake2b(values, digest_size=6).digest(), "little")


class Kernel(_Encoding, kernels.Kernel):  # type: ignore[misc]
    """`Encoder.gram` as a kernel for any estimator that takes one. Its matrices are float64.

    `encoding` is a name, a dict of an Encoder's arguments, or an Encoder, and `options` holds more
    such arguments. States are complex128 unless a dict gives a dtype. `bandwidth` multiplies
    every feature, on top of the encoding's own. A Gaussian process fits it if `bandwidth_bounds`
    is a pair of numbers. The other parameters are those of `Encoder.gram`.
    """

    def __init__(
        self,
        encoding: EncoderLike,
        bandwidth: float = 1.0,
        options: Mapping[str, Any] | None = None,
        *,
        bandwidth_bounds: tuple[float, float] | Literal["fixed"] = "fixed",
        kernel: Literal["fidelity", "projected"] = "fidelity",
        gamma: float | None = None,
        tolerance: float | None = None,
        shots: int | None = None,
        seed: int | None = None,
        device: DeviceLike = None,
    ) -> None:
        self.encoding, self.bandwidth, self.options = encoding, bandwidth, options
        self.bandwidth_bounds, self.kernel, self.gamma = bandwidth_bounds, kernel, gamma
        self.tolerance, self.shots, self.seed, self.device = tolerance, shots, seed, device

    @property
    def hyperparameter_bandwidth(self) -> kernels.Hyperparameter:
        return kernels.Hyperparameter("bandwidth", "numeric", self.bandwidth_bounds)

    def __call__(self, X: Data, Y: Data = None, eval_gradient: bool = False) -> Any:
        """The matrix, and with `eval_gradient` also its slope by the logarithm of the bandwidth."""
        if eval_gradient and Y is not None:
            raise ValueError("`eval_gradient` gives the gradient of X with itself, so Y is None")
        x, y = _table(X), None if Y is None or Y is X else _table(Y)
        matrix = self._matrix(x, y)
        if not eval_gradient:
            return matrix
        if self.hyperparameter_bandwidth.fixed:
            return matrix, np.empty((*matrix.shape, 0))
        return matrix, self._slope(x)[:, :, None]

    def _matrix(self, x: Data, y: Data) -> NDArray[np.float64]:
        seed = self.seed
        if self.shots is not None and seed is not None:
            seed = _number_for(seed, x, () if y is None else y)
        options: dict[str, Any] = {
            "gamma": self.gamma,
            "tolerance": self.tolerance,
            "shots": self.shots,
        }
        matrix = self._encoder(x.shape[1]).gram(x, y, kernel=self.kernel, seed=seed, **options)
        return np.asarray(matrix, dtype=np.float64)

    def _slope(self, x: Data) -> NDArray[np.float64]:
        """A pullback gives only sums over the entries, so this is a central difference."""
        if self.shots is not None:
            raise ValueError("a kernel with `shots` has no gradient: leave `bandwidth_bounds` out")
        encoders = (
            self._encoder(x.shape[1], 1 + step, dtype="complex128") for step in (_STEP, -_STEP)
        )
        above, below = (each.gram(x, kernel=self.kernel, gamma=self.gamma) for each in encoders)
        return np.asarray((above - below) / (2 * _STEP))

    def diag(self, X: Data) -> NDArray[np.float64]:
        return np.ones(len(X))

    def is_stationary(self) -> bool:
        return False

    def __repr__(self) -> str:
        defaults = Kernel(self.encoding).get_params()
        changed = [
            f"{name}={brief(np.round(value, 12).item() if name == 'bandwidth' else value, 3)}"
            for name, value in self.get_params().items()
            if value is not defaults[name] and repr(value) != repr(defaults[name])
        ]
        return f"Kernel({', '.join([brief(self.encoding), *changed])})"


def _table(data: Data) -> Data:
    """A data frame stays one, so that its columns are matched by name. qdp names a bad row."""
    if hasattr(data, "columns"):
        return data
    return check_array(data, accept_sparse=False, ensure_all_finite=False, ensure_min_samples=0)


class Features(_Encoding, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns each row into the expectations of `words`, or else into X, Y and Z of every qubit.

    `encoding`, `bandwidth`, `options` and `device` are as for `Kernel`, and `words`, `shots` and
    `seed` as for `Encoder.expectation`. `fit` learns only the data's width, and sets `encoder_`.
    """

    def __init__(
        self,
        encoding: EncoderLike,
        words: Words | None = None,
        *,
        bandwidth: float = 1.0,
        options: Mapping[str, Any] | None = None,
        shots: int | None = None,
        seed: int | None = None,
        device: DeviceLike = None,
    ) -> None:
        self.encoding, self.words, self.bandwidth = encoding, words, bandwidth
        self.options, self.shots, self.seed, self.device = options, shots, seed, device

    def fit(self, X: Data, y: Data = None) -> Self:
        width = validate_data(self, X).shape[1]
        encoder = self._encoder(width)
        try:
            self._n_features_out = self._measure(encoder, np.empty((0, width))).shape[1]
        except ValueError as error:
            raise type(error)(f"with n_features={width}: {error}") from None
        self.encoder_ = encoder
        return self

    def transform(self, X: Data) -> NDArray[Any]:
        check_is_fitted(self, "encoder_")
        return self._measure(self.encoder_, validate_data(self, X, reset=False))

    def _measure(self, encoder: Encoder, x: NDArray[Any]) -> NDArray[Any]:
        noise: dict[str, Any] = {"shots": self.shots, "seed": self.seed}
        if None not in noise.values():
            noise["indices"] = list(map(_number_for, x))
        if self.words is not None:
            return np.asarray(encoder.expectation(x, self.words, **noise), np.float64)
        vectors = np.asarray(encoder.bloch(x, **noise), np.float64)
        return vectors.reshape(len(x), 3 * vectors.shape[1])

    def get_feature_names_out(self, input_features: Data = None) -> NDArray[np.object_]:
        """Each column's word, such as "X0". A weighted sum in column 2 is "sum2"."""
        check_is_fitted(self, "encoder_")
        if input_features is not None:
            known: Any = getattr(self, "feature_names_in_", input_features)
            if not np.array_equal(known, input_features):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != self.n_features_in_:
                raise ValueError(
                    f"input_features should have length equal to {self.n_features_in_}"
                )
        words: Any = self.words
        if words is None:
            words = [f"{axis}{q}" for q in range(self._n_features_out // 3) for axis in "XYZ"]
        elif isinstance(words, str) or hasattr(words, "paulis"):
            words = [words]
        names = [word if isinstance(word, str) else f"sum{k}" for k, word in enumerate(words)]
        return np.array(names, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.non_deterministic = self.shots is not None and self.seed is None
        return tags
