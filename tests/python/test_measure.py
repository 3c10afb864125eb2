import json

import numpy as np
import pytest
from support import DATA, EXAMPLES, rows

import qdp

GOLDEN = json.loads((DATA / "golden" / "kernels.json").read_text())
X = np.array(GOLDEN["input"])


def close(got, expected, bound=2e-5):
    np.testing.assert_allclose(np.asarray(got), expected, atol=bound, rtol=0, equal_nan=False)


@pytest.mark.parametrize("order", ["little", "big"])
def test_measurements_equal_qiskits(device, order):
    encoder = qdp.Encoder("qiskit.zz", 4, device=device, order=order)
    states = encoder(X)
    bloch = np.stack([GOLDEN[f"expect_{axis}"] for axis in "xyz"], axis=-1)
    close(qdp.bloch(states, order=order), bloch)
    close(qdp.bloch(encoder.encode(X)).to("cpu"), bloch)
    close(qdp.expectation(states, ["Z0", "Y3"], order=order), bloch[:, [0, 3], [2, 1]])
    marginals = GOLDEN["marginals"]
    close(qdp.probabilities(states, marginals["qubits"], order=order), marginals["probabilities"])
    close(qdp.probabilities(states), abs(states) ** 2)
    close(qdp.fidelity(states), GOLDEN["gram"])
    with pytest.raises(ValueError, match="order"):
        qdp.bloch(states)


def test_samples_are_numbered_from_first():
    states = qdp.Encoder("phase", device="cpu")(np.zeros((5, 6)))
    whole = qdp.sample(states, 10, seed=3)
    assert whole.dtype == np.int64 and len(np.unique(whole)) > 20
    assert (qdp.sample(states[2:], 10, seed=3, first=2) == whole[2:]).all()


def test_gram_gives_the_kind_it_was_given(torch, torch_device):
    encoder = qdp.Encoder("qiskit.zz", 4)
    x = torch.tensor(X, device=torch_device)
    matrix = encoder.gram(x, x[:3])
    assert (matrix.device, matrix.dtype) == (x.device, torch.float32)
    close(matrix.cpu(), np.array(GOLDEN["gram"])[:, :3])
    close(qdp.fidelity(encoder(x)).cpu(), GOLDEN["gram"])
    assert isinstance(encoder.gram(X), np.ndarray)


def test_gram_on_a_stream_and_to_a_file(device, folder):
    encoder = qdp.Encoder("qiskit.zz", 4, device=device)
    close(encoder.gram(X, stream=device.stream()).to("cpu"), GOLDEN["gram"])
    report = encoder.gram(X, X[:4], output="k.npy")
    assert (report.rows, report.columns) == (15, 4)
    close(np.load("k.npy"), np.array(GOLDEN["gram"])[:, :4])
    with pytest.raises(ValueError, match="y: row 2"):
        encoder.gram(X, [[1, 2, 3, 4], [1, np.nan, 3, 4]])


@pytest.mark.parametrize("center", [False, True])
def test_alignment_equals_its_definition(center):
    matrix, labels = rows(9, 9, dtype="float64"), np.array(list("abcabcaab"))
    target = np.where(labels[:, None] == labels, 1.0, -1.0)
    h = np.eye(9) - center / 9
    k, t = h @ matrix @ h, h @ target @ h
    expected = (k * t).sum() / np.linalg.norm(k) / np.linalg.norm(t)
    close(qdp.alignment(matrix, labels, center=center), expected, 1e-14)


def test_gram_is_a_kernel_for_scikit_learn(device):
    svm = pytest.importorskip("sklearn.svm")
    from sklearn.model_selection import cross_val_score

    data, labels = qdp.load(EXAMPLES / "iris.csv", label="species")
    encoder = qdp.Encoder("qiskit.zz", bandwidth=0.1, device=device)
    scores = cross_val_score(svm.SVC(kernel=encoder.gram), np.asarray(data), labels, cv=3)
    assert scores.mean() > 0.9


def test_gram_of_sources_equals_that_of_their_scaled_rows(device, folder):
    train, test = rows(9, 3, dtype="float64"), rows(4, 3, seed=1, dtype="float64")
    qdp.save("train.csv", train)
    np.save("test.npy", test)
    encoder, scaler = qdp.Encoder("qiskit.zz", device=device), qdp.scaler(train, range=(0, 2))
    expected = encoder.gram(scaler.apply(test).numpy(), scaler.apply(train).numpy())
    for scale in ({"range": (0, 2)}, scaler):  # one that is not fitted yet is fitted on y
        matrix = encoder.gram(folder / "test.npy", qdp.open("train.csv"), scale=scale)
        assert isinstance(matrix, np.ndarray) and np.array_equal(matrix, expected)
    close(encoder.gram("train.csv"), encoder.gram(train))

    with pytest.raises(ValueError, match="also the job's input"):
        encoder.gram("test.npy", output="./test.npy")
    with pytest.raises(ValueError, match="checkpoint needs `output`"):
        encoder.gram(train, checkpoint=1)
    test[2, 0] = np.nan
    np.save("test.npy", test)
    with pytest.raises(qdp.DataError, match=r"test\.npy: row 3") as raised:
        encoder.gram("test.npy", output="k.npy")
    assert raised.value.row == 2


def test_gram_follows_a_launcher_only_when_asked(folder, monkeypatch):
    for name, value in {"RANK": "1", "SIZE": "3", "LOCAL_RANK": "0"}.items():
        monkeypatch.setenv(f"OMPI_COMM_WORLD_{name}", value)
    encoder = qdp.Encoder("qiskit.zz", device="cpu")
    assert encoder.gram(X, output="k.npy").rows == 15
    report = encoder.gram(X, output="k.npy", shard=True)
    assert (report.output, report.first, report.rows) == ("k-00001-of-00003.npy", 5, 5)
    close(np.load(report.output), np.load("k.npy")[5:10])


def test_the_advice_for_states_without_an_order_works():
    encoder, x = qdp.Encoder("pennylane.angle"), rows(2, 3)
    with pytest.raises(ValueError, match="do not say their qubit order") as refusal:
        qdp.bloch(encoder(x))
    for call in ("qdp.bloch(encoder(x), order=encoder.order)", "encoder.bloch(x)"):
        assert call in str(refusal.value)
        assert np.allclose(eval(call)[:, :, 2], np.cos(x), atol=1e-6)
