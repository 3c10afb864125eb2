"""Lua's PCA, models and scores against scikit-learn, on seeded random cases."""

import pickle

import numpy as np
import pytest
from lua_program import evaluate
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import qdp


def blobs(random, rows, classes):
    """Classes of unequal sizes that overlap, so that many rows lie near a boundary."""
    labels = random.choice(classes, rows, p=random.dirichlet(np.full(classes, 5.0)))
    labels[: 3 * classes] = np.arange(3 * classes) % classes
    return random.normal(size=(classes, 4))[labels] + random.normal(size=(rows, 4)), labels


def correlated(random, rows, width):
    scales = 2.0 ** -np.linspace(0, 6, width)
    rotation = np.linalg.qr(random.normal(size=(width, width)))[0]
    return (random.normal(size=(rows, width)) * scales) @ rotation + random.normal(size=width)


def lua_list(values):
    return "{" + ", ".join(lua_list(v) if np.ndim(v) else repr(v) for v in values) + "}"


def test_an_svm_predicts_and_scores_as_scikit_learn(folder, device):
    random, cases, expected = np.random.default_rng(1), [], []
    for number in range(24):
        classes, C = int(random.integers(2, 8)), float(10 ** random.uniform(-1.5, 2.5))
        x, labels = blobs(random, int(random.integers(80, 300)), classes)
        labels = 7 - 3 * labels
        gram = rbf_kernel(x, gamma=10 ** random.uniform(-1.5, 0.5))
        gram = gram.astype("float32" if number % 2 else "float64")
        train, test = gram[:-40, :-40], gram[-40:, :-40]
        model = SVC(kernel="precomputed", C=C).fit(train, labels[:-40])
        arrays = {"train": train, "test": test, "y": labels[:-40], "wanted": labels[-40:]}
        fitted = f"qdp.svm(train, y, {{ C = {C} }})"
        cases.append((f"{{ {fitted}:predict(test), {fitted}:score(test, wanted) }}", arrays))
        expected.append([model.predict(test).tolist(), model.score(test, labels[-40:])])
    assert evaluate(folder, device, cases) == expected


def test_an_svm_sorts_text_labels_as_scikit_learn(folder, device):
    x, numbers = blobs(np.random.default_rng(2), 120, 4)
    labels = np.array(["pear", "Apple", "fig", "10"])[numbers]
    gram = rbf_kernel(x, gamma=20)  # nearly the identity, so new rows are decided by tied votes
    model = SVC(kernel="precomputed").fit(gram[:80, :80], labels[:80])
    lua = f"qdp.svm(train, {lua_list(labels[:80].tolist())}):predict(test)"
    [predicted] = evaluate(
        folder, device, [(lua, {"train": gram[:80, :80], "test": gram[80:, :80]})]
    )
    assert predicted == model.predict(gram[80:, :80]).tolist()


@pytest.mark.parametrize("targets", [(), (1,), (3,)])
def test_ridge_predicts_and_scores_as_scikit_learn(folder, device, targets):
    random = np.random.default_rng(3)
    x = random.normal(size=(150, 3))
    y = np.sin(x @ random.normal(size=(3, *targets))) + 0.1 * random.normal(size=(150, *targets))
    gram = rbf_kernel(x, gamma=0.4)
    arrays = {"train": gram[:100, :100], "test": gram[100:, :100], "y": y[:100], "wanted": y[100:]}
    alphas = [1e-4, 0.03, 1, 50]
    calls = ["predict(test)", "score(test, wanted)"]
    cases = [
        (f"qdp.ridge(train, y, {{ alpha = {alpha} }}):{call}", arrays)
        for alpha in alphas
        for call in calls
    ]
    results = evaluate(folder, device, cases)
    for alpha, predicted, score in zip(alphas, results[::2], results[1::2], strict=True):
        model = KernelRidge(kernel="precomputed", alpha=alpha).fit(arrays["train"], y[:100])
        np.testing.assert_allclose(predicted, model.predict(arrays["test"]), atol=1e-8, strict=True)
        assert score == pytest.approx(model.score(arrays["test"], y[100:]), abs=1e-8)


@pytest.mark.parametrize("model", ["svm", "ridge"])
def test_cross_validation_scores_as_scikit_learn(folder, device, model):
    random = np.random.default_rng(4)
    x, y = blobs(random, 200, 5)
    gram, rows = rbf_kernel(x, gamma=0.3), np.arange(200)
    folds = np.array_split(random.permutation(200), 6)
    if model == "svm":
        peer, option = SVC(kernel="precomputed", C=3), "C = 3"
        y[folds[0][:2]] = 9  # a class that only one fold has
    else:
        peer, option = KernelRidge(kernel="precomputed", alpha=0.2), "alpha = 0.2"
    listed = "{" + ", ".join(lua_list((fold + 1).tolist()) for fold in folds) + "}"
    lua = f'qdp.cross_validate(gram, y, {{ model = "{model}", {option}, folds = {listed} }})'
    [scores] = evaluate(folder, device, [(lua, {"gram": gram, "y": y})])
    splits = [(np.setdiff1d(rows, fold), fold) for fold in folds]
    np.testing.assert_allclose(scores, cross_val_score(peer, gram, y, cv=splits), atol=1e-10)


@pytest.mark.parametrize(
    ("rows", "width", "components"),
    [(500, 20, 5), (30, 200, 12), (9000, 7, 7), (65, 64, 40), (2, 3, 1), (40, 1, 1)],
)
def test_pca_projects_as_scikit_learn(folder, device, rows, width, components):
    x = correlated(np.random.default_rng(rows), rows + 50, width) + 1e4
    peer = PCA(components, svd_solver="full").fit(x[:rows])
    to_range = MinMaxScaler((-1, 3), clip=True).fit(peer.transform(x[:rows]))
    fit = f'qdp.scaler(train, {{ method = "pca", components = {components}%s }})'
    arrays = {"train": x[:rows], "test": x[rows:]}
    expressions = [
        fit % "" + ":apply(test)",
        fit % ", range = { -1, 3 }, clip = true" + ":apply(test)",
        fit % "" + ".variance",
        fit % "" + ".variance_ratio",
    ]
    projected, ranged, variance, ratio = evaluate(
        folder, device, [(e, arrays) for e in expressions]
    )
    np.testing.assert_allclose(projected, peer.transform(x[rows:]), atol=1e-8, strict=True)
    np.testing.assert_allclose(ranged, to_range.transform(peer.transform(x[rows:])), atol=1e-7)
    np.testing.assert_allclose(variance, peer.explained_variance_, rtol=1e-8)
    np.testing.assert_allclose(ratio, peer.explained_variance_ratio_, rtol=1e-8)


def test_minmax_clips_as_scikit_learn(folder, device):
    x = np.random.default_rng(5).normal(size=(60, 6))
    lua = "qdp.scaler(train, { range = { 0, 3 }, clip = true }):apply(test)"
    [scaled] = evaluate(folder, device, [(lua, {"train": x[:10], "test": x[10:]})])
    peer = MinMaxScaler((0, 3), clip=True).fit(x[:10])
    np.testing.assert_allclose(scaled, peer.transform(x[10:]), atol=1e-14)


def test_a_job_stores_its_pca_for_a_test_set(folder, device):
    x = correlated(np.random.default_rng(6), 700, 30)
    np.save("train.npy", x[:600])
    np.save("test.npy", x[600:])
    encoder = qdp.Encoder("angle", dtype="complex128", device=device)
    scale = {"method": "pca", "components": 4, "range": [0, 3]}
    qdp.run(source="train.npy", encoder=encoder, scale=scale, output="train.dlpack", batch=64)
    stored = pickle.loads(pickle.dumps(qdp.Scaler.load("train.dlpack")))
    qdp.run(source="test.npy", encoder=encoder, scale=stored, output="test.dlpack")

    pca = PCA(4, svd_solver="full").fit(x[:600])
    features = MinMaxScaler((0, 3)).fit(pca.transform(x[:600])).transform(pca.transform(x))
    states = np.concatenate([np.asarray(qdp.load(f"{name}.dlpack")) for name in ["train", "test"]])
    np.testing.assert_allclose(states, encoder(features), atol=1e-10)
    np.testing.assert_allclose(stored.spec["components"], pca.components_, atol=1e-10)
    gram = encoder.gram("test.npy", "train.npy", scale=scale)
    np.testing.assert_allclose(
        np.asarray(gram), abs(states[600:] @ states[:600].conj().T) ** 2, atol=1e-10
    )
