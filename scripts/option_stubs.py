#!/usr/bin/env python3
"""Writes the type stubs of qdp.open's options, for Lua and Python, from the runtime's table.

Run it after changing runtime/io/options.c and building: scripts/option_stubs.py [--check]
With --check it writes nothing, and fails if a stub is out of date. QDP_BUILD names the build.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
LUA_STUB = ROOT / "lua/types/files.lua"
PYTHON_STUB = ROOT / "runtime/python/qdp/_open_options.py"

# The annotations of each type of option: Lua's, then Python's.
ANNOTATIONS = {
    "boolean": ("boolean", "bool"),
    "integer": ("integer", "int"),
    "text": ("string", "str"),
    "key": ("string|integer", "str | int"),
    "columns": ("qdp.ColumnRef[]|qdp.ColumnRef", "Iterable[str | int] | int"),
    "label": ("qdp.ColumnRef|qdp.LabelFile", "Label"),
    "missing": ('"error"|number', "str | float"),
    "storage": ("qdp.Storage", "Mapping[str, Any]"),
}

PYTHON = '''"""The types of the options of `qdp.open`.

scripts/option_stubs.py writes this file from the table in runtime/io/options.c.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, TypedDict

# A column or an archive's key; or, for another file, (path, key) or a pathlib.Path.
Label: TypeAlias = str | int | tuple[Any, ...] | Mapping[str, Any] | os.PathLike[str]


class ReadOptions(TypedDict, total=False):
{others}

class OpenOptions(ReadOptions, total=False):
{label}'''


def source_options() -> list[dict[str, Any]]:
    built = Path(os.environ.get("BUNDLE") or os.environ.get("QDP_BUILD") or ROOT / "build")
    program = built / "bin" / "qdp" if "BUNDLE" in os.environ else built / "qdp"
    script = 'io.write(require("qdp.native").options_describe("source"))'
    text = subprocess.check_output([program, "run", "/dev/stdin"], input=script.encode())
    return list(json.loads(text))


def annotations(row: dict[str, Any]) -> tuple[str, str]:
    if row["type"] == "choice":
        return "|".join(f'"{choice}"' for choice in row["choices"]), "str"
    return ANNOTATIONS[row["type"]]


def meaning(row: dict[str, Any]) -> str:
    return str(row["help"]) + (f" ({json.dumps(row['default'])})" if "default" in row else "")


def lua_stub(rows: list[dict[str, Any]]) -> str:
    fields = (f"---@field {row['name']}? {annotations(row)[0]} {meaning(row)}\n" for row in rows)
    old_fields = r"(?<=---@class qdp\.OpenOptions\n)(---@field .*\n)*"
    return re.sub(old_fields, lambda _: "".join(fields), LUA_STUB.read_text(), count=1)


def python_stub(rows: list[dict[str, Any]]) -> str:
    fields = {}
    for row in rows:
        sentence = meaning(row)[0].upper() + meaning(row)[1:] + "."
        fields[row["name"]] = (
            f'    {row["name"]}: {annotations(row)[1]} | None\n    """{sentence}"""\n'
        )
    label = fields.pop("label")  # it decides what `qdp.load` returns, so it is kept apart
    return PYTHON.format(others="".join(fields.values()), label=label)


def main() -> int:
    rows = source_options()
    for path, text in ((LUA_STUB, lua_stub(rows)), (PYTHON_STUB, python_stub(rows))):
        if "--check" not in sys.argv:
            path.write_text(text)
        elif path.read_text() != text:
            print(f"{path} is out of date: run scripts/option_stubs.py", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
