"""Checks that includes point one way: layers.py FILE...

A folder may include itself and the layers before it. A public header counts as part of the layer
that implements it, so that a call through the public API cannot point the wrong way either.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# Each layer, lowest first, with its headers in runtime/include/qdp. docs/design.md draws them.
LAYERS = {
    "base": ["base", "dlpack", "operations", "options", "plan", "shard"],
    "kernels": [],
    "backend": [],
    "core": ["buffer", "device", "exchange"],
    "array": ["array", "floor"],
    "model": [],
    "circuit": [],
    "engine": ["display", "encoder", "gradient", "measure"],
    "io": ["columns", "io", "label_sink"],
    "job": ["gram_job", "pipeline", "scaler", "trace"],
    "embed": ["recipe", "script"],
    "bind": [],
    "cli": [],
    "python": [],
}
ORDER = list(LAYERS)
PUBLIC = {f"qdp/{name}.h": layer for layer, names in LAYERS.items() for name in names}
PUBLIC["qdp.h"] = "embed"  # It includes all the others.


def layer_of(path: str) -> str | None:
    """The layer of a source file, or of a path as an include spells it."""
    path = path.removeprefix("runtime/").removeprefix("include/")
    folder = PurePosixPath(path).parts[0]
    return PUBLIC.get(path, folder if folder in LAYERS else None)


def findings(file: str, text: str) -> Iterator[str]:
    """A message for each include of the file that points to a later layer."""
    own = layer_of(file)
    if own is None:
        yield f"{file}: it belongs to no layer; add its folder or its name to LAYERS"
        return
    for number, line in enumerate(text.splitlines(), 1):
        match = re.match(r'\s*#\s*include\s*(["<])(.+?)[">]', line)
        if not match:
            continue
        quoted, path = match[1] == '"', match[2]
        other = layer_of(path)
        if other is None and quoted and "/" in path:
            yield f"{file}:{number}: {path} is in no layer; spell it from runtime/ or the root"
        elif other is not None and ORDER.index(other) > ORDER.index(own):
            yield f"{file}:{number}: {own} may not include {path}, since {other} builds on {own}"
        elif other is not None and own == "python" and path not in PUBLIC:
            yield f"{file}:{number}: the Python extension may include only the public API"


if __name__ == "__main__":
    found = [finding for file in sys.argv[1:] for finding in findings(file, Path(file).read_text())]
    for finding in found:
        print(finding)
    sys.exit(bool(found))
