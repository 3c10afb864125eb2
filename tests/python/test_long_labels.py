"""Integer labels that int64 or float64 cannot hold stay apart, as text."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from tabular import load, needs_plugin

import qdp

pytestmark = pytest.mark.usefixtures("folder")

UNSIGNED = [7, 2**53 + 1, 2**63 + 5, 2**63 + 6, 2**64 - 1]
MIXED = [2**53, 2**53 + 1, 0.5, -(2**53) - 1]


def written(source, **options):
    """The labels that a job writes, which must be the same in both formats."""
    for name in ("out.csv", "out.npy"):
        qdp.run(source(), "angle", output="states.npy", labels=name, **options)
    labels = np.load("out.npy").tolist()
    assert Path("out.csv").read_text().split()[1:] == [str(label) for label in labels]
    return labels


def texts(labels):
    return [str(label) for label in labels]


@pytest.mark.parametrize("batch", [1, 8])
def test_unsigned_labels_of_an_array(batch):
    np.save("x.npy", np.ones((len(UNSIGNED), 2)))
    np.save("y.npy", np.array(UNSIGNED, "uint64"))
    assert load("x.npy", label=("y.npy", None))[1] == texts(UNSIGNED)
    assert written(lambda: qdp.open("x.npy", label=("y.npy", None)), batch=batch) == texts(UNSIGNED)


@pytest.mark.parametrize("batch", [1, 8])
@pytest.mark.parametrize("labels", [MIXED, MIXED[::-1], [0.5, *MIXED[:2]]])
def test_long_integers_among_reals(labels, batch):
    Path("t.csv").write_text("x,id\n" + "".join(f"1,{label}\n" for label in labels))
    assert load("t.csv", label="id")[1] == texts(labels)
    assert written(lambda: qdp.open("t.csv", label="id"), batch=batch) == texts(labels)


@needs_plugin
def test_unsigned_and_decimal_labels_in_parquet():
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    for column, expected in [
        (pa.array(UNSIGNED, pa.uint64()), texts(UNSIGNED)),
        (pa.array(UNSIGNED[:2], pa.uint64()), UNSIGNED[:2]),
        (pa.array(map(Decimal, UNSIGNED), pa.decimal128(20)), texts(UNSIGNED)),
        (pa.array([Decimal("1.50"), Decimal("2.00")]), [1.5, 2.0]),
    ]:
        parquet.write_table(pa.table({"x": np.ones(len(column)), "id": column}), "t.parquet")
        assert load("t.parquet", label="id")[1] == expected


def test_labels_from_a_python_source():
    def source(labels):
        return lambda: iter([(np.ones((len(labels), 2)), labels)])

    assert written(source(np.array(UNSIGNED, "uint64"))) == texts(UNSIGNED)
    assert written(source([np.int64(2**53), np.int64(2**53 + 1)])) == [2**53, 2**53 + 1]
    assert written(source([np.array(0.5), np.float32(2.5)])) == [0.5, 2.5]
