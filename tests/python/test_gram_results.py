"""The bounds of overlaps and measurements, underflow, and alignment with every kind of target."""

import numpy as np
import pytest
from support import rows

import qdp

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("encoding", ["amplitude", "angle", "qiskit.zz"])
def test_squared_overlaps_are_at_most_one(device, folder, encoding, dtype):
    x, encoder = rows(200, 5), qdp.Encoder(encoding, dtype=dtype, device=device)
    encoder.gram(x, x.copy(), output="k.npy")
    states, twice = encoder.encode(x), np.vstack([x, x])
    single = states.astype("complex64")
    for matrix in (
        encoder.gram(x, x.copy()),
        encoder.gram(twice),
        np.load("k.npy"),
        qdp.fidelity(states, encoder.encode(x)).numpy(),
        qdp.fidelity(states.astype("complex128"), single).numpy(),
    ):
        # Rounding takes some of the CPU's overlaps above 1. Tensor cores round toward zero.
        least = 1 if device.index is None else 1 - 2e-6
        assert matrix.min() >= 0 and least <= matrix.max() <= 1


def test_bad_rows_and_states_that_are_not_normalised_still_show(device):
    encoder = qdp.Encoder("amplitude", bad_rows="nan", device=device)
    assert np.isnan(encoder.gram([[0, 0], [3, 4]], [[3, 4]])[0, 0])
    long = qdp.buffer([[1.1, 0]], dtype="complex64", device=device)
    assert qdp.fidelity(long).get(0, 0) == pytest.approx(1.1**4)
    assert qdp.probabilities(long).get(0, 0) == pytest.approx(1.1**2)
    assert qdp.expectation(long, "Z0", order="little").get(0, 0) == pytest.approx(1.1**2)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("qubits", [3, 15])  # a large state is summed in parts
def test_measurements_stay_within_their_bounds(device, dtype, qubits):
    x = rows(60, qubits, dtype="float64")
    x[:, 0], x[:, 1] = 0, np.pi / 2
    states = qdp.Encoder("angle", dtype=dtype, device=device).encode(x)
    assert np.abs(qdp.expectation(states, ["I", "Z0", "Z1"])).max() == 1
    assert np.abs(qdp.bloch(states)).max() == 1
    assert np.max(qdp.probabilities(states, [0, 1]).numpy()) == 1


def angles(count, qubits, seed=0):
    return np.random.default_rng(seed).uniform(0, np.pi, (count, qubits))


def test_a_matrix_that_underflows_names_the_dtype_that_holds_it(device, folder):
    x, encoder = angles(40, 100), qdp.Encoder("angle", device=device)
    for arguments, options in (((x,), {}), ((x[:3], x[3:]), {}), ((x,), {"output": "k.npy"})):
        with pytest.warns(RuntimeWarning, match="underflow to 0 in float32.*complex128") as seen:
            encoder.gram(*arguments, **options)
        assert len(seen) == 1
    assert np.mean(np.load("k.npy") == 0) > 0.5
    assert qdp.Encoder("angle", dtype="complex128", device=device).gram(x).min() > 0
    encoder.gram(x, stream=device.stream()).wait()  # a call that does not wait does not look
    with pytest.warns(RuntimeWarning, match="even for complex128"):
        qdp.Encoder("angle", dtype="complex128", device=device).gram(angles(5, 800))


def test_true_zeros_are_no_underflow(device):
    bits = np.random.default_rng(0).integers(0, 2, (30, 100))
    for encoder, x in (
        (qdp.Encoder("basis", 40, device=device), np.arange(30)),
        (qdp.Encoder("angle", device=device), bits * (np.pi / 2)),
        (qdp.Encoder("amplitude", device=device), np.eye(30)),
    ):
        assert np.array_equal(encoder.gram(x), np.eye(30))
    assert qdp.Encoder("angle", bandwidth=0.1, device=device).gram(angles(30, 100)).min() > 0


GRAM = rows(12, 12, dtype="float64")
REAL = rows(12, 1, seed=1, dtype="float64")[:, 0] - 1


def cosine(target, center=False):
    h = np.eye(12) - center / 12
    k, t = h @ GRAM @ h, h @ target @ h
    return pytest.approx((k * t).sum() / np.linalg.norm(k) / np.linalg.norm(t), abs=1e-13)


@pytest.mark.parametrize("center", [False, True])
def test_real_targets_and_matrices(device, center):
    gram, expected = qdp.buffer(GRAM, device=device), cosine(np.outer(REAL, REAL), center)
    column, matrix = REAL[:, None], np.outer(REAL, REAL)
    for y in (REAL, list(REAL), column, column.tolist(), qdp.buffer(column, device=device)):
        assert qdp.alignment(gram, y, center=center) == expected
    assert qdp.alignment(gram, REAL * 1e200, center=center, kind="real") == expected
    for target in (matrix, matrix.tolist(), qdp.buffer(matrix, device=device)):
        assert qdp.alignment(gram, target, center=center) == expected
    assert 1 - 1e-15 <= qdp.alignment(gram, gram, center=center) <= 1


@pytest.mark.parametrize("name", ["pandas", "polars", "pyarrow"])
def test_labels_in_a_frame(name):
    library = pytest.importorskip(name)
    make = library.table if name == "pyarrow" else library.DataFrame
    texts = np.array(list("aab") * 4)
    same = np.where(texts[:, None] == texts, 1, -1)
    for y, target in ((REAL, np.outer(REAL, REAL)), (texts, same)):
        frame = make({"y": y.tolist()})
        assert qdp.alignment(GRAM, frame) == qdp.alignment(GRAM, frame["y"]) == cosine(target)


def test_whole_numbers_are_classes_unless_kind_says_otherwise():
    y = np.array([0.0, 1, 2] * 4)
    same = cosine(np.where(y[:, None] == y, 1, -1))
    assert qdp.alignment(GRAM, y) == same
    assert qdp.alignment(GRAM, [(label, "x") for label in y]) == same
    assert qdp.alignment(GRAM, y + 0.5, kind="classes") == same
    assert qdp.alignment(GRAM, y, kind="real") == cosine(np.outer(y, y))
    with pytest.warns(RuntimeWarning, match='as 12 classes; give kind="real"'):
        guessed = qdp.alignment(GRAM, np.arange(12.0))
    assert guessed == qdp.alignment(GRAM, np.arange(12.0), kind="classes")


@pytest.mark.parametrize("center", [False, True])
def test_rescaling_divides_each_label_by_the_size_of_its_class(center):
    y = np.array([1, -1, -1, -1] * 3)
    rescaled = np.where(y == 1, 1 / 3, -1 / 9)
    expected = cosine(np.outer(rescaled, rescaled), center)
    assert qdp.alignment(GRAM, y, rescale=True, center=center) == expected


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (np.ones((12, 300)), {}, r"a square matrix of that size, not \[12, 300\]"),
        ([1, list(range(900))] * 6, {}, "label 2 must be a number or a text"),
        (["a"] * 12, {"kind": "real"}, "label 1 must be a finite number"),
        ([0.5] * 11 + [np.nan], {}, "label 12"),
        ([0.5] * 11 + [np.nan], {"kind": "real"}, "label 12"),
        ([0.5] * 11 + [np.inf], {}, "label 12"),
        ([0.5] * 12, {"center": True}, "two different labels"),
        ([0] * 12, {"kind": "real"}, "not 0"),
        (REAL, {"rescale": True}, "`rescale` is for classes"),
        (GRAM, {"rescale": True}, "`rescale` is for classes"),
        (GRAM * np.nan, {}, "row 1 of the target"),
        (REAL, {"kind": "values"}, "`kind` is"),
    ],
)
def test_a_bad_target_gets_a_short_message(labels, options, message):
    with pytest.raises(ValueError, match=message) as caught:
        qdp.alignment(GRAM, labels, **options)
    assert len(str(caught.value)) < 200


def test_input_past_a_limit_is_refused_before_it_is_read(folder):
    with pytest.raises(ValueError, match="12 rows, but there are 1000000000000 labels"):
        qdp.alignment(GRAM, range(10**12))
    with pytest.raises(ValueError, match="no qubit 1"):
        qdp.probabilities([[1, 0j]], range(10**12), order="little")
    wide = np.broadcast_to(np.float32("nan"), (2, 1 << 18))  # a fit would fail on these values
    with pytest.raises(ValueError, match="a scaler takes two for each of the 262144 columns"):
        qdp.run(wide, "amplitude", scale="standard", output="wide.dlpack")
    assert qdp.run(rows(2, 1 << 18), "amplitude", scale="standard", output="wide.npy").rows == 2
