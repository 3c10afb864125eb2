"""Kernel-target alignment."""

from __future__ import annotations

import array
import decimal
import numbers
from collections.abc import Hashable, Sized
from typing import Any, Literal

from qdp import _core
from qdp._buffer import Data, as_buffer
from qdp._common import brief
from qdp._libraries import library_of


def _is_matrix(labels: Any) -> bool:
    """Whether the target has several columns. A tuple in a list is one label, not a row."""
    shape = getattr(labels, "shape", None)
    if shape is not None:
        return len(shape) > 1 and tuple(shape[1:]) != (1,)
    first: Any = labels[0] if isinstance(labels, list | tuple) and labels else None
    return (isinstance(first, list) or getattr(first, "ndim", 0) > 0) and len(first) != 1


def _plain(label: Any) -> Any:
    label = label.tolist() if hasattr(label, "tolist") else label
    return _plain(label[0]) if isinstance(label, list) and len(label) == 1 else label


def _listed(labels: Any) -> list[Any]:
    """The labels as Python's own values, from one axis or from a single column."""
    frames = library_of(labels).frames
    if hasattr(labels, "to_pylist") and not hasattr(labels, "schema"):
        labels = labels.to_pylist()
    elif frames is not None and frames.names(labels) is not None:
        labels = frames.cells(labels, 0)
    listed = labels.tolist() if hasattr(labels, "tolist") else labels
    return [_plain(item) for item in listed]


def _classes(labels: list[Any]) -> bytes:
    class_of: dict[Hashable, int] = {}
    classes = array.array("q")
    for number, label in enumerate(labels, 1):
        if not isinstance(label, Hashable) or (label == label) is not True:
            raise ValueError(f"label {number} must be a number or a text, not {brief(label)}")
        classes.append(class_of.setdefault(label, number))
    return classes.tobytes()


def _values(labels: list[Any], needed: bool) -> bytes | None:
    """The labels as doubles, if all are numbers."""
    for number, label in enumerate(labels, 1):
        too_large = isinstance(label, int) and label.bit_length() > 1023
        if too_large or not isinstance(label, numbers.Real | decimal.Decimal):
            if needed:
                raise ValueError(f"label {number} must be a finite number, not {brief(label)}")
            return None
    return array.array("d", map(float, labels)).tobytes()


def alignment(
    gram: Data,
    labels: Any,
    *,
    center: bool = False,
    kind: Literal["auto", "classes", "real"] = "auto",
    rescale: bool = False,
) -> float:
    """The cosine between a square matrix and a target, which `labels` gives.

    Classes give +1 for equal labels and else -1, and real numbers y give y y^T. With "auto",
    numbers are classes if all are whole. A second square matrix is the target itself. `rescale`
    divides by the sizes of both classes, as PennyLane's `rescale_class_labels` does.
    """
    if not isinstance(kind, str) or kind not in ("auto", "classes", "real"):
        raise ValueError(f"`kind` is 'auto', 'classes' or 'real', not {brief(kind)}")
    square, matrix, classes, values = as_buffer(gram), None, None, None
    if _is_matrix(labels):
        matrix = as_buffer(labels)._live
    elif isinstance(labels, Sized) and square.shape == (len(square),) * 2 != (len(labels),) * 2:
        raise ValueError(f"the matrix has {len(square)} rows, but there are {len(labels)} labels")
    else:
        listed = _listed(labels)
        classes = None if kind == "real" else _classes(listed)
        values = None if kind == "classes" else _values(listed, needed=kind == "real")
    return _core.alignment(square._live, classes, values, matrix, center, rescale)
