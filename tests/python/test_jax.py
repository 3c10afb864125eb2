"""An encoder's methods under JAX's jit, grad and vmap."""

import numpy as np
import pytest
from support import rows

import qdp

METHODS = {
    "states": lambda e, x, w, **more: e.encode(x, weights=w, **more),
    "expectation": lambda e, x, w, **more: e.expectation(x, ["Z0", "X1 Y2"], weights=w, **more),
    "bloch": lambda e, x, w, **more: e.bloch(x, weights=w, **more),
    "probabilities": lambda e, x, w, **more: e.probabilities(x, [2, 0], weights=w, **more),
    "gram": lambda e, x, w, **more: e.gram(x, weights=w, **more),
    "gram of two": lambda e, x, w, **more: e.gram(x[:1], x[1:], weights=w, **more),
}
X = rows(3, 3, 0, "float64")
W = np.random.default_rng(1).uniform(-1, 1, (2, 2, 3, 3))


@pytest.fixture
def encoder(jax, device):
    """Also makes the device JAX's default, in double precision."""
    try:
        place = jax.devices("cpu" if device.index is None else "gpu")[0]
    except RuntimeError:
        pytest.skip("needs JAX with CUDA")
    with jax.default_device(place), jax.enable_x64():
        yield qdp.Encoder("reupload", 3, dtype="complex128", device=device)


def assert_close(found, expected, bound=1e-12):
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(found, expected, rtol=0, atol=bound)


def loss_of(result):
    return (abs(result + 0.3 + 0.2j) ** 2).sum()


@pytest.mark.parametrize("method", METHODS)
def test_jit_gives_the_result_and_grad_its_slope(jax, encoder, method):
    def plain(x, w):
        result = METHODS[method](encoder, x, w)
        return loss_of(result.numpy() if isinstance(result, qdp.Buffer) else result)

    value, (by_x, by_w) = jax.jit(jax.value_and_grad(plain, (0, 1)))(X, W)
    assert_close(value, plain(X, W))
    dx, dw = 1e-5 * rows(3, 3, 5, "float64"), 1e-5 * W[::-1]
    assert_close((by_x * dx).sum(), (plain(X + dx, W) - plain(X - dx, W)) / 2)
    assert_close((by_w * dw).sum(), (plain(X, W + dw) - plain(X, W - dw)) / 2)


@pytest.mark.parametrize("method", ["expectation", "states", "gram", "gram of two"])
@pytest.mark.parametrize("axes", [(0, None), (None, 0), (0, 0)], ids=str)
def test_vmap_equals_a_loop(jax, encoder, method, axes):
    step = jax.value_and_grad(lambda x, w: loss_of(METHODS[method](encoder, x, w)), (0, 1))
    batches = [
        np.stack([a, 2 * a]) if axis == 0 else a for a, axis in zip((X, W), axes, strict=True)
    ]
    found = jax.jit(jax.vmap(step, axes))(*batches)
    for item in 0, 1:
        inputs = (a[item] if axis == 0 else a for a, axis in zip(batches, axes, strict=True))
        jax.tree.map(lambda a, b, i=item: assert_close(a[i], b), found, step(*inputs))


def test_a_function_of_one_row_gives_each_rows_gradient(jax, encoder):
    def of_row(w, row):
        return encoder.expectation(row, ["Z1"], weights=w)[0, 0]

    each = jax.vmap(jax.vmap(jax.grad(of_row), (None, 0)), (None, 0))(W, np.stack([X, X[::-1]]))
    jacobian = jax.jacrev(lambda w: encoder.expectation(X, ["Z1"], weights=w)[:, 0])(W)
    assert_close(each, np.stack([jacobian, jacobian[::-1]]))
    assert_close(
        jacobian[2], encoder.expectation(X[2], ["Z1"], weights=W, pullback=True)[1]([[1.0]]).weights
    )
    total = jax.grad(lambda w: jax.vmap(of_row, (None, 0))(w, X).sum())(W)
    assert_close(total, jacobian.sum(0))


def test_an_empty_batch_has_no_gradients(jax, encoder):
    each = jax.vmap(jax.grad(lambda w, x: encoder.bloch(x, weights=w).sum()), (None, 0))
    assert each(W, X[:0]).shape == (0, *W.shape)


def test_grad_alone_compiles_once(jax, encoder, caplog):
    gradient = jax.grad(lambda x: encoder.bloch(x).sum())
    with jax.log_compiles():
        gradient(X)
        assert "Compiling" in caplog.text
        caplog.clear()
        gradient(2 * X)
    assert "Compiling" not in caplog.text


def test_a_kernel_of_two_rows_maps_to_a_matrix(jax, encoder):
    def kernel(a, b):
        return encoder.gram(a, b, weights=W)[0, 0]

    matrix = jax.jit(jax.vmap(jax.vmap(kernel, (None, 0)), (0, None)))(X[:2], 2 * X)
    assert_close(matrix, encoder.gram(X[:2], 2 * X, weights=W))


def test_complex_rows_follow_jaxs_convention(jax, encoder):
    def plain(x):
        return loss_of(x / jax.numpy.linalg.norm(x, axis=1, keepdims=True))

    x, amplitude = (
        rows(2, 4) + 1j * rows(2, 4, 1, "float64"),
        qdp.Encoder("amplitude", dtype="complex128"),
    )
    assert_close(jax.grad(lambda x: loss_of(amplitude(x)))(x), jax.grad(plain)(x))


def test_mistakes_are_clear_errors(jax, encoder):
    with pytest.raises(ValueError, match=r"weights.*\[2, 2, 3, 3\]"):
        jax.jit(lambda w: encoder.bloch(X, weights=w))(W[0])
    with pytest.raises(ValueError, match="takes 1 to 9 values"):
        jax.jit(encoder.gram)(np.ones((2, 10)), np.ones((2, 10)))
    with pytest.raises(TypeError, match="no second"):
        jax.grad(lambda x: jax.grad(lambda x: encoder.bloch(x).sum())(x).sum())(X)
    with pytest.raises(TypeError, match="given no `shots`"):
        jax.grad(lambda x: encoder.bloch(x, shots=10).sum())(X)
    with pytest.raises(ValueError, match="no gradient"):
        jax.grad(lambda x: qdp.Encoder("basis", 2).bloch(x).sum())(np.ones(2))


def test_a_bad_row_is_nan(jax, encoder):
    vectors = jax.jit(encoder.bloch)(np.where([[0], [1], [0]], np.inf, X))
    assert np.isnan(vectors).all((1, 2)).tolist() == [False, True, False]


def test_nothing_goes_through_the_host(jax, encoder):
    step = jax.jit(jax.grad(lambda x, w: encoder.bloch(x, weights=w).sum(), 1))
    x, w = jax.numpy.asarray(X), jax.numpy.asarray(W)
    with jax.transfer_guard("disallow_explicit"):
        gradient = step(x, w).block_until_ready()
    assert gradient.devices() == x.devices()
    assert "xla_buffer_python" in step.lower(x, w).as_text()


@pytest.mark.parametrize("name", ["angle", "qiskit.zz"])
def test_an_encoding_that_takes_one_width_has_a_gradient(encoder, jax, name):
    fixed = qdp.Encoder(name, 3, dtype="complex128", device=encoder.device)
    values, pullback = fixed.bloch(X, pullback=True)
    found = jax.grad(lambda x: fixed.bloch(x).sum())(X)
    np.testing.assert_allclose(found, pullback(np.ones_like(values)).x, atol=1e-12)
