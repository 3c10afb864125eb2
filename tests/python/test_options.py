"""Every declared option means the same in Python, Lua, YAML and on the command line."""

import json
import math
import os
import re
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILT, PROGRAM
from support import ROOT, rows

import qdp
from qdp._options import declared
from qdp._pipeline import BatchOptions, RunOptions

# Options are read alike on every device, and starting CUDA in each of these processes is slow.
SPEC = {"encoding": "angle", "device": "cpu"}

# Two settings of each option that work on the test's files. None leaves the option out.
SETTINGS = {
    "format": (None, "csv"),
    "key": ("p", "q"),
    "columns": (["a", "b"], ["b", "a"]),
    "label": ("a", -1),
    "header": (None, True),
    "delimiter": (None, ","),
    "decimal": (None, "."),
    "skip": (None, 0),
    "charset": ("UTF-8", "CP1251"),
    "missing": (0, 0.5),
    "storage": (None, {"retries": 2}),
    "output": ("out.dlpack", "other.dlpack"),
    "labels": (None, "labels.csv"),
    "resume": (None, True),
    "checkpoint": (0, 2.5),
    "scale": ("minmax", "standard"),
    "batch": (2, 3),
    "streams": (1, 2),
    "shuffle": (0, 2**53),
    "drop_last": (None, True),
    "shard": ([0, 2], [1, 2]),
    "measure": ("bloch", {"expectation": ["Z0", [["X0 Y1", 0.5], ["Z2", -1]]]}),
    "kernel": ("fidelity", "projected"),
    "gamma": (None, 0.25),
    "tolerance": (None, 0.01),
    "shots": (None, 100),
    "seed": (0, 7),
    "method": ("minmax", "standard"),
    "range": ([0, 1], [-1, 2.5]),
    "components": (1, 2),
    "clip": (False, True),
}
# Values that each type of option refuses, and that can be written in all four ways.
REFUSED = {
    "boolean": ["maybe"],
    "integer": [1.5, "many"],
    "seed": [1.5, True],
    "interval": [-1, "soon"],
    "choice": ["other"],
    "missing": ["drop"],
    "storage": ["s3"],
    "scale": ["zscore"],
    "measure": ["states", {"expectation": [1]}, {"probabilities": [-1]}, {"bloch": True}],
    "positive": [0, -1, "wide"],
    "range": [[1, 1], [0, 1, 2], [0, "pi"]],
}
OPTIONS = [
    (table, name) for table in ("source", "run", "gram", "scale") for name in declared(table)
]


@pytest.fixture(autouse=True)
def files(folder):
    Path("x.csv").write_text("a,b,c\n" + "".join(f"{i % 3},{i * i},{9 - i}\n" for i in range(7)))
    # NumPy may bring another LAPACK into this process, so PCA gets columns that need no rounding.
    Path("x.tsv").write_text("a\tb\n" + "4\t1\n4\t-1\n-4\t1\n-4\t-1\n")
    np.savez("x.npz", p=rows(7, 3), q=rows(7, 3, seed=1))


def settings_of(table, name):
    return ("states", "chain") if (table, name) == ("gram", "method") else SETTINGS[name]


def job_with(table, name, value):
    """The path, the source's options and the job's, for a job in which one option is set."""
    source, job = {}, {"output": "out.dlpack"}
    if name == "labels":
        source["label"] = "c"
    if name == "drop_last":
        job["batch"] = 2
    job |= {"gamma": {"kernel": "projected"}, "shots": {"seed": 1}, "seed": {"shots": 9}}.get(
        name, {}
    )
    if table == "scale":
        job["scale"] = {name: value} | ({"method": "pca"} if name == "components" else {})
    elif value is not None:
        (source if table == "source" else job)[name] = value
    return {"key": "x.npz", "components": "x.tsv"}.get(name, "x.csv"), source, job


def in_python(gram, path, source, job):
    if gram:
        return qdp.Encoder(**SPEC).gram(qdp.open(path, **source), **job)
    return qdp.run(qdp.open(path, **source), qdp.Encoder(**SPEC), **job)


def lua(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {lua(item)}" for key, item in value.items()) + "}"
    return "{" + ", ".join(map(lua, value)) + "}" if isinstance(value, list) else json.dumps(value)


def in_lua(gram, path, source, job):
    Path("job.lua").write_text(f"""
        local qdp = require "qdp"
        local source, job = qdp.open("{path}", {lua(source)}), {lua(job)}
        if {lua(gram)} then qdp.encoder({lua(SPEC)}):gram(source, nil, job) return end
        job.source, job.encoder = source, {lua(SPEC)}
        qdp.run(job)""")
    qdp.run("job.lua")


def in_yaml(_gram, path, source, job):
    document = {"source": {"path": path, **source}, "encoder": SPEC, **job}
    Path("job.yaml").write_text(json.dumps(document))
    qdp.run("job.yaml")


def in_flags(gram, path, source, job):
    words = [PROGRAM, "gram" if gram else "encode", path, "-e", "angle", "--device", "cpu"]
    given = {**source, **job}
    if isinstance(scale := given.get("scale"), dict):
        given = {**given, **scale, "scale": scale.get("method", "minmax"), "method": None}
    for name, value in given.items():
        if isinstance(value, list):
            value = ("/" if name == "shard" else ",").join(map(str, value))
        if isinstance(value, bool) and name in ("resume", "drop_last", "clip"):
            words += ["--" + name.replace("_", "-")] if value else []
        elif value is not None:
            words.append(f"--{name}={value if isinstance(value, str) else json.dumps(value)}")
    done = subprocess.run(words, capture_output=True, text=True, timeout=120)
    if done.returncode:
        assert done.returncode == 2, done.stderr
        raise ValueError(done.stderr.splitlines()[0])


def ways(table):
    return [in_python, in_lua, in_flags] + ([] if table == "gram" else [in_yaml])


def take_outputs():
    written = [path for path in Path().iterdir() if path.stem not in ("x", "job")]
    contents = {path.name: path.read_bytes() for path in written}
    for path in written:
        path.unlink()
    return contents


@pytest.mark.parametrize(("table", "name"), OPTIONS)
def test_an_option_gives_the_same_files_everywhere(table, name):
    row, values = declared(table)[name], [*settings_of(table, name)]
    if row["type"] == "integer":
        values += [int(row["min"])] + ([int(row["max"])] if row["max"] < 100 else [])
    for value in values:
        outputs = []
        for way in ways(table):
            way(table == "gram", *job_with(table, name, value))
            outputs.append(take_outputs())
        assert outputs[0] and all(output == outputs[0] for output in outputs), value


def reason(way, table, name, value):
    """Why a value is refused, without the place and in one language's spelling."""
    with pytest.raises((ValueError, TypeError)) as raised:
        way(table == "gram", *job_with(table, name, value))
    text = re.sub(r"^(qdp|job\.\w+:\d+): |; did you mean.*", "", str(raised.value))
    return text.replace("'", '"').replace("True", "true").replace("False", "false")


@pytest.mark.parametrize(("table", "name"), OPTIONS)
def test_an_option_refuses_the_same_values_everywhere(table, name):
    row = declared(table)[name]
    values = [*REFUSED.get(row["type"], [])]
    if "min" in row:
        values += [4 * int(row["min"]) if row["min"] < 0 else int(row["min"]) - 1]
        values += [2 * int(row["max"]) if row["max"] > 100 else row["max"] + 1]
    for value in values:
        # A switch takes no value as a flag.
        usable = [way for way in ways(table) if way is not in_flags or "value_name" in row]
        reasons = {reason(way, table, name, value) for way in usable}
        assert len(reasons) == 1, reasons
    # In Python a dict is also a collection of its keys, which may name columns.
    for value in [[[[[[[1]]]]]]] + ([] if name == "columns" else [{"what": [1]}]):
        assert reason(in_lua, table, name, value) == reason(in_python, table, name, value)
    assert "zero byte" in reason(in_python, table, name, "a\0b")
    assert not take_outputs()


@pytest.mark.parametrize(("table", "name"), [o for o in OPTIONS if o[0] in ("source", "run")])
def test_identity_options_alone_change_the_fingerprint(table, name):
    fingerprints = set()
    for value in settings_of(table, name):
        path, source, job = job_with(table, name, value)
        report = in_python(False, path, source, {"shard": [0, 2], **job})
        fingerprints.add(qdp.inspect(report.output)["meta"]["shard"]["job"])
    # A scaler counts by what was fitted.
    assert len(fingerprints) == (2 if declared(table)[name]["identity"] or name == "scale" else 1)


def test_python_values_stand_for_their_like():
    def written(source, job):
        in_python(False, "x.csv", source, {"output": "out.npy", "batch": 2, **job})
        return take_outputs()

    loose = {"columns": {"b": 0}, "skip": False, "missing": Decimal(1), "storage": {"region": None}}
    plain = {"columns": ["b"], "skip": 0, "missing": 1, "storage": {}}
    assert written(loose, {}) == written(plain, {})
    loose = {
        "resume": 1,
        "drop_last": 1,
        "checkpoint": False,
        "scale": {"range": [0, Fraction(1, 2)]},
    }
    plain = {"resume": True, "drop_last": True, "checkpoint": 0, "scale": {"range": [0, 0.5]}}
    assert written({}, loose) == written({}, plain)
    with pytest.raises(TypeError, match="header"):
        qdp.open("x.csv", header=0)


def test_a_seed_is_taken_modulo_two_to_the_64_or_refused_where_it_would_be_rounded():
    def written(way, seed):
        way(False, *job_with("run", "shuffle", seed))
        return take_outputs()

    expected = written(in_python, 2**64 - 1)
    assert all(written(way, -1) == expected for way in ways("run"))
    assert written(in_python, -(2**62) - 1) == written(in_python, 3 * 2**62 - 1)
    for way in (in_lua, in_yaml, in_flags):
        assert "2^53" in reason(way, "run", "shuffle", 2**64 - 1)


def test_a_job_is_not_resumed_with_another_charset():
    def stop(states, batch):
        if batch.first > 2:
            raise LookupError
        return states

    job = {"output": "out.npy", "batch": 2, "checkpoint": 0, "map": stop, "resume": True}
    with pytest.raises(LookupError):
        qdp.run(qdp.open("x.csv", charset="CP1251"), "angle", **job)
    with pytest.raises(ValueError, match=r"the input .* has changed"):
        qdp.run(qdp.open("x.csv", charset="KOI8-R"), "angle", **job)


def test_columns_count_from_0_in_python_and_from_1_elsewhere():
    in_python(False, "x.csv", {"columns": [2, 0], "label": 1}, {"output": "out.npy"})
    expected = take_outputs()
    for way in (in_lua, in_yaml, in_flags):
        way(False, "x.csv", {"columns": [3, 1], "label": 2}, {"output": "out.npy"})
        assert take_outputs() == expected
        assert "count from 1" in reason(way, "source", "label", 0)


def test_numpy_values_and_wide_seeds_are_exact():
    def order(seed):
        (_, batch), *_ = qdp.batches(rows(50, 2), "angle", shuffle=seed, batch=np.int64(50))
        return batch.indices.tolist()

    assert order(np.uint64(2**64 - 1)) == order(2**64 - 1) != order(2**64 - 2)
    with pytest.raises(ValueError, match="shuffle"):
        order(2**64)
    assert qdp.load("x.csv", columns=np.array([1]), missing=math.nan).shape == (7, 1)
    assert qdp.load("x.csv", columns=(name for name in "ab")).shape == (7, 2)


@pytest.mark.skipif("BUNDLE" in os.environ, reason="a bundle has no sources")
def test_the_type_stubs_name_the_declared_options():
    assert BatchOptions.__annotations__.keys() == declared("batches").keys()
    assert RunOptions.__annotations__.keys() == {*declared("run"), "map", "map_ignore"}
    stubs = "".join(path.read_text() for path in (ROOT / "lua" / "types").glob("*.lua"))

    def fields(name):
        block = re.search(rf"---@class qdp\.{name}\b.*\n(---@field .*\n)*", stubs)[0]
        return set(re.findall(r"@field (\w+)\?", block))

    assert fields("BatchesJob") == declared("batches").keys()
    assert fields("BatchesJob") | fields("Job") == {*declared("run"), "map", "map_ignore"}
    assert fields("GramOptions") == declared("gram").keys()
    assert fields("ScaleOptions") == declared("scale").keys()
    subprocess.run(
        [sys.executable, ROOT / "scripts" / "option_stubs.py", "--check"],
        check=True,
        env={**os.environ, "QDP_BUILD": str(BUILT)},
    )
