"""Gradients and training on qdp.qubit, under autograd, torch and JAX."""

import numpy as np
import pytest
from support import rows, run_python

pytest.importorskip("pennylane")
import jax_for_pennylane  # noqa: F401
import pennylane as qml
from pennylane import numpy as pnp
from pennylane.exceptions import DeviceError
from pennylane_support import LAYERS, assert_same, on_both
from sklearn.datasets import load_iris

X, STATE, COEFFICIENTS = rows(3, 4, dtype="float64"), rows(3, 4, 1, "float64"), np.array([0.0, 1.5])
VALUES = X, STATE, LAYERS, COEFFICIENTS


def circuit(x, state, weights, coefficients):
    qml.AmplitudeEmbedding(state, [3, 1], normalize=True)
    qml.AngleEmbedding(x, range(4))
    qml.StronglyEntanglingLayers(weights, range(4))
    qml.SingleExcitation(weights[0, 0, 0] * x[:, 1], [0, 2])
    qml.QubitUnitary(qml.CRY.compute_matrix(coefficients[1]), [1, 0])
    energy = qml.expval(qml.Hamiltonian(coefficients, [qml.Y(0), qml.X(1) @ qml.Z(2)]))
    return energy, qml.var(qml.Z(3)), qml.probs([2, 0]), qml.state(), qml.purity([1])


def loss_of(node):
    def loss(*values):
        energy, variance, probabilities, states, purity = node(*values)
        phases = qml.math.imag(states[:, 5] * (1 + 2j))
        return qml.math.sum(energy**2 + variance * probabilities[:, 1] + phases * purity)

    return loss


@pytest.fixture(scope="module")
def expected():
    return qml.grad(loss_of(on_both(circuit)[1]))(*map(pnp.array, VALUES))


def test_autograd(device, expected):
    loss = loss_of(on_both(circuit, device=device)[0])
    assert_same(qml.grad(loss)(*map(pnp.array, VALUES)), expected)
    assert_same(qml.grad(loss, argnums=2)(*VALUES), expected[2])


@pytest.mark.parametrize("method", ["best", "backprop", "adjoint", "device"])
def test_torch(torch, torch_device, expected, method):
    dev = qml.device("qdp.qubit", 4)
    node = qml.QNode(circuit, dev, diff_method=method, device_vjp=method == "adjoint")
    tensors = [torch.tensor(value, device=torch_device, requires_grad=True) for value in VALUES]
    with dev.tracker:
        loss = loss_of(node)(*tensors)
        assert_same(torch.autograd.grad(loss, tensors), expected)
    assert loss.device == tensors[0].device and dev.tracker.totals["simulations"] == 1


def test_jax(jax, expected):
    loss = loss_of(on_both(circuit)[0])
    gradient = jax.grad(loss, argnums=(0, 1, 2, 3))
    assert_same(gradient(*map(jax.numpy.asarray, VALUES)), expected, 2e-5)
    with jax.enable_x64():
        assert_same(jax.jit(gradient)(*VALUES), expected)


def small(x, weights):
    qml.AngleEmbedding(x, range(4), "Y")
    qml.StronglyEntanglingLayers(weights, range(4))
    return qml.expval(qml.Z(0) @ qml.X(2))


def test_jax_maps_over_rows(jax):
    with jax.enable_x64():
        mapped = (jax.vmap(jax.value_and_grad(node, 1), (0, None)) for node in on_both(small))
        assert_same(*(jax.jit(function)(X, LAYERS) for function in mapped))


def test_the_result_is_of_the_interface_and_beside_the_tensors(torch, torch_device):
    ours, theirs = on_both(small)
    assert isinstance(ours.update(interface="torch")(X, LAYERS), torch.Tensor)
    assert isinstance(ours(X, pnp.array(LAYERS)), pnp.tensor)
    weights = torch.tensor(LAYERS, device=torch_device)
    for x in (X, torch.tensor(X)):
        assert ours(x, weights).device == weights.device
        assert_same(ours(x, weights), theirs(X, LAYERS))


def test_a_sparse_hamiltonian_has_a_gradient():
    def energy(observable):
        def function(weights):
            qml.StronglyEntanglingLayers(weights, range(4))
            return qml.expval(observable + qml.Z(1))

        return qml.grad(on_both(function)[0])(pnp.array(LAYERS))

    dense = qml.Y(2) @ qml.X(0) + 0.5 * qml.Z(0)
    assert_same(energy(qml.SparseHamiltonian(dense.sparse_matrix(), dense.wires)), energy(dense))


def test_the_variance_of_a_sum_has_a_gradient_in_every_call(torch):
    words = [qml.X(0), qml.Z(0) @ qml.Z(1), qml.Y(1)]

    def function(coefficients):
        qml.StronglyEntanglingLayers(LAYERS, range(4))
        return qml.var(qml.dot(coefficients, words))

    node, at = on_both(function)[0], np.array([0, 0.8, 0.3])
    state = on_both(lambda: [qml.StronglyEntanglingLayers(LAYERS, range(4)), qml.state()][1])[1]()
    images = np.array([word.matrix(range(4)) @ state for word in words])
    means = (images @ state.conj()).real
    covariance = (images.conj() @ images.T).real - np.outer(means, means)
    for _ in range(2):
        tensor = torch.tensor(at, requires_grad=True)
        assert_same(torch.autograd.grad(node(tensor), tensor)[0], 2 * covariance @ at)


def test_a_second_derivative_needs_max_diff():
    ours, theirs = on_both(lambda x: small(x, LAYERS))
    x = pnp.array(X[0])
    with pytest.raises(
        DeviceError, match="no second ones; in PennyLane, give the QNode max_diff=2"
    ):
        qml.jacobian(qml.grad(ours))(x)
    assert_same(*(qml.jacobian(qml.grad(node.update(max_diff=2)))(x) for node in (ours, theirs)))


def test_second_derivatives_by_a_batch(torch):
    def turn(angles):
        qml.RY(angles, 0)
        return qml.expval(qml.Z(0))

    x = torch.tensor(X[0], requires_grad=True)
    node = qml.QNode(turn, qml.device("qdp.qubit"), max_diff=2)
    (slopes,) = torch.autograd.grad(node(x).sum(), x, create_graph=True)
    assert_same(torch.autograd.grad(slopes.sum(), x)[0], -np.cos(X[0]))


def test_second_derivatives_of_decomposed_operations(torch):
    def function(p):
        qml.AmplitudeEmbedding(p + 1, [0, 1], normalize=True)
        qml.evolve(qml.X(0) + 0.4 * qml.Z(0) @ qml.Z(1), p[0])
        qml.exp(qml.X(0) @ qml.Y(1) + qml.I(0), 1j * p[1])
        qml.ctrl(qml.RX(p[2], 2), [0, 1])
        qml.H(3)
        qml.cond(qml.measure(3), qml.RX, qml.RY)(p[0], 2)
        return qml.expval(p[3] * qml.Z(0) @ qml.Y(2) + qml.X(1))

    at = torch.tensor([0.3, 0, 0, 0.7], dtype=torch.float64)
    nodes = (node.update(max_diff=2) for node in on_both(function))
    assert_same(*(torch.autograd.functional.hessian(node, at) for node in nodes), 1e-9)


def test_the_cache_tells_close_angles_apart():
    def function(angle):
        qml.AngleEmbedding(np.ones(4), range(4))
        qml.ctrl(qml.RY(angle, 0), [1, 2, 3])
        return qml.expval(qml.Z(0) @ qml.Z(1))

    ours, theirs = on_both(function)
    differences = ours.update(diff_method="finite-diff", cache=True, gradient_kwargs={"h": 1e-9})
    assert_same(*(qml.grad(node)(pnp.array(0.8)) for node in (differences, theirs)), 1e-6)


def turned(p):
    return qml.QubitUnitary(qml.RX.compute_matrix(p[0]), 0)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda p: [turned(p), qml.probs(0)][1], "by the matrix of QubitUnitary"),
        (lambda p: [qml.adjoint(turned(p)), qml.probs(0)][1], "by the matrix"),
        (lambda p: [qml.ctrl(turned(p), 1), qml.probs(0)][1], "by the matrix"),
        (lambda p: [qml.StatePrep(p, 0), qml.probs(0)][1], "of which some are 0"),
        (lambda p: [qml.RY(p[0], 0), qml.purity(0)][1], "of the measurement purity"),
        (lambda p: qml.expval(qml.Hermitian(p.diag(), 0)), "parameters of Hermitian"),
    ],
)
def test_max_diff_refuses_what_the_shift_rule_gets_wrong(torch, function, message):
    node, at = on_both(function)[0], torch.tensor([1.0, 0]).double()
    with pytest.raises(DeviceError, match=f"with max_diff=2, .*{message}.* leave max_diff out"):
        torch.autograd.functional.jacobian(node.update(max_diff=2), at)
    assert torch.autograd.functional.jacobian(node, at).isfinite().all()


def test_a_list_of_autograds_values():
    def function(p):
        qml.AngleEmbedding([p[0], 2 * p[1]], [0, 1])
        qml.CNOT([0, 1])
        return qml.expval(qml.Z(1))

    assert_same(*(qml.grad(node)(pnp.array([0.5, 0.2])) for node in on_both(function)))


def test_a_special_unitary_under_jit(jax):
    def function(angles):
        qml.SpecialUnitary(angles, 0)
        return qml.expval(qml.Z(0))

    assert_same(*(jax.jit(jax.grad(node))(X[0, :3]) for node in on_both(function)), 2e-5)


def test_under_jit_a_gate_that_is_not_unitary_gives_nan(jax):
    def function(scale):
        qml.exp(qml.X(0), scale)
        return qml.expval(qml.Z(0))

    found = jax.jit(on_both(function)[0])(np.array([0.3j, 0.1 + 0.3j]))
    np.testing.assert_allclose(found, [np.cos(0.6), np.nan], 1e-5)


def test_jax_needs_no_help_outside_jit(jax):
    """The new interpreter lacks jax_for_pennylane."""
    code = """
        import jax, pennylane as qml

        @qml.qnode(qml.device("qdp.qubit"))
        def node(time):
            qml.evolve(qml.X(0), time)
            return qml.expval(qml.Z(0))

        time = jax.numpy.array(0.3)
        print(node(time), jax.grad(node)(time))
    """
    assert_same(
        np.array(run_python(code).split(), float), np.r_[np.cos(0.6), -2 * np.sin(0.6)], 1e-5
    )


def test_the_devices_own_methods_take_numpy_tapes():
    gates = [qml.RX(0.3, 0), qml.CRY(1.1, [0, 1]), qml.IsingXY(0.5, [1, 0])]
    tape = qml.tape.QuantumScript(gates, [qml.expval(qml.Z(1)), qml.probs([0])], None, [0, 2])
    tapes, combine = qml.gradients.param_shift(tape)
    jacobian = combine(qml.device("default.qubit").execute(tapes))
    dev = qml.device("qdp.qubit")
    assert_same(dev.compute_derivatives(tape), jacobian)
    cotangent = 2.0, np.array([0.5, -1])
    products = tuple(2 * z + cotangent[1] @ p for z, p in zip(*jacobian, strict=True))
    assert_same(dev.execute_and_compute_vjp(tape, cotangent)[1], products)
    slope = dev.compute_derivatives(qml.tape.QuantumScript(gates[:1], [qml.state()]))
    assert_same(slope, np.array([-np.sin(0.15), -1j * np.cos(0.15)]) / 2)


# ---- Whole classifiers, in which only the device changes ----


def iris():
    x, y = (part[:100:5] for part in load_iris(return_X_y=True))
    return x, 2.0 * y - 1


def test_a_variational_classifier_takes_the_same_steps(device):
    x, y = iris()

    def model(weights, batch):
        qml.AmplitudeEmbedding(batch, [0, 1], normalize=True)
        for layer in weights:
            qml.Rot(*layer[0], wires=0)
            qml.Rot(*layer[1], wires=1)
            qml.CNOT([0, 1])
        return qml.expval(qml.Z(0))

    def train(node):
        def cost(weights, bias):
            return pnp.mean((node(weights, x) + bias - y) ** 2)

        optimizer, trained = (
            qml.NesterovMomentumOptimizer(0.2),
            (pnp.array(LAYERS[:, :2]), pnp.array(0.0)),
        )
        for _ in range(30):
            trained = optimizer.step(cost, *trained)
        return *trained, node(trained[0], x) + trained[1]

    ours, theirs = map(train, on_both(model, 2, device=device))
    assert_same(ours, theirs, 1e-9)
    assert np.array_equal(np.sign(ours[2]), y)


def test_a_torch_layer_takes_the_same_steps(torch, torch_device):
    def model(inputs, weights):
        qml.AngleEmbedding(inputs, range(3))
        qml.BasicEntanglerLayers(weights, range(3))
        return [qml.expval(qml.Z(wire)) for wire in range(3)]

    def train(node, place):
        x, y = (torch.tensor(part, device=place) for part in iris())
        torch.manual_seed(0)
        layers = torch.nn.Linear(4, 3), qml.qnn.TorchLayer(node, {"weights": (2, 3)})
        network = torch.nn.Sequential(*layers, torch.nn.Linear(3, 1)).to(x)
        optimizer, losses = torch.optim.SGD(network.parameters(), lr=0.03), []
        for _ in range(15):
            optimizer.zero_grad()
            losses.append((network(x)[:, 0] - y).square().mean())
            losses[-1].backward()
            optimizer.step()
        return losses

    ours, theirs = map(train, on_both(model, 3), [torch_device, "cpu"])
    assert_same(ours, theirs, 1e-9)
    assert ours[-1] < 0.8 * ours[0]
