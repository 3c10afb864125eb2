"""What a resumed job compares of its map."""

import argparse
import collections
import functools
import os
import subprocess
import sys
import time
import weakref
from pathlib import Path

import numpy as np
import pytest

import qdp

ROWS = np.random.default_rng(0).random((8, 2))
GLOBAL_WORD = "Z0"


def measure(states, batch, word, stop):
    if stop and batch.first >= 4:
        raise KeyboardInterrupt
    return qdp.expectation(states, word)


def closure(word, stop):
    calls, seen, began = 0, [], time.monotonic()

    def map(states, batch):
        nonlocal calls
        calls += 1
        seen.append(batch.first)
        if calls % 100 == 0:
            print(time.monotonic() - began)
        return measure(states, batch, word, False) if batch.first < 4 else late(states, batch)

    late = functools.partial(measure, word=word, stop=stop)
    return map


def default(word, stop):
    def map(states, batch, word=word, *, stop=stop):
        if stop and batch.first >= 4:
            raise KeyboardInterrupt
        return qdp.expectation(states, word)

    return map


def partial(word, stop):
    return functools.partial(measure, word=[word], stop=stop)


class Measurer:
    def __init__(self, word, stop):
        self.word, self.stop, self.calls = word, stop, 0

    def __call__(self, states, batch):
        self.calls += 1
        return self.method(states, batch)

    def method(self, states, batch):
        if self.stop and batch.first >= 4:
            raise KeyboardInterrupt
        return qdp.expectation(states, self.word)


def method(word, stop):
    return Measurer(word, stop).method


def named_global(word, stop):
    global GLOBAL_WORD
    GLOBAL_WORD = word
    inner = default("Z1", stop)
    return lambda states, batch: qdp.expectation(states, GLOBAL_WORD) if inner(states, batch) else 0


def namespace(word, stop):
    args, inner = argparse.Namespace(word=word, resume=not stop), default("Z1", stop)
    return lambda states, batch: qdp.expectation(states, args.word) if inner(states, batch) else 0


def array(word, stop):
    weights, inner = np.array([ord(word[0])]), default("Z1", stop)
    scratch = np.full((2, 1), float(stop))
    return lambda states, batch: np.multiply(inner(states, batch).numpy(), weights, out=scratch)


def module(word, stop):
    torch = pytest.importorskip("torch")
    torch.manual_seed(ord(word[0]))
    model, inner = torch.nn.Linear(1, 1), default("Z1", stop)
    return lambda states, batch: model(torch.from_dlpack(inner(states, batch)).cpu()).detach()


def after_a_large_list(word, stop):
    large, words, inner = [0] * 1_100_000, [word], default("Z1", stop)
    return lambda states, batch: qdp.expectation(states, words) if inner(states, batch) else large


def user_dict(word, stop):
    config, inner = collections.UserDict(word=word, stop=stop), default("Z1", stop)
    return lambda states, batch: (
        qdp.expectation(states, config["word"]) if inner(states, batch) else 0
    )


def sparse(word, stop):
    weights = pytest.importorskip("scipy.sparse").csr_matrix([[float(ord(word[0]))]])
    inner = default("Z1", stop)
    return lambda states, batch: inner(states, batch).numpy() @ weights


def bookkeeper(word, stop):
    rows = calls = began = last = time.monotonic()
    gone, log, firsts = weakref.proxy(Measurer(word, stop)), [], {0: last}

    def map(states, batch):
        nonlocal rows, calls, last
        rows += len(states)
        calls = calls + 1
        firsts[batch.first] = time.monotonic() - began
        now = time.monotonic()
        if now - last > 5:
            log.append((rows, calls, gone))
            last = now
        if stop and batch.first >= 4:
            raise KeyboardInterrupt
        return qdp.expectation(states, word)

    return map


def run(map, output="out.npy", **options):
    return qdp.run(ROWS, "angle", batch=2, map=map, output=output, resume=True, **options)


@pytest.mark.parametrize(
    "make",
    [
        closure,
        default,
        partial,
        Measurer,
        method,
        named_global,
        namespace,
        array,
        module,
        after_a_large_list,
        user_dict,
        sparse,
        bookkeeper,
    ],
)
def test_a_changed_value_is_refused_and_a_stop_flag_is_not(folder, make):
    with pytest.raises(KeyboardInterrupt):
        run(make("Z0", True))
    with pytest.raises(ValueError, match=r"(?i)`map` uses .*(word|weights|model).* another value"):
        run(make("X0", False))
    assert run(make("Z0", False)).resumed_rows == 4
    run(make("Z0", False), "whole.npy")
    assert Path("out.npy").read_bytes() == Path("whole.npy").read_bytes()


def test_the_advice_to_ignore_a_variable_works(folder):
    def make(stop):
        return lambda states, batch: measure(states, batch, "Z0", stop)

    with pytest.raises(KeyboardInterrupt):
        run(make(True))
    with pytest.raises(ValueError, match=r"uses stop, .*`map_ignore`"):
        run(make(False))
    assert run(make(False), map_ignore=["stop"]).resumed_rows == 4
    with pytest.raises(TypeError, match="list of names"):
        run(make(False), map_ignore="stop")


def test_a_large_value_is_read_within_limits_and_only_for_a_checkpoint(folder):
    class Huge:
        shape, nbytes, taken = (2**20, 2**17), 2**40, []

        def __array__(self):
            raise AssertionError

        def __getitem__(self, rows):
            self.taken.append(rows.stop)
            return np.broadcast_to(0.0, (rows.stop, 2**17))

    arrays = [Huge(), Huge()]
    qdp.run(ROWS, "angle", map=lambda states, batch: arrays and states, output="out.npy")
    assert Huge.taken == []
    run(lambda states, batch: arrays and states)
    assert Huge.taken == [256, 1]


def test_an_unchanged_job_resumes_in_a_new_process(folder):
    Path("job.py").write_text("""if True:
        import functools, sys, threading, qdp
        class Options:
            words, lock = {"Z0", "X1", "Y0", "X0"}, threading.Lock()
        def measure(options, states, batch, log):
            if "stop" in sys.argv and batch.first >= 4:
                sys.exit()
            log.write(str(options)[:0])
            return qdp.expectation(states, sorted(options.words))
        map = functools.partial(measure, Options(), log=sys.stderr)
        job = dict(batch=2, map=map, output="out.npy", resume=True)
        print(qdp.run([[0.5, 1.0]] * 8, "angle", **job).resumed_rows)
    """)
    for seed, arguments, printed in ("1", ["stop"], ""), ("2", [], "4\n"):
        command, env = (
            [sys.executable, "job.py", *arguments],
            {**os.environ, "PYTHONHASHSEED": seed},
        )
        assert subprocess.check_output(command, env=env, text=True) == printed
