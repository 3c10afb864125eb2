"""batches and run."""

import gc
import runpy
import time
import weakref
from pathlib import Path

import numpy as np
import pytest
from support import EXAMPLES, amplitude, angle, assert_states, rows

import qdp

DIGITS = EXAMPLES / "digits.csv"


@pytest.fixture(scope="module")
def digits():
    pixels, labels = qdp.load(DIGITS, label="label")
    return amplitude(pixels), labels


@pytest.mark.parametrize("shuffle", [None, 0])
def test_batches_keep_states_and_labels_together(device, digits, shuffle):
    source, encoder = qdp.open(DIGITS, label="label"), qdp.Encoder("amplitude", device=device)
    kept = list(qdp.batches(source, encoder, batch=500, shuffle=shuffle))
    assert [len(states) for states, _ in kept] == [500, 500, 500, 297]
    for states, batch in kept:
        assert states.device is batch.stream.device is device
        assert_states(states, digits[0][batch.indices])
        assert np.array_equal(batch.labels, digits[1][batch.indices])
    order = np.concatenate([batch.indices for _, batch in kept]).tolist()
    assert sorted(order) == list(range(1797))
    assert (order == sorted(order)) == (shuffle is None)


def test_drop_last_and_shard():
    kept = list(qdp.batches(rows(22, 2), "angle", batch=4, drop_last=True, shard=(1, 2)))
    assert [batch.first for _, batch in kept] == [11, 15]


def test_a_generator_is_a_source():
    def pairs():
        for seed in range(3):
            yield rows(2, 3, seed), np.array([f"a{seed}", "é"])

    kept = list(qdp.batches(pairs(), "angle"))
    expected = np.vstack([rows(2, 3, seed) for seed in range(3)])
    assert_states(qdp.concat(states for states, _ in kept), angle(expected))
    assert [label for _, batch in kept for label in batch.labels] == [
        "a0",
        "é",
        "a1",
        "é",
        "a2",
        "é",
    ]


def test_a_bad_row_is_named_by_its_place_in_the_source(device):
    x = rows(10, 2)
    x[6] = 0
    batches = qdp.batches(x, qdp.Encoder("amplitude", device=device), batch=4)
    next(batches)
    with pytest.raises(qdp.DataError, match="row 7"):
        next(batches)
    assert list(batches) == []
    encoder = qdp.Encoder("amplitude", bad_rows="nan", device=device)
    assert [batch.bad_rows for _, batch in qdp.batches(x, encoder, batch=4)] == [[], [6], []]
    assert qdp.run(x, encoder).bad_rows == [6]


def test_a_loop_that_is_left_early_frees_its_pipeline(device):
    encoder = qdp.Encoder("angle", device=device)
    before = device.stats()["live_streams"]
    for _ in qdp.batches(rows(100, 2), encoder, batch=2):
        assert device.stats()["live_streams"] > before
        break
    del _
    assert device.stats()["live_streams"] == before


class Reader:
    """Gives the same rows once or for ever, and keeps the loop that it feeds."""

    def __init__(self, data, fails):
        self.data, self.fails, self.calls, self.loop = data, fails, 0, None

    def __call__(self):
        self.calls += 1
        if self.fails and self.calls > 1:
            raise LookupError("read ahead")
        return self.data


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize("closed", [False, True])
def test_a_source_function_does_not_keep_its_pipeline_alive(device, fails, closed):
    encoder = qdp.Encoder("angle", device=device)
    gc.collect()
    before = device.stats()["live_streams"]
    reader = Reader(rows(2, 2), fails)
    reader.loop = qdp.batches(reader, encoder, batch=2)
    next(reader.loop)
    assert reader.calls == 2
    if closed:
        reader.loop.close()
        assert device.stats()["live_streams"] == before
    left = weakref.ref(reader)
    del reader
    gc.collect()
    assert left() is None and device.stats()["live_streams"] == before


def test_an_earlier_failure_comes_before_that_of_a_read_ahead(device):
    def fail(*_):
        raise KeyError("map")

    encoder = qdp.Encoder("amplitude", device=device)
    gc.collect()
    before = device.stats()["live_streams"]
    with pytest.raises(qdp.DataError, match="row 1") as held:
        next(qdp.batches(Reader(np.zeros((2, 2)), fails=True), encoder, batch=2))
    assert held.traceback and device.stats()["live_streams"] == before

    reader = Reader(rows(2, 2), fails=True)
    with pytest.raises(KeyError, match="map"):
        qdp.run(reader, encoder, batch=2, map=fail)
    left = weakref.ref(reader)
    del reader
    gc.collect()
    assert left() is None


def test_run(device, folder, digits):
    spec = {"encoding": "amplitude", "qubits": 6, "device": device}
    source = qdp.open(DIGITS, label="label")
    assert qdp.dry_run(source, spec, output="s.dlpack").state_bytes == 1797 * 64 * 8
    assert not Path("s.dlpack").exists()
    report = qdp.run(source, spec, output="s.dlpack", labels=folder / "y.npy")
    assert (report.rows, report.device, report.output) == (1797, device, "s.dlpack")
    assert device.name in str(report)
    assert_states(qdp.load("s.dlpack"), digits[0])
    assert np.array_equal(np.load("y.npy"), digits[1])


def test_map(device, folder):
    def probabilities(states, batch):
        return np.abs(states.numpy()) ** 2

    encoder = qdp.Encoder("angle", device=device)
    qdp.run(rows(10, 2), encoder, batch=4, map=probabilities, output="p.npy")
    assert np.allclose(np.load("p.npy"), angle(rows(10, 2)) ** 2, atol=1e-6)


def test_map_in_torch(torch, torch_device, folder):
    def real_part(states, batch):
        return torch.from_dlpack(states).real * 2

    encoder = qdp.Encoder("angle", device=torch_device)
    qdp.run(rows(10, 2), encoder, batch=4, map=real_part, output="p.npy")
    assert np.allclose(np.load("p.npy"), 2 * angle(rows(10, 2)), atol=1e-6)


def test_a_functions_own_exception_comes_out(folder):
    def fail(*_):
        raise LookupError("mine")

    with pytest.raises(LookupError, match="mine"):
        qdp.run(rows(10, 2), "angle", map=fail, output="p.npy")
    with pytest.raises(LookupError, match="mine"):
        list(qdp.batches(fail, "angle"))
    assert not Path("p.npy").exists()


def test_resume_gives_the_bytes_of_an_unbroken_run(folder):
    stop_at = [8]

    def keep(states, batch):
        if batch.first in stop_at:
            raise KeyboardInterrupt
        return states

    job = {"batch": 4, "map": keep, "resume": True}
    with pytest.raises(KeyboardInterrupt):
        qdp.run(rows(20, 2), "angle", output="broken.dlpack", **job)
    stop_at.clear()
    for output in ("broken.dlpack", "whole.dlpack"):
        qdp.run(rows(20, 2), "angle", output=output, **job)
    assert Path("broken.dlpack").read_bytes() == Path("whole.dlpack").read_bytes()


def test_a_checkpoint_after_every_batch(folder):
    def await_checkpoint(states, batch):
        deadline = time.monotonic() + 60
        while batch.first == 7 and not Path("s.npy.checkpoint").exists():
            assert time.monotonic() < deadline
            time.sleep(0.005)
        return states

    job = {"batch": 1, "streams": 1, "map": await_checkpoint, "output": "s.npy", "resume": True}
    report = qdp.run(rows(8, 2), "angle", checkpoint=0, **job)
    assert report.bound == max(report.stages, key=report.stages.get) and report.overlap >= 0


def test_batches_follow_a_launcher_only_when_asked(monkeypatch):
    for name, value in {"PMI_RANK": "1", "PMI_SIZE": "2", "MPI_LOCALRANKID": "0"}.items():
        monkeypatch.setenv(name, value)
    for shard, indices in ((True, [2, 3]), (None, [0, 1, 2, 3])):
        [(_, batch)] = qdp.batches(rows(4, 2), "angle", shard=shard)
        assert batch.indices.tolist() == indices


def test_wrong_jobs_are_refused():
    with pytest.raises(TypeError, match="did you mean 'batch'"):
        qdp.batches(rows(2, 2), "angle", batch_size=2)
    with pytest.raises(TypeError, match="seed"):
        qdp.batches(rows(2, 2), "angle", shuffle=True)
    for shard in ((2, 2), "0/2", 1):
        with pytest.raises(ValueError, match="shard"):
            qdp.batches(rows(2, 2), "angle", shard=shard)
    with pytest.raises(TypeError, match=r"qdp\.open\(path, label="):
        qdp.run(DIGITS, "amplitude", label="label")
    with pytest.raises(ValueError, match="'pca', not 'zscore'"):
        qdp.run(rows(2, 2), "angle", scale="zscore")
    with pytest.raises(TypeError, match="encoder"):
        qdp.run(DIGITS)


def test_a_script_takes_arguments_and_returns_a_value(folder, capfd):
    Path("job.lua").write_text('local a, b = ...\nprint("ran")\nreturn { sum = a + b }')
    assert qdp.run("job.lua", args=["1", "2"]) == {"sum": 3}
    assert capfd.readouterr().out == "ran\n"
    with pytest.raises(ValueError, match=r"job\.lua:3"):
        qdp.run(Path("job.lua"))


def test_the_training_example_learns(torch, capsys):
    runpy.run_path(str(EXAMPLES / "train_digits.py"), run_name="__main__")
    accuracies = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert accuracies[0] < accuracies[-1] and accuracies[-1] > 0.85
