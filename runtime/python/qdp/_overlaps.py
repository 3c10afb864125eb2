"""Matrices of squared overlaps. They come back as measurements do."""

from __future__ import annotations

import functools
import os
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from qdp import _core
from qdp._buffer import Buffer, Data, as_buffer, call, handle_of, weights_of
from qdp._columns import ColumnOrder, as_features, column_names, column_order, row_in_order
from qdp._common import Path, wants_gradient, warn
from qdp._device import StreamLike, as_stream, gpu
from qdp._files import Source
from qdp._libraries import StreamLibrary, library_of, refuse_shot_gradient
from qdp._measure import own_array, same_kind
from qdp._measure_data import place_for
from qdp._measurements import Method
from qdp._options import read_options
from qdp._pullback import with_pullback
from qdp._results import framework_of
from qdp._scaler import Scale

if TYPE_CHECKING:
    from qdp._encoder import Encoder

_SURELY_FREE_BYTES = 1 << 26
_BRIEF_PRODUCTS = 1 << 38  # Ctrl-C leaves no more than this queued
_REAL_OF = {"complex64": "float32", "complex128": "float64"}
_SINGLE = "complex64", "float32"
_OF_MATRIX = "kernel", "gamma", "tolerance", "method"  # the options that torch and JAX can follow
_PATHS = str, os.PathLike


class GramReport(NamedTuple):
    """What `Encoder.gram` gives when it writes a file."""

    output: str
    first: int
    rows: int
    columns: int
    resumed_rows: int
    seconds: float


def fidelity(
    a: Data,
    b: Data = None,
    *,
    tolerance: float | None = None,
    stream: StreamLike = None,
    out: Data = None,
) -> Any:
    """The [len(a), len(b)] squared overlaps of states. Without `b` it is exactly symmetric.

    `tolerance` is the largest error allowed in an entry. From 1e-3 on, a GPU is faster.
    """
    if tolerance is not None:
        read_options("gram", {"tolerance": tolerance})
    bound = tolerance or 0
    library = library_of(a)
    if stream is out is None and isinstance(library, StreamLibrary):
        brief = _brief_fidelity(library, a, a if b is None else b, bound)
        if brief is not None:
            return brief
    read = as_buffer if library.frames is None else ColumnOrder("argument").rows
    rows = read(a, stream)
    columns = rows if b is None or b is a else read(b, stream)
    own = None
    if stream is out is None:
        single = rows.dtype in _SINGLE and columns.dtype in _SINGLE
        own = _own_matrix(a, rows, columns, "float32" if single else "float64")
    other = None if columns is rows else columns._live
    stream_and_out = call(as_stream(stream, rows.device), out if own is None else own)
    result = _core.fidelity(rows._live, other, bound, *stream_and_out)
    if own is not None:
        return own
    matrix = Buffer(result, out)
    return matrix if stream is not None or out is not None else same_kind(matrix, a, rows.device)


def _brief_fidelity(library: StreamLibrary, a: Any, b: Any, tolerance: float) -> Any:
    """Runs on the library's own stream, which saves most of the host's time.

    It gives None unless both are matrices of complex states on one GPU, and the work is short.
    """
    if type(b) is not type(a) or a.ndim != 2 or b.ndim != 2 or a.dtype != b.dtype:
        return None
    same = b is a
    a = library.prepare(a)
    b = a if same else library.prepare(b)
    index = library.gpu_index(a)
    if index is None or index != library.gpu_index(b):
        return None
    rows, columns = library.layout(a), None if same else library.layout(b)
    shape, dtype = (len(a), len(b)), _REAL_OF.get(rows[1])
    entries = shape[0] * shape[1]
    if dtype is None or 8 * entries > _SURELY_FREE_BYTES or entries * rows[2][1] > _BRIEF_PRODUCTS:
        return None
    matrix = library.empty(a, shape, dtype)
    place = (library.address(matrix), dtype, shape, (shape[1], 1))
    stream = library.current_stream(index)
    _core.fidelity_borrowed((gpu(index)._handle, stream, (rows, columns, place), None), tolerance)
    return matrix


def _names(data: Source | Data) -> list[Any] | None:
    return data.columns if isinstance(data, Source) else column_names(data)


def _opened(data: Source | Path | Data) -> Source | Data:
    return Source(data) if isinstance(data, _PATHS) else data


def _whole(data: Source | Path | Data) -> Data:
    if not isinstance(data, (Source, *_PATHS)):
        return data
    return _gram_rows(_opened(data), None, "", _default_options(), None)[0]


def _paired(x: Source | Path | Data, y: Source | Path | Data) -> tuple[Data, Data]:
    """The sets for torch or JAX, which pair columns by position."""
    if y is None or y is x:
        return _whole(x), None
    if framework_of(x, y):  # their own arrays have no names
        return _whole(x), _whole(y)
    first, second = _opened(x), _opened(y)
    rows = _gram_rows(first, second, "y", _default_options(), None)[0]
    columns = _gram_rows(second, first, "x", _default_options(), None)[0]
    order = column_order(_names(first), rows, _names(second), columns)
    return rows if order is None else rows.numpy()[:, order], columns


def _gram_rows(
    data: Source | Data,
    other: Source | Data,
    other_name: str,
    options: _core.Options,
    stream: StreamLike,
) -> tuple[Buffer, bytes | None]:
    """All the rows of one set, and the name of their source if they have one."""
    if not isinstance(data, Source):
        if library_of(data).frames is None:
            return as_buffer(data, stream), None
        return as_features(row_in_order(data, lambda: _names(other), other_name), stream), None
    reader = data._reader()
    rows = Buffer(_core.gram_read(reader, options))
    data._take_notes(reader)
    return rows, os.fsencode(data.path)


def _own_matrix(data: Data, rows: Buffer, columns: Buffer, dtype: str) -> Any:
    """An array of the kind of `data` to write the matrix into, which spares a copy.

    It is None where qdp must decide the shape, or say that the matrix does not fit.
    """
    down, across = rows.shape, columns.shape
    if isinstance(data, Buffer) or len(down) < 2 or len(across) < 2:
        return None
    shape = down[0], across[0]
    size = shape[0] * shape[1] * (4 if dtype == "float32" else 8)
    if size > _SURELY_FREE_BYTES and size > rows.device.stats()["free_bytes"]:
        return None
    return own_array(data, shape, dtype)


@functools.cache
def _default_options() -> _core.Options:
    return read_options("gram", {})


def gram(
    self: Encoder,
    x: Source | Path | Data,
    y: Source | Path | Data = None,
    *,
    stream: StreamLike = None,
    out: Data = None,
    scale: Scale = None,
    output: Path | None = None,
    shard: tuple[int, int] | bool | None = None,
    resume: bool = False,
    checkpoint: float | None = None,
    kernel: Literal["fidelity", "projected"] = "fidelity",
    gamma: float | None = None,
    tolerance: float | None = None,
    shots: int | None = None,
    seed: int | None = None,
    weights: Data = None,
    pullback: bool = False,
    method: Method = "auto",
) -> Any:
    """The [len(x), len(y)] squared overlaps of the rows' states.

    The states need not all fit in memory. A Source or a path is read whole, and gives a NumPy
    array. Columns are matched by name where both sets have names. `scale` is as in a job, and is
    fitted on `y`, or else on `x`. With `output` the matrix goes to that file, so that it need not
    fit in memory either, and the result is a GramReport; `shard`, `resume` and `checkpoint` are
    then as in a job.

    The "projected" kernel is exp(-gamma * the squared distance between the rows' Bloch vectors),
    with `gamma` 1 if it is left out. `shots` adds the noise of that many measurements.
    `tolerance` is the largest error allowed in an entry. From 1e-3 on, a GPU is faster.
    `method` is "states", "chain" for a matrix product, or "auto" for the cheaper of the two.
    `weights` and `pullback` are as in `encode`.
    """
    if pullback and (output is not None or scale is not None):
        raise ValueError(f"`pullback` cannot go with `{'scale' if output is None else 'output'}`")
    if wants_gradient(gamma):
        raise RuntimeError(
            "`gamma` gets no gradient: to train it, leave it out and take the matrix ** gamma"
        )
    if output is not None and (stream is not None or out is not None):
        raise ValueError("`stream` and `out` cannot go with `output`")
    given = {
        "scale": scale,
        "output": output,
        "shard": shard,
        "resume": None if resume is False else resume,
        "checkpoint": checkpoint,
        "kernel": None if kernel == "fidelity" else kernel,
        "gamma": gamma,
        "tolerance": tolerance,
        "shots": shots,
        "seed": seed,
        "method": None if method == "auto" else method,
    }
    given = {name: value for name, value in given.items() if value is not None}
    followed = stream is out is None and not pullback and all(name in _OF_MATRIX for name in given)
    if followed and (framework := framework_of(x, y, weights)):
        return framework.run(self, "gram", tuple(given.items()), weights, *_paired(x, y))
    if shots is not None:
        refuse_shot_gradient(x, y, weights)
    options = read_options("gram", given) if given else _default_options()
    two_sets = y is not None and y is not x
    first, second = _opened(x), _opened(y) if two_sets else y
    rows, x_name = _gram_rows(first, second, "y", options, stream)
    columns, y_name = _gram_rows(second, first, "x", options, stream) if two_sets else (rows, None)
    place = place_for(self, x, rows, stream)
    like, values = x if x_name is None else [], weights_of(weights, stream)
    other = columns if two_sets else None

    def forward() -> Any:
        own = None
        if place is rows.device and stream is out is output is None:
            own = _own_matrix(like, rows, columns, _REAL_OF[self.dtype])
        inputs = handle_of(values), rows._live, handle_of(other), x_name, y_name, options
        stream_and_out = call(as_stream(stream, place), out if own is None else own)
        result = _core.gram(self._recipe, place._handle, *inputs, *stream_and_out)
        if own is not None:
            return own
        matrix = GramReport(*result) if output is not None else Buffer(result, out)
        if (
            y is None
        ):  # with a `y`, one row is what is meant: libraries call a kernel on pairs of rows
            _warn_of_one_row(
                rows, matrix.columns if isinstance(matrix, GramReport) else len(matrix)
            )
        if isinstance(matrix, GramReport) or stream is not None or out is not None:
            return matrix
        return same_kind(matrix, like, rows.device)

    if not pullback:
        return forward()
    if two_sets and column_order(_names(first), rows, _names(second), columns):
        raise ValueError(
            "a pullback needs the columns of x and y in one order: pass x[y.columns], or open "
            "both files with the same `columns`"
        )
    request = self._recipe, place._handle, None, options
    likes = weights, like, y if y_name is None else []
    return with_pullback(
        request, place, stream, likes, (values, rows, None if y is None else columns), forward
    )


def _warn_of_one_row(rows: Buffer, size: int) -> None:
    if rows.ndim == 1 and size == 1 < len(rows):
        warn(
            f"gram: the {len(rows)} values of one-dimensional data are one row, so the matrix is "
            f"1 x 1; for {len(rows)} rows of one feature, pass numpy.reshape(x, (-1, 1))"
        )
