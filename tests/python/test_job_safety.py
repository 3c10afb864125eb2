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
def test_a_map_may_reuse_its_array(folder, device, kind):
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
