"""Files that lie or are built to exhaust a reader, and the memory that honest ones take."""

import gzip
import io
import os
import pickle
import struct
import subprocess
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from conftest import PROGRAM

import qdp

CAP_KIB = 400 << 10
MIB = 1 << 20
pytestmark = pytest.mark.usefixtures("folder")


def run_capped(script, path):
    """Runs Lua on the CPU with the address space capped."""
    Path("script.lua").write_text('local qdp = require "qdp"\n' + script)
    command = f'ulimit -v {CAP_KIB} && exec "$0" --device cpu run script.lua "$1"'
    return subprocess.run(
        ["sh", "-c", command, PROGRAM, path],
        env=os.environ | {"QDP_THREADS": "2", "MALLOC_ARENA_MAX": "1"},
        capture_output=True,
        text=True,
        timeout=60,
    )


def npy_header(shape, descr="<f8"):
    file = io.BytesIO()
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue()


def deflated_zeros(start, mebibytes, zero=b"\0"):
    """Raw deflate of `start` and then zeros, put together from one repeated block."""
    zeros = zero * (MIB // len(zero))
    packer = zlib.compressobj(9, wbits=-15)
    first = packer.compress(start + zeros) + packer.flush(zlib.Z_SYNC_FLUSH)
    block = packer.compress(zeros) + packer.flush(zlib.Z_SYNC_FLUSH)
    return first + block * (mebibytes - 1) + packer.flush()


def zip_of(name, data, claimed=None):
    """One member. With `claimed`, the data is raw deflate that is said to inflate to that size."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, data)
    raw = bytearray(file.getvalue())
    if claimed is not None:
        for method_at in (8, raw.rindex(b"PK\1\2") + 10):
            struct.pack_into("<H", raw, method_at, zipfile.ZIP_DEFLATED)
            struct.pack_into("<I", raw, method_at + 14, claimed)
    return bytes(raw)


def zip_bomb(header, mebibytes, claimed=None):
    size = len(header) + mebibytes * MIB
    return zip_of("x.npy", deflated_zeros(header, mebibytes), claimed or size)


def safetensors(header, length=None):
    return struct.pack("<Q", length or len(header)) + header


def doubling_lists(levels):
    value = []
    for _ in range(levels):
        value = [value, value]
    return pickle.dumps(value, 2)


def dlpack_claiming(rows):
    header = struct.pack(
        "<8sIIBBHIQQII16x8q", b"\x89DLPACK\n", 1, 1, 1, 8, 1, 0, 4096, rows, 0, 0, rows, *[0] * 7
    )
    return (header[:44] + struct.pack("<I", zlib.crc32(header)) + header[48:]).ljust(4096, b"\0")


GZIP = gzip.compress(b"")[:10]
SHORT = "shorter than its header says"
HOSTILE = {
    "rows.npy": (lambda: npy_header((10**12, 4)) + bytes(64), SHORT),
    "overflow.npy": (lambda: npy_header((2**62, 2**62)), SHORT),
    "empty.npy": (lambda: npy_header((0, 2**62, 2**62)), "too large"),
    "header.npy": (lambda: b"\x93NUMPY\2\0\xff\xff\xff\xff", SHORT),
    "padded.npy": (lambda: b"\x93NUMPY\2\0\0\0\x20\0" + b" " * 2 * MIB, "limit of 1.00 MiB"),
    "rows.npy.gz": (lambda: gzip.compress(npy_header((10**9, 4))), SHORT),
    "rows-idx3-ubyte": (lambda: b"\0\0\x08\x03" + b"\xff" * 12, SHORT),
    "rows.dlpack": (lambda: dlpack_claiming(2**40), SHORT),
    "bomb.npz": (lambda: zip_bomb(npy_header((3000 * MIB,), "|u1"), 3000), "bomb"),
    "bomb.npy.gz": (lambda: GZIP + deflated_zeros(npy_header((3000 * MIB,), "|u1"), 3000), "bomb"),
    # Its rows would exhaust the memory long before the limit, if nothing looked ahead.
    "bomb.csv.gz": (lambda: GZIP + deflated_zeros(b"", 3000, b"0,0\n"), "bomb"),
    "bomb.zip": (lambda: zip_of("x.csv", deflated_zeros(b"", 3000), 3000 * MIB), "bomb"),
    "tail.npz": (lambda: zip_bomb(npy_header((2,)), 900), "longer than its header"),
    "modest.npz": (lambda: zip_bomb(npy_header((8,), "|u1"), 3000, 136), "more than the archive"),
    "boastful.npz": (lambda: zip_bomb(npy_header((8,), "|u1"), 1, 2**31), "claims more"),
    "pickle.pt": (
        lambda: zip_of("a/data.pkl", deflated_zeros(b"\x80\2B\0\0\0\x30", 900), 900 * MIB + 7),
        "limit of 16",
    ),
    "values.pt": (lambda: zip_of("a/data.pkl", b"\x80\2" + b"]" * 4 * MIB), "limit of 1048576"),
    "doubling.pt": (lambda: zip_of("a/data.pkl", doubling_lists(30)), "repeat"),
    "cycle.pt": (lambda: zip_of("a/data.pkl", b"\x80\2]q\0h\0a."), "nest deeper"),
    "length.safetensors": (lambda: safetensors(b"{}", 2**60), SHORT),
    "values.safetensors": (lambda: safetensors(b'{"a":[' + b"{}," * 4 * MIB + b"0]}"), "limit of"),
    "deep.safetensors": (lambda: safetensors(b'{"a":' + b"[" * 100_000), "not a JSON object"),
    "offsets.safetensors": (lambda: safetensors(b'{"a":{"data_offsets":[0,999999999999]}}'), SHORT),
    "shape.safetensors": (
        lambda: safetensors(b'{"a":{"dtype":"U8","shape":[99999999999],"data_offsets":[0,0]}}'),
        "does not fit",
    ),
    "content.pb": (lambda: b"\x08\x01\x22\xff\xff\xff\xff\x7f", SHORT),
    "constant.pb": (
        lambda: b"\x08\x01\x12\x08\x12\x06\x08\xff\xff\xff\xff\x7f\x2a\x04" + bytes(4),
        "holds 1 values",
    ),
    "shape.pb": (
        lambda: b"\x08\x01\x12\x08\x12\x06\x08\xff\xff\xff\xff\x7f\x2a\x08" + bytes(8),
        "holds 2 values",
    ),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_file_is_refused_under_a_memory_cap(name):
    make, cause = HOSTILE[name]
    Path(name).write_bytes(make())
    done = run_capped("qdp.load(arg[1])", name)
    assert done.returncode == 1
    assert cause in done.stderr.partition(f"{name}: ")[2]


def test_a_gzip_file_that_only_starts_like_a_bomb_is_read():
    noise = np.random.default_rng(0).integers(0, 256, (2, MIB), "u1")
    x = np.concatenate([np.zeros((32, MIB), "u1"), noise])
    Path("x.npy.gz").write_bytes(gzip.compress(npy_header(x.shape, "|u1") + x.tobytes()))
    assert np.array_equal(np.from_dlpack(qdp.load("x.npy.gz")), x)


def test_an_honest_array_that_does_not_fit_is_an_error_and_still_streams():
    np.lib.format.open_memmap("x.npy", "w+", "u1", (512, MIB))
    script = """
        print(select(2, pcall(qdp.load, arg[1])))
        local rows = 0
        for chunk in qdp.open(arg[1]):chunks(16) do rows = rows + #chunk; chunk:free() end
        print(rows)"""
    message, rows = run_capped(script, "x.npy").stdout.splitlines()
    assert "x.npy" in message and "512.00 MiB" in message
    assert rows == "512"


def write_torch(path, array):
    torch = pytest.importorskip("torch")
    torch.save(torch.from_numpy(array), path)


def write_safetensors(path, array):
    pytest.importorskip("safetensors.numpy").save_file({"x": array}, path)


def write_idx(path, array):
    with gzip.open(path, "wb", 1) as file:
        file.write(struct.pack(">4B2I", 0, 0, 8, 2, *array.shape) + array.tobytes())


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def write_tensorproto(path, array, field):
    """Field 4 is `tensor_content` and 7 is `int_val`, which holds a value under 128 as one byte."""

    def sized(number, body):
        return varint(number << 3 | 2) + varint(len(body)) + body

    shape = b"".join(sized(2, b"\x08" + varint(size)) for size in array.shape)
    Path(path).write_bytes(b"\x08\x04" + sized(2, shape) + sized(field, (array & 127).tobytes()))


def write_files(path, array):
    os.mkdir(path)
    for start in range(0, len(array), 1000):
        np.save(f"{path}/{start}.npy", array[start : start + 1000])


WRITERS = {
    "plain.npy": np.save,
    "fortran.npy": lambda path, array: np.save(path, np.asfortranarray(array)),
    "stored.npz": np.savez,
    "deflated.npz": np.savez_compressed,
    "x.dlpack": qdp.save,
    "content.pb": lambda path, array: write_tensorproto(path, array, 4),
    "list.pb": lambda path, array: write_tensorproto(path, array, 7),
    "x.pt": write_torch,
    "x.safetensors": write_safetensors,
    "x-idx2-ubyte.gz": write_idx,
    "directory": write_files,
}


@pytest.mark.parametrize("name", WRITERS)
def test_ten_times_the_rows_take_the_same_memory(name):
    if "VmHWM" not in Path("/proc/self/status").read_text():
        pytest.skip("the system does not tell a process's peak memory")
    script = """
        local rows = 0
        for chunk in qdp.open(arg[1]):chunks(500) do rows = rows + #chunk; chunk:free() end
        print(rows, io.open("/proc/self/status"):read("*a"):match("VmHWM:%s*(%d+)"))"""
    peaks = []
    for rows in (3_000, 30_000):
        WRITERS[name](f"{rows}-{name}", np.tile(np.arange(1000, dtype="u1"), (rows, 1)))
        seen, peak = map(int, run_capped(script, f"{rows}-{name}").stdout.split())
        assert seen == rows
        peaks.append(peak)
    assert peaks[1] - peaks[0] < 3000  # KiB; the larger file has 26,000 more
