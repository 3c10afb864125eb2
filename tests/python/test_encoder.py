"""Encoder: options, errors, pickling, and encodings of one's own."""

import json
import pickle

import numpy as np
import pytest
from support import DATA, amplitude, angle, assert_states, rows

import qdp

RING = """
qdp.define("ring", {
  options = { reps = 1 },
  circuit = function(c, x, options)
    for _ = 1, options.reps do
      c:ry(x)
    end
  end,
})
"""


@pytest.mark.parametrize("name", qdp.encodings())
def test_golden_states(device, name):
    cases = json.loads((DATA / "golden" / f"{name}.json").read_text())["cases"]
    for case in cases[::3]:
        x = np.array(case["input"])
        if "input_imag" in case:
            x = x + 1j * np.array(case["input_imag"])
        states = qdp.Encoder(**case["spec"], dtype="complex128", device=device)(x)
        expected = np.array(case["real"]) + 1j * np.array(case["imag"])
        assert_states(states, expected, case.get("tolerance", 1e-12))


def test_encode_gives_a_buffer_on_the_encoders_device(device):
    states = qdp.Encoder("qiskit.zz", reps=3, device=device).encode(rows(5, 3))
    assert (states.shape, states.dtype, states.device) == ((5, 8), "complex64", device)
    assert {"encoding": "qiskit.zz", "qubits": 3, "reps": 3}.items() <= states.meta.items()


def test_a_call_brings_a_buffer_back_to_its_device(device):
    for home in {device, qdp.device("cpu")}:
        states = qdp.Encoder("angle", device=device)(qdp.buffer(rows(2, 3), device=home))
        assert states.device is home
        assert_states(states, angle(rows(2, 3)))


def test_the_first_data_fixes_the_qubits():
    encoder = qdp.Encoder("amplitude")
    assert encoder.qubits is None
    assert_states(encoder([1, 2, 2]), [[1 / 3, 2 / 3, 2 / 3, 0]])
    assert (encoder.qubits, pickle.loads(pickle.dumps(encoder)).qubits) == (2, 2)
    with pytest.raises(ValueError, match="5"):
        encoder(np.ones(5))


def test_shapes(device):
    assert qdp.Encoder("basis", 3, device=device)([7, 0]).argmax(axis=1).tolist() == [7, 0]
    assert qdp.Encoder("basis", 3, device=device)(5).argmax(axis=1).tolist() == [5]
    assert qdp.Encoder("angle", 3, device=device)(np.empty((0, 3))).shape == (0, 8)
    images = rows(2, 9).reshape(2, 3, 3)
    assert_states(qdp.Encoder("amplitude", device=device)(images), amplitude(images))


@pytest.mark.parametrize("bad", [[np.nan, 1], [np.inf, 1], [0, 0]])
def test_a_bad_row(device, bad):
    x, encoder = np.array([[3, 4], bad, [4, 3]]), qdp.Encoder("amplitude", device=device)
    for call in (encoder, encoder.encode, lambda x: encoder.encode(x, stream=device.stream())):
        with pytest.raises(qdp.DataError, match="row 2"):
            call(x)
    for states in (encoder(x, check=False), encoder.encode(x, check=False).numpy()):
        assert np.isnan(states).all(axis=1).tolist() == [False, True, False]
    assert qdp.encode(x, "amplitude", bad_rows="nan", device=device).bad_rows() == [1]
    device.synchronize()  # nothing is left to raise


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        ([[1, 2], [3]], ValueError, "row 2 has 1 values, but row 1 has 2"),
        ([[1, 2], [3, "4"]], ValueError, "row 2, column 2 is '4'"),
        ([[1, None]], ValueError, "row 1, column 2 is None"),
        ([[1, 2], 3], ValueError, "row 2 is 3"),
        ((qdp.zeros((3, 2)), np.arange(3)), ValueError, "a pair of rows and labels"),
        ("digits.csv", TypeError, "got a str"),
        (None, TypeError, "got a NoneType"),
        (np.array(["2020"], "datetime64"), TypeError, "datetime64"),
    ],
)
def test_data_that_is_not_numbers_is_refused(data, error, message):
    with pytest.raises(error, match=message):
        qdp.Encoder("amplitude")(data)


def test_wrong_options_are_refused_at_once():
    with pytest.raises(ValueError, match="amplitude"):
        qdp.Encoder("amplitud")
    with pytest.raises(ValueError, match="reps"):
        qdp.Encoder("qiskit.zz", 2, rep=2)
    with pytest.raises(ValueError, match="finite"):
        qdp.Encoder("angle", bandwidth=float("nan"))
    with pytest.raises(qdp.DeviceError):
        qdp.Encoder("angle", device="cuda:99")


@pytest.mark.parametrize("qubits", [50, 100])
def test_too_many_qubits_are_refused_with_the_sizes(device, qubits):
    encoder = qdp.Encoder("angle", qubits, device=device)
    for call in (encoder, encoder.encode):
        with pytest.raises(MemoryError, match=r"need.*free"):
            call(np.ones(qubits))


def test_an_option_may_be_an_array():
    weights = rows(2, 6, dtype="float64")
    first, second = (
        qdp.Encoder("pennylane.qaoa", 3, weights=w) for w in (weights, weights.tolist())
    )
    assert np.array_equal(first(rows(2, 3)), second(rows(2, 3)))


def test_estimate():
    assert qdp.Encoder("angle", 10).estimate(100, dtype="float32")[:2] == (4000, 819_200)
    assert qdp.Encoder("amplitude", 3).estimate(2).input_bytes == 128


@pytest.mark.parametrize(
    "make",
    [
        lambda: qdp.Encoder("qiskit.zz", 3, reps=1, entanglement=[(0, 2)], bandwidth=0.1 + 0.2),
        lambda: qdp.Encoder("pennylane.angle", dtype="complex128", order="little", device="cpu"),
        lambda: qdp.Encoder.from_lua(RING, reps=3),
        lambda: qdp.Encoder.from_lua("return function(c, x) c:rx(x) end", 3),
    ],
)
def test_pickle(make):
    encoder = make()
    twin = pickle.loads(pickle.dumps(encoder))
    assert np.array_equal(twin(rows(2, 3)), encoder(rows(2, 3)))
    assert (twin.spec, twin.device) == (encoder.spec, encoder.device)


def test_from_lua(device):
    assert_states(qdp.Encoder.from_lua(RING, reps=2, device=device)(rows(4, 3)), angle(rows(4, 3)))


def test_from_a_lua_file(folder):
    (folder / "ring.lua").write_text(RING)
    encoders = [qdp.Encoder.from_lua(name, reps=2) for name in ("ring.lua", folder / "ring.lua")]
    (folder / "ring.lua").unlink()
    for encoder in pickle.loads(pickle.dumps(encoders)):
        assert_states(encoder(rows(4, 3)), angle(rows(4, 3)))


def test_two_sources_may_define_one_name():
    first, second = (qdp.Encoder.from_lua(RING.replace("= 1 }", f"= {n} }}")) for n in (2, 4))
    assert_states(first(rows(1, 2)), angle(rows(1, 2)))
    assert_states(second(rows(1, 2)), angle(2 * rows(1, 2)))


def test_an_error_in_lua_names_its_line():
    with pytest.raises(ValueError, match=r":2:.*qubit"):
        qdp.Encoder.from_lua("return function(c, x)\n c:h(7)\n end", 2)([1, 2])


def test_explain_and_draw():
    encoder = qdp.Encoder("qiskit.zz", 3)
    assert "diagonal" in encoder.explain().lower()
    assert len(encoder.draw().splitlines()) >= 3
    assert "product" in qdp.Encoder("angle").explain(4).lower()


def test_an_encoder_from_gates(device):
    gates = [
        {"gate": "ry", "qubits": [0], "angle": ["mul", 2, ["x", 0]]},
        {"gate": "ry", "qubits": (1,), "feature": np.int64(1)},
    ]
    encoder = qdp.Encoder(qubits=2, gates=iter(gates), device=device)
    x = rows(5, 2)
    for same in (encoder, pickle.loads(pickle.dumps(encoder)), qdp.encoder(encoder.spec)):
        assert_states(same(x), angle(x * [1, 0.5]))
    for wrong in ({}, {"encoding": "angle", "gates": gates}):
        with pytest.raises((TypeError, ValueError), match="gates"):
            qdp.Encoder(**wrong)
    with pytest.raises(ValueError, match="gate 1"):
        qdp.Encoder(qubits=2, gates=[{"gate": "ry", "qubit": 0}])([1.0])


def test_lua_source_may_start_with_a_byte_order_mark():
    encoder = qdp.Encoder.from_lua("\ufeffreturn function(c, x) c:ry(0, x[1]) end", qubits=1)
    assert np.allclose(encoder(np.array([[np.pi]])), [[0, 1]], atol=1e-6)


@pytest.mark.parametrize(
    ("gate", "message"),
    [
        ({"gate": "ry", "qubits": [1]}, 'gate 1: ry needs an "angle" or "feature"'),
        ({"gate": "ry", "qubits": [0, 1]}, "ry needs an"),
        ({"gate": "cx", "qubits": [0], "angle": 1}, 'cx takes no "angle"'),
        ("h", "item 1 of .*gates.* must be a table"),
    ],
)
def test_a_listed_gate_has_an_angle_if_and_only_if_it_takes_one(gate, message):
    with pytest.raises(ValueError, match=message):
        qdp.Encoder(qubits=2, gates=[gate])


def test_its_repr_shows_its_options():
    encoder = qdp.Encoder("qiskit.zz", 3, reps=1, entanglement=[[0, 2]], bandwidth=0.5)
    assert repr(encoder) == (
        "<qdp.Encoder qiskit.zz, 3 qubits, complex64, bad_rows='error', bandwidth=0.5, "
        "entanglement=[[0, 2]], order='little', reps=1>"
    )
    listed = qdp.Encoder(
        qubits=1, gates=[{"gate": "h", "qubits": [0]}] * 900, weights=[[1, 2]] * 50
    )
    assert "900 gates, 100 weights" in repr(listed) and len(repr(listed)) < 120
