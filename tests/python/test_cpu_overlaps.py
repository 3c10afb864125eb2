"""The CPU's inner products, at the edges of their blocks and with each set of instructions."""

import os

import pytest
from support import run_python

# The qubits, and the rows of the two sets. They lie on both sides of every change of method.
SHAPES = [
    *[(qubits, 19, 51) for qubits in (1, 2, 3, 4)],
    *[(5, rows, 67) for rows in (1, 2, 3, 24, 25)],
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


@pytest.mark.parametrize("simd", ["baseline", "avx2", "avx512"])
def test_overlaps_keep_their_bound_and_their_bits_on_any_number_of_threads(simd):
    digests = {
        run_python(CODE, env={**os.environ, "QDP_SIMD": simd, "QDP_THREADS": threads})
        for threads in ("1", "7")
    }
    assert len(digests) == 1
