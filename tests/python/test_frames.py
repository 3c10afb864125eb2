"""Data frames and series of pandas, polars and pyarrow."""

import datetime
import decimal
import re

import numpy as np
import pytest
from support import amplitude, assert_states

import qdp

pytestmark = pytest.mark.filterwarnings("error")

encode = qdp.Encoder("amplitude", 1)


@pytest.fixture(params=["pandas", "polars", "pyarrow"])
def library(request):
    return pytest.importorskip(request.param)


def frame(library, **columns):
    return library.table(columns) if library.__name__ == "pyarrow" else library.DataFrame(columns)


def series(library, values):
    return library.array(values) if library.__name__ == "pyarrow" else library.Series(values)


@pytest.mark.parametrize(
    "value",
    [
        datetime.date(2020, 2, 3),
        datetime.datetime(2020, 2, 3, 4),
        datetime.time(4, 5),
        datetime.timedelta(days=2),
        "12",
        b"12",
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_column_that_is_not_numbers_is_refused_by_name(library, value):
    for call in (encode, encode.encode, encode.gram, qdp.scaler):
        with pytest.raises(qdp.DataError, match=r"column 'when' is (text|not numbers)") as caught:
            call(frame(library, size=[1.5], when=[value]))
        assert caught.value.column == 1
    for alone in (series(library, [value, value]), series(library, [[value, value]])):
        with pytest.raises(qdp.DataError, match="the series"):
            encode(alone)


def test_categories_of_text_are_refused(library):
    data = frame(library, size=[1.5, 2.5], kind=["a", "b"])
    if library.__name__ == "pandas":
        variants = [data.astype({"kind": "category"})]
    elif library.__name__ == "polars":
        kinds = library.Categorical, library.Enum(["a", "b"])
        variants = [data.cast({"kind": kind}) for kind in kinds]
    else:
        variants = [data.set_column(1, "kind", data["kind"].dictionary_encode())]
    for variant in variants:
        with pytest.raises(qdp.DataError, match="column 'kind' is text"):
            encode(variant)


def test_every_kind_of_number_is_a_feature(library):
    for values in ([3, 0], [True, False], [decimal.Decimal(3), decimal.Decimal(0)]):
        expected = amplitude([[float(values[0]), 4], [0, 2]])
        assert_states(encode(frame(library, a=values, b=[4.0, 2.0])), expected)
    assert_states(encode(series(library, [3.0, 4.0])), [[0.6, 0.8]])


@pytest.mark.parametrize("shape", [(3, 4), (3, 2, 2)])
def test_a_column_of_vectors_is_read_as_from_parquet(library, shape):
    values = np.arange(1.0, 13).reshape(shape)
    for data in (series(library, values.tolist()), frame(library, v=values.tolist())):
        assert np.array_equal(qdp.buffer(data), values)
        assert_states(qdp.Encoder("amplitude")(data), amplitude(values))
    with pytest.raises(qdp.DataError, match=r"'v' holds lists.*frame\['v'\]"):
        encode(frame(library, id=[1, 2, 3], v=values.tolist()))


@pytest.mark.parametrize(
    ("odd", "message"),
    [([1.0], "has 1 values, but other rows have 2"), ([], "has 0 values"), (None, "is null")],
)
def test_an_odd_vector_is_refused_with_its_row(library, odd, message):
    for row in (0, 2):
        cells = [[3.0, 4.0], [4.0, 3.0]]
        cells.insert(row, odd)
        with pytest.raises(qdp.DataError, match=f"column 'v': row {row + 1} {message}") as caught:
            encode(frame(library, v=cells))
        assert caught.value.row == row
    with pytest.raises(qdp.DataError, match="row 2"):
        encode(frame(library, v=[[3.0, 4.0], [None, 1.0]]))


@pytest.mark.parametrize("name", ["label", "Class", "target", "y", "__index_level_0__"])
def test_a_column_named_like_labels_is_a_feature_with_a_warning(library, name):
    data = frame(library, a=[3.0], **{name: [4]})
    calls = encode.encode, encode.gram, qdp.scaler, lambda x: qdp.run(x, encode), encode
    for call in (lambda x: qdp.run(iter([x, x]), encode), *calls):
        with pytest.warns(qdp.GuessWarning, match=f"'{name}' is taken as a feature") as seen:
            result = call(data)
        assert len(seen) == 1 and seen[0].filename == __file__
    assert_states(result, [[0.6, 0.8]])
    dropped, kept = re.search("pass (.*), and if not, (.*)", str(seen[0].message)).groups()
    assert_states(encode(eval(dropped, {"frame": data})), [[1, 0]])
    assert_states(encode(eval(kept, {"frame": data, "numpy": np})), [[0.6, 0.8]])


def test_messages_cut_long_values_short():
    long = list(range(1000))
    for call in (
        lambda: encode([[1, "x" * 5000]]),
        lambda: encode([[1, 2], dict.fromkeys(long)]),
        lambda: qdp.Encoder(np.ones((30, 30))),
        lambda: qdp.Encoder("x" * 5000),
        lambda: qdp.Encoder("angle", order=long),
        lambda: qdp.bloch([[1, 0]], order=tuple(long)),
        lambda: qdp.open("t.csv", **{"x" * 5000: 1}),
        lambda: qdp.scaler([[1]], range=long),
        lambda: qdp.Encoder("angle")(np.ones((1, 896))),
    ):
        with pytest.raises((ValueError, TypeError, MemoryError)) as caught:
            call()
        assert len(str(caught.value)) < 400 and not re.search(r"\d{30}", str(caught.value))


def test_the_advice_for_a_text_column_counts_from_zero(folder):
    (folder / "t.data").write_text("1.5,north,2\n2.5,south,3\n0.5,north,1\n")
    with pytest.raises(qdp.DataError, match=r"column 2 is text.*label=1\b"):
        qdp.load("t.data", header=False)
    assert qdp.load("t.data", header=False, label=1)[1].tolist() == ["north", "south", "north"]
