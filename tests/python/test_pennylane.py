"""The device qdp.qubit against default.qubit: wires, measurements, batches and shots."""

import copy
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from support import ROOT, rows

import qdp

pytest.importorskip("pennylane")
import pennylane as qml
from pennylane.exceptions import DeviceError, WireError
from pennylane_support import RANDOM, assert_agree, assert_same, on_both, prepare

from qdp.pennylane import _execution
from qdp.pennylane._circuit import plan_for

HERMITIAN = (lambda m: m + m.conj().T)(RANDOM.random((4, 4)) + 1j * RANDOM.random((4, 4)))
SUM = 0.5 * qml.X(0) @ qml.Z(2) - qml.Y(3) + 0.2 * qml.I(1)
MEASUREMENTS = {
    "words": lambda: [qml.expval(qml.Z(0)), qml.expval(qml.X(3) @ qml.Y(1)), qml.expval(qml.Z(0))],
    "sums": lambda: (qml.expval(SUM), qml.expval(qml.H(2)), qml.expval(0 * qml.Z(1))),
    "not hermitian": lambda: qml.expval(qml.X(0) @ qml.Y(0)),
    "variances": lambda: (qml.var(-2 * qml.Y(1) @ qml.Z(0)), qml.var(SUM)),
    "probabilities": lambda: (qml.probs([3, 0]), qml.probs(), qml.probs(op=qml.X(1) @ qml.Y(0))),
    "matrices": lambda: (
        qml.expval(qml.Hermitian(HERMITIAN, [2, 0])),
        qml.expval(qml.Projector([1], 3)),
    ),
    "sparse": lambda: qml.expval(qml.SparseHamiltonian(SUM.sparse_matrix(), [1, 0, 3, 2])),
    "states": lambda: (
        qml.state(),
        qml.density_matrix([2, 1]),
        qml.purity([0]),
        qml.vn_entropy([1]),
    ),
}


@pytest.mark.parametrize("name", MEASUREMENTS)
@pytest.mark.parametrize("shape", [(4,), (1, 4), (3, 4)], ids=["alone", "one row", "batch"])
def test_a_measurement_is_that_of_default_qubit(device, name, shape):
    def circuit(x):
        prepare()
        qml.AngleEmbedding(x, range(4), "Y")
        return MEASUREMENTS[name]()

    x = rows(3, 4, dtype="float64").ravel()[: np.prod(shape)].reshape(shape)
    ours, theirs = on_both(circuit, [2, 0, "idle", 3, 1], device=device)
    found, expected = ours(x), theirs(x)
    if name == "sparse":  # default.qubit drops the axis of a batch of one
        expected = np.reshape(expected, shape[:-1])
    assert_same(found, expected)


@pytest.mark.parametrize("wires", [["b", "a", "c"], [2, 0, 1], [5, 0, 2]])
def test_a_device_without_wires_orders_them_as_default_qubit_does(wires):
    def circuit():
        qml.CH(wires[:2])  # its decomposition starts on the second wire
        qml.RX(0.3, wires[0])
        qml.RY(0.7, wires[2])
        return qml.state(), qml.probs()

    assert_agree(circuit, wires=None)


def test_a_batch_of_one_is_broadcast(torch):
    def circuit(x, weight):
        qml.RX(x, 0)
        qml.RY(weight, 0)
        qml.RX(np.array([0.4]), 0)
        return qml.probs([0])

    assert_agree(circuit, torch.tensor([0.1, 0.2, 0.3]).double(), torch.ones(1).double())


def test_a_circuit_may_be_empty():
    assert_agree(lambda: (qml.expval(qml.Z(1)), qml.probs([0])))


def test_a_shallow_circuit_may_have_hundreds_of_wires(device):
    @qml.qnode(qml.device("qdp.qubit", wires=200, device=device))
    def circuit(x):
        qml.AngleEmbedding(x, range(200))
        for wire in range(199):
            qml.CNOT([wire, wire + 1])
        return qml.expval(qml.Z(199))

    x = rows(2, 200, dtype="float64") / 10
    assert_same(circuit(x), np.cos(x).prod(axis=1))


@pytest.mark.parametrize("state", [[0.6, 0, 0.8, 0.1], [0.6j, 0, -0.8, 0]], ids=["real", "complex"])
@pytest.mark.parametrize("many_states", [False, True])
@pytest.mark.parametrize("many_angles", [False, True])
def test_amplitudes_are_loaded_on_any_wires(device, state, many_states, many_angles):
    def circuit():
        qml.StatePrep(np.array([state, state[::-1]] if many_states else state), [2, 0])
        qml.CRY(np.array([0.3, 1.1]) if many_angles else 0.3, [0, 1])
        return qml.state(), qml.probs([1, 2]), qml.expval(qml.Z(0)), qml.var(qml.Z(2))

    assert_agree(circuit, device=device)


def test_mid_circuit_measurements_are_deferred():
    def circuit():
        prepare()
        bit = qml.measure(1, reset=True)
        qml.cond(bit, qml.RY)(0.7, 2)
        return qml.expval(qml.Z(2)), qml.probs(op=bit), qml.expval(2 * bit), qml.probs([1])

    assert_agree(circuit, wires=5)


@pytest.fixture
def calls(monkeypatch):
    """The number of rows in each call of an encoder."""
    counts, original = [], _execution.results_of

    def counted(encoder, request, inputs, count, seed):
        counts.append(count)
        return original(encoder, request, inputs, count, seed)

    monkeypatch.setattr(_execution, "results_of", counted)
    return counts


def tape_for(x, bits=(1, 0), gate=qml.RY):
    gates = [qml.BasisState(np.array(bits), [0, 1]), gate(x, 1), qml.CRX(0.4, [1, 0])]
    return qml.tape.QuantumScript(gates, [qml.expval(qml.Z(0)), qml.expval(qml.X(1))])


def test_circuits_of_one_structure_share_a_call(device, calls):
    tapes = [tape_for(0.1), tape_for(0.2, gate=qml.RX), tape_for(0.3, (0, 1)), tape_for(0.4)]
    tapes += [tape_for(np.array([0.5, 0.6])), tape_for(np.array([0.7, 0.8, 0.9]), (1, 1))]
    found = qml.execute(tapes, qml.device("qdp.qubit", device=device))
    assert calls == [3, 1, 5]
    assert_same(found, qml.execute(tapes, qml.device("default.qubit")))


def test_a_shared_call_has_a_bounded_size(calls, monkeypatch):
    monkeypatch.setattr(_execution, "_MOST_SHARED_VALUES", 12)
    tapes = [tape_for(k / 10) for k in range(5)]
    found = qml.execute(tapes, qml.device("qdp.qubit"))
    assert calls == [2, 2, 1]
    assert_same(found, qml.execute(tapes, qml.device("default.qubit")))


def test_new_values_need_no_new_plan():
    dev = qml.device("qdp.qubit")
    dev.execute(tape_for(np.ones(3)))
    made = plan_for.cache_info().misses
    for twin in (dev, copy.deepcopy(dev), pickle.loads(pickle.dumps(dev))):
        twin.execute(tape_for(np.zeros(5), (0, 0)))
    assert plan_for.cache_info().misses == made


def test_single_precision_is_an_option():
    def circuit():
        prepare()
        return qml.state()

    ours, theirs = on_both(circuit, dtype=np.complex64)
    assert ours().dtype == np.complex64
    assert_same(ours(), theirs(), 2e-6)


# ---- Shots ----


def test_estimates_from_shots_are_near_the_exact_values(device):
    def circuit(x):
        prepare()
        qml.RX(x, 0)
        observables = SUM, qml.X(0), qml.Y(0) @ qml.X(1), qml.Y(0), qml.Hermitian(HERMITIAN, [3, 1])
        return *map(qml.expval, observables), qml.var(qml.Y(2)), qml.probs([3, 0])

    ours, theirs = on_both(circuit, seed=1, device=device)
    x = np.array([0.3, 2.0])
    for estimates in qml.set_shots(ours, [100_000, 120_000])(x):
        assert_same(estimates, theirs(x), 0.025)


def test_measurements_share_their_shots_and_follow_the_seed(device):
    def circuit():
        qml.H("a")
        qml.CNOT(["a", "b"])
        qml.X("b")
        return qml.sample(qml.Z("a")), qml.sample(wires=["b", "a"]), qml.counts()

    def sampler(seed):
        dev = qml.device("qdp.qubit", ["a", "idle", "b"], seed=seed, device=device)
        return qml.QNode(circuit, dev, shots=200)

    node = sampler(5)
    signs, bits, counts = node()
    assert np.array_equal(bits, np.c_[(1 + signs) / 2, (1 - signs) / 2])
    assert counts == {"001": sum(signs == 1), "100": sum(signs == -1)} and 70 < counts["001"] < 130
    assert np.array_equal(sampler(5)()[0], signs)
    assert not np.array_equal(node()[0], signs) and not np.array_equal(sampler(6)()[0], signs)


def test_shots_of_constants_and_of_whole_sums():
    def node(*measure):
        def circuit():
            qml.X(0)
            return tuple(each() for each in measure)

        return qml.QNode(circuit, qml.device("qdp.qubit", seed=1), shots=[3, 4])

    constant, both = lambda: qml.expval(2 * qml.X(0) @ qml.X(0)), qml.Z(0) + 3 * qml.Z(1)
    assert node(constant)() == ((2,), (2,))
    mixed = node(
        lambda: qml.counts(both), constant, lambda: qml.var(both), lambda: qml.expval(both)
    )
    assert mixed() == (({2: 3}, 2, 0, 2), ({2: 4}, 2, 0, 2))


def test_shots_keep_the_wires_of_a_product_and_the_meaning_of_an_identity():
    def circuit():
        prepare()
        products = qml.H(1) @ qml.Z(0), qml.Z(2) @ qml.I(3), qml.X(3) @ qml.Y(0)
        constants = qml.I(0), 2 * qml.Y(1) @ qml.Y(1)
        measured = *(qml.probs(op=op) for op in products), *map(qml.var, constants)
        return *measured, qml.expval(qml.X(3))

    ours, theirs = on_both(circuit, seed=1)
    assert_same(qml.set_shots(ours, 100_000)(), theirs(), 0.015)
    counted = qml.QNode(lambda: (qml.counts(qml.I(0)), qml.counts(qml.Z(1))), ours.device, shots=4)
    assert counted() == ({1: 4}, {1: 4})


def test_a_wire_that_is_measured_and_used_again_needs_no_spare_one(jax):
    @qml.qnode(qml.device("qdp.qubit", 2, seed=jax.random.key(0)), shots=100)
    def circuit():
        qml.H(0)
        qml.cond(qml.measure(0, reset=True), qml.X)(1)
        return qml.counts()

    assert circuit().keys() == {"00", "01"}


@pytest.mark.filterwarnings("ignore:Snapshots are not supported")
def test_an_exact_snapshot_beside_shots():
    @qml.qnode(qml.device("qdp.qubit", 1), shots=5)
    def circuit():
        qml.Snapshot()
        qml.X(0)
        return qml.counts()

    found = qml.snapshots(circuit)()
    assert found[0].tolist() == [1, 0] and found["execution_results"] == {"1": 5}


def test_classical_shadows():
    @qml.qnode(qml.device("qdp.qubit", ["b", "a"], seed=1), shots=3000)
    def circuit(x):
        qml.RY(x, "a")
        qml.X("b")
        return qml.shadow_expval(qml.X("a") @ qml.Z("b"), seed=2)

    assert_same(circuit(np.array([0.0, 1.0])), -np.sin([0.0, 1.0]), 0.15)


# ---- Refusals ----


@pytest.mark.parametrize(
    ("add", "error", "message"),
    [
        (lambda: qml.BitFlip(0.1, 0), DeviceError, "noise such as BitFlip .* use default.mixed"),
        (lambda: qml.QubitUnitary(np.ones((2, 2)), 0), DeviceError, r"wires \[0\] is not unitary"),
        (lambda: qml.ctrl(qml.exp(qml.X(0), 0.3), 1), DeviceError, "is not unitary"),
        (lambda: qml.exp(qml.X(0) + qml.Z(0), 0.3), DeviceError, "is not unitary"),
        (lambda: qml.evolve(qml.X(0) + 1j * qml.Z(0)), DeviceError, "is not unitary"),
        (lambda: qml.DiagonalQubitUnitary([1, 2], 0), DeviceError, "is not unitary"),
        (lambda: qml.RX(0.1j, 0), DeviceError, "an angle is complex"),
        (lambda: qml.RX(np.array([0, np.nan]), 0), qdp.DataError, r"RX on wires \[0\] holds a NaN"),
        (lambda: qml.QubitUnitary(np.eye(512), range(9)), DeviceError, "at most 8 wires"),
        (lambda: qml.StatePrep([1], range(21), pad_with=0), DeviceError, "at most 20"),
        (lambda: qml.Displacement(1, 0, 0), DeviceError, "no decomposition or matrix"),
        (lambda: qml.measure(0, postselect=1), ValueError, "Postselection is not allowed"),
        (lambda: qml.U3(np.ones(2), 0, np.ones(3), 0), ValueError, r"add \(2,\) and \(3,\)"),
        (lambda: qml.RX(np.ones((2, 1)), 0), ValueError, "a batch has one axis"),
        (lambda: qml.X(30), WireError, "not found on the device"),
    ],
)
def test_what_it_cannot_do_is_a_clear_error(add, error, message):
    @qml.qnode(qml.device("qdp.qubit", 21))
    def circuit():
        add()
        return qml.expval(qml.Z(0))

    with pytest.raises(error, match=message):
        circuit()


def test_wrong_options_are_named():
    with pytest.raises(ValueError, match="`dtype` must be 'complex64' or"):
        qml.device("qdp.qubit", dtype="float32")
    node = qml.QNode(qml.counts, qml.device("qdp.qubit", 1), mcm_method="one-shot", shots=5)
    with pytest.raises(DeviceError, match="mcm_method='one-shot' is not supported"):
        node()


# ---- PennyLane's own tests of a device ----


@pytest.mark.slow
@pytest.mark.parametrize("shots", [None, 20_000])
def test_pl_device_test_passes(device, shots, folder):
    pytest.importorskip("flaky")
    pytest.importorskip("pytest_mock")
    from pennylane.devices.tests import get_device_tests

    command = [sys.executable, "-m", "pytest", get_device_tests(), "--device=qdp.qubit"]
    command += [f"--shots={shots}", "-q", "-pjax_for_pennylane", "-pno:cacheprovider", "-Wignore"]
    path = os.pathsep.join([os.environ["PYTHONPATH"], str(ROOT / "tests" / "python")])
    environment = {**os.environ, "PYTHONPATH": path, "QDP_DEVICE": device.name}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr
