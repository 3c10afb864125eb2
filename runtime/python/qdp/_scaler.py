"""Scalers."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

from qdp import _core
from qdp._buffer import Buffer, Data, call
from qdp._columns import as_features, row_in_order
from qdp._common import Path
from qdp._device import StreamLike, as_stream
from qdp._files import Source
from qdp._options import read_options

# A method or options to fit first, a fitted scaler, or a .dlpack file that holds one.
Scale: TypeAlias = "Scaler | Mapping[str, Any] | Path | None"


class Scaler:
    """A fitted scaling of columns, or PCA, from `qdp.scaler`. Picklable and thread-safe."""

    def __init__(self, handle: _core.Scaler) -> None:
        self._handle = handle

    @classmethod
    def load(cls, path: Path) -> Scaler:
        """The scaler that a job stored in its .dlpack output."""
        return cls(_core.scaler_load(os.fsencode(path)))

    @classmethod
    def _from_json(cls, text: str) -> Scaler:
        return cls(_core.scaler_from_json(text))

    def __reduce__(self) -> tuple[Callable[[str], Scaler], tuple[str]]:
        return self._from_json, (_core.scaler_json(self._handle),)

    def _as_option(self) -> _core.Scaler:
        return self._handle

    @property
    def spec(self) -> dict[str, Any]:
        """The method, with `range`, `min` and `max`, or with `mean` and `std`.

        PCA has `mean`, `components`, `variance` and `variance_ratio`.
        `columns` has the names, if the data had any.
        """
        return dict(json.loads(_core.scaler_json(self._handle)))

    def apply(self, data: Data, *, stream: StreamLike = None, out: Data = None) -> Buffer:
        """The scaled data as float64, on the stream's device, and else on the data's.

        A data frame's columns are matched by name, and come out in the scaler's order.
        """
        data = row_in_order(data, lambda: self.spec.get("columns"), "the scaler's data")
        rows = as_features(data, stream)
        stream = as_stream(stream, rows.device)
        return Buffer(_core.scaler_apply(self._handle, rows._live, *call(stream, out)), out)

    def __repr__(self) -> str:
        return f"<qdp.Scaler {self.spec['method']}>"


def scaler(
    data: Source | Path | Data,
    method: str = "minmax",
    *,
    range: Sequence[float] | None = None,
    components: int | None = None,
    clip: bool | None = None,
) -> Scaler:
    """Fits "minmax", onto `range` or 0 to 1, or "standard" to each column, in one pass.

    "pca" keeps `components` principal components, and then takes them onto `range` if there is one.
    With `clip`, values beyond those of the fit stay within the range.
    """
    given = {"method": method, "range": range, "components": components, "clip": clip}
    options = read_options("scale", given)
    if isinstance(data, str | os.PathLike):
        data = Source(data)
    if isinstance(data, Source):
        source = data._reader()
    else:
        source = _core.source_of_buffer(as_features(data)._live)
    return Scaler(_core.scaler_fit(source, options))
