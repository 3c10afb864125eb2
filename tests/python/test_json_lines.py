"""JSON Lines, which are read a block at a time."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from tabular import check, load, needs_plugin, refusal

import qdp

pytestmark = [needs_plugin, pytest.mark.usefixtures("folder")]

LATE = 1500  # past the rows that give the columns and their types


def write(rows, name="t.jsonl"):
    text = "".join((row if isinstance(row, str) else json.dumps(row)) + "\n" for row in rows)
    Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return name


@pytest.mark.parametrize("name", ["t.jsonl", "t.ndjson", "t.jsonl.gz", "t.json", "t.txt", "t"])
def test_keys_are_columns_in_any_order(name):
    write([{"u": 1, "v": 2.5, "k": "2020-01-02"}, "", {"k": 'é"}', "v": -3, "u": 4}], name)
    check(name, [[1, 2.5], [4, -3]], ["2020-01-02", 'é"}'], label="k")
    assert qdp.open(name, label="k").columns == ["u", "v"]
    check(name, [[2.5], [-3]], columns=["v"])


def test_a_byte_order_mark_and_crlf_and_no_last_line_end():
    Path("t.jsonl").write_bytes(b'\xef\xbb\xbf{"u": 1, "v": true}\r\n{"u": 2, "v": false}')
    check("t.jsonl", [[1, 1], [2, 0]])


def test_lists_give_a_row_its_shape():
    x = np.arange(18.0).reshape(3, 2, 3)
    check(write({"x": row.tolist(), "k": 7} for row in x), x, [7, 7, 7], label="k")
    check(write([{"x": [1, 2]}, {"x": [3]}, {"x": None}]), [[1, 2], [3, 9], [9, 9]], missing=9)
    assert "row 3" in refusal(write([{"x": [1, 2]}, {"x": [1, 2]}, {"x": [3]}]))


def test_a_row_may_be_longer_than_a_block():
    x = np.arange(200_000.0).reshape(2, -1)
    check(write({"x": row.tolist()} for row in x), x)


def test_integers_may_turn_into_reals_and_nulls_into_numbers():
    write([{"u": 1, "v": None, "k": 2}] * LATE + [{"u": 0.5, "v": 3, "k": 0.25}, {"k": 1}])
    rows, labels = load("t.jsonl", label="k", missing=-1)
    assert rows[-3:].tolist() == [[1, -1], [0.5, 3], [-1, -1]]
    assert labels[-3:] == [2, 0.25, 1]


def test_long_integer_labels_keep_their_digits():
    for ids, expected in [([2**53, 2**53 + 1], int), ([2**63 + 1, 2**63 + 2], str)]:
        write({"u": 1, "id": id} for id in ids)
        assert load("t.jsonl", label="id")[1] == list(map(expected, ids))


@pytest.mark.parametrize("before", [1, LATE])
@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"u": "x"}, "from number to string"),
        ({"u": None}, "`missing`"),
        ('{"u": 1,', ""),
        ('{"u": 1, "u": 2}', "twice"),
        ('{"u": "1}', "quote"),
        ("[1]", "not a JSON object"),
        ('{"u":' + "[" * 100, "limit of 32"),
    ],
)
def test_a_bad_row_is_named(before, row, cause):
    message = refusal(write([{"u": 1}] * before + [row]))
    assert f"row {before + 1}" in message and "in row" not in message
    assert cause in message


def test_a_late_key_is_not_dropped_unasked():
    write([{"u": 1}] * LATE + [{"u": 2, "v": 3}])
    assert f"row {LATE + 1} has a key that the first rows lack" in refusal("t.jsonl")
    assert load("t.jsonl", columns=["u"])[0][-1] == 2


@pytest.mark.parametrize("before", [1, LATE])
def test_a_column_that_is_not_chosen_may_change_its_type(before):
    write([{"u": 1, "id": 7}] * before + [{"u": 2, "id": "7b"}])
    check("t.jsonl", [[1]] * before + [[2]], columns=["u"])
    assert f"row {before + 1}" in refusal("t.jsonl")


def test_inner_objects_are_passed_over_whatever_they_hold():
    words = [{f"word {i}": 1} for i in range(70_000)]
    write([{"about": {"v": [1, '"}]', {"w": {}}]}, "words": words, "u": u} for u in (1, 2)])
    check("t.jsonl", [[1], [2]], columns=["u"])


def test_many_columns_over_several_blocks():
    x = np.arange(120_000.0).reshape(-1, 40)
    check(write(dict(enumerate(row.tolist())) for row in x), x)


def test_what_is_no_table_of_numbers():
    assert "no rows" in refusal(write([""]))
    assert "no column" in refusal(write([{}]))
    assert '"v" is not numbers' in refusal(write([{"u": 1, "v": {"w": 2}}]))
    assert load("t.jsonl", columns=["u"])[0].tolist() == [[1]]
    assert "limit of 65536" in refusal(write([dict.fromkeys(range(70_000), 1)]))
    Path("t.jsonl").write_bytes(b'{"u": 1, "k": "\xe9"}\n')
    assert "UTF-8" in refusal("t.jsonl", label="k")
    Path("t.jsonl").write_text('{"u": 1}\n', encoding="utf-16")
    assert "UTF-8" in refusal("t.jsonl")


def test_long_lines_under_another_name_need_the_format():
    write([{"x": [0.5] * 200}] * 2, "t.json")
    assert 'format = "jsonl"' in refusal("t.json")
    check("t.json", np.full((2, 200), 0.5), format="jsonl")


@pytest.mark.parametrize("name", ["t.jsonl", "t.parquet", "t.arrow"])
def test_a_feature_that_is_named_like_a_label_gets_a_note(name):
    frame = pytest.importorskip("pandas").DataFrame({"u": [0.5, 1.5], "Target": [1, 0]})
    frame.to_json("t.jsonl", orient="records", lines=True)
    frame.to_parquet("t.parquet")
    frame.to_feather("t.arrow")
    with pytest.warns(qdp.GuessWarning, match='label = "Target"'):
        check(name, [[0.5, 1], [1.5, 0]])
    assert not qdp.open(name, label="Target").notes
    assert not qdp.open(name, columns=["u", "Target"]).notes
