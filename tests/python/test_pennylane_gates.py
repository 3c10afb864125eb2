"""Operations on qdp.qubit: their states with the global phase, for a batch, and their gradients."""

import numpy as np
import pytest

pytest.importorskip("pennylane")
import pennylane as qml
from pennylane_support import RANDOM, assert_agree, assert_same, on_both, prepare
from scipy.stats import unitary_group

from qdp.pennylane._gates import _GATES

WIRES = [2, 0, 1]
WORDS = {qml.PauliRot: {"pauli_word": "YIX"}}
LACKING = [qml.CRot, qml.U2, qml.PSWAP, qml.SingleExcitation, qml.FermionicSWAP, qml.CH]
COMMUTING = [qml.X(2) @ qml.X(0), qml.Y(0) @ qml.Y(2), qml.I(1)]
CHANGES = {
    "itself": lambda op: op,
    "adjoint": qml.adjoint,
    "controlled": lambda op: qml.ctrl(op, [3, 4], control_values=[1, 0]),
}


def assert_agrees_with_gradients(torch, add, values):
    """For these values, for a batch of them, and at zero, where decompositions often go wrong."""

    def circuit(*parameters):
        prepare()
        qml.RY(0.8, 4)
        add(*parameters)
        return qml.state()

    assert_agree(circuit, *values, wires=5)
    if not values:
        return
    direction = torch.tensor(np.exp(1j * np.arange(32) ** 2))
    for given in (values, [0 * v for v in values], [np.stack([v, 2 * v]) for v in values]):
        found = []
        for node in on_both(circuit, 5):
            tensors = [torch.tensor(value, requires_grad=True) for value in given]
            state = node(*tensors)
            found.append([state, *torch.autograd.grad((state * direction).real.sum(), tensors)])
        assert_same(*found)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("kind", [*_GATES, *LACKING], ids=lambda kind: kind.__name__)
def test_a_gate(torch, kind, change):
    wires = WIRES[: kind.num_wires or 3]

    def add(*angles):
        CHANGES[change](kind(*angles, wires=wires, **WORDS.get(kind, {})))

    assert_agrees_with_gradients(torch, add, list(RANDOM.uniform(0.5, 2, (kind.num_params,))))


TEMPLATES = {
    "angle": (lambda x: qml.AngleEmbedding(x, WIRES, "Y"), [2]),
    "iqp": (lambda x: qml.IQPEmbedding(x, WIRES, n_repeats=2), [3]),
    "qaoa": (lambda x, w: qml.QAOAEmbedding(x, w, WIRES, "X"), [2, (2, 6)]),
    "basic": (lambda w: qml.BasicEntanglerLayers(w, WIRES, qml.RY), [(2, 3)]),
    "own rotation": (
        lambda w: qml.BasicEntanglerLayers(w, WIRES, lambda a, wires: qml.RX(a**2, wires)),
        [(2, 3)],
    ),
    "strong": (lambda w: qml.StronglyEntanglingLayers(w, WIRES, [2, 1], qml.CY), [(2, 3, 3)]),
    "evolution": (lambda t: qml.evolve(0.5 * qml.X(2) @ qml.Y(0), t), [()]),
    "evolution by a matrix": (lambda t: qml.evolve(qml.X(2) @ qml.Y(0) + qml.Z(0), t), [()]),
    "commuting evolution": (lambda t: qml.evolve(qml.dot([1, -2, 0.5], COMMUTING), t), [()]),
    "exponential": (lambda t: qml.exp(qml.Projector([1, 0], [2, 0]), 1j * t), [()]),
    "diagonal": (lambda a: qml.DiagonalQubitUnitary(qml.math.exp(1j * a), WIRES), [8]),
    "special unitary": (lambda a: qml.SpecialUnitary(a, [2, 0]), [15]),
}


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template(torch, name):
    add, shapes = TEMPLATES[name]
    assert_agrees_with_gradients(torch, add, [RANDOM.uniform(0.5, 2, shape) for shape in shapes])


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("last", [qml.I(1), qml.Z(0)], ids=["commuting", "not commuting"])
@pytest.mark.parametrize("join", [qml.dot, qml.Hamiltonian])
def test_a_coefficient_of_zero_has_a_gradient(torch, join, last, change):
    def circuit(coefficients):
        prepare()
        qml.RY(0.8, 4)
        CHANGES[change](qml.evolve(join(coefficients, [*COMMUTING[:2], last]), 0.7))
        return qml.expval(qml.Z(0) @ qml.X(2) + qml.Y(3))

    ours, theirs = on_both(circuit, 5)
    for values in np.array([[0, 0.3, 0.5], [0, 0, 0]]):
        slopes = [(theirs(values + h) - theirs(values - h)) / 2e-5 for h in 1e-5 * np.eye(3)]
        tensor = torch.tensor(values, requires_grad=True)
        assert_same(torch.autograd.grad(ours(tensor), tensor)[0], np.array(slopes), 1e-8)


def test_an_evolution_under_autograd_has_the_values_of_plain_numbers():
    def circuit(time):
        prepare()
        qml.evolve(qml.X(0) + 0.4 * qml.Z(0) @ qml.Z(1), time)
        return qml.expval(qml.Z(0))

    ours, theirs = on_both(circuit)
    time = qml.numpy.array(0.5)
    assert_same(ours(time), theirs(0.5))
    assert_same(qml.grad(ours)(time), (theirs(0.50001) - theirs(0.49999)) / 2e-5, 1e-8)


def test_a_commuting_evolution_needs_no_matrix():
    @qml.qnode(qml.device("qdp.qubit"))
    def circuit(time):
        qml.H(0)
        qml.evolve(qml.sum(*(qml.Z(k) @ qml.Z(k + 1) for k in range(29))), time)
        return qml.expval(qml.X(0))

    assert_same(circuit(0.3), np.cos(0.6))


@pytest.mark.parametrize("controls", [3, 10])
def test_a_rotation_with_many_controls(controls):
    def circuit():
        qml.AngleEmbedding(np.linspace(1, 2, controls + 1), range(controls + 1))
        bits = [k % 3 > 0 for k in range(controls)]
        qml.ctrl(qml.RY(np.array([0.7, 2]), 0), range(controls, 0, -1), bits)
        return qml.state()

    assert_agree(circuit, wires=controls + 1)


def test_a_two_design():
    def circuit(first, layers):
        qml.SimplifiedTwoDesign(first, layers, WIRES)
        return qml.state()

    assert_agree(circuit, RANDOM.random(3), RANDOM.random((2, 2, 2)))


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(
    "matrix",
    [
        unitary_group.rvs(2, random_state=1),
        unitary_group.rvs(8, random_state=2),
        qml.IsingXX.compute_matrix(1e-4),  # PennyLane's decomposition takes it for the identity
        qml.SWAP.compute_matrix() + 0j,
    ],
    ids=["one wire", "three wires", "near the identity", "swap"],
)
def test_a_matrix(torch, matrix, change):
    count = len(matrix).bit_length() - 1
    generator = torch.tensor(1j * np.diag(np.arange(len(matrix))) + np.triu(matrix.real, 1))
    generator = generator - generator.real.T

    def add(angle):
        turn = torch.matrix_exp(torch.as_tensor(angle)[..., None, None] * generator)
        CHANGES[change](qml.QubitUnitary(torch.tensor(matrix) @ turn, WIRES[:count]))

    assert_agrees_with_gradients(torch, add, [np.float64(0.3)])


def test_bits_may_be_set_after_other_gates():
    def circuit():
        prepare()
        qml.BasisEmbedding([1, 0, 1], WIRES)
        qml.Barrier(WIRES)
        qml.MultiControlledX([3, *WIRES], control_values=[0, 1, 1])
        qml.ctrl(qml.Z(3), WIRES, control_values=[1, 0, 0])
        qml.GroverOperator(range(4))
        return qml.state()

    assert_agree(circuit)
