"""Two data sets are paired by the names of their columns."""

import json
import pickle
import subprocess
import warnings

import numpy as np
import pytest
from conftest import PROGRAM
from support import rows

import qdp

pytestmark = pytest.mark.filterwarnings("error")

TRAIN, TEST = rows(6, 3, dtype="float64") * [1, 2, 3], rows(4, 3, seed=1, dtype="float64")
NAMES, MOVED = ["p", "q", "r"], [2, 0, 1]
FORMS = ["csv", "source", "pandas", "polars", "pyarrow"]


def table(form, values, names, stem="table"):
    """The values under these names, as a path, a source or a library's frame."""
    if form in ("csv", "source"):
        np.savetxt(f"{stem}.csv", values, "%.17g", ",", header=",".join(names), comments="")
        return f"{stem}.csv" if form == "csv" else qdp.open(f"{stem}.csv")
    library = pytest.importorskip(form)
    if form == "pandas":
        return library.DataFrame(values, columns=names)
    if form == "polars":
        return library.DataFrame(values, schema=names, orient="row")
    return library.table(list(values.T.copy()), names=names)


def moved(form, values, stem="moved"):
    return table(form, values[:, MOVED], [NAMES[i] for i in MOVED], stem)


def close(got, expected):
    np.testing.assert_allclose(
        np.asarray(got), np.asarray(expected), atol=2e-5, rtol=0, equal_nan=False
    )


@pytest.fixture
def encoder(device):
    """Its kernel depends on the order of the features, even where both sets have the same one."""
    return qdp.Encoder("qiskit.zz", device=device, entanglement="linear", bandwidth=0.2)


@pytest.mark.parametrize("x_form", FORMS)
@pytest.mark.parametrize("y_form", FORMS)
def test_gram_takes_the_columns_in_the_order_of_y(encoder, folder, x_form, y_form):
    x, y = moved(x_form, TEST), table(y_form, TRAIN, NAMES)
    close(encoder.gram(x, y), encoder.gram(TEST, TRAIN))
    encoder.gram(x, y, scale="minmax", output="k.npy")
    close(np.load("k.npy"), encoder.gram(TEST, TRAIN, scale="minmax"))


def test_frames_that_share_memory_keep_their_own_names(encoder):
    frame = table("pandas", TRAIN, NAMES)
    close(encoder.gram(frame.iloc[:, ::-1], frame), encoder.gram(TRAIN))


def test_case_spaces_and_underscores_do_not_tell_names_apart(encoder):
    x = table("pandas", TEST[:, MOVED], ["R", "Petal Size", "Q"])
    y = table("pandas", TRAIN, ["petal_size", "q", "r"])
    close(encoder.gram(x, y), encoder.gram(TEST, TRAIN))


@pytest.mark.parametrize(
    ("x_names", "y_names", "message"),
    [
        ("qrz", "pqr", 'y has a column "p", and x has none.*give one side no names'),
        ("pqr", "pq", 'x has a column "r", and y has none'),
        ("ppq", "qpp", 'several are named "p"'),
        ("pqq", "ppq", 'several are named "p"'),
    ],
)
def test_other_differences_in_the_names_are_refused(encoder, x_names, y_names, message):
    x, y = (table("pandas", TEST[:, : len(names)], list(names)) for names in (x_names, y_names))
    with pytest.raises(qdp.DataError, match=message):
        encoder.gram(x, y)


@pytest.mark.parametrize(("names", "pair"), [("abc", '"a" with "p"'), ("pqz", '"z" with "r"')])
def test_renamed_columns_are_paired_by_position_with_one_warning(encoder, names, pair):
    x, y = table("pandas", TEST, list(names)), table("pandas", TRAIN, NAMES)
    with pytest.warns(RuntimeWarning, match=f"by position, such as {pair}") as seen:
        close(encoder.gram(x, y, scale="minmax"), encoder.gram(TEST, TRAIN, scale="minmax"))
    assert len(seen) == 1


@pytest.mark.parametrize("names", [NAMES, [1, 2, 3]])
def test_arrays_and_default_names_are_paired_by_position(encoder, names):
    y = table("pandas", TRAIN, names)
    for x in (TEST, table("pandas", TEST, None), table("polars", TEST, None)):
        close(encoder.gram(x, y), encoder.gram(TEST, TRAIN))


def test_single_columns_and_coordinates_give_no_warning(encoder):
    frame = table("pandas", TRAIN, list("xyz"))
    close(encoder.gram(frame), encoder.gram(TRAIN))
    close(qdp.concat([frame[["x"]], frame[["z"]]]).numpy().ravel(), TRAIN[:, ::2].T.ravel())


@pytest.mark.parametrize("form", FORMS)
def test_one_row_of_a_frame_keeps_its_names(encoder, folder, form):
    row, train = moved("pandas", TEST).iloc[0], table(form, TRAIN, NAMES)
    close(encoder.gram(row, train), encoder.gram(TEST[:1], TRAIN))
    close(encoder.gram(train, row), encoder.gram(TRAIN, TEST[:1]))
    close(qdp.scaler(train).apply(row), qdp.scaler(TRAIN).apply(TEST[0]))


def test_the_index_of_a_column_names_no_features():
    indices = pytest.importorskip("pandas").Series([0, 1, 2], index=NAMES)
    for other in (indices[::-1], indices[::-1].to_frame()):
        close(qdp.Encoder("basis", 2).gram(indices, other), np.eye(3)[::-1])


def test_the_fields_of_a_struct_are_names(encoder):
    x, y = moved("polars", TEST).to_struct(), table("polars", TRAIN, NAMES)
    close(encoder.gram(x, y), encoder.gram(TEST, TRAIN))


def test_many_columns_are_matched():
    names = [f"c{i}" for i in range(50_000)]  # a search for each name would compare 10^9 pairs
    values = rows(2, len(names), dtype="float64")
    x, y = table("pandas", values[:, ::-1], names[::-1]), table("pandas", values, names)
    close(np.diag(qdp.Encoder("amplitude").gram(x, y)), 1)


def test_columns_of_lists_in_another_order_are_refused(folder):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(pyarrow.table({"v": [[1.0, 2.0]], "w": [3.0]}), "t.parquet")
    x, y = (qdp.open("t.parquet", columns=list(names)) for names in ("vw", "wv"))
    with pytest.raises(qdp.DataError, match="another order"):
        qdp.Encoder("angle").gram(x, y)


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_scaler_meets_its_columns_in_any_order(encoder, folder, form):
    train, test = table(form, TRAIN, NAMES), moved(form, TEST)
    scaled = qdp.scaler(TRAIN).apply(TEST).numpy()
    qdp.run(train, encoder, scale="minmax", output="train.dlpack")
    for scaler in (qdp.Scaler.load("train.dlpack"), pickle.loads(pickle.dumps(qdp.scaler(train)))):
        assert scaler.spec["columns"] == NAMES
        report = qdp.run(test, encoder, scale=scaler, output="test.npy", batch=3)
        close(np.load("test.npy"), encoder(scaled))
        close(report.scaler.apply(TEST), scaled)
        close(encoder.gram(test, scale=scaler), encoder.gram(scaled))
        if form not in ("csv", "source"):
            close(scaler.apply(test), scaled)
    with pytest.raises(qdp.DataError, match='fitted on has a column "r"'):
        qdp.run(table(form, TEST, list("qpz")), encoder, scale="train.dlpack")


def test_a_scaler_with_no_names_goes_by_position():
    old = qdp.Scaler._from_json('{"method":"standard","mean":[1,2,3],"std":[1,1,2]}')
    close(old.apply(table("pandas", TEST, list("rqp"))), (TEST - [1, 2, 3]) / [1, 1, 2])
    with pytest.raises(qdp.DataError, match="list of names"):
        qdp.Scaler._from_json(json.dumps({**old.spec, "columns": [1, 2, 3]}))


def test_a_scaler_too_wide_for_its_names_is_still_saved(folder):
    names = [f"c{i}" for i in range(200_000)]
    frame = table("pandas", rows(2, len(names)), names)
    with pytest.warns(RuntimeWarning, match="no room for the names"):
        qdp.run(
            frame, {"encoding": "amplitude", "bad_rows": "nan"}, scale="minmax", output="w.dlpack"
        )
    assert "columns" not in qdp.Scaler.load("w.dlpack").spec


@pytest.mark.parametrize("form", FORMS[2:])
def test_frames_that_are_joined_take_the_order_of_the_first(encoder, folder, form):
    parts, joined = [table(form, TRAIN, NAMES), moved(form, TEST)], np.vstack([TRAIN, TEST])
    close(qdp.concat(parts), joined)
    with qdp.writer("joined.dlpack") as writer:
        for part in parts:
            writer.append(part)
    close(qdp.load("joined.dlpack"), joined)
    qdp.run(iter(parts), encoder, output="states.npy")
    close(np.load("states.npy"), encoder(joined))
    qdp.run(iter(parts[::-1]), encoder, scale=qdp.scaler(parts[0]), output="states.npy")
    close(np.load("states.npy"), encoder(qdp.scaler(TRAIN).apply(np.vstack([TEST, TRAIN])).numpy()))
    with pytest.raises(qdp.DataError, match='part 1 has a column "r", and part 2 has none'):
        qdp.concat([parts[0], table(form, TEST, list("qpz"))])


def test_fidelity_matches_the_amplitudes_of_frames():
    states = table("pandas", np.array([[0.6, 0.8j]]), ["up", "down"])
    close(qdp.fidelity(states, states[["down", "up"]]), 1)


def test_a_series_of_files_in_another_order_is_refused_until_columns_are_named(folder):
    table("csv", TRAIN, NAMES, "a"), moved("csv", TEST, "b")
    with pytest.raises(qdp.DataError, match="`columns`"):
        qdp.load("*.csv")
    close(qdp.load("*.csv", columns=NAMES), np.vstack([TRAIN, TEST]))


def gram_command(*arguments, **options):
    command = [PROGRAM, "gram", *arguments, "-e", "angle", "-o", "k.npy"]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


@pytest.mark.parametrize("label", ["kind", "4", "-1"])
def test_either_set_of_the_command_may_lack_the_label(folder, label):
    table("csv", np.column_stack([TRAIN, np.arange(6)]), [*NAMES, "kind"], "train")
    moved("csv", TEST, "test")
    expected = qdp.Encoder("angle").gram(TEST, TRAIN)
    for x, y, matrix in (("test", "train", expected), ("train", "test", expected.T)):
        done = gram_command(f"{x}.csv", f"{y}.csv", "--label", label)
        assert (done.returncode, done.stderr) == (0, "")
        close(np.load("k.npy"), matrix)


def test_a_pipe_or_an_array_may_lack_the_label_but_not_both_sets(folder):
    table("csv", np.column_stack([TRAIN, np.arange(6)]), [*NAMES, "kind"], "train")
    text = (folder / moved("csv", TEST, "test")).read_text()
    np.save("test.npy", TEST)
    for x, label in (("-", "kind"), ("test.npy", "kind"), ("test.npy", "-1")):
        done = gram_command(x, "train.csv", "--label", label, input=text)
        assert done.returncode == 0, done.stderr
        assert ("read as having no label" in done.stderr) == (label == "-1")
        close(np.load("k.npy"), qdp.Encoder("angle").gram(TEST, TRAIN))
    for x in ("test.csv", "-"):
        done = gram_command(x, "train.csv", "--label", "sort", input=text)
        assert done.returncode == 1 and 'no column is named "sort"' in done.stderr


def test_a_missing_label_does_not_hide_another_fault(folder):
    (folder / "train.csv").write_text("p,q,kind\n1,2,a\n")
    (folder / "test.csv").write_text("p,q,note\n1,2,new\n")
    done = gram_command("test.csv", "train.csv", "--label", "kind")
    assert done.returncode == 1 and 'column "note" is text' in done.stderr


def test_one_vector_is_one_row_with_a_warning(device):
    x, encoder = np.linspace(0, 1, 5), qdp.Encoder("angle", device=device)
    with pytest.warns(RuntimeWarning, match=r"numpy.reshape\(x, \(-1, 1\)\)"):
        assert encoder.gram(x).tolist() == [[1]]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert encoder.gram(x, x).shape == (1, 1)
        assert qdp.Encoder("angle").gram(np.reshape(x, (-1, 1))).shape == (5, 5)
        assert qdp.Encoder("basis", 3).gram(np.arange(5)).shape == (5, 5)
