"""PyTorch's gradients through an encoder's methods."""

import numpy as np
import pytest
from support import held_back, rows

import qdp

WORDS = ["Z0", "X1 Y2", {"Z1": 0.5, "X0 Z2": -2}]
METHODS = {
    "call": lambda e, x, w: e(x, weights=w),
    "encode": lambda e, x, w: e.encode(x, weights=w),
    "expectation": lambda e, x, w: e.expectation(x, WORDS, weights=w),
    "bloch": lambda e, x, w: e.bloch(x, weights=w),
    "probabilities": lambda e, x, w: e.probabilities(x, [2, 0], weights=w),
    "gram": lambda e, x, w: e.gram(x, weights=w),
    "gram of two": lambda e, x, w: e.gram(x[:1], x[1:], weights=w),
    "projected": lambda e, x, w: e.gram(x, kernel="projected", gamma=0.4, weights=w),
}
WIDTHS = {"reupload": 3, "pennylane.qaoa": 3, "qiskit.zz": 3, "angle": 3, "amplitude": 7}


def setting(torch, device, encoding="reupload", dtype="complex128", count=3):
    start = np.zeros((2, 6)) if encoding == "pennylane.qaoa" else None
    encoder = qdp.Encoder(encoding, 3, dtype=dtype, device=device, weights=start)
    real = np.finfo(dtype).dtype
    x = torch.tensor(rows(count, WIDTHS[encoding], 0, real), device=device, requires_grad=True)
    if encoder.weights is None:
        return encoder, x, None
    values = np.random.default_rng(1).uniform(-1, 1, encoder.weights.shape).astype(real)
    return encoder, x, torch.tensor(values, device=device, requires_grad=True)


def loss_of(result):
    return (result + 0.3).abs().square().sum()


@pytest.mark.parametrize("encoding", WIDTHS)
@pytest.mark.parametrize("method", METHODS)
def test_gradcheck(torch, torch_device, encoding, method):
    encoder, x, w = setting(torch, torch_device, encoding)
    torch.manual_seed(0)
    assert torch.autograd.gradcheck(
        lambda x, w: METHODS[method](encoder, x, w), (x, w), fast_mode=True
    )


def test_gradcheck_of_complex_rows(torch, torch_device):
    source = "return function(c, x, _, w) c:amplitudes(x):ry(0, w[1]):cx(0, 1) end"
    encoder = qdp.Encoder.from_lua(source, 2, weights=[0.4], dtype="complex128")
    x = torch.tensor(rows(2, 4) + 1j * rows(2, 4, 1), dtype=torch.complex128, device=torch_device)
    assert torch.autograd.gradcheck(encoder.bloch, x.requires_grad_())


@pytest.mark.parametrize("method", ["expectation", "states", "gram"])
def test_the_operators_are_registered_by_the_rules(torch, torch_device, method):
    from qdp import _results, _torch_ops

    encoder, x, w = setting(torch, torch_device, dtype="complex64")
    key = _results.key_of(method, {"expectation": WORDS, "gram": ()}.get(method))
    names = _torch_ops.describe(encoder), key
    y = (2 * x[:2]).detach().requires_grad_() if method == "gram" else None
    torch.library.opcheck(torch.ops.qdp.result.default, (*names, True, w, x, y))
    cotangent = torch.ops.qdp.result(*names, False, w, x, y)[0].detach()
    inputs = [None if each is None else each.detach() for each in (w, x, y, None)]
    wanted = [True, True, y is not None]
    torch.library.opcheck(torch.ops.qdp.pullback.default, (*names, wanted, cotangent, inputs))


@pytest.mark.parametrize("method", METHODS)
def test_a_method_compiles_into_one_graph(torch, torch_device, method):
    encoder, x, w = setting(torch, torch_device)

    def loss(x, w):
        return loss_of(METHODS[method](encoder, 2 * x, w))

    torch.compiler.reset()
    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    found, expected = (torch.autograd.grad(f(x, w), (x, w)) for f in (compiled, loss))
    torch.testing.assert_close(found, expected, rtol=0, atol=1e-12)


def test_a_compiled_function_tells_encoders_and_words_apart(torch):
    torch.compiler.reset()
    compiled = torch.compile(
        lambda encoder, words: encoder.expectation(x, words), fullgraph=True, backend="eager"
    )
    x = torch.tensor(rows(3, 2))
    for bandwidth, words in (1, ["Z0"]), (2, ["Z0"]), (2, ["X1"]):
        encoder = qdp.Encoder("angle", 2, bandwidth=bandwidth)
        assert torch.equal(compiled(encoder, words), encoder.expectation(x, words))


def test_views_and_other_shapes_get_their_gradients(torch, torch_device):
    encoder, x, w = setting(torch, torch_device, count=4)
    expected = torch.autograd.grad(encoder.bloch(x, weights=w).sum(), (x, w))
    turned = [each.transpose(0, -1).contiguous().transpose(0, -1) for each in (x, w)]
    for data, weights in turned, (x.reshape(4, 1, 3), w):
        found = torch.autograd.grad(encoder.bloch(data, weights=weights).sum(), (x, w))
        torch.testing.assert_close(found, expected, rtol=0, atol=0)
    (of_row,) = torch.autograd.grad(encoder.bloch(x[1], weights=w).sum(), x)
    torch.testing.assert_close(of_row[1], expected[0][1])


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_a_gradient_has_the_dtype_of_its_input(torch, torch_device, dtype):
    x = torch.tensor([[0.5]], dtype=getattr(torch, dtype), device=torch_device, requires_grad=True)
    qdp.Encoder("angle").expectation(x, ["Z0"]).sum().backward()
    torch.testing.assert_close(x.grad, -2 * torch.sin(2 * x.detach()), rtol=1e-2, atol=0)


def test_the_data_need_not_be_a_tensor(torch, torch_device):
    encoder, x, w = setting(torch, torch_device)
    (expected,) = torch.autograd.grad(encoder.gram(x, weights=w).sum(), w)
    for data in x.detach().cpu().numpy()[::-1].copy()[::-1], x.tolist():
        assert torch.equal(torch.autograd.grad(encoder.gram(data, weights=w).sum(), w)[0], expected)


def test_what_has_no_gradient_is_an_error(torch, torch_device):
    encoder, x, w = setting(torch, torch_device)
    for call in encoder.bloch, encoder.gram:
        with pytest.raises(RuntimeError, match="shot noise has no gradient"):
            call(x.detach(), weights=w, shots=10)
    (gradient,) = torch.autograd.grad(loss_of(encoder.bloch(x, weights=w)), w, create_graph=True)
    with pytest.raises(RuntimeError, match="no second"):
        gradient.sum().backward()
    with pytest.raises(RuntimeError, match="this call has no gradients"):
        qdp.bloch(encoder(x), order="little")


def test_the_transforms_of_torch_func_work(torch, torch_device):
    encoder, x, w = setting(torch, torch_device)

    def of_rows(w, x):
        return encoder.expectation(x, ["Z0"], weights=w).sum(1)

    expected = torch.autograd.functional.jacobian(lambda w: of_rows(w, x), w)
    x, w = x.detach(), w.detach()
    each = torch.vmap(torch.func.grad(lambda w, row: of_rows(w, row)[0]), (None, 0))
    torch.testing.assert_close(each(w, x), expected)
    torch.testing.assert_close(torch.func.jacrev(of_rows)(w, x), expected)
    torch.testing.assert_close(torch.vmap(of_rows, (None, 1))(w, x.T)[:, 0], of_rows(w, x))


def test_forward_mode_is_an_error(torch):
    encoder, x, dual = qdp.Encoder("angle"), torch.ones(1, 1), torch.autograd.forward_ad
    with pytest.raises(RuntimeError, match="no forward-mode"):
        torch.func.jvp(encoder.bloch, (x,), (x,))
    with dual.dual_level(), pytest.raises(RuntimeError, match="no forward-mode"):
        encoder(dual.make_dual(x, x))
    exported = torch.export.export(qdp.torch.Layer(encoder, ["Z0"]), (x,)).module()
    compiled = torch.compile(
        lambda x: torch.func.jvp(encoder.bloch, (x,), (x,)), backend="aot_eager"
    )
    for derivative in compiled, torch.func.jacfwd(exported):
        with pytest.raises(RuntimeError, match="no forward-mode"):
            derivative(x)


@pytest.mark.filterwarnings("ignore")
def test_a_traced_call_computes_anew(torch):
    encoder, x = qdp.Encoder("angle", 2), torch.tensor(rows(3, 2))
    assert torch.equal(torch.jit.trace(encoder.bloch, x)(2 * x), encoder.bloch(2 * x))


def test_no_option_loses_its_gradient_in_silence(torch):
    encoder, x, w = setting(torch, "cpu")
    one = torch.tensor(1.0, requires_grad=True)
    with pytest.warns(RuntimeWarning, match="copies `weights`, so it gets no gradient"):
        qdp.Encoder("reupload", 3, weights=w)
    with pytest.warns(RuntimeWarning, match="scale the data itself"):
        qdp.Encoder("angle", bandwidth=one)
    with pytest.raises(RuntimeError, match=r"matrix \*\* gamma"):
        encoder.gram(x, kernel="projected", gamma=one)
    torch.testing.assert_close(
        encoder.gram(x, kernel="projected") ** 0.4, encoder.gram(x, kernel="projected", gamma=0.4)
    )
    states = qdp.encode(x, "reupload", qubits=3, dtype="complex128", weights=w)
    found, expected = (torch.autograd.grad(loss_of(s), w) for s in (states, encoder(x, weights=w)))
    torch.testing.assert_close(found, expected)


def test_frames_are_paired_by_name(torch):
    encoder, x, w = setting(torch, "cpu")
    frame = pytest.importorskip("pandas").DataFrame(x.detach().numpy(), columns=[*"abc"])
    turned = frame[[*"cba"]]
    torch.testing.assert_close(encoder.gram(turned, frame, weights=w), encoder.gram(x, weights=w))
    with pytest.raises(ValueError, match=r"pass x\[y.columns\]"):
        encoder.gram(turned, frame, pullback=True)
    assert encoder.gram(turned[frame.columns], frame, pullback=True)[1](np.eye(3)).x.shape == (3, 3)


@pytest.mark.parametrize("qubits", [3, 16])
def test_states_that_are_kept_give_the_same_gradients(torch, torch_device, qubits):
    encoder = qdp.Encoder("reupload", qubits, device=torch_device)
    x = torch.tensor(rows(5, qubits), device=torch_device, requires_grad=True)
    vectors = encoder.bloch(x)
    assert vectors.grad_fn.saved_tensors[-1].shape == (5, 2**qubits)
    assert torch.equal(vectors, encoder.bloch(x.detach()))
    expected = encoder.bloch(x.detach(), pullback=True)[1](vectors.detach()).x
    for _ in range(2):
        assert torch.equal(
            torch.autograd.grad(vectors, x, vectors.detach(), retain_graph=True)[0], expected
        )


@pytest.mark.filterwarnings("ignore")
def test_a_layer_that_keeps_states_takes_any_number_of_rows_when_traced(torch, torch_device):
    layer = qdp.torch.Layer(qdp.Encoder("reupload", 3, device=torch_device), ["Z0"])
    layer, x = layer.to(torch_device), torch.tensor(rows(9, 3), device=torch_device)

    def of_some_rows(x):
        return layer(x[x[:, 0] > x[:, 1]])

    any_rows = ({0: torch.export.Dim("rows")},)
    exported = torch.export.export(layer, (x[:4],), dynamic_shapes=any_rows).module()
    assert torch.equal(exported(x), layer(x))
    ranged = x[:5].clone()
    torch._dynamo.mark_dynamic(ranged, 0, min=2, max=10**9)
    for function, data in (layer, x), (of_some_rows, x), (layer, ranged):
        torch.compiler.reset()
        compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
        found, expected = (
            torch.autograd.grad(each(data).sum(), layer.weights)[0] for each in (compiled, function)
        )
        assert torch.equal(found, expected)


@pytest.mark.filterwarnings("ignore")
def test_the_other_tracers_record_the_call(torch, torch_device):
    from torch.fx.experimental.proxy_tensor import make_fx

    encoder = qdp.Encoder("reupload", 3, device=torch_device)
    layer = qdp.torch.Layer(encoder, ["Z0"]).to(torch_device)
    x, y = (torch.tensor(rows(4, 3, seed), device=torch_device) for seed in (1, 2))

    def results(x):
        return [call(x) for call in (layer, qdp.torch.Encode(encoder), encoder, encoder.bloch)]

    torch.testing.assert_close(make_fx(results)(x)(y), results(y), rtol=0, atol=0)
    assert torch.equal(torch.jit.trace(layer, x)(y), layer(y))


def test_a_hook_may_move_the_saved_states(torch, torch_device):
    encoder, x, w = setting(torch, torch_device)
    (expected,) = torch.autograd.grad(encoder.bloch(x, weights=w).sum(), w)
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.mT.contiguous().mT, lambda t: t):
        vectors = encoder.bloch(x, weights=w)
    assert torch.equal(torch.autograd.grad(vectors.sum(), w)[0], expected)


def test_a_transform_may_map_over_nothing(torch, torch_device):
    encoder, x, w = setting(torch, torch_device)
    x, w = x.detach(), w.detach()
    assert torch.vmap(encoder.bloch)(x.new_empty(0, 2, 3)).shape == (0, 2, 3, 3)
    jacobian = torch.func.jacrev(lambda w: encoder.bloch(x[:0], weights=w))(w)
    assert jacobian.shape == (0, 3, 3, *w.shape)


def test_bad_weights_and_overwritten_inputs_are_errors(torch, torch_device):
    encoder, x, w = setting(torch, torch_device)
    with pytest.raises(ValueError, match=r"weights.*\[2, 2, 3, 3\]"):
        encoder.bloch(x, weights=w[0])
    with pytest.raises(ValueError, match=r"weight.*finite"):
        encoder.bloch(x, weights=w / 0)
    data = 2 * x
    loss = loss_of(encoder.bloch(data, weights=w))
    data += 1
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.race
def test_a_backward_pass_keeps_to_its_stream(gpu, cuda_torch):
    torch, side = cuda_torch, cuda_torch.cuda.Stream()
    encoder, x, w = setting(torch, "cuda", count=500)
    for seed, delay in held_back():
        final = torch.tensor(rows(500, 9, seed, "float64"), device="cuda").reshape(500, 3, 3)
        expected = torch.autograd.grad(encoder.bloch(x, weights=w), (x, w), final)
        cotangent = torch.zeros_like(final)
        torch.cuda.synchronize()
        with torch.cuda.stream(side):
            data, weights = x + 0, w + 0
            vectors = encoder.bloch(data, weights=weights)
            gpu.wrap_stream(side).delay(delay)
            cotangent.copy_(final)
            found = [
                each.clone() for each in torch.autograd.grad(vectors, (data, weights), cotangent)
            ]
            for each in data, weights, cotangent:
                each.detach().zero_()
        assert not (delay and gpu.wrap_stream(side).done())
        torch.cuda.synchronize()
        torch.testing.assert_close(tuple(found), expected, rtol=0, atol=0)
