"""s3:// and gs:// against a mock on loopback.

Every call names the mock's endpoint and has keys or is anonymous, and runs in a bare environment,
so that no default credential or region is ever looked up.
"""

import gzip
import io
import json
import os
from pathlib import Path

import numpy as np
import pytest
from store_mock import Handler, Store
from support import rows, run_python
from tabular import needs_plugin, run_program

import qdp

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pytestmark = needs_plugin

X = rows(6, 3, dtype="float64")
SCRIPT = """
local qdp, json = require "qdp", require "qdp.json"
for i = 2, #arg do qdp.save(i - 1 .. ".npy", (qdp.load(arg[i], json.decode(arg[1])))) end
"""


@pytest.fixture
def store():
    with Store() as server:
        yield server
        server.shutdown()


@pytest.fixture(params=["s3://bucket/", "gs://bucket/"])
def bucket(request):
    return request.param


@pytest.fixture
def fetch(store, folder):
    """Loads each address in one process. Gives the arrays, or the error's text."""
    (folder / "load.lua").write_text(SCRIPT)
    env = {"AWS_EC2_METADATA_DISABLED": "true", "HOME": str(folder), "PATH": os.environ["PATH"]}

    def fetch(*uris, credentials=None, columns=None, **settings):
        storage = {"endpoint": store.endpoint, **(credentials or {"anonymous": True}), **settings}
        options = {"storage": storage, **({"columns": columns} if columns else {})}
        done = run_program("run", "load.lua", json.dumps(options), *uris, env=env)
        if done.returncode == 1:
            return done.stderr.decode()
        assert (done.returncode, done.stderr) == (0, b"")
        return [np.load(f"{i + 1}.npy").tolist() for i in range(len(uris))]

    return fetch


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def npy(x):
    return written(lambda file: np.save(file, x))


def test_every_kind_of_format(store, bucket, fetch):
    store.objects = {
        "t.parquet": written(lambda file: pq.write_table(pa.table({"x": list(X)}), file, 2)),
        "a folder/t é.csv.gz": gzip.compress(written(lambda file: np.savetxt(file, X))),
        "t.npy": npy(X),
        "t.npz": written(lambda file: np.savez_compressed(file, X)),
    }
    assert fetch(*(bucket + name for name in store.objects)) == [X.tolist()] * 4
    assert set(store.authorizations) == {None}


def test_a_folder_and_a_glob(store, bucket, fetch):
    store.objects = {
        "set/part10.npy": npy(X[4:]),
        "set/part2.npy": npy(X[2:4]),
        "set/a/part1.npy": npy(X[:2]),
        "set/_SUCCESS": b"",
        "set/_temporary/part3.npy": npy(X),
        "settings.npy": npy(X),
    }
    found = fetch(bucket + "set", bucket + "set/", bucket + "set/part*.npy", bucket + "*/a/*")
    assert found == [X.tolist(), X.tolist(), X[2:].tolist(), X[:2].tolist()]


def test_a_large_object_and_only_the_columns_asked_for(store, bucket, fetch):
    x = rows(80_000, 10, dtype="float64")
    table = pa.table({f"x{i}": column for i, column in enumerate(x.T)})
    store.objects = {"t.parquet": written(lambda file: pq.write_table(table, file))}
    assert fetch(bucket + "t.parquet", columns=["x3"]) == [x[:, 3:4].tolist()]
    if bucket.startswith("s3"):  # Arrow asks Google for all the rest, and hangs up early
        assert store.sent < len(store.objects["t.parquet"]) / 4
    store.objects = {"t.npy": npy(x)}
    assert fetch(bucket + "t.npy") == [x.tolist()]


def test_an_object_that_is_replaced_during_a_job(store, bucket, folder, monkeypatch):
    store.objects = {"t.npy": npy(X)}
    parse_request = Handler.parse_request

    def replace_once_mapped(handler):
        parsed = parse_request(handler)
        if (folder / "mapped").exists():
            store.objects = {"t.npy": npy(np.vstack([X, X]))}
        return parsed

    monkeypatch.setattr(Handler, "parse_request", replace_once_mapped)
    (folder / "job.lua").write_text("""
        local path, endpoint = ...
        require("qdp").run {
          source = { path = path, storage = { endpoint = endpoint, anonymous = true } },
          encoder = "angle",
          map = function(states) return io.open("mapped", "w"):close() and states end,
          output = "out.npy",
        }""")
    env = {"AWS_EC2_METADATA_DISABLED": "true", "HOME": str(folder), "PATH": os.environ["PATH"]}
    done = run_program("run", "job.lua", bucket + "t.npy", store.endpoint, env=env)
    assert b"t.npy: the file changed" in done.stderr
    assert not (folder / "out.npy").exists()


def test_keys_sign_the_requests(store, fetch):
    store.objects = {"t.npy": npy(X)}
    keys = {"access_key": "mock-key", "secret_key": "mock-secret"}
    assert fetch("s3://bucket/t.npy", credentials=keys, region="eu-west-1") == [X.tolist()]
    assert all("mock-key/" in text and "/eu-west-1/" in text for text in store.authorizations)


def test_a_token_goes_with_the_requests(store, fetch):
    store.objects = {"t.npy": npy(X)}
    assert fetch("gs://bucket/t.npy", credentials={"token": "mock-token"}) == [X.tolist()]
    assert set(store.authorizations) == {"Bearer mock-token"}


def test_a_passing_failure_is_retried(store, bucket, fetch):
    store.objects, store.failures = {"t.npy": npy(X)}, 1
    assert fetch(bucket + "t.npy") == [X.tolist()]


def test_retries_end(store, bucket, fetch):
    store.objects, store.failures = {"t.npy": npy(X)}, 1000
    assert bucket + "t.npy" in fetch(bucket + "t.npy", retries=2, timeout=0.3)
    assert 0 < len(store.authorizations) <= 6


def test_a_refusal_is_not_retried(store, bucket, fetch):
    store.failures, store.failure = 1000, 403
    assert "denied" in fetch(bucket + "t.npy").lower()
    assert len(store.authorizations) <= 2


def test_a_missing_object(store, bucket, fetch):
    assert "no such object" in fetch(bucket + "t.npy")


def test_a_missing_object_is_a_missing_file_in_python(store, bucket, folder):
    code = """
        import sys, qdp
        try:
            qdp.load(sys.argv[1], storage={"endpoint": sys.argv[2], "anonymous": True})
        except FileNotFoundError:
            print("missing")
    """
    env = {"AWS_EC2_METADATA_DISABLED": "true", "HOME": str(folder), "PATH": os.environ["PATH"]}
    env["PYTHONPATH"] = str(Path(qdp.__file__).parent.parent)
    assert run_python(code, bucket + "t.npy", store.endpoint, env=env) == "missing\n"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"regoin": "x"}, "regoin"),
        ({"retries": 99}, "retries"),
        ({"access_key": "k"}, "secret_key"),
    ],
)
def test_wrong_settings(store, fetch, settings, cause):
    assert cause in fetch("s3://bucket/t.npy", **settings)
    assert store.authorizations == []
