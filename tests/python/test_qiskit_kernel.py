"""qdp.qiskit.Kernel in the place of Qiskit Machine Learning's own kernels."""

import pickle

import numpy as np
import pytest
from support import rows

import qdp

pytest.importorskip("qiskit_machine_learning")
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import ZZFeatureMap, z_feature_map, zz_feature_map
from qiskit_machine_learning import QiskitMachineLearningError
from qiskit_machine_learning.algorithms import QSVC, QSVR, PegasosQSVC
from qiskit_machine_learning.circuit.library import raw_feature_vector
from qiskit_machine_learning.datasets import ad_hoc_data
from qiskit_machine_learning.kernels import (
    FidelityStatevectorKernel,
    TrainableFidelityStatevectorKernel,
)
from qiskit_machine_learning.kernels.algorithms import QuantumKernelTrainer
from qiskit_machine_learning.optimizers import SPSA
from qiskit_machine_learning.utils import algorithm_globals
from sklearn.cluster import SpectralClustering
from sklearn.decomposition import KernelPCA
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from qdp.qiskit import Kernel


@pytest.fixture(scope="module")
def data():
    """The data set of Qiskit's tutorials: training rows and labels, and test rows and labels."""
    algorithm_globals.random_seed = 7
    return ad_hoc_data(training_size=12, test_size=5, n=2, gap=0.3, one_hot=False)


def test_a_study_with_a_fixed_kernel_gives_qiskits_results(device, data):
    train, labels, test, _ = data

    def study(kernel):
        algorithm_globals.random_seed = 1
        own, across = kernel.evaluate(x_vec=train), kernel.evaluate(x_vec=test, y_vec=train)
        clusters = SpectralClustering(2, affinity="precomputed", random_state=0).fit_predict(own)
        pegasos = PegasosQSVC(quantum_kernel=kernel, C=100, num_steps=40, seed=1)
        return [
            own,
            across,
            clusters,
            abs(KernelPCA(2, kernel="precomputed").fit(own).transform(across)),
            SVC(kernel=kernel.evaluate).fit(train, labels).decision_function(test),
            QSVC(quantum_kernel=kernel).fit(train, labels).decision_function(test),
            QSVR(quantum_kernel=kernel).fit(train, np.sin(train[:, 0])).predict(test),
            pegasos.fit(train, labels).decision_function(test),
        ]

    feature_map = zz_feature_map(2, reps=2, entanglement="linear")
    expected = study(FidelityStatevectorKernel(feature_map=feature_map))
    for ours, theirs in zip(study(Kernel(feature_map, device=device)), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-7)


def trainable_map():
    """The weights' names sort on both sides of the features', and are listed in another order."""
    late, early = ParameterVector("θ", 1), ParameterVector("a", 1)
    circuit = QuantumCircuit(2)
    circuit.ry(late[0], 0)
    circuit.ry(early[0], 1)
    return circuit.compose(zz_feature_map(2)), [late[0], early[0]]


def test_training_a_kernel_takes_qiskits_steps(device, data):
    train, labels, test, _ = data
    feature_map, weights = trainable_map()

    def study(kernel):
        algorithm_globals.random_seed = 3
        trainer = QuantumKernelTrainer(
            quantum_kernel=kernel,
            loss="svc_loss",
            optimizer=SPSA(maxiter=4, learning_rate=0.05, perturbation=0.05),
            initial_point=[np.pi / 2, 0.3],
        )
        found = trainer.fit(train, labels)
        model = QSVC(quantum_kernel=found.quantum_kernel).fit(train, labels)
        return [*found.optimal_point, found.optimal_value, *model.decision_function(test)]

    theirs = TrainableFidelityStatevectorKernel(
        feature_map=feature_map, training_parameters=weights
    )
    found = study(Kernel(feature_map=feature_map, training_parameters=weights, device=device))
    np.testing.assert_allclose(found, study(theirs), atol=1e-6)
    assert abs(found[0] - np.pi / 2) > 0.01


def test_training_parameters_must_be_bound_first():
    kernel = Kernel(*trainable_map())
    assert (kernel.num_features, kernel.num_training_parameters) == (2, 2)
    with pytest.raises(QiskitMachineLearningError, match="has not been bound"):
        kernel.evaluate(rows(2, 2))


def test_shots_follow_qiskits_seed_and_keep_the_matrix_positive():
    x, feature_map = rows(40, 2), zz_feature_map(2)
    exact = Kernel(feature_map).evaluate(x)

    def noisy(seed, **options):
        algorithm_globals.random_seed = seed
        return Kernel(feature_map, shots=100, **options).evaluate(x, x.copy())

    raw = noisy(1, enforce_psd=False)
    assert np.allclose(raw * 100, np.round(raw * 100)) and np.linalg.eigvalsh(raw)[0] < -0.01
    assert np.mean((raw - exact) ** 2) == pytest.approx(np.mean(exact * (1 - exact)) / 100, rel=0.2)
    assert np.linalg.eigvalsh(noisy(1))[0] > -1e-12
    assert np.linalg.norm(noisy(1) - exact) < np.linalg.norm(raw - exact)
    assert np.array_equal(noisy(1), noisy(1)) and not np.array_equal(noisy(1), noisy(2))


def test_a_model_is_cloned_and_saved(data, folder):
    train, labels, test, _ = data
    model = QSVC(quantum_kernel=Kernel(zz_feature_map(2)))
    assert cross_val_score(model, train, labels, cv=2).mean() > 0.8
    model.fit(train, labels).to_dill("model")
    for copy in (QSVC.from_dill("model"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.decision_function(test), model.decision_function(test))


def test_an_encoder_serves_as_the_feature_map():
    x, encoder = rows(5, 3), qdp.Encoder("qiskit.z", dtype="complex128")
    assert np.allclose(Kernel(encoder).evaluate(x[0], x), Kernel(z_feature_map(3)).evaluate(x)[:1])
    with pytest.raises(TypeError, match="go only with a QuantumCircuit"):
        Kernel(encoder, dtype="complex64")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_it_follows_changes_to_the_circuit():
    circuit, x = zz_feature_map(2), rows(4, 2, dtype="float64")
    kernel = Kernel(circuit)
    recorded = kernel.encoder
    assert kernel.encoder is recorded
    circuit.ry(circuit.parameters[0], 1)
    expected = FidelityStatevectorKernel(feature_map=circuit).evaluate(x)
    assert np.allclose(kernel.evaluate(x), expected)
    wider = rows(4, 3, dtype="float64")
    assert np.allclose(
        Kernel(ZZFeatureMap(2)).evaluate(wider), Kernel(zz_feature_map(3)).evaluate(wider)
    )


def test_raw_feature_vector_is_a_feature_map_that_may_change():
    circuit, x = raw_feature_vector(4), rows(3, 4, dtype="float64")
    kernel = Kernel(circuit)
    for _ in range(2):
        expected = FidelityStatevectorKernel(feature_map=circuit).evaluate(x)
        assert np.allclose(kernel.evaluate(x), expected) and kernel.encoder is kernel.encoder
        circuit.ry(circuit.parameters[0], 0)


def test_data_of_the_wrong_shape_is_named():
    kernel = Kernel(zz_feature_map(2))
    with pytest.raises(ValueError, match=r"have 3 values, .* takes 2 .*: x\[0\] to x\[1\]"):
        kernel.evaluate(rows(4, 3))
    with pytest.raises(ValueError, match=r"`y_vec` must have one or two axes"):
        kernel.evaluate(rows(4, 2), np.ones((4, 1, 2)))
