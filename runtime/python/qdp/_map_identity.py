"""What `resume` compares of a map: its text, and a digest of each variable that it reads."""

from __future__ import annotations

import argparse
import array
import collections
import contextlib
import enum
import functools
import hashlib
import inspect
import json
import math
import numbers
import pathlib
import sys
import sysconfig
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from qdp import _core
from qdp._buffer import Buffer, as_buffer
from qdp._encoder import Encoder
from qdp._map_reads import Access, names_in, reads_of
from qdp._scaler import Scaler

# docs/pipelines.md states these.
_MOST_VALUES, _MOST_DEPTH, _MOST_ARRAY_BYTES = 100_000, 32, 2**28

_PLAIN = (type(None), str, numbers.Number, range, slice, enum.Enum, pathlib.Path)

_MAPPINGS = (dict, types.MappingProxyType, collections.UserDict, collections.ChainMap)


def _digest(data: str | bytes | memoryview) -> str:
    content = data.encode(errors="backslashreplace") if isinstance(data, str) else data
    return hashlib.sha256(content).hexdigest()[:16]


@functools.cache
def _is_library(module: str | None, own: str) -> bool:
    """Whether a module is qdp's, Python's or an installed package's other than the map's `own`."""
    package = str(module).partition(".")[0]
    if package in ("__main__", own) and package != "qdp":
        return False
    file = getattr(sys.modules.get(package), "__file__", None)
    if file is None:
        return package in sys.builtin_module_names
    installed = {"site-packages", "dist-packages"}.intersection(pathlib.PurePath(file).parts)
    return package == "qdp" or bool(installed) or file.startswith(sysconfig.get_path("stdlib"))


def _attributes(value: object, own: str) -> dict[str, Any] | None:
    """The attributes of an object of the user's, or of a plain namespace. None for any other."""
    if isinstance(value, types.SimpleNamespace | argparse.Namespace):
        return vars(value)
    if isinstance(value, types.ModuleType):
        return None if _is_library(value.__name__, own) else vars(value)
    kind = value if isinstance(value, type) else type(value)
    if _is_library(kind.__module__, own):
        return None
    found: dict[str, Any] = {}
    for base in reversed(kind.__mro__):
        if not _is_library(base.__module__, own):
            found.update(item for item in vars(base).items() if not item[0].startswith("__"))
    for name, member in found.items():
        if isinstance(member, property):
            member = member.fget  # its getter is described, and never run
        if isinstance(
            member, types.FunctionType | staticmethod | classmethod | types.MemberDescriptorType
        ):
            with contextlib.suppress(AttributeError):  # a slot may be empty
                member = member.__get__(None if value is kind else value, kind)
        found[name] = member
    return found if value is kind else {**found, **getattr(value, "__dict__", {})}


def _follow(access: Access, value: Any, own: str) -> tuple[str, object]:
    """Follows an access as far as plain containers go, and gives its name, such as "job.word"."""
    name = str(access[0])
    with contextlib.suppress(Exception):  # the walk ends at a key that cannot be looked up
        for key in access[1:]:
            if isinstance(value, types.ModuleType):
                members: Any = vars(value)
            elif isinstance(value, list | tuple | Mapping):
                members = value
            else:
                members = _attributes(value, own)
            if isinstance(members, Mapping) and key not in members:  # a defaultdict would grow
                break
            name, value = f"{name}.{key}", members[key]
    return name, value


def _unwrap(function: Any, own: str) -> tuple[Any, tuple[object, ...], dict[str, object]]:
    """The function behind partials, methods and callable objects, and the arguments they add."""
    if isinstance(function, functools.partial):
        inner, arguments, keywords = _unwrap(function.func, own)
        return inner, (*arguments, *function.args), {**keywords, **function.keywords}
    if isinstance(function, types.MethodType):
        return _unwrap(functools.partial(function.__func__, function.__self__), own)
    call = inspect.getattr_static(type(function), "__call__", None)
    if isinstance(call, types.FunctionType) and not _is_library(call.__module__, own):
        return call, (function,), {}
    return function, (), {}


def _scope(
    function: types.FunctionType, arguments: tuple[object, ...], keywords: Mapping[str, object]
) -> dict[str, object]:
    """The values that the function can reach by name, before it is called."""
    code, spec = function.__code__, inspect.getargs(function.__code__)
    known = function.__globals__
    scope = {name: known[name] for name in names_in(code) if name in known}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # the variable has no value yet
            scope[name] = cell.cell_contents
    positional = code.co_varnames[: code.co_argcount]
    scope.update(zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False))
    scope.update(function.__kwdefaults__ or {})
    scope.update(zip(positional, arguments, strict=False))
    scope.update(keywords)
    if spec.varargs:
        scope[spec.varargs] = arguments[len(positional) :]
    if spec.varkw:
        scope[spec.varkw] = {key: keywords[key] for key in keywords if key not in spec.args}
    return scope


def _array_parts(values: Any, most_bytes: int) -> tuple[list[object], int]:
    """Describes the array of any library that qdp reads, and gives the bytes that this read."""
    import numpy

    shape, size = tuple(values.shape), getattr(values, "nbytes", 0)
    if shape and size > most_bytes:
        rows = math.ceil(shape[0] * most_bytes / size)
        values = values.rows(0, rows) if isinstance(values, Buffer) else values[:rows]
    if hasattr(values, "detach"):
        values = values.detach()
    if hasattr(values, "__dlpack__") and not isinstance(values, numpy.ndarray):  # maybe on a GPU
        values = as_buffer(values if shape else values.reshape(1)).numpy()
    flat = numpy.ascontiguousarray(values).reshape(-1)
    if flat.dtype.hasobject:
        return [shape, flat[:_MOST_VALUES].tolist()], flat.nbytes
    return [f"{shape} {flat.dtype.str} {_digest(flat.view('uint8').data)}"], flat.nbytes


class _Walk:
    """Describes values by texts that are the same in every process in which the values are."""

    def __init__(self, own: str, variables: bool) -> None:
        self._own, self._variables = own, variables
        self.digests: dict[str, str] = {}
        self._seen: dict[object, tuple[object, str]] = {}  # holding each value keeps its id its own
        self._left, self._bytes_left = _MOST_VALUES, _MOST_ARRAY_BYTES  # of the present variable

    def describe(self, value: Any, depth: int) -> str:
        self._left -= 1
        try:
            return self._describe(value, depth)
        except _core.DataError:
            raise
        except Exception:  # a value that cannot be read is no reason to stop the job
            return type(value).__name__

    def _describe(self, value: Any, depth: int) -> str:
        if type(value) is int:
            return hex(value)  # repr refuses one of over 4,300 digits
        if isinstance(value, _PLAIN):
            return repr(value)
        if depth > _MOST_DEPTH:
            return "deep"
        is_method = isinstance(value, types.MethodType)  # each access makes a new one
        key = (id(value.__func__), id(value.__self__)) if is_method else id(value)
        if key not in self._seen:
            self._seen[key] = value, "itself"
            self._seen[key] = value, _digest(repr(list(self._parts(value, depth + 1))))
        return self._seen[key][1]

    def _each(self, values: Iterable[object], depth: int) -> Iterator[str]:
        for value in values:
            if self._left <= 0:
                return
            yield self.describe(value, depth)

    def _parts(self, value: Any, depth: int) -> Iterable[object]:
        kind = type(value)
        if isinstance(value, Encoder | Scaler):
            return [self.describe(value.spec, depth)]
        if isinstance(value, bytes | bytearray | array.array):
            return [_digest(memoryview(value).cast("B")[:_MOST_ARRAY_BYTES])]
        if isinstance(value, _MAPPINGS):
            return self._each((part for item in value.items() for part in item), depth)
        if isinstance(value, list | tuple | collections.deque):
            return self._each(value, depth)
        if isinstance(value, set | frozenset):  # their order differs between processes
            items = value if len(value) <= self._left else ()
            return [len(value), *sorted(self.describe(item, depth) for item in items)]
        if isinstance(value, types.CodeType):
            return [value.co_code, value.co_names, self.describe(value.co_consts, depth)]
        if isinstance(value, types.ModuleType):
            return [value.__name__]
        if isinstance(value, types.FunctionType | types.MethodType | functools.partial):
            return self.add_function(value, depth)
        if hasattr(kind, "state_dict") or hasattr(kind, "get_params"):  # of torch or scikit-learn
            state = _attributes(value, self._own) or getattr(value, "__dict__", None)
            return [kind.__name__, self.describe(state, depth)]
        if hasattr(kind, "tocoo"):  # a sparse matrix of SciPy's
            entries = value.tocoo()
            return [value.shape, *self._each((entries.row, entries.col, entries.data), depth)]
        if hasattr(kind, "__dlpack__") or hasattr(kind, "__array__"):
            parts, size = _array_parts(value, max(self._bytes_left, 1))
            self._bytes_left -= size
            return self._each(parts, depth)
        if (attributes := _attributes(value, self._own)) is not None:
            called = (
                self.add_function(value, depth)
                if _unwrap(value, self._own)[0] is not value
                else None
            )
            return [kind.__name__, called, self.describe(attributes, depth)]
        # Of a handle, such as a file, a lock or a progress bar, only the type is known.
        if not callable(value):
            return [kind.__name__]
        wrapped = getattr(value, "__dict__", {}).get("__wrapped__")
        return [kind.__name__, str(getattr(value, "__name__", "")), self.describe(wrapped, depth)]

    def add_function(self, given: object, depth: int) -> list[object]:
        """Adds the digests of the function's variables, and describes its code."""
        function, arguments, keywords = _unwrap(given, self._own)
        if not isinstance(function, types.FunctionType):
            return [self.describe((function, arguments, keywords), depth)]
        if _is_library(function.__globals__.get("__name__"), self._own):
            wrapped = getattr(function, "__wrapped__", None)
            return [function.__qualname__, self.describe((wrapped, arguments, keywords), depth)]
        if self._variables:
            self._add_variables(function, _scope(function, arguments, keywords), depth)
        return [self._describe_anew(function.__code__, depth)]

    def _describe_anew(self, value: object, depth: int) -> str:
        """The value gets limits of its own, so that a large one does not hide those after it."""
        left = self._left, self._bytes_left
        self._left, self._bytes_left = _MOST_VALUES, _MOST_ARRAY_BYTES
        text = self.describe(value, depth)
        self._left, self._bytes_left = left
        return text

    def _add_variables(
        self, function: types.FunctionType, scope: Mapping[str, object], depth: int
    ) -> None:
        reads = (access for access in reads_of(function.__code__) if access[0] in scope)
        variables = dict(_follow(access, scope[str(access[0])], self._own) for access in reads)
        for name, value in sorted(variables.items()):
            root = scope[name.partition(".")[0]]
            is_library = issubclass(type(root), types.ModuleType) and _is_library(
                getattr(root, "__name__", None), self._own
            )
            if is_library and (callable(value) or isinstance(value, types.ModuleType)):
                continue  # the text says all there is to say of `numpy.abs`
            text = self._describe_anew(value, depth + 1)
            # Variables of the same name in several functions share one digest.
            self.digests[name] = _digest(self.digests.get(name, "") + text)


def identify(
    function: Callable[..., object], ignored: Iterable[str], resumable: bool
) -> tuple[str, str]:
    """The map's text, and its variables as a JSON object with null for those that are ignored.

    A job that is not `resumable` has no checkpoint, so its variables are left unread.
    """
    if isinstance(ignored, str) or not all(isinstance(name, str) for name in ignored):
        raise TypeError("`map_ignore` is a list of names")
    owner: Any = function
    while isinstance(owner, functools.partial):
        owner = owner.func
    own = str(getattr(owner, "__module__", None)).partition(".")[0]
    walk = _Walk(own, resumable)
    code = repr(walk.add_function(function, 0))
    inner = _unwrap(function, own)[0]
    source = code
    if getattr(inner, "__name__", None) != "<lambda>":  # whose lines hold other code too
        with contextlib.suppress(OSError, TypeError):
            source = inspect.getsource(inner)
    prefixes = tuple(f"{name}." for name in ignored)
    variables = {
        name.encode(errors="replace").decode(): None if f"{name}.".startswith(prefixes) else digest
        for name, digest in walk.digests.items()
    }
    return source, json.dumps(variables)
