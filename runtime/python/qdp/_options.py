"""The options that the runtime declares. It checks their values, and this module their names."""

from __future__ import annotations

import functools
import json
import operator
import os
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal, TypeAlias

from qdp import _core
from qdp._common import brief
from qdp._words import plain_words

TableName: TypeAlias = Literal["source", "scale", "batches", "run", "gram"]


@functools.cache
def declared(table: TableName) -> dict[str, dict[str, Any]]:
    """A table's rows by name, as qdp_options_describe gives them."""
    return {row["name"]: row for row in json.loads(_core.options_describe(table))}


def check_names(given: Iterable[str], known: Collection[str]) -> None:
    """Refuses an unknown option, and suggests the nearest name."""
    for name in given:
        if name not in known:
            import difflib

            nearest = difflib.get_close_matches(str(name), known, n=1)
            hint = f"did you mean {nearest[0]!r}?" if nearest else f"use {', '.join(sorted(known))}"
            raise TypeError(f"unknown option {brief(name)}; {hint}")


def _plain(value: Any) -> object:
    """A value in the few types that options.c in the extension converts."""
    if hasattr(value, "_as_option"):
        return value._as_option()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fsencode(value)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_plain(item) for item in value]
    if not isinstance(value, int) and hasattr(value, "__index__"):
        return operator.index(value)
    return float(value) if hasattr(value, "__float__") and not isinstance(value, int) else value


def _as_declared(row: Mapping[str, Any], value: Any) -> object:
    """A value with Python's own freedoms taken out: 1 for True, True for 1, a dict for its keys."""
    if row["path"] and isinstance(value, str):
        return os.fsencode(value)
    if row["name"] == "measure" and isinstance(value, Mapping):
        words = value.get("expectation")
        value = {
            **value,
            "expectation": words if isinstance(words, Mapping) else plain_words(words),
        }
    value = _plain(
        list(value) if row["type"] == "columns" and isinstance(value, Mapping) else value
    )
    # To pandas, header=0 means that there is one. So it is refused, and not taken for False.
    if row["type"] == "boolean" and row["name"] != "header" and isinstance(value, int):
        return bool(value)
    if row["type"] in ("integer", "interval") and isinstance(value, bool):
        return int(value)
    return value


def read_options(
    table: TableName, given: Mapping[str, Any], others: Collection[str] = ()
) -> _core.Options:
    """Checks the table's options. The caller sees to those that are named in `others`."""
    rows = declared(table)
    check_names(given, rows.keys() | others)
    values = {
        name: _as_declared(rows[name], value)
        for name, value in given.items()
        if value is not None and name in rows
    }
    return _core.options_read(table, values)
