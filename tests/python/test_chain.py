"""The chain engine from Python: `method`, circuits from Qiskit, torch and JAX."""

import numpy as np
import pytest
from support import rows

import qdp

X = 2 + rows(5, 14, dtype="float64") / 20
CALLS = {
    "gram": lambda e, x, **more: e.gram(x, **more),
    "expectation": lambda e, x, **more: e.expectation(x, ["Z0", "X1 Y13"], **more),
    "bloch": lambda e, x, **more: e.bloch(x, **more),
    "probabilities": lambda e, x, **more: e.probabilities(x, [9, 0], **more),
}


def zz(device, qubits=14, entanglement="linear"):
    return qdp.Encoder(
        "qiskit.zz", qubits, entanglement=entanglement, dtype="complex128", device=device
    )


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_method_is_followed(device, call):
    by_chain, by_states = (call(zz(device), X, method=method) for method in ("chain", "states"))
    np.testing.assert_allclose(by_chain, by_states, atol=1e-12)
    assert not np.array_equal(by_chain, by_states)
    assert np.array_equal(call(zz(device), X), by_chain)
    with pytest.raises(ValueError, match="bond 16384"):
        call(zz(device, entanglement="full"), X, method="chain")
    with pytest.raises(ValueError, match=r"method.*'chain'"):
        call(zz(device), X, method="mps")


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_torch_follows_a_method_and_gets_its_gradients_from_states(device, torch, call):
    gradients = []
    for method in ("chain", "states"):
        x = torch.tensor(X, device=device.name, requires_grad=True)
        result = call(zz(device), x, method=method)
        np.testing.assert_allclose(result.detach().cpu(), call(zz(device), X), atol=1e-12)
        (result**2).sum().backward()
        gradients.append(x.grad.cpu())
    np.testing.assert_allclose(*gradients, atol=1e-10)
    with pytest.raises(ValueError, match="bond 16384"):
        call(zz(device, entanglement="full"), x, method="chain")


def test_a_wide_circuit_gives_torch_values_and_refuses_gradients(device, torch):
    x = torch.full((2, 60), 0.5, device=device.name, requires_grad=True)
    vectors = zz(device, 60).bloch(x)
    np.testing.assert_allclose(vectors.detach().cpu(), zz(device, 60).bloch(x.detach()).cpu())
    with pytest.raises(MemoryError, match="a gradient needs the states"):
        vectors.sum().backward()


def test_asking_for_wide_states_says_what_works(device):
    with pytest.raises(MemoryError, match="`gram`, `expectation`, `bloch` and `probabilities`"):
        zz(device, 64)(np.zeros((2, 64)))
    with pytest.raises(MemoryError, match="between qubits 21 and 22"):
        zz(device, 44, "full")(np.zeros((2, 44)))


def test_jax_follows_a_method(jax):
    encoder, x = zz("cpu", 60), np.full((2, 60), 0.5)
    with jax.default_device(jax.devices("cpu")[0]), jax.enable_x64():
        found = jax.jit(lambda given: encoder.bloch(given, method="chain"))(x)
        np.testing.assert_allclose(found, encoder.bloch(x))
        with pytest.raises(MemoryError, match="leave `method` out"):
            jax.jit(lambda given: encoder.bloch(given, method="states"))(x)


@pytest.mark.parametrize(("entanglement", "bond"), [("linear", 4), ("circular", 16)])
def test_qiskits_own_circuit_has_the_built_in_maps_bond(device, entanglement, bond):
    library = pytest.importorskip("qiskit.circuit.library")
    circuit = library.zz_feature_map(60, entanglement=entanglement)
    encoder = qdp.Encoder.from_qiskit(circuit, dtype="complex128", device=device)
    assert f"bond {bond}," in encoder.explain()
    x = 2 + rows(3, 60, dtype="float64") / 100
    np.testing.assert_allclose(encoder.gram(x), zz(device, 60, entanglement).gram(x), atol=1e-12)


def test_a_wide_circuit_from_qiskit_takes_weights(device):
    library = pytest.importorskip("qiskit.circuit.library")
    ansatz = library.efficient_su2(60, reps=1)
    circuit = ansatz.compose(library.z_feature_map(60, reps=1))
    values, x = rows(1, ansatz.num_parameters, dtype="float64")[0], rows(3, 60) / 10
    options = {"dtype": "complex128", "device": device}
    trainable = qdp.Encoder.from_qiskit(circuit, weights=ansatz.parameters, **options)
    bound = circuit.assign_parameters(dict(zip(ansatz.parameters, values, strict=True)))
    expected = qdp.Encoder.from_qiskit(bound, **options).gram(x)
    np.testing.assert_allclose(trainable.gram(x, weights=values), expected, atol=1e-12)
    assert not np.allclose(trainable.gram(x), expected)
