"""What the package's modules share: handles that can be closed, and small conversions."""

from __future__ import annotations

import contextlib
import json
import os
import re
import reprlib
import sys
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

if TYPE_CHECKING:
    from typing_extensions import Self

Path: TypeAlias = "str | os.PathLike[str]"
H = TypeVar("H")

_PACKAGES = "qdp", "qdp.pennylane"


class Resource(Generic[H]):
    """Holds a handle of the C extension until it is closed, or no longer referred to."""

    __slots__ = ("__weakref__", "_handle")

    def __init__(self, handle: H) -> None:
        self._handle: H | None = handle

    @property
    def _live(self) -> H:
        handle = self._handle
        if handle is None:
            raise ValueError(f"this qdp.{type(self).__name__} has been closed or freed")
        return handle

    def close(self) -> None:
        """Gives the handle up now. Work that is under way goes on. Harmless twice."""
        self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"a qdp.{type(self).__name__} cannot be pickled or copied")


class GuessWarning(UserWarning):
    """Something about the data's layout was guessed. The text says how to settle it."""


def callers_level() -> int:
    """The `stacklevel` at which a warning names the user's own line."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back is not None and frame.f_globals.get("__package__") in _PACKAGES:
        level, frame = level + 1, frame.f_back
    return level


@contextlib.contextmanager
def needing(packages: str) -> Iterator[None]:
    """Wraps the imports of an adapter, and says how to install its framework if that is missing."""
    try:
        yield
    except ImportError as error:
        raise type(error)(f"{error}: run `pip install -U {packages}`", name=error.name) from error


def printable(text: str) -> str:
    """The text with "?" for each control character other than a line feed or a tab."""
    return re.sub(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def warn(text: str) -> None:
    """Warns at the user's own line. The C extension calls this for libqdp's warnings."""
    warnings.warn(printable(text), RuntimeWarning, stacklevel=callers_level())


def warn_of_guess(text: str) -> None:
    warnings.warn(printable(text), GuessWarning, stacklevel=callers_level())


def brief(value: object, levels: int = 1) -> str:
    """A value for a message: its repr on one line, cut short if it is long or deeply nested."""
    short = reprlib.Repr()
    short.maxlevel, short.maxstring, short.maxother = levels, 66, 66
    return " ".join(line.strip() for line in short.repr(value).splitlines())[:120]


def dtype_name(dtype: object) -> str:
    """NumPy's name for a dtype given as a name, a Python type, or as any array library's own."""
    if isinstance(dtype, str):
        return dtype
    if isinstance(dtype, type):
        wide = {"float": "float64", "int": "int64", "complex": "complex128", "bool_": "bool"}
        return wide.get(dtype.__name__, dtype.__name__)
    return str(dtype).removeprefix("torch.")


def wants_gradient(value: object) -> bool:
    """Whether it is a tensor that torch's autograd is following."""
    torch = sys.modules.get("torch")
    return bool(
        torch
        and isinstance(value, torch.Tensor)
        and value.requires_grad
        and torch.is_grad_enabled()
    )


def to_json(value: object) -> str:
    """JSON with sorted keys, where arrays become lists."""

    def plain(item: Any) -> object:
        if hasattr(item, "tolist"):
            return item.tolist()
        if isinstance(item, range):
            return list(item)
        raise TypeError(f"an option cannot be a {type(item).__name__}")

    try:
        return json.dumps(value, default=plain, allow_nan=False, sort_keys=True)
    except ValueError as error:
        raise ValueError(f"options must be finite numbers: {error}") from None
