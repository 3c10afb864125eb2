"""Jobs write neither stale values nor stray text, and leave their inputs alone."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import qdp

ROWS = np.zeros((200, 2))
NUMBERS = np.arange(200.0).reshape(-1, 1)


def reused_array(kind, device):
    """An array for two rows, and a function that writes to it without qdp's knowledge."""
    if kind == "torch":
        torch = pytest.importorskip("torch")
        tensor = torch.empty(2, 1, dtype=torch.float64, device=str(device))
        return tensor, lambda values: tensor.copy_(torch.from_numpy(values))
    array = (
        np.empty((2, 1)) if kind == "numpy" else qdp.empty((2, 1), dtype="float64", device="cpu")
    )
    view = np.asarray(array)
    return array, lambda values: np.copyto(view, values)


@pytest.mark.parametrize("kind", ["numpy", "torch", "buffer"])
def test_a_map_may_reuse_its_array(request, folder, device, kind):
    if kind == "torch" and device.index is not None:
        request.getfixturevalue("cuda_torch")
    array, fill = reused_array(kind, device)

    def number(states, batch):
        fill(NUMBERS[batch.indices])
        return array

    qdp.run(ROWS, qdp.Encoder("angle", device=device), batch=2, map=number, output="out.npy")
    assert np.array_equal(np.load("out.npy"), NUMBERS)


def test_a_writer_copies_a_buffer_that_another_library_holds(folder):
    buffer, fill = reused_array("buffer", "cpu")
    stream = qdp.device("cpu").stream()
    with qdp.writer("out.npy") as writer:
        for first in range(0, 200, 2):
            fill(NUMBERS[first : first + 2])
            writer.append(buffer, stream=stream)
    assert np.array_equal(np.load("out.npy"), NUMBERS)


def test_nothing_printed_lands_in_a_file(folder):
    script = """if True:
        import contextlib, os, qdp
        for descriptor in 0, 1, 2:
            os.close(descriptor)
        with qdp.writer("a.csv") as a, qdp.writer("b.csv") as b, qdp.writer("c.csv") as c:
            for writer in a, b, c:
                writer.append([[1.0]])
            for descriptor in 1, 2:
                with contextlib.suppress(OSError):
                    os.write(descriptor, b"printed text")
    """
    subprocess.run([sys.executable, "-c", script], check=True)
    assert [Path(f"{name}.csv").read_text() for name in "abc"] == ["1.0\n"] * 3


def test_an_encodings_file_is_not_overwritten(folder):
    Path("ring.lua").write_text("return function(c, x) c:ry(x) end")
    Path("out.npy").symlink_to("ring.lua")
    with pytest.raises(ValueError, match="also an input"):
        qdp.run(ROWS, qdp.Encoder.from_lua("ring.lua", 2), output="out.npy")


def test_samples_follow_the_rows_of_a_shuffled_batch(device):
    rows, encoder = np.random.default_rng(0).random((30, 3)), qdp.Encoder("angle", device=device)
    whole = qdp.sample(encoder.encode(rows), 20, seed=1).numpy()
    for states, batch in qdp.batches(rows, encoder, batch=7, shuffle=5):
        drawn = qdp.sample(states, 20, seed=1, indices=batch.indices)
        assert np.array_equal(drawn.numpy(), whole[batch.indices])
    with pytest.raises(ValueError, match="each of the 30 rows"):
        qdp.sample(encoder.encode(rows), 1, indices=[])


def test_long_metadata_is_dropped_where_rows_differ(folder):
    with qdp.writer("long.dlpack", meta={"order": "big", "text": "x" * 10000}) as writer:
        writer.append(ROWS)
    for name in "out.dlpack", "out.safetensors":
        with qdp.writer(name) as writer:
            writer.append(qdp.load("long.dlpack"))
            writer.append(ROWS + 1)
        both = qdp.load(name)
        assert both.meta is None and np.array_equal(both.numpy(), np.vstack([ROWS, ROWS + 1]))


def test_messages_hold_no_control_characters(folder):
    name = "a\x1b[2J\x9bb"
    with pytest.raises(OSError, match=r"a\?\[2J\?b\.npy"):
        qdp.load(f"{name}.npy")
    with pytest.raises(ValueError, match=r"a\?\[2J\?b\.lua"):
        qdp.run(f"{name}.lua")
    Path(name).mkdir()
    Path(name, "readme.md").touch()
    qdp.save(f"{name}/rows.npy", ROWS)
    with pytest.warns(qdp.GuessWarning, match=r"a\?\[2J\?b: left out"):
        assert "\x1b" not in repr(qdp.open(name))
