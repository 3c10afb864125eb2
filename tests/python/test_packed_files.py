"""Tables in a zip or under gzip, and files that qdp only tells how to convert."""

import gzip
import io
import os
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from tabular import check, load, needs_plugin, refusal

import qdp

pytestmark = [
    pytest.mark.usefixtures("folder"),
    pytest.mark.filterwarnings("ignore::qdp.GuessWarning"),
]

X = [[0.5, 1.5, 2], [3, 0, 4.5]]
CSV = "u,v,w,k\n0.5,1.5,2,p\n3,0,4.5,q\n"
ARFF = "@relation r\n" + "".join(f"@attribute {name} real\n" for name in "uvw")
ARFF += "@attribute k {p,q}\n@data\n" + CSV.partition("\n")[2]
AWKWARD = "it's $(touch hacked) é"


def pack(members, name="t.zip", method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(name, "w", method) as archive:
        for member, data in members.items():
            archive.writestr(member, data)
    return name


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize(("member", "text"), [("d/t.csv", CSV), ("t.arff", ARFF), ("t", CSV)])
def test_a_zip_of_one_table(member, text, method):
    pack({"d/": "", "__MACOSX/d/._t.csv": "\0", ".DS_Store": "\0", member: text}, method=method)
    check("t.zip", X, ["p", "q"], label="k")
    assert not qdp.open("t.zip", label="k").notes
    assert qdp.open("t.zip", label="k").columns == ["u", "v", "w"]


def test_gzipped_arff():
    Path("t.arff.gz").write_bytes(gzip.compress(ARFF.encode()))
    check("t.arff.gz", X, ["p", "q"], label="k")


@needs_plugin
def test_a_zip_of_parquet():
    table = pytest.importorskip("pandas").read_csv(io.StringIO(CSV)).to_parquet()
    check(pack({"t.parquet": table}), X, ["p", "q"], label="k")
    assert "`header` means nothing" in refusal("t.zip", header=True)


def test_a_description_beside_the_table_is_left_out():
    pack({"README.txt": "Some rows", "t.names": "u v w", "t.data": CSV})
    check("t.zip", X, ["p", "q"], label="k", header=True)
    assert "read t.data" in qdp.open("t.zip", label="k").notes[0]


def test_key_chooses_among_several_tables():
    pack({"d/train.csv": CSV, "d/test.csv": "u\n7\n"})
    assert "d/train.csv and d/test.csv: choose one with `key`" in refusal("t.zip")
    check("t.zip", [[7]], key="d/test.csv")
    check("t.zip", [[7]], key="test.csv")
    assert "only d/train.csv and" in refusal("t.zip", key="other.csv")


def test_zips_that_are_refused():
    assert "no file" in refusal(pack({}))
    assert "t.csv: column" in refusal(pack({"t.csv": CSV}))
    assert "within an archive" in refusal(pack({"t.zip": Path("t.zip").read_bytes()}, "u.zip"))
    assert "compressed twice" in refusal(pack({"t.csv.gz": gzip.compress(CSV.encode())}))


def test_a_directory_prefers_its_tables_to_their_download():
    os.mkdir("d")
    pack({"t.csv": CSV}, "d/t.zip")
    check("d", X, ["p", "q"], label="k")
    Path("d/t.csv").write_text("u\n7\n")
    Path("d/about.jsonl").write_text('{"rows": 1}\n')
    check("d", [[7]])


def follow_advice(path, kind):
    """Runs the line that the refusal ends in."""
    message = refusal(path)
    assert kind in message
    line = shlex.quote(sys.executable) + message.partition("with: python3")[2]
    subprocess.run(line, shell=True, check=True, timeout=120)
    assert not Path("hacked").exists()


def test_libsvm_is_converted():
    pytest.importorskip("sklearn")
    Path(AWKWARD).write_text("# made here\n1 1:0.5 2:1.5 3:2\n-1 1:3 3:4.5 # a remark\n")
    follow_advice(AWKWARD, "LIBSVM")
    check(AWKWARD + ".npz", X, [1, -1], label="y")


def test_times_of_day_are_not_libsvm():
    Path("t.txt").write_text("1.5 08:30 17:45\n2.5 9:15 18:00\n")
    assert load("t.txt", columns=[0])[0].tolist() == [[1.5], [2.5]]


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("y", [[[1], [2]], [[1, 2]]])
def test_matlab_is_converted(y, sparse):
    x = pytest.importorskip("scipy.sparse").csc_matrix(X) if sparse else X
    pytest.importorskip("scipy.io").savemat(AWKWARD + ".mat", {"x": x, "y": y})
    follow_advice(AWKWARD + ".mat", "MATLAB")
    check(AWKWARD + ".mat.npz", X, [1, 2], label="y")


def test_hdf5_is_converted():
    name = "n" * 170  # about the longest that the line shows
    with pytest.importorskip("h5py").File(name, "w") as file:
        file["train/x"], file["train/y"], file["count"], file["about"] = X, ["p", "é"], 2, "Rows"
    follow_advice(name, "HDF5")
    check(name + ".npz", X, ["p", "é"], key="train/x", label="train/y")


def test_matlab_with_hdf5_is_converted():
    with pytest.importorskip("h5py").File(AWKWARD, "w", userblock_size=512) as file:
        file["x"], file["y"] = np.transpose(X), [[1], [2]]
        file["cell"] = file["x"].ref
    with open(AWKWARD, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    follow_advice(AWKWARD, "MATLAB 7.3")
    check(AWKWARD + ".npz", X, [1, 2], label="y")


def test_a_workbook_is_converted():
    pytest.importorskip("openpyxl")
    frame = pytest.importorskip("pandas").read_csv(io.StringIO(CSV))
    frame.assign(k=["None", "q"]).to_excel(AWKWARD + ".xlsx", index=False)
    follow_advice(AWKWARD + ".xlsx", "Excel")
    check(AWKWARD + ".xlsx.csv", X, ["None", "q"], label="k")


def test_a_name_that_cannot_be_shown_is_left_for_the_user_to_fill_in():
    assert refusal(pack({"xl/workbook.xml": ""}, "t.xlsx")).endswith("' 't.xlsx'")
    with pytest.raises(ValueError, match=r"read_excel.*' FILE$"):
        qdp.load(pack({"xl/workbook.xml": ""}, "a\nb.xlsx"))
