"""The package as a guest in a process: imports, threads, signals, fork, memory and exit."""

import ctypes
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest
from support import angle, assert_states, in_time, rows, run_python

import qdp


def test_no_framework_is_imported_that_the_caller_has_not():
    code = """
        import sys, qdp
        def loaded():
            return [m for m in ("numpy", "torch", "jax", "cupy", "qiskit") if m in sys.modules]
        qdp.Encoder("angle", device="cpu")(qdp.random((2, 2))).__dlpack__()
        print(loaded())
        qdp.Encoder("angle", device="cpu")([1, 2])
        print(loaded())
    """
    assert run_python(code).splitlines() == ["[]", "['numpy']"]


def test_other_threads_run_during_a_wait(device):
    def attempt(delay):
        stream, waiting, ticks = device.stream(), threading.Event(), []
        thread = threading.Thread(target=lambda: waiting.wait() and ticks.append(stream.done()))
        thread.start()
        stream.delay(delay)
        waiting.set()
        stream.synchronize()
        thread.join()
        return ticks == [False]

    in_time(attempt)


def test_threads_share_an_encoder_and_a_stream(device):
    encoder, shared = qdp.Encoder("angle", device=device), device.stream()

    def work(seed):
        x = rows(16, 5, seed)
        stream = [None, shared, device.stream()][seed % 3]
        assert_states(encoder.encode(x, stream=stream, check=seed % 2 == 0), angle(x))
        assert_states(qdp.Encoder("angle", bandwidth=2, device=device)(x / 2), angle(x))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(60)))


def test_a_buffer_may_be_freed_while_another_thread_waits_for_it(device):
    def attempt(delay):
        stream = device.stream()
        stream.delay(delay)
        buffer = qdp.zeros(3, device=device, stream=stream)
        threading.Timer(delay / 5000, buffer.free).start()
        try:
            buffer.wait()
        except ValueError:  # it was freed before the wait began
            return False
        assert stream.done()
        return True

    in_time(attempt)


@pytest.mark.parametrize("raised", [KeyboardInterrupt, TimeoutError])
def test_a_signal_ends_a_wait(device, raised):
    def handler(*_):
        raise raised

    if threading.current_thread() is not threading.main_thread():
        pytest.skip("signals go to the main thread")
    stream, encoder = device.stream(), qdp.Encoder("angle", device=device)
    x = qdp.buffer(rows(2, 2), device=device)
    encoder.encode(x)

    def attempt(delay):
        stream.delay(delay)
        timer = threading.Timer(delay / 10_000, signal.raise_signal, [signal.SIGUSR1])
        with pytest.raises(raised):
            timer.start()
            encoder.encode(x, stream=stream)
            timer.join()
        return not stream.done()

    previous = signal.signal(signal.SIGUSR1, handler)
    try:
        in_time(attempt)
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert_states(encoder.encode(x, stream=stream), angle(rows(2, 2)))


def test_a_forked_worker_encodes():
    code = """
        import multiprocessing, numpy, qdp
        encoder, x = qdp.Encoder("angle", device="cpu"), numpy.ones((512, 10))
        def work(_):
            batches = [states for states, _ in qdp.batches(x, encoder, batch=128)]
            return encoder(x), encoder.encode(x, check=False).numpy(), qdp.concat(batches).numpy()
        expected = work(0)[0]
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print((numpy.array(pool.map(work, range(2))) == expected).all())
    """
    assert run_python(code) == "True\n"


def test_a_forked_child_is_told_that_the_gpu_is_its_parents(gpu):
    code = """
        import os, qdp
        encoder = qdp.Encoder("angle", device="cuda")
        encoder([1, 2])
        if os.fork() == 0:
            try: encoder([1, 2])
            except qdp.DeviceError as error: print(error, flush=True)
            os._exit(0)
        assert os.wait()[1] == 0
    """
    assert "fork" in run_python(code)


class MallocInfo(ctypes.Structure):
    names = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
    _fields_ = tuple((name, ctypes.c_size_t) for name in names.split())


def allocated_bytes():
    """What malloc has handed out. The resident size would not do: it grows in an idle process too,
    each time that the kernel merges pages into a huge one."""
    mallinfo2 = ctypes.CFUNCTYPE(MallocInfo)(("mallinfo2", ctypes.CDLL(None)))
    info = mallinfo2()
    return info.uordblks + info.hblkhd


def test_many_rounds_leave_memory_flat(torch, torch_device):
    device, x = qdp.device(torch_device), torch.ones((1, 2), device=torch_device)
    encoder = qdp.Encoder("angle", device=device)

    def after(rounds):
        for _ in range(rounds):
            torch.from_dlpack(encoder.encode(x, check=False))
        held = device.stats()  # before a synchronize could tidy up
        device.synchronize()
        return (
            allocated_bytes(),
            sys.getallocatedblocks(),
            held["live_bytes"],
            held["events_created"],
        )

    warm = after(5_000)
    allocated, objects, live, events = np.subtract(after(100_000), warm)
    assert allocated < 2 << 20  # 21 bytes a round, and malloc gives no fewer than 32
    assert objects < 10_000
    assert live < 1 << 16
    assert events < 2048


@pytest.mark.parametrize("library", ["numpy", "torch", "cupy", "jax.numpy"])
def test_the_interpreter_exits_cleanly_with_everything_alive(library):
    if library != "numpy" and not find_spec(library.split(".")[0]):
        pytest.skip(f"needs {library}")
    code = """
        import importlib, sys, threading, qdp
        library = importlib.import_module(sys.argv[1])
        on_host = sys.argv[1] == "numpy" or sys.argv[1] == "torch" and not library.version.cuda
        device = qdp.device("cpu" if on_host else None)
        encoder, stream = qdp.Encoder("angle", device=device), device.stream()
        x = library.from_dlpack(qdp.random((64, 8), dtype="float32", device=device))
        imported, states = qdp.from_dlpack(x), encoder(x)
        capsule = imported.__dlpack__()
        batches = qdp.batches(x, encoder, batch=4)
        cycle = [next(batches), library.from_dlpack(encoder.encode(x))]
        cycle.append(cycle)
        def busy():
            while True: encoder.encode(imported)
        threading.Thread(target=busy, daemon=True).start()
        stream.delay(200)
        pending = encoder.encode(x, stream=stream, check=False)
        print("end")
    """
    assert run_python(code, library) == "end\n"
