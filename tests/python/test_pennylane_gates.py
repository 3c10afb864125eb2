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
}


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template(torch, name):
    add, shapes = TEMPLATES[name]
    assert_agrees_with_gradients(torch, add, [RANDOM.uniform(0.5, 2, shape) for shape in shapes])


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
