"""qdp.sklearn in scikit-learn's estimators, searches and checks."""

import pickle

import numpy as np
import pytest
from support import rows, run_python

import qdp

pytest.importorskip("sklearn")
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA, KernelPCA
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, SVR
from sklearn.utils import estimator_checks

from qdp.sklearn import Features, Kernel

X, Y = (part[::3] for part in load_iris(return_X_y=True))


class Cosines(RBF):
    """The kernel of the encoding `angle` in closed form, with the bandwidth as `length_scale`."""

    def __call__(self, x, y=None, eval_gradient=False):
        apart = self.length_scale * (x[:, None] - (x if y is None else y))
        matrix = np.prod(np.cos(apart) ** 2, axis=2)
        slope = -2 * matrix * np.sum(apart * np.tan(apart), axis=2)
        fitted = 0 if self.hyperparameter_length_scale.fixed else 1
        return (matrix, slope[:, :, None][:, :, :fitted]) if eval_gradient else matrix


@pytest.mark.parametrize(
    ("make", "method"),
    [
        (lambda k: SVC(kernel=k), "decision_function"),
        (lambda k: SVR(kernel=k, tol=1e-9), "predict"),
        (lambda k: KernelRidge(kernel=k, alpha=0.01), "predict"),
        (lambda k: KernelPCA(3, kernel=k, n_jobs=2), "transform"),
        (lambda k: Nystroem(k, n_components=8, random_state=0), "transform"),
        (lambda k: GaussianProcessClassifier(k), "predict_proba"),
        (lambda k: GaussianProcessRegressor(2 * k + WhiteKernel(0.1)), "predict"),
    ],
)
def test_an_estimator_gives_what_it_does_with_the_closed_form(device, make, method):
    model = clone(make(Kernel("angle", 0.3, device=device))).fit(X, Y)
    found = getattr(pickle.loads(pickle.dumps(model)), method)(X + 0.1)
    expected = getattr(make(Cosines(0.3, "fixed")).fit(X, Y), method)(X + 0.1)
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_gaussian_process_fits_the_bandwidth(device):
    ours, theirs = (
        Kernel("angle", 0.2, bandwidth_bounds=(0.01, 1), device=device),
        Cosines(0.2, (0.01, 1)),
    )
    np.testing.assert_allclose(ours(X, eval_gradient=True)[1], theirs(X, None, True)[1], atol=1e-8)
    fitted = [GaussianProcessRegressor(k, alpha=0.1).fit(X, Y).kernel_ for k in (ours, theirs)]
    assert fitted[0].bandwidth == pytest.approx(fitted[1].length_scale, rel=1e-4)
    assert abs(fitted[0].bandwidth - 0.2) > 0.01


def test_a_search_in_other_processes_varies_the_bandwidth_the_options_and_the_width():
    model = make_pipeline(PCA(), SVC(kernel=Kernel("qiskit.zz", device="cpu")))
    grid = {
        "pca__n_components": [2, 3],
        "svc__kernel__bandwidth": [0.05, 1],
        "svc__kernel__options__reps": [1, 2],
    }
    results = GridSearchCV(model, grid, cv=3, n_jobs=2, error_score="raise").fit(X, Y).cv_results_
    for chosen, score in zip(results["params"], results["mean_test_score"], strict=True):
        width, bandwidth, reps = chosen.values()
        encoder = qdp.Encoder("qiskit.zz", bandwidth=bandwidth, reps=reps, dtype="complex128")
        plain = make_pipeline(PCA(width), SVC(kernel=encoder.gram))
        assert score == GridSearchCV(plain, {}, cv=3).fit(X, Y).best_score_
    assert len(set(results["mean_test_score"])) > 3


def test_an_encoder_or_a_dict_is_the_encoding_and_is_left_as_it_was():
    source = "return function(c, x) c:ry(0, x[1]):cx(0, 1):rx(1, x[#x]) end"
    encoder = qdp.Encoder.from_lua(source, qubits=2, bandwidth=0.5)
    expected = qdp.Encoder.from_lua(source, qubits=2, bandwidth=0.1, dtype="complex128").gram(X)
    assert np.array_equal(clone(Kernel(encoder, 0.2))(X), expected)
    open_width = qdp.Encoder("angle")
    for width in (2, 3):
        part = X[:, :width]
        assert np.allclose(Kernel(open_width)(part), Kernel({"encoding": "angle"})(part), atol=2e-5)
    assert open_width.qubits is None


def test_the_options_of_gram_are_parameters():
    encoder = qdp.Encoder("qiskit.zz", dtype="complex128")
    options = {"kernel": "projected", "gamma": 0.3}
    kernel = Kernel("qiskit.zz", **options)
    assert np.array_equal(kernel(X[:5], X), encoder.gram(X[:5], X, **options))
    assert np.array_equal(kernel.diag(X), kernel(X, X).diagonal())
    assert repr(kernel) == "Kernel('qiskit.zz', kernel='projected', gamma=0.3)"


@pytest.mark.parametrize(
    "make",
    [
        lambda **noise: Features("angle", **noise).fit(X).transform,
        lambda **noise: lambda x: Kernel("angle", 0.3, **noise)(x, X),
    ],
    ids=["features", "kernel"],
)
def test_seeded_noise_repeats_for_the_same_rows_alone(make):
    exact, noisy = make(), make(shots=100, seed=1)
    first, second = (noisy(x) - exact(x) for x in (X, X + 0.01))
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.15 and first.std() > 0.02
    assert np.array_equal(noisy(X), noisy(X))
    assert not np.array_equal(noisy(X), make(shots=100, seed=2)(X))


def test_the_columns_of_frames_are_matched_by_name():
    frame = pytest.importorskip("pandas").DataFrame(X, columns=list("abcd"))
    model = SVC(kernel=Kernel("qiskit.zz", 0.1)).fit(frame, Y)
    assert np.allclose(model.decision_function(frame[list("dcab")]), model.decision_function(frame))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Kernel(3)(X), TypeError, "a name, a dict or an Encoder"),
        (lambda: Kernel("angle", "wide")(X), TypeError, "`bandwidth` must be a number"),
        (lambda: Kernel("angle", options=[1])(X), TypeError, "`options` must be a dict"),
        (lambda: Kernel("qiskit.zz", options={"rep": 1})(X), ValueError, 'mean "reps"'),
        (lambda: Kernel("amplitude", 0.5)(X), ValueError, 'takes no "bandwidth"'),
        (lambda: Kernel("angle")(X[0]), ValueError, "Reshape your data"),
        (lambda: Kernel("angle")([[1.0], [np.nan]]), qdp.DataError, "row 2"),
        (
            lambda: Kernel("angle", bandwidth_bounds=(1, 2), shots=9)(X, None, True),
            ValueError,
            "shots",
        ),
        (lambda: Features("angle", ["Z4"]).fit(X), ValueError, "n_features=4: .*no qubit 4"),
    ],
)
def test_a_mistake_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


@estimator_checks.parametrize_with_checks(
    [
        Features("angle"),
        Features("angle", shots=10, seed=1),
        Features("qiskit.zz", ["Z0", "X0 Y1"], bandwidth=0.3),
    ]
)
def test_features_pass_the_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_set_output_transform_pandas,
    ],
)
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
def test_features_pass_the_checks_of_names(check):
    check("Features", Features("angle"))


def test_features_are_the_encoders_measurements(device):
    x = rows(5, 2, dtype="float64")
    vectors = Features("angle", bandwidth=0.5, device=device).fit(x)
    assert vectors.get_feature_names_out().tolist() == ["X0", "Y0", "Z0", "X1", "Y1", "Z1"]
    expected = np.stack([np.sin(x), 0 * x, np.cos(x)], axis=2).reshape(5, 6)
    np.testing.assert_allclose(vectors.transform(x), expected, atol=1e-12)
    words = Features("angle", ["Z1", {"X0": 2, "I": 1}], bandwidth=0.5, device=device).fit(x)
    assert words.get_feature_names_out().tolist() == ["Z1", "sum1"]
    np.testing.assert_allclose(words.transform(x), np.c_[expected[:, 5], 2 * expected[:, 0] + 1])


def test_a_framework_is_imported_only_with_its_adapter():
    printed = run_python("""
        import sys, qdp
        assert not {"sklearn", "qiskit", "pennylane"} & sys.modules.keys()
        for name in ("sklearn", "qiskit", "pennylane"):
            sys.modules[name] = None
            try:
                getattr(qdp, name)
            except ImportError as error:
                print(error)
    """)
    for packages in ("scikit-learn", "qiskit qiskit-machine-learning", "pennylane"):
        assert f"`pip install -U {packages}`" in printed
