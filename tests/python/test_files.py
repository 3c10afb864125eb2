"""Files, labels and scalers, as Python reaches them."""

import errno
import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from support import DATA, EXAMPLES, angle, assert_states, rows, run_python

import qdp

FILES = DATA / "files"
CASES = json.loads((FILES / "expected.json").read_text())["cases"]
KINDS = ["a", "b, c", "d"]  # the labels of every file that has any
ARROW = (".parquet", ".feather", ".arrow")


@pytest.mark.filterwarnings("ignore::qdp.GuessWarning")
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['file']} {case['options']}")
def test_files_as_people_save_them(case):
    path, options = FILES / case["file"], case["options"]
    if path.suffix in ARROW:
        pytest.importorskip("pyarrow")
    if "error" in case:
        with pytest.raises(ValueError, match=path.name):
            qdp.load(path, **options)
        return
    loaded = qdp.load(path, **options)
    values, labels = loaded if "label" in options else (loaded, None)
    assert values.reshape(len(values), -1).tolist() == case["values"]
    chunks = list(qdp.open(path, **options).chunks(2))
    assert qdp.concat(chunk for chunk, _ in chunks).tolist() == values.tolist()
    if labels is not None:
        assert labels.tolist() == KINDS[-len(values) :]
        assert np.concatenate([part for _, part in chunks]).tolist() == KINDS[-len(values) :]


def test_text_options(folder):
    Path("t.txt").write_text("a title\n1|2,5|x\n3||y\n")
    options = {"skip": 1, "header": False, "delimiter": "|", "decimal": ",", "missing": -1}
    values, labels = qdp.load("t.txt", format="csv", columns=[1, 0], label=-1, **options)
    assert (values.tolist(), labels.tolist()) == ([[2.5, 1], [-1, 3]], ["x", "y"])


@pytest.mark.parametrize("labels", [[3, 1], [0.5, 2.0]])
def test_labels_from_another_file(folder, labels):
    np.save("x.npy", rows(2, 3))
    np.save("y.npy", labels)
    np.savez("y.npz", train=labels, test=[0])
    for label in (Path("y.npy"), ("y.npy",), ("y.npz", "train"), {"path": "y.npz", "key": "train"}):
        _, got = qdp.load("x.npy", label=label)
        assert (got.dtype, got.tolist()) == (np.array(labels).dtype, labels)


def test_a_source_describes_itself_and_serves_many_readers():
    source = qdp.open(EXAMPLES / "iris.csv", label="species")
    assert (source.format, source.shape[1:], len(source.columns)) == ("csv", (4,), 4)
    readers = (source, source, pickle.loads(pickle.dumps(source)))
    for (first, _), (second, _), (third, _) in zip(*(r.chunks(64) for r in readers), strict=True):
        assert first.tolist() == second.tolist() == third.tolist()


def test_a_guess_is_a_warning_at_the_users_line():
    with pytest.warns(qdp.GuessWarning, match=r"title\.csv") as caught:
        qdp.load(FILES / "title.csv")
    assert caught[0].filename == __file__


def test_what_is_left_out_far_into_a_file_is_a_warning_too(folder):
    Path("t.csv").write_text("a,b\n" + "1.5,2.5\n" * 40_000 + ",\n3,4\n")
    source = qdp.open("t.csv")
    assert source.notes == []
    for read in (lambda: qdp.load("t.csv"), lambda: list(source.chunks(30_000))):
        with pytest.warns(qdp.GuessWarning, match="empty cells, the first above line 40003"):
            read()
    assert len(source.notes) == 1


def test_a_tuples_items_are_named_by_number():
    data, labels = qdp.load(DATA / "arrays" / "old-layout.pt", key=0, label=1)
    assert (data.shape, labels.tolist()) == ((3, 4), [7, 8, 9])


def test_standard_input_is_read_once():
    code = """
        import qdp
        source = qdp.open("-", format="csv")
        print([chunk.tolist() for chunk, _ in source.chunks(5)])
        try: source.chunks(5)
        except ValueError as error: print(error)
    """
    assert run_python(code, input="1,2\n3,4\n").splitlines() == [
        "[[[1.0, 2.0], [3.0, 4.0]]]",
        "- can be read only once",
    ]


def test_wrong_options_and_paths(folder):
    with pytest.raises(FileNotFoundError, match=r"nothing\.npy"):
        qdp.load("nothing.npy")
    with pytest.raises(TypeError, match="did you mean 'label'"):
        qdp.open(FILES / "plain.npy", labels="y")
    for options in ({"missing": "drop"}, {"decimal": ",,"}, {"columns": []}, {"skip": -1}):
        with pytest.raises(ValueError, match=next(iter(options))):
            qdp.open(FILES / "labelled.csv", **options)


@pytest.mark.parametrize("name", ["é s.dlpack", "s.npy", "s.safetensors"])
def test_save_and_load(device, folder, name):
    states = qdp.encode(rows(5, 3), "angle", device=device)
    qdp.save(folder / name, states)
    assert np.array_equal(qdp.load(name), states)
    if name.endswith(".dlpack"):
        assert qdp.load(name).meta == states.meta
        assert qdp.inspect(name, verify=True)["shape"] == [5, 8]


def test_a_writers_file_appears_only_when_whole(folder):
    block = np.empty((2, 3))
    with qdp.writer("a.npy") as writer:
        for value in (1, 2):
            block[:] = value
            writer.append(block)
        assert not Path("a.npy").exists()
    with pytest.raises(ZeroDivisionError), qdp.writer("a.npy") as writer:
        writer.append(block)
        raise ZeroDivisionError
    assert np.load("a.npy")[:, 0].tolist() == [1, 1, 2, 2]
    assert [path.name for path in folder.iterdir()] == ["a.npy"]


def test_scalers(device):
    train, test = rows(50, 3, dtype="float64"), rows(4, 3, seed=1, dtype="float64")
    minmax = pickle.loads(pickle.dumps(qdp.scaler(train, range=(-1, 1))))
    scaled = minmax.apply(qdp.buffer(test, device=device))
    assert scaled.device is device
    assert np.allclose(scaled, 2 * (test - train.min(0)) / np.ptp(train, axis=0) - 1, atol=1e-12)
    standard = qdp.scaler(train, "standard")
    assert np.allclose(standard.apply(test), (test - train.mean(0)) / train.std(0), atol=1e-12)
    with pytest.raises(ValueError, match="minmax"):
        qdp.scaler(train, "min-max")


def test_a_jobs_scaler_serves_the_test_set(folder):
    train, test = rows(50, 3), rows(4, 3, seed=1)
    report = qdp.run(train, "angle", scale={"method": "minmax"}, output="train.dlpack")
    assert qdp.Scaler.load("train.dlpack").spec == report.scaler.spec == qdp.scaler(train).spec
    assert qdp.run(train, "angle", scale="standard").scaler.spec["method"] == "standard"
    qdp.run(test, "angle", scale="train.dlpack", output="test.dlpack")
    assert_states(qdp.load("test.dlpack"), angle(report.scaler.apply(test)))


def test_an_oserror_goes_by_its_errno(folder):
    Path("No such file or directory").touch()
    with pytest.raises(NotADirectoryError) as raised:
        qdp.save("No such file or directory/x.npy", rows(1, 1))
    assert raised.value.errno == errno.ENOTDIR
    Path("job.yaml").write_text("{ source: absent.npy, encoder: angle, output: x.npy }")
    with pytest.raises(FileNotFoundError, match=r"job\.yaml:1: absent\.npy"):
        qdp.run("job.yaml")


def test_a_data_error_has_its_row_and_column(folder):
    Path("t.csv").write_text("a,b\n1,2\n3,4\n5,6x\n")
    with pytest.raises(qdp.DataError, match="row 3") as raised:
        qdp.load("t.csv")
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.row, error.column) == (2, 1)
    with pytest.raises(qdp.DataError) as raised:
        qdp.run([[1, 1], [0, 0]], "amplitude")
    assert (raised.value.row, raised.value.column) == (1, None)


@pytest.mark.parametrize("text", ["M,4,3\nF,5,2\n", "4,M,3\n5,F,2\n"])
def test_a_text_column_is_answered_with_a_label_that_works(folder, text):
    Path("t.csv").write_text(text)
    with pytest.raises(qdp.DataError) as raised:
        qdp.load("t.csv")
    label = int(re.search(r"label=(\d+)", str(raised.value))[1])
    values, labels = qdp.load("t.csv", label=label, header=False)
    assert (values.tolist(), labels.tolist()) == ([[4, 3], [5, 2]], ["M", "F"])
