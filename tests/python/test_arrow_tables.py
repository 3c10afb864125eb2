"""Parquet and Arrow IPC, as pyarrow and pandas write them."""

import datetime
import decimal
import warnings

import numpy as np
import pytest
from support import rows
from tabular import check, load, needs_plugin, refusal

import qdp

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
feather = pytest.importorskip("pyarrow.feather")
pytestmark = needs_plugin

X = rows(7, 4)
KINDS = ["a", "b, c", "été", "", "a", "=1", "a"]


def write_ipc(opener, table, path, part_rows, **options):
    with opener(path, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, max_chunksize=part_rows)


WRITERS = {
    "t.parquet": lambda table, path, part_rows: pq.write_table(table, path, part_rows),
    "t.arrow": lambda *arguments: write_ipc(pa.ipc.new_file, *arguments, compression="lz4"),
    "t.arrows": lambda *arguments: write_ipc(pa.ipc.new_stream, *arguments),
}


@pytest.fixture(params=WRITERS)
def write(request, folder):
    """Writes columns in each container, cut into row groups or batches, and gives the path."""

    def write(columns, part_rows=3):
        WRITERS[request.param](pa.table(columns), request.param, part_rows)
        return request.param

    return write


def columns_of(x):
    return {f"x{i}": column for i, column in enumerate(x.T)}


@pytest.mark.parametrize(
    "dtype",
    [f"{kind}{bits}" for kind in ("int", "uint", "float") for bits in (16, 32, 64)] + ["i1", "u1"],
)
def test_each_numeric_type_is_kept(write, dtype):
    x = (rows(300, 6) * 50).astype(dtype)
    assert check(write(columns_of(x), 290), x, chunks=(131,)).dtype == dtype
    x = x[:7]
    assert check(write({"x": list(x)}), x).dtype == dtype


@pytest.mark.parametrize(
    "list_of", [pa.list_, pa.large_list, lambda item: pa.list_(item, 4)], ids=["", "large", "fixed"]
)
def test_a_sliced_list_column_with_labels(write, list_of):
    table = pa.table({"kind": KINDS, "x": pa.array(X.tolist(), list_of(pa.float32()))})
    check(write(table.slice(2, 4)), X[2:6], KINDS[2:6], label="kind")


def test_columns_of_mixed_types(write):
    columns = {
        "flag": [True, False],
        "count": pa.array([2**24 + 1, -3], pa.int32()),
        "half": np.array([0.5, -2], "float16"),
        "price": [decimal.Decimal("1.25"), decimal.Decimal("-7.50")],
        "coded": pa.array([7.0, 9.0]).dictionary_encode(),
        "huge": pa.array([2**64 - 1, 0], pa.uint64()),
    }
    path = write(columns)
    check(path, [[1, 2**24 + 1, 0.5, 1.25, 7, 2.0**64], [0, -3, -2, -7.5, 9, 0]])
    assert check(path, [[2**24 + 1, 1], [-3, 0]], columns=["count", "flag"]).dtype == "int64"
    assert check(path, [[0.5, 1], [-2, 0]], columns=["half", "flag"]).dtype == "float32"


def test_nested_lists_keep_their_axes(write):
    images = np.arange(5 * 2 * 3, dtype="uint8").reshape(5, 2, 3)
    check(write({"image": pa.array(images.tolist(), pa.list_(pa.list_(pa.uint8())))}), images)


def test_a_tensor_column(write):
    images = rows(5, 6).reshape(5, 2, 3)
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray
    check(write({"image": tensors(images)}), images.reshape(5, 6))
    assert "not numbers" in refusal(write({"image": tensors(images.transpose(0, 2, 1))}))


def test_chosen_columns_join_in_their_order(write):
    path = write({"id": range(7), "x": list(X), "skipped": [{"a": 1, "b": "c"}] * 7, "w": X[:, 0]})
    expected = np.hstack([X[:, :1], X, X[:, :1]])
    check(path, expected, list(range(7)), columns=["w", "x", -1], label="id")


def test_a_number_beside_a_list_is_not_taken_for_a_feature(write):
    assert "`label`" in refusal(write({"x": list(X), "target": range(7)}))


@pytest.mark.parametrize(
    ("column", "labels"),
    [
        (pa.array(KINDS, pa.large_string()), KINDS),
        (pa.array(KINDS, pa.string_view()), KINDS),
        (pa.array(KINDS).dictionary_encode(), KINDS),
        (pa.array([kind.encode() for kind in KINDS]), KINDS),
        (pa.array([2**62 + 1] * 7), [2**62 + 1] * 7),
        (pa.array([True, False] * 3 + [True]), [1, 0] * 3 + [1]),
        (pa.array([0.5] * 7, pa.float32()), [0.5] * 7),
        (pa.array([datetime.date(2024, 2, 29)] * 7), ["2024-02-29"] * 7),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_labels_of_each_type(write, column, labels):
    check(write({**columns_of(X), "y": column}), X, labels, label="y")


def test_labels_in_a_table_of_their_own(write):
    np.save("x.npy", X)
    check("x.npy", X, KINDS, label=(write({"kind": KINDS}),))


@pytest.mark.parametrize(
    ("fifth", "cause", "filled"),
    [
        (None, "null", [9, 9]),
        ([1, None], "null", [1, 9]),
        ([1], "has 1 values, where others have 2", [1, 9]),
        ([], "has 0 values", [9, 9]),
    ],
)
def test_a_gap_in_a_list_is_named_or_filled(write, fifth, cause, filled):
    good = [[1.0, 2.0]] * 4
    path = write({"x": [*good, fifth, [3, 4]]})
    assert 'row 5: column "x"' in refusal(path)
    assert cause in refusal(path)
    check(path, [*good, filled, [3, 4]], missing=9)


def test_a_null_among_fixed_size_lists(write):
    path = write({"x": pa.array([[1, 2], [3, 4], [5, 6], None, [7, 8]], pa.list_(pa.int8(), 2))})
    assert "row 4" in refusal(path)
    check(path, [[1, 2], [3, 4], [5, 6], [0.5, 0.5], [7, 8]], missing=0.5)


def test_a_long_list_is_never_cut(write):
    assert "row 4" in refusal(write({"x": [[1, 2]] * 3 + [[1, 2, 3]]}), missing=0)


def test_a_short_first_list_is_the_one_blamed(write):
    path = write({"x": [[1], [2, 3], [4, 5]]})
    assert "row 1:" in refusal(path)
    check(path, [[1, 0], [2, 3], [4, 5]], missing=0)


def test_the_width_is_found_past_batches_of_nulls(write):
    path = write({"x": [None] * 7 + [[1.0, 2.0]]})
    assert "row 1:" in refusal(path)
    check(path, [[0, 0]] * 7 + [[1, 2]], missing=0)


def test_the_first_null_of_all_columns_is_named(write):
    columns = {f"x{i}": [1.0] * 9 for i in range(40)}
    columns["x2"][7] = columns["x30"][5] = columns["x31"][4] = None
    columns["x5"][0] = float("nan")
    path = write(columns)
    assert 'row 5: column "x31"' in refusal(path)
    assert np.argwhere(load(path, missing=0)[0] == 0).tolist() == [[0, 5], [4, 31], [5, 30], [7, 2]]


def test_a_wide_table_in_several_large_row_groups(folder):
    x, labels = rows(150_000, 11), [f"kind {i % 7}" for i in range(150_000)]
    columns = {**columns_of(x), "y": labels}
    pq.write_table(pa.table(columns), "t.parquet", 70_001)
    check("t.parquet", x, labels, chunks=(9_973, 100_000), label="y")

    for column, row in (("x1", 140_002), ("x4", 130_000), ("x9", 90_000), ("x10", 90_000)):
        columns[column] = pa.array(columns[column], mask=np.arange(len(x)) == row)
        x[row, int(column[1:])] = -1
    pq.write_table(pa.table(columns), "t.parquet", 70_001)
    assert 'row 90001: column "x9"' in refusal("t.parquet", label="y")
    check("t.parquet", x, labels, chunks=(), label="y", missing=-1)


def test_a_null_label(write):
    path = write({"x": [1, 2], "y": [5, None]})
    assert 'row 2: column "y"' in refusal(path, label="y")
    check(path, [[1], [2]], [5, -1], label="y", missing=-1)


def test_columns_that_cannot_serve(write):
    path = write({"x": [1.0], "kind": ["a"], "pair": [{"a": 1}]})
    assert 'column "kind" is text' in refusal(path)
    assert 'column "pair" is not numbers' in refusal(path, label="kind")
    assert refusal(path, label="kind").endswith('choose the features with `columns`, such as "x"')
    assert "a label is a number or a text" in refusal(path, columns=["x"], label="pair")


def test_no_rows(write):
    assert load(write({"x": pa.array([], pa.list_(pa.float32(), 4))}))[0].shape == (0, 4)
    assert load(write(columns_of(X[:0])))[0].shape == (0, 4)


@pytest.mark.parametrize("part_rows", [13, 70_000])
def test_any_chunk_size_and_any_shard_gives_the_same_rows(write, part_rows):
    x = rows(70_000 if part_rows > 13 else 1000, 9)
    path = write({**columns_of(x), "y": np.arange(len(x))}, part_rows)
    check(path, x, list(range(len(x))), chunks=(len(x) // 9, len(x) - 1), label="y")
    source, encoder = qdp.open(path, columns=[0], label="y"), qdp.Encoder("angle")
    labels = [y for _, batch in qdp.batches(source, encoder, shard=(3, 5)) for y in batch.labels]
    assert labels == list(range(len(x) * 3 // 5, len(x) * 4 // 5))


def test_a_file_cut_short(write, folder):
    path = folder / write(columns_of(X))
    path.write_bytes(path.read_bytes()[:-30])
    assert "cannot read it" in refusal(path)


@pytest.mark.parametrize("to_file", ["to_parquet", "to_feather"])
def test_a_pandas_index_is_no_feature(folder, to_file):
    frame = pytest.importorskip("pandas").DataFrame(columns_of(X)).assign(kind=KINDS)
    order = [5, 1, 2, 6]
    getattr(frame.iloc[order], to_file)("t")
    check("t", X[order], [KINDS[i] for i in order], label=-1)
    getattr(frame.set_index(["x0", "kind"]), to_file)("t")
    with pytest.warns(qdp.GuessWarning, match="as an index"):
        check("t", X[:, 1:])
        check("t", X[:, 1:], KINDS, label="kind")


@pytest.mark.parametrize("compression", ["none", "gzip", "brotli", "lz4", "zstd"])
def test_parquet_compressions(folder, compression):
    table = pa.table(columns_of(X))
    pq.write_table(table, "t.pq", compression=compression, data_page_version="2.0")
    check("t.pq", X)


def test_feather_version_1(folder):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pyarrow means to drop it
        feather.write_feather(pa.table({**columns_of(X), "y": KINDS}), "t.feather", version=1)
    check("t.feather", X, KINDS, label="y")


def test_a_shard_reads_only_its_row_groups_and_page_checksums_are_checked(folder):
    x = rows(400, 1)
    how = {"compression": "none", "use_dictionary": False, "write_page_checksum": True}
    pq.write_table(pa.table(columns_of(x)), "t.parquet", 100, **how)
    path = folder / "t.parquet"
    path.write_bytes(path.read_bytes().replace(x[10:20].tobytes(), bytes(40)))
    assert "checksum" in refusal(path)
    batches = qdp.batches(qdp.open(path), qdp.Encoder("angle"), shard=(1, 2))
    assert sum(len(states) for states, _ in batches) == 200


def test_an_error_carries_its_row_and_column(write):
    path = write({"a": [1.0] * 7, "b": [1.0] * 5 + [None, None]})
    with pytest.raises(qdp.DataError, match='row 6: column "b"') as raised:
        qdp.load(path, columns=["b"])
    assert (raised.value.row, raised.value.column) == (5, 1)
