"""Prints a build's public names, one a line: names.py BUILD INCLUDE

INCLUDE is the folder of the C headers. A parameter or a struct's field comes with its position,
counted from 0, wherever a caller may depend on that.
"""

import importlib
import inspect
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def c_names(build: Path, include: Path) -> Iterator[str]:
    """The exported functions, the constants, and the fields of the structs."""
    code = " ".join(path.read_text() for path in include.rglob("*.h"))
    code = re.sub(r"/\*.*?\*/|#ifndef \w+_H\n#define \w+_H", "", code, flags=re.DOTALL)
    exported = set(output_of("nm", "-D", "--defined-only", build / "libqdp.so").split())
    yield from (name for name in re.findall(r"\bqdp_\w+", code) if name in exported)
    yield from re.findall(r"\bQDP_\w+", code)
    for body, struct in re.findall(r"typedef struct \w* ?\{([^{}]*)\} (\w+);", code):
        body = re.sub(r"\(\*(\w+)\)\([^;]*\)", r"\1", body)  # a pointer to a function
        for place, field in enumerate(re.findall(r"(\w+)(?:\[[^;,]*\])?[;,]", body)):
            yield f"{struct} {place} {field}"


def lua_names(build: Path) -> Iterator[str]:
    """The functions and fields in the Lua reference, and the keys of the tables that each function
    takes or returns. The keys that `qdp.run` takes are also those of a YAML job."""
    page = output_of(build / "qdp", "help", "--reference").partition("\n## Other fields")
    entries = dict(re.findall(r"^### `?([\w.:]+).*\n((?:(?!#).*\n)*)", page[0], re.MULTILINE))
    # An object is known by its class's name. That of a plain table's class is free to change.
    objects = {name.partition(":")[0] for name in entries if ":" in name}

    def rows(text: str) -> list[tuple[str, str]]:
        return re.findall(r"^\| `(.+?)` \| (.*?) \| ", text, re.MULTILINE)

    def keys(types: str, within: frozenset[str] = frozenset()) -> Iterator[str]:
        for table in set(re.findall(r"\[(\w+)\]\(#", types)) - objects - within:
            for key, inner in rows(entries[table]):
                yield key
                yield from (f"{key}.{nested}" for nested in keys(inner, within | {table}))
            # A class names its parents outside its table, and an alias its members.
            yield from keys(re.sub(r"(?m)^\|.*", "", entries[table]), within | {table})

    yield from (f"qdp.{field}" for field, _ in rows(page[2]))
    for name, text in entries.items():
        if name in objects:
            yield from (f"{name}.{field}" for field, _ in rows(text))
        elif re.search("[.:]", name):
            yield name
            for place, (_, types) in enumerate(rows(text)):
                yield from (f"{name} {place} {key}" for key in keys(types))
            for types in re.findall(r"^Returns .*", text, re.MULTILINE):
                yield from (f"{name} returns {key}" for key in keys(types))


def flag_names(build: Path) -> Iterator[str]:
    """Each command's flags, in their long and short forms."""
    for command in re.findall(r"^  ([a-z]+)  ", output_of(build / "qdp", "--help"), re.MULTILINE):
        usage = output_of(build / "qdp", command, "--help")
        for forms in re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", usage, re.MULTILINE):
            yield from (f"{command} {flag}" for flag in forms if flag)


def with_parameters(name: str, thing: object) -> Iterator[str]:
    yield name
    if inspect.isfunction(thing) or inspect.ismethod(thing):
        for place, parameter in enumerate(inspect.signature(thing).parameters.values()):
            if parameter.kind == parameter.POSITIONAL_OR_KEYWORD:
                yield f"{name} {place} {parameter.name}"
            elif parameter.kind == parameter.KEYWORD_ONLY:
                yield f"{name} {parameter.name}"


def python_names(build: Path) -> Iterator[str]:
    """The package's names, the members of its classes, and the parameters of both."""
    sys.path.insert(0, str(build / "python"))
    qdp = importlib.import_module("qdp")
    for name in qdp.__all__:
        thing = getattr(qdp, name)
        yield from with_parameters(name, thing)
        for member in dir(thing) if inspect.isclass(thing) else []:
            # What an exception inherits depends on the version of Python.
            if not member.startswith("_") and not hasattr(UserWarning, member):
                yield from with_parameters(f"{name}.{member}", getattr(thing, member))


def main(build: Path, include: Path) -> None:
    kinds = {
        "c": c_names(build, include),
        "flag": flag_names(build),
        "lua": lua_names(build),
        "python": python_names(build),
    }
    print(*sorted({f"{kind} {name}" for kind in kinds for name in kinds[kind]}), sep="\n")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
