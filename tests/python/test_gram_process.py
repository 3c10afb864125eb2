"""Gram matrices in a process that forks, has a limited address space, or is stopped."""

import os
import subprocess

import numpy as np
import pytest
from conftest import PROGRAM
from support import rows, run_python

import qdp


def test_a_fork_while_another_thread_multiplies_ends_and_its_child_can_multiply():
    code = """
    import os, signal, threading, numpy as np, qdp
    x = np.random.default_rng(0).random((200, 9))
    encoder, done = qdp.Encoder("qiskit.zz", 9, device="cpu"), threading.Event()
    states = encoder(x[:2])

    def multiply():
        while not done.is_set():
            encoder.gram(x)

    threads = [threading.Thread(target=multiply) for _ in range(2)]
    for thread in threads:
        thread.start()
    for _ in range(20):
        if (child := os.fork()) == 0:
            signal.alarm(100)
            os._exit(int(abs(encoder.gram(x)[0, 1] - abs(np.vdot(*states)) ** 2) > 1e-4))
        if os.waitpid(child, 0)[1]:
            os._exit(1)
    done.set()
    print("ended")
    """
    assert run_python(code) == "ended\n"


def test_a_child_can_use_an_encoder_that_another_thread_was_recording(folder):
    code = """
    import os, signal, threading, time, qdp
    encoder = qdp.Encoder.from_lua('''return function(c, x)
      io.open("recording", "w"):close()
      for _ = 1, 2e5 do os.clock() end
      c:ry(x)
    end''', qubits=2, device="cpu")
    threading.Thread(target=encoder.gram, args=([[1, 2]],)).start()
    while not os.path.exists("recording"):
        time.sleep(0.001)
    if (child := os.fork()) == 0:
        signal.alarm(100)
        os._exit(int(encoder.gram([[1, 2]])[0, 0] != 1))
    print(os.waitpid(child, 0)[1])
    """
    assert run_python(code) == "0\n"


def limited(limit, *arguments, threads):
    return subprocess.run(
        ["sh", "-c", f'ulimit {limit} && exec "$@"', "sh", PROGRAM, *arguments],
        env={**os.environ, "QDP_DEVICE": "cpu", "QDP_THREADS": str(threads)},
        capture_output=True,
        text=True,
        timeout=120,
    )


@pytest.fixture
def unsanitized():
    """A sanitizer reserves terabytes of address space as the program starts."""
    libraries = subprocess.run(["ldd", PROGRAM], capture_output=True, text=True).stdout
    if "san.so" in libraries:
        pytest.skip("a sanitizer cannot run under ulimit -v")


GRAM = ("gram", "x.npy", "-e", "qiskit.zz", "-o", "k.npy")


@pytest.mark.parametrize("threads", [2, 128])
@pytest.mark.parametrize("flag", ["-v", "-d"])
def test_under_any_limit_gram_ends_with_the_matrix_or_names_the_limit(
    unsanitized, folder, flag, threads
):
    np.save("x.npy", rows(150, 4))
    expected = qdp.Encoder("qiskit.zz", device="cpu").gram("x.npy")
    for kilobytes in range(100_000, 800_001, 50_000):
        done = limited(f"{flag} {kilobytes}", *GRAM, threads=threads)
        if done.returncode == 0:
            assert np.allclose(np.load("k.npy"), expected, atol=2e-5)
        else:
            assert kilobytes < 400_000 and done.returncode == 1, done.stderr
            assert "ulimit" in done.stderr or "memory" in done.stderr


@pytest.mark.parametrize("threads", [2, 128])
def test_tiles_shrink_to_fit_the_address_space(unsanitized, folder, threads):
    x = rows(40, 20) / 20  # the states take 320 MiB
    np.save("x.npy", x)
    flags = "--set", "entanglement=linear", "--set", "reps=1", "--method", "states"
    done = limited("-v 550000", *GRAM, *flags, threads=threads)
    assert done.returncode == 0, done.stderr
    encoder = qdp.Encoder("qiskit.zz", entanglement="linear", reps=1, device="cpu")
    assert np.allclose(np.load("k.npy")[:2, -2:], encoder.gram(x[:2], x[-2:]), atol=4e-5)


def test_a_limit_that_leaves_room_for_few_states_gives_a_warning(unsanitized):
    code = """
    import resource, warnings, numpy as np, qdp
    x = np.random.default_rng(0).random((64, 18))
    encoder = qdp.Encoder("qiskit.zz", entanglement="linear", reps=1, device="cpu")
    for spare_mib, count in ((4000, 2), (24, 64)):  # a state takes 2 MiB
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (spare_mib << 20),) * 2)
        with warnings.catch_warnings(record=True) as seen:
            warnings.simplefilter("always")
            encoder.gram(x[:count], method="states")
        print([str(warning.message).partition("which is ")[2] for warning in seen])
    """
    printed = run_python(code, env={**os.environ, "QDP_THREADS": "2"})
    assert printed == "[]\n['slow: raise `ulimit -v` or `ulimit -d`']\n"


def test_a_matrix_that_would_take_hours_warns_as_it_starts():
    code = """
    import os, warnings, numpy as np, qdp
    encoder = qdp.Encoder("qiskit.zz", device="cpu")
    qdp.device("cpu").set_memory_limit(1 << 28)
    warnings.showwarning = lambda message, *_: (print(message, flush=True), os._exit(0))
    for count in (2, 4000):
        encoder.gram(np.ones((count, 22)))
    """
    warning = run_python(code, env={**os.environ, "QDP_THREADS": "2"})
    assert "4000 x 4000 states of 22 qubits takes minutes" in warning
    assert "principal components" in warning and '"linear"' in warning
