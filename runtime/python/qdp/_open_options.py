"""The types of the options of `qdp.open`.

scripts/option_stubs.py writes this file from the table in runtime/io/options.c.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, TypedDict

# A column or an archive's key; or, for another file, (path, key) or a pathlib.Path.
Label: TypeAlias = str | int | tuple[Any, ...] | Mapping[str, Any] | os.PathLike[str]


class ReadOptions(TypedDict, total=False):
    format: str | None
    """Such as npy or csv; by the file's name and first bytes if left out."""
    key: str | int | None
    """The array in an archive; not needed where there is only one."""
    columns: Iterable[str | int] | int | None
    """The features' columns, by name or number; all but the label if left out."""
    header: bool | None
    """Whether the first row of a text file names the columns; guessed if left out."""
    delimiter: str | None
    """What stands between the cells of a text file; guessed if left out."""
    decimal: str | None
    """The decimal mark of a text file; guessed if left out."""
    skip: int | None
    """The lines above the table in a text file; guessed if left out."""
    charset: str | None
    """The character set of a text file as iconv names it, such as SHIFT_JIS."""
    missing: str | float | None
    """The number that stands in for an empty cell, a null or a NaN ("error")."""
    storage: Mapping[str, Any] | None
    """The settings for s3:// and gs://."""


class OpenOptions(ReadOptions, total=False):
    label: Label | None
    """The label's column, by name or number, or its key in an archive."""
