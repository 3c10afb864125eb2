"""Measurements straight from data, weighted sums, shot noise and the projected kernel."""

import warnings

import numpy as np
import pytest
from support import rows

import qdp

X = rows(6, 4)
SUM = [("Z0 Z1", 0.5), ("X2 Y3", -1.25), ("I", 2)]


def close(got, expected, bound=1e-12):
    np.testing.assert_allclose(np.asarray(got), expected, atol=bound, rtol=0, equal_nan=False)


@pytest.mark.parametrize("entangled", [False, True])
def test_results_equal_qiskits(device, entangled):
    qiskit = pytest.importorskip("qiskit")
    from qiskit.quantum_info import SparsePauliOp, Statevector

    circuit, features = qiskit.QuantumCircuit(4), qiskit.circuit.ParameterVector("x", 4)
    for qubit in range(4):
        circuit.ry(3 * features[qubit], qubit)
        circuit.rz(2 * features[3 - qubit], qubit)
    if entangled:
        circuit.cx(1, 3)
    encoder = qdp.Encoder.from_qiskit(circuit, device=device, dtype="complex128")
    states = [Statevector(circuit.assign_parameters(row)) for row in X]

    def expected(*terms):
        operator = SparsePauliOp.from_sparse_list(terms, 4)
        return [state.expectation_value(operator).real for state in states]

    total = expected(("ZZ", [0, 1], 0.5), ("XY", [2, 3], -1.25), ("", [], 2))
    close(encoder.expectation(X, [SUM, dict(SUM)]), np.transpose([total, total]))
    bloch = np.transpose([[expected((p, [q], 1)) for q in range(4)] for p in "XYZ"])
    close(encoder.bloch(X), bloch)
    close(encoder.probabilities(X, [3, 0]), [state.probabilities([3, 0]) for state in states])
    distances = ((bloch[:, None] - bloch[None]) ** 2).sum(axis=(2, 3))
    close(encoder.gram(X, kernel="projected", gamma=0.5), np.exp(-0.5 * distances))


def test_a_qiskit_operator_is_a_sum(folder):
    pytest.importorskip("qiskit")
    from qiskit.quantum_info import SparsePauliOp, Statevector

    operator = SparsePauliOp(["IIZZ", "YXII", "IIII", "IIZZ"], [0.5, -1.25, 2 + 1e-17j, 1])
    encoder = qdp.Encoder("qiskit.zz", dtype="complex128", device="cpu")
    states = encoder.encode(X)
    expected = [[Statevector(row).expectation_value(operator).real] for row in states.numpy()]
    close(encoder.expectation(X, operator), expected)
    close(qdp.expectation(states, ["Z0", operator]).numpy()[:, 1:], expected)
    qdp.run(X, encoder, measure={"expectation": operator}, output="energy.npy")
    close(np.load("energy.npy"), expected)
    with pytest.raises(TypeError, match="'Z0' needs a real weight"):
        encoder.expectation(X, SparsePauliOp("IIIZ", 1e-9j))


def test_weights_shots_and_seeds_may_be_any_librarys_numbers(torch):
    encoder = qdp.Encoder("angle", device="cpu")
    expected = encoder.expectation(X, [[("X1", 2), ("Z0", 0.5)]], shots=100, seed=3, first=1)
    for number in np.int64, torch.tensor, float:
        weights = {"Z0": np.complex64(0.5), "X1": number(2)}
        noise = {"shots": number(100), "seed": number(3), "first": number(1)}
        assert np.array_equal(encoder.expectation(X, [weights], **noise), expected)
    with pytest.raises(TypeError, match="`shots` must be a whole number"):
        encoder.bloch(X, shots=1.5)
    with pytest.raises(RuntimeError, match="no gradients"):
        encoder.expectation(X, [{"Z0": torch.tensor(1.0, requires_grad=True)}])


def test_no_term_is_dropped_or_followed_for_ever():
    encoder = qdp.Encoder("angle", device="cpu")
    endless = []
    endless += [endless] * 200
    for words in [{"X0": None, "Z0": 1}], endless:
        with pytest.raises(TypeError, match="term 1 of item 1"):
            encoder.expectation(X, words)
        with pytest.raises(TypeError, match="term 1 of item 1"):
            qdp.batches(X, encoder, measure={"expectation": words})


def test_the_keys_of_a_mapping_are_words_for_states():
    states = qdp.Encoder("angle", device="cpu").encode(X)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        by_keys = qdp.expectation(states, dict(SUM))
    assert np.array_equal(by_keys.numpy(), qdp.expectation(states, list(dict(SUM))).numpy())


def test_small_probabilities_from_data_keep_their_digits(device):
    angles = np.array([[1e-9, 1e-5, np.pi / 2 - 1e-4, 1, 1e-7, 0.02]])
    encoder = qdp.Encoder("angle", dtype="complex128", device=device)
    expected = np.abs(encoder.encode(angles).numpy()) ** 2
    np.testing.assert_allclose(encoder.probabilities(angles), expected, rtol=1e-10)


def test_results_are_the_kind_of_array_that_was_given(torch, torch_device):
    encoder = qdp.Encoder("qiskit.zz", device=torch_device)
    tensor = torch.tensor(X, device=torch_device)
    for measure in [
        encoder.bloch,
        encoder.probabilities,
        lambda x, **call: encoder.expectation(x, "Z1", shots=50, seed=1, **call),
        lambda x, **call: encoder.sample(x, 5, seed=1, **call),
    ]:
        plain, result = measure(X.tolist()), measure(tensor)
        assert isinstance(plain, np.ndarray) and result.device == tensor.device
        assert np.array_equal(result.cpu().numpy(), plain)
        out = torch.zeros_like(result)
        assert isinstance(measure(tensor, out=out), qdp.Buffer) and torch.equal(out, result)


def test_shots_are_numbered_by_row_and_the_same_from_states():
    encoder = qdp.Encoder("qiskit.zz", device="cpu")
    whole = encoder.expectation(X, ["X0", SUM], shots=30, seed=2)
    assert np.array_equal(qdp.expectation(encoder.encode(X), ["X0", SUM], shots=30, seed=2), whole)
    assert np.array_equal(
        encoder.expectation(X[2:], ["X0", SUM], shots=30, seed=2, first=2), whole[2:]
    )
    chosen = np.array([4, 1])
    part = encoder.expectation(X[chosen], ["X0", SUM], shots=30, seed=2, indices=chosen)
    assert np.array_equal(part, whole[chosen])
    assert not np.array_equal(encoder.gram(X, shots=1000), encoder.gram(X, shots=1000))


def test_a_job_measures(folder, device):
    encoder = qdp.Encoder("qiskit.zz", device=device)
    qdp.run(X, encoder, measure={"expectation": ["Z0", SUM]}, batch=4, output="z.npy")
    assert np.array_equal(np.load("z.npy"), encoder.expectation(X, ["Z0", SUM]))
    parts = [part.numpy() for part, _ in qdp.batches(X, encoder, measure="bloch", batch=4)]
    assert np.array_equal(np.concatenate(parts), encoder.bloch(X))


def test_wrong_words_and_shots_are_refused():
    encoder = qdp.Encoder("angle", device="cpu")
    with pytest.raises(TypeError, match="lone"):
        encoder.expectation(X, SUM)
    with pytest.raises(TypeError, match="real weight"):
        encoder.expectation(X, [[("Z0", 1j)]])
    with pytest.warns(RuntimeWarning, match=r"pass \[words\]"):
        assert encoder.expectation(X, dict(SUM)).shape == (len(X), len(SUM))
    for shots in 0, 10**12 + 1:
        with pytest.raises(ValueError, match="shots"):
            encoder.bloch(X, shots=shots)
    with pytest.raises(qdp.DataError) as raised:
        encoder.bloch([[0, 1, 2, 3], [0, 1, np.nan, 3]])
    assert raised.value.row == 1
