"""The CPU's overlaps, at the edges of their blocks and with each set of instructions."""

import os

import numpy as np
import pytest
from support import rows, run_python

import qdp

# The qubits, and the rows of the two sets. They lie on both sides of every change of method.
SHAPES = [
    *[(qubits, 19, 51) for qubits in (1, 2, 3, 4)],
    *[(qubits, 1, 401) for qubits in (1, 2, 3)],
    *[(5, rows, 67) for rows in (1, 2, 3, 4, 5, 6, 7, 9, 47, 48)],
    *[(10, rows, 21) for rows in (18, 19)],
    (12, 27, 42),
    (12, 13, 43),
    (15, 3, 70),
    (7, 97, 385),
    (8, 385, 49),
    (10, 33, 35),
    (13, 70, 5),
    (14, 26, 130),
]

CODE = f"""
import hashlib, numpy as np, qdp
generator, digest = np.random.default_rng(0), hashlib.sha256()

def check(matrix, a, b):
    exact = abs(a.astype(complex).conj() @ b.astype(complex).T) ** 2
    bound = 2e-5 if a.dtype == np.complex64 else 1e-12
    assert abs(matrix - exact).max() <= bound, (a.shape, b.shape, abs(matrix - exact).max())
    digest.update(matrix.tobytes())

for dtype in "complex64", "complex128":
    for qubits, rows, columns in {SHAPES}:
        encoder = qdp.Encoder("amplitude", qubits, dtype=dtype, device="cpu")
        # Rows that are close together have overlaps near 1, where a lost term shows.
        x, y = (generator.random((n, 2**qubits, 2)) @ [1, 1j] + 1j for n in (rows, columns))
        a, b = encoder(x), encoder(y * np.exp(1j * generator.random((columns, 1))))
        check(qdp.fidelity(a, b), a, b)
        check(qdp.fidelity(b, a), b, a)
        own = qdp.fidelity(b)
        check(own, b, b)
        assert np.array_equal(own, own.T)
        for part in np.real, np.asarray:  # of a width that fills no vector
            u, v = (part(rows[:, : 2**qubits * 3 // 4 | 1]) for rows in (x, y))
            check(encoder.gram(u, v), encoder(u), encoder(v))

# One large amplitude comes first, and each later term is just too small to change a float32 sum.
peaked = np.full((30, 2**13), 1.7e-4, np.complex64)
peaked[:, 0] = 1
peaked /= np.linalg.norm(peaked[0].astype(complex))
for rows in 1, 30:
    for phase in 1, 1j, np.exp(0.25j * np.pi):
        turned = (phase * peaked).astype(np.complex64)
        check(qdp.fidelity(peaked[:rows], turned), peaked[:rows], turned)
print(digest.hexdigest())
"""


# Every kind of gate and of angle, and a qubit with no gate.
CIRCUIT = """return function(c, x)
  c:h(0); c:p(0, x[1]); c:rx(0, x[1]); c:t(0); c:sx(0); c:rz(0, 3 * x[2]); c:y(0)
  c:ry(1, x[1] * x[2]); c:rx(1, x[3] + 0.5); c:s(1); c:ry(1, 1 / x[3])
  c:rx(3, x[2]); c:rz(3, x[3]); c:h(3)
end"""

CLOSED_FORMS = f"""
import hashlib, numpy as np, qdp
generator, digest = np.random.default_rng(0), hashlib.sha256()
encoder = qdp.Encoder.from_lua({CIRCUIT!r}, 4, dtype="complex128", device="cpu")
rows = generator.uniform(1, 3, (1400, 3))
rows[::7, 1] *= 1e4  # these angles take the long reduction
for x in rows, rows.astype("float32"), rows.astype("int32"), np.asfortranarray(rows):
    states = encoder(x)
    whole = encoder.gram(x, x.copy())
    assert abs(whole - abs(states.conj() @ states.T) ** 2).max() <= 1e-12
    assert abs(encoder.bloch(x) - qdp.bloch(states, order=encoder.order)).max() <= 1e-12
    for count in 1, 4, 5, 7, 8, 15, 17, 33, 47, 48, 129:
        assert np.array_equal(encoder.gram(x[3 : 3 + count], x), whole[3 : 3 + count])
        assert np.array_equal(encoder.gram(x, x[3 : 3 + count]), whole[:, 3 : 3 + count])
    digest.update(whole.tobytes())
print(digest.hexdigest())
"""


@pytest.mark.parametrize("code", [CODE, CLOSED_FORMS], ids=["states", "closed forms"])
@pytest.mark.parametrize("simd", ["baseline", "avx2", "avx512"])
def test_overlaps_keep_their_bound_and_their_bits_on_any_number_of_threads(simd, code):
    digests = {
        run_python(code, env={**os.environ, "QDP_SIMD": simd, "QDP_THREADS": threads})
        for threads in ("1", "7")
    }
    assert len(digests) == 1


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("counts", [(70,), (40, 70), (3, 70), (70, 3), (70, 20)], ids=str)
def test_tiles_change_no_bit(dtype, counts):
    """Each thread needs scratch, so the limit suits only a few of them."""
    code = f"""
    import numpy as np, qdp
    device = qdp.device("cpu")
    encoder = qdp.Encoder("qiskit.zz", 14, dtype={dtype!r}, device=device)
    sets = [np.random.default_rng(count).random((count, 14)) / 10 for count in {counts}]
    whole = encoder.gram(*sets)
    assert np.array_equal(whole, qdp.fidelity(*map(encoder, sets)))
    state_bytes = np.dtype({dtype!r}).itemsize << 14
    device.set_memory_limit(device.stats()["live_bytes"] + 48 * state_bytes)
    print(np.array_equal(encoder.gram(*sets), whole))
    """
    assert run_python(code, env={**os.environ, "QDP_THREADS": "2"}) == "True\n"


@pytest.mark.parametrize(("encoding", "qubits"), [("angle", 3), ("qiskit.zz", 6)])
@pytest.mark.parametrize("value", [np.nan, np.inf, 1.7e308])
def test_a_bad_row_is_found_in_any_tile_of_a_long_set(encoding, qubits, value):
    few, many = rows(2, qubits), rows(40_000, qubits, dtype="float64")
    many[33_333, 1] = value  # the largest is finite, but its angle is not
    encoder = qdp.Encoder(encoding, qubits, device="cpu")
    for sets in (few, many), (many, few):
        with pytest.raises(qdp.DataError) as raised:
            encoder.gram(*sets)
        assert raised.value.row == 33_333
    kept = qdp.Encoder(encoding, qubits, device="cpu", bad_rows="nan").gram(many, few)
    assert np.argwhere(np.isnan(kept)).tolist() == [[33_333, 0], [33_333, 1]]


def test_a_small_matrix_waits_for_rows_that_a_stream_has_yet_to_write():
    device, x = qdp.device("cpu"), rows(3, 4)
    encoder, stream = qdp.Encoder("qiskit.zz", 4, device=device), device.stream()
    states = encoder.encode(rows(3, 4, seed=1))
    stream.delay(100)
    encoder.encode(x, stream=stream, out=states, check=False)
    assert np.array_equal(qdp.fidelity(states).numpy(), encoder.gram(x))


def test_a_caller_that_flushes_small_numbers_to_zero_changes_no_bit(torch):
    states = np.array([[1, 0], [1e-20, 1]], np.complex64)
    expected = qdp.fidelity(states).tobytes()
    assert 0 < np.frombuffer(expected, np.float32)[1] < np.finfo(np.float32).tiny
    torch.set_flush_denormal(True)
    try:
        assert qdp.fidelity(states).tobytes() == expected
    finally:
        torch.set_flush_denormal(False)
