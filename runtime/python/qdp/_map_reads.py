"""Finds the variables that a function's results may depend on, from its source."""

from __future__ import annotations

import ast
import dataclasses
import functools
import linecache
from collections.abc import Iterator
from types import CodeType
from typing import TypeAlias

# A name, followed by attributes and constant keys: `job.words[0]` is ("job", "words", 0).
Access: TypeAlias = tuple[str | int, ...]

# Calls whose result is dropped, and which stop the job or report on it. Nothing in them counts.
_REPORTS = {"print", "exit", "_exit", "kill", "raise_signal", "sleep", "warn", "flush"}
_REPORTS |= {"debug", "info", "warning", "error", "set_description", "set_postfix"}
# These only add to the object that they are called on, so their arguments alone count.
_RECORDS = {"append", "extend", "add", "update"}
# These overwrite the array that they are called on.
_OVERWRITES = {"copy_from", "copy_"}
_CLOCKS = {"time", "monotonic", "perf_counter", "process_time", "default_timer", "now", "utcnow"}


@dataclasses.dataclass
class _Function:
    """What a statement's meaning depends on, of the function that holds it."""

    catches: bool
    """It handles exceptions, so raising one may change its results."""
    times: set[Access | None]
    """The variables that it sets from a clock."""


def _access(node: ast.AST) -> Access | None:
    if isinstance(node, ast.Name):
        return (node.id,)
    if isinstance(node, ast.Attribute):
        key: object = node.attr
    elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
        key = node.slice.value
    else:
        return None
    start = _access(node.value)
    return (*start, key) if start and isinstance(key, str | int) else None


def _called(node: ast.AST) -> str | None:
    """The last part of the name that a call calls."""
    if not isinstance(node, ast.Call):
        return None
    return getattr(node.func, "attr", None) or getattr(node.func, "id", None)


def _is_clock(node: ast.AST) -> bool:
    name = (_called(node) or "").removesuffix("_ns")
    return isinstance(node, ast.Call) and not node.args and name in _CLOCKS


def _measures_time(node: ast.AST, function: _Function) -> bool:
    """Whether this is like `time.time() - began`, which no two runs could agree on anyway."""
    if not isinstance(node, ast.BinOp) or not isinstance(node.op, ast.Sub):
        return False
    return any(
        _is_clock(side) or _access(side) in function.times for side in (node.left, node.right)
    )


def _only_reports(node: ast.AST, catches: bool) -> bool:
    """Whether a statement can do nothing but stop the job or report on it."""
    if isinstance(node, ast.If):
        binds = any(isinstance(part, ast.NamedExpr) for part in ast.walk(node.test))
        return not binds and all(_only_reports(part, catches) for part in node.body + node.orelse)
    if isinstance(node, ast.Raise | ast.Assert):
        return not catches
    return isinstance(node, ast.Expr) and _called(node.value) in _REPORTS


def _reads(node: ast.AST, function: _Function) -> Iterator[Access]:
    if _only_reports(node, function.catches) or _measures_time(node, function):
        return
    parts = list(ast.iter_child_nodes(node))
    loads = isinstance(getattr(node, "ctx", None), ast.Load)  # `total += x` only stores
    if isinstance(node, ast.Expr) and _called(node.value) in _RECORDS:
        called, *arguments = ast.iter_child_nodes(node.value)
        if isinstance(called, ast.Attribute):
            parts = arguments
    elif access := _access(node):
        if loads:
            yield access
        return
    elif isinstance(node, ast.Subscript) and not loads:
        parts = [node.slice]
    for part in parts:
        yield from _reads(part, function)


def _is_count(node: ast.AST) -> bool:
    return _called(node) == "len" or (isinstance(node, ast.Constant) and node.value == 1)


def _counters(function: ast.AST) -> Iterator[Access | None]:
    """The variables that the function counts up from one batch to the next."""
    outer = {
        name
        for node in ast.walk(function)
        if isinstance(node, ast.Nonlocal | ast.Global)
        for name in node.names
    }
    for node in ast.walk(function):
        match node:
            case ast.AugAssign(target, ast.Add(), step) if _is_count(step):
                counter = _access(target)
            case ast.Assign([target], ast.BinOp(left, ast.Add(), step)) if _is_count(step):
                counter = _access(target) if _access(target) == _access(left) else None
            case _:
                continue
        if counter and (len(counter) > 1 or counter[0] in outer):
            yield counter


def _overwritten(function: ast.AST) -> Iterator[Access | None]:
    """The arrays that the function fills, which hold nothing of interest before that."""
    for node in ast.walk(function):
        if isinstance(node, ast.keyword) and node.arg == "out":
            yield _access(node.value)
        elif isinstance(node, ast.Attribute) and node.attr in _OVERWRITES:
            yield _access(node.value)
            yield _access(node)
        elif isinstance(node, ast.Call) and _called(node) == "copyto" and node.args:
            yield _access(node.args[0])
        elif isinstance(node, ast.Assign):
            target = node.targets[0]
            if isinstance(target, ast.Subscript) and ast.unparse(target.slice) in (":", "..."):
                yield _access(target.value)


@functools.lru_cache(maxsize=8)
def _functions_by_line(source: str) -> dict[int, list[ast.FunctionDef | ast.Lambda]]:
    found: dict[int, list[ast.FunctionDef | ast.Lambda]] = {}
    try:
        nodes = ast.walk(ast.parse(source))
    except (SyntaxError, ValueError):
        return found
    for node in nodes:
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            first = [*getattr(node, "decorator_list", ()), node][0]
            found.setdefault(first.lineno, []).append(node)
    return found


def names_in(code: CodeType) -> set[str]:
    """The globals and attributes that the code names, in its inner functions too."""
    inner = (names_in(value) for value in code.co_consts if isinstance(value, CodeType))
    return set(code.co_names).union(*inner)


def reads_of(code: CodeType) -> set[Access]:
    """What the code reads other than to count, report or stop. Without its source, every name."""
    source = "".join(linecache.getlines(code.co_filename))
    functions = _functions_by_line(source).get(code.co_firstlineno)
    if not functions:
        names = names_in(code).union(code.co_varnames, code.co_cellvars, code.co_freevars)
        return {(name,) for name in names}
    reads: set[Access] = set()
    for function in functions:
        nodes = list(ast.walk(function))
        clocked = (node for node in nodes if isinstance(node, ast.Assign) and _is_clock(node.value))
        facts = _Function(
            catches=any(isinstance(node, ast.ExceptHandler) for node in nodes),
            times={_access(node.targets[0]) for node in clocked} - {None},
        )
        body = function.body if isinstance(function, ast.FunctionDef) else [function.body]
        found = {access for part in body for access in _reads(part, facts)}
        reads |= found - {*_overwritten(function), *_counters(function)}
    return reads
