"""scikit-learn repeats `qdp compare` from the splits in its JSON, and gets the same scores."""

import json

import numpy as np
import pytest
from conftest import ROOT
from lua_program import run_program
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import SVC

import qdp

DIGITS = ROOT / "scripts" / "examples" / "digits.csv"
SCALERS = {
    "minmax": lambda: MinMaxScaler(clip=True),
    "standard": StandardScaler,
    "none": FunctionTransformer,
}


def compare(device, *arguments):
    flags = ["--json", "--dtype", "complex128", "--device", device.name]
    return json.loads(run_program("compare", *arguments, *flags))


def kernel(result, bandwidth, x):
    if result["baseline"]:
        return rbf_kernel(x, gamma=bandwidth**2)
    spec = result["spec"] | ({"bandwidth": bandwidth} if bandwidth else {})
    states = np.asarray(qdp.Encoder(**spec, device="cpu")(x))
    return abs(states @ states.conj().T) ** 2


def features(study, result, fitting, x):
    scaler = SCALERS[study["scale"]]
    steps = [scaler()]
    if result["components"]:
        steps += [PCA(result["components"], svd_solver="full"), scaler()]
    return make_pipeline(*steps).fit(fitting).transform(x)


def repeat(study, x, y):
    """Checks every trial, the choice among them, and the test score."""
    train, test = (np.array(study["split"][part]) - 1 for part in ["train", "test"])
    used = np.concatenate([train, test])
    assert len(set(used)) == len(used)
    held = [np.isin(train + 1, fold) for fold in study["split"]["folds"]]
    assert (sum(held) == 1).all()
    folds = [(np.flatnonzero(~fold), np.flatnonzero(fold)) for fold in held]
    name, peer = ("C", SVC) if study["model"] == "svm" else ("alpha", KernelRidge)
    if study["model"] == "ridge":
        assert study["offset"] == pytest.approx(y[train].mean())
        y = y - study["offset"]
    n = len(train)
    for result in study["results"]:
        for number, fold in enumerate(folds):
            fitting = x[train][fold[0]] if result["components"] else x[train]
            rows = features(study, result, fitting, x[train])
            grams = {b: kernel(result, b, rows) for b in {t["bandwidth"] for t in result["trials"]}}
            for trial in result["trials"]:
                model = peer(kernel="precomputed", **{name: trial[name]})
                [score] = cross_val_score(model, grams[trial["bandwidth"]], y[train], cv=[fold])
                assert trial["fold_scores"][number] == pytest.approx(score, abs=1e-7)
        assert result["validation"] == pytest.approx(max(t["validation"] for t in result["trials"]))
        gram = kernel(result, result["bandwidth"], features(study, result, x[train], x[used]))
        model = peer(kernel="precomputed", **{name: result[name]}).fit(gram[:n, :n], y[train])
        assert result["test"] == pytest.approx(model.score(gram[n:, :n], y[test]), abs=1e-7)
    scores = [result["validation"] for result in study["results"]]
    assert scores == sorted(scores, reverse=True)


def test_classes_of_the_digits(device):
    table = np.loadtxt(DIGITS, delimiter=",", skiprows=1)
    encodings = ["-e", "angle", "-e", "qiskit.zz", "-e", "amplitude"]
    grid = ["--bandwidths", "0.1,1", "-C", "1,30", "--folds", "3"]
    study = compare(device, DIGITS, "--label", "label", *encodings, *grid, "-q", 6, "--rows", 300)
    assert sorted((r["name"], r["features"]) for r in study["results"]) == [
        ("amplitude", 64),
        ("angle", 6),
        ("qiskit.zz", 6),
        ("rbf", 6),
        ("rbf", 64),
    ]
    assert [len(study["split"][part]) for part in ["train", "test"]] == [225, 75]
    repeat(study, table[:, :-1], table[:, -1])


@pytest.mark.parametrize("scale", SCALERS)
def test_real_targets(folder, device, scale):
    random = np.random.default_rng(1)
    x = random.normal(size=(120, 5)) * [1, 2, 3, 0.5, 0.1] + 3
    y = 100 + np.sin(x[:, 0]) + 0.3 * x[:, 2] + 0.1 * random.normal(size=120)
    np.savez("data.npz", x=x, y=y)
    flags = ["--key", "x", "--label", "y", "--scale", scale, "--components", 3, "--alpha", "0.01,1"]
    study = compare(device, "data.npz", "-e", "angle", "--bandwidths", "0.3,1", *flags)
    assert (study["model"], study["score"]) == ("ridge", "r2")
    repeat(study, x, y)
    angle, baseline = sorted(study["results"], key=lambda result: result["baseline"])
    assert angle["over_rbf"] == pytest.approx(angle["test"] - baseline["test"])


def test_the_test_rows_change_no_choice(folder, device):
    random = np.random.default_rng(2)
    x, y = random.normal(size=(80, 6)), np.arange(80) % 2
    arguments = ["data.npz", "--key", "x", "--label", "y", "-e", "angle", "-q", 3]
    np.savez("data.npz", x=x, y=y)
    before = compare(device, *arguments)
    x[np.array(before["split"]["test"]) - 1] *= 1000
    np.savez("data.npz", x=x, y=y)
    after = compare(device, *arguments)
    assert [r["trials"] for r in after["results"]] == [r["trials"] for r in before["results"]]
