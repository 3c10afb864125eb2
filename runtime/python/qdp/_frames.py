"""The frames and series of pandas, polars and pyarrow, read as their Parquet files would be."""

from __future__ import annotations

import collections
import sys
from collections.abc import Iterable
from typing import Any

from qdp import _core
from qdp._common import brief, warn_of_guess

_LABEL_NAMES = frozenset(("label", "class", "target", "y"))

# What a column holds. OBJECTS are Python's own, which only a look at the values tells apart.
NUMBERS, VECTORS, OBJECTS, TEXT, OTHER = range(5)


def _error(text: str, *, column: int, row: int | None = None) -> Exception:
    error = _core.DataError(text)
    error.row, error.column = row, column
    return error


class Frames:
    """One library's frames. A series counts as a frame of one column that has no name."""

    def names(self, data: Any) -> list[Any] | None:
        """The names of a frame's columns, or None for a series."""
        raise NotImplementedError

    def feature_names(self, data: Any) -> list[Any] | None:
        """The names of the values in a row, which a series of structs has too."""
        return self.names(data)

    def row_names(self, data: Any) -> list[Any] | None:
        """The names of a series' values, where it may be one row of a frame."""
        return None

    def types(self, data: Any) -> Iterable[Any]:
        raise NotImplementedError

    def content(self, kind: Any) -> int:
        """What a column of this type holds."""
        raise NotImplementedError

    def cells(self, data: Any, column: int) -> Any:
        """A column's values as a sequence, with None or NaN for a null."""
        raise NotImplementedError

    def vectors(self, data: Any) -> Any:
        """Checks the columns. Gives the array of a column of vectors, or None if there is none."""
        names, types = self.names(data), list(self.types(data))
        content_of = {kind: self.content(kind) for kind in set(types)}
        for column, kind in enumerate(types):
            content = content_of[kind]
            if content == NUMBERS:
                continue
            title = "the series" if names is None else f"column {brief(names[column])}"
            if content == OBJECTS:
                content = _content_of_objects(self.cells(data, column))
            if content in (TEXT, OTHER):
                what = "text" if content == TEXT else "not numbers"
                advice = "convert it to numbers" if len(types) == 1 else "drop it or convert it"
                raise _error(
                    f"{title} is {what} (its type is {str(kind)[:60]}): {advice}", column=column
                )
            if content == VECTORS and len(types) > 1:
                raise _error(
                    f"{title} holds lists, and other columns stand beside it: "
                    f"pass frame[{brief(names[column] if names else column)}] alone",
                    column=column,
                )
            if content == VECTORS:
                return _stack(self.cells(data, column), title)
        return None

    def warn_of_labels(self, data: Any) -> None:
        """Warns of a feature that is named like the labels, or like an index."""
        names = self.names(data) or []
        coordinates = {"x", "y", "z"} <= {str(name).lower() for name in names}
        labels = _LABEL_NAMES - {"y"} if coordinates else _LABEL_NAMES
        for name in names if len(names) > 1 else ():
            index = str(name).startswith("__index_level_")  # as pyarrow names that of pandas
            if index or (isinstance(name, str) and name.lower() in labels):
                what = "is an index" if index else "holds the labels"
                warn_of_guess(
                    f"column {name!r} is taken as a feature: if it {what}, pass "
                    f"frame.{self.DROP.format(name)}, and if not, numpy.asarray(frame)"
                )
                return

    DROP = "drop({!r})"


class Pandas(Frames):
    DROP = "drop(columns={!r})"

    def names(self, data: Any) -> list[Any] | None:
        return data.columns.tolist() if data.ndim == 2 else None

    def row_names(self, data: Any) -> list[Any] | None:
        return (
            data.index.tolist() if data.ndim == 1 and data.index.inferred_type == "string" else None
        )

    def types(self, data: Any) -> Iterable[Any]:
        return list(data.dtypes) if data.ndim == 2 else [data.dtype]

    def content(self, kind: Any) -> int:
        if hasattr(kind, "pyarrow_dtype"):
            return Arrow().content(kind.pyarrow_dtype)
        if kind.name == "category":  # as in Parquet, categories that are numbers are features
            return self.content(kind.categories.dtype)
        if kind.kind in "biufc":
            return NUMBERS
        if kind.name == "object":
            return OBJECTS
        return TEXT if kind.name.startswith("str") else OTHER

    def cells(self, data: Any, column: int) -> Any:
        return (data.iloc[:, column] if data.ndim == 2 else data).to_numpy()


class Polars(Frames):
    def names(self, data: Any) -> list[Any] | None:
        return getattr(data, "columns", None)

    def feature_names(self, data: Any) -> list[Any] | None:
        fields = None if hasattr(data, "columns") else getattr(data.dtype, "fields", None)
        return [field.name for field in fields] if fields else self.names(data)

    def types(self, data: Any) -> Iterable[Any]:
        return list(data.dtypes) if hasattr(data, "dtypes") else [data.dtype]

    def content(self, kind: Any) -> int:
        polars = sys.modules["polars"]
        if kind.is_numeric() or kind in (polars.Boolean, polars.Null):
            return NUMBERS
        if kind in (polars.List, polars.Array):
            inner = self.content(kind.inner)
            return VECTORS if inner in (NUMBERS, VECTORS) else inner
        if kind == polars.Struct:  # polars lays its fields side by side
            plain = all(self.content(field.dtype) == NUMBERS for field in kind.fields)
            return VECTORS if plain else OTHER
        if kind == polars.Object:
            return OBJECTS
        return TEXT if kind in (polars.String, polars.Categorical, polars.Enum) else OTHER

    def cells(self, data: Any, column: int) -> Any:
        series = data.to_series(column) if hasattr(data, "columns") else data
        return series.to_list() if series.null_count() else series.to_numpy()


class Arrow(Frames):
    DROP = "drop_columns({!r})"

    def names(self, data: Any) -> list[Any] | None:
        return getattr(data, "column_names", None)

    def types(self, data: Any) -> Iterable[Any]:
        return list(data.schema.types) if hasattr(data, "schema") else [data.type]

    def content(self, kind: Any) -> int:
        types = sys.modules["pyarrow"].types
        kind = getattr(kind, "storage_type", kind)
        if types.is_dictionary(kind):
            return self.content(kind.value_type)
        if hasattr(kind, "value_field"):  # every kind of list
            inner = self.content(kind.value_type)
            return VECTORS if inner in (NUMBERS, VECTORS) else inner
        tests = (types.is_integer, types.is_floating, types.is_boolean, types.is_decimal)
        if types.is_null(kind) or any(test(kind) for test in tests):
            return NUMBERS
        return TEXT if "string" in str(kind).partition("<")[0] else OTHER

    def cells(self, data: Any, column: int) -> Any:
        values = data.column(column) if hasattr(data, "schema") else data
        return values.to_numpy(zero_copy_only=False)


def frames_of(data: object) -> Frames | None:
    """The reader of a frame or a series, or None for anything else."""
    for module, kinds, frames in (
        ("pandas", ("DataFrame", "Series"), Pandas),
        ("polars", ("DataFrame", "Series"), Polars),
        ("pyarrow", ("Table", "RecordBatch", "Array", "ChunkedArray"), Arrow),
    ):
        if any(isinstance(data, getattr(sys.modules.get(module), kind, ())) for kind in kinds):
            return frames()
    return None


def _is_vector(cell: object) -> bool:
    return isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) > 0


def _content_of_objects(cells: Iterable[Any]) -> int:
    """Judges by the first value that is not null. A later odd value is refused with its row."""
    import numbers

    for cell in cells:
        if _is_vector(cell):
            return VECTORS
        if isinstance(cell, str | bytes):
            return TEXT
        if isinstance(cell, numbers.Number):
            if cell == cell:
                return NUMBERS
        elif cell is not None and type(cell).__name__ != "NAType":
            return OTHER
    return NUMBERS


def _vector(cell: Any) -> Any:
    """A cell as an array. Lists of lists arrive as arrays of objects."""
    import numpy

    values = numpy.asarray(cell)
    if values.dtype.kind != "O":
        return values
    if values.size and _is_vector(values.flat[0]):
        return numpy.stack([_vector(item) for item in values])
    return values.astype("float64")  # None becomes NaN, and so a bad row


def _stack(cells: Any, title: str) -> Any:
    """A column of vectors as an array, with a row for each."""
    import numpy

    if getattr(cells, "ndim", 1) > 1:
        return cells

    def fault(row: int, text: str) -> Exception:
        return _error(f"{title}: row {row + 1} {text}", row=row, column=0)

    vectors = []
    for row, cell in enumerate(cells):
        if not _is_vector(cell):
            null = cell is None or type(cell).__name__ == "NAType" or cell != cell
            raise fault(row, "is null" if null else f"is {brief(cell)}, not a list of numbers")
        try:
            vectors.append(_vector(cell))
        except (TypeError, ValueError):
            raise fault(row, "is not a list of numbers, or of lists of one length") from None
        if vectors[-1].dtype.kind not in "biufc":
            raise fault(row, f"is {brief(cell)}, not a list of numbers")
    if not vectors:
        return numpy.empty((0, 0))
    # The most common shape counts as the right one, so that the error names the odd row.
    shapes = collections.Counter(vector.shape for vector in vectors)
    usual = shapes.most_common(1)[0][0]
    for row, vector in enumerate(vectors if len(shapes) > 1 else ()):
        if vector.shape != usual:
            sizes = [" x ".join(map(str, shape)) for shape in (vector.shape, usual)]
            raise fault(row, f"has {sizes[0]} values, but other rows have {sizes[1]}")
    return numpy.stack(vectors)
