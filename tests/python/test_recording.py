"""Signals while a circuit is recorded or lowered, and circuits at their limits."""

import os
import signal
import threading

import numpy as np
import pytest
from support import assert_states

import qdp

# The circuit signals its own process, and only the first time that it is recorded.
SOURCE = """
local ffi, first = require "ffi", true
ffi.cdef "int raise(int);"
local function interrupt() ffi.C.raise(%d) end
local function spin() while true do end end
return function(c, x)
  if first then
    first = false
    %s
  end
  c:ry(0, 2 * x[1])
end
"""
LOOPS = {
    "a loop that LuaJIT would compile": "interrupt() spin()",
    "pcall": "interrupt() pcall(spin)",
    "pcall in a loop": "interrupt() while true do pcall(spin) end",
    "xpcall": "interrupt() while true do xpcall(spin, tostring) end",
    "a coroutine": "interrupt() while true do coroutine.resume(coroutine.create(spin)) end",
    "the lowering": "for i = 1, 50000 do c:crx(0, 1, x[1]) end interrupt()",
    "a module that is loading": """
        package.preload.slow = function() interrupt() spin() end
        require "slow"
      else
        package.preload.slow = function() end
        require "slow"
    """,
}


@pytest.fixture
def handle():
    """Sets the handler of SIGINT for one test."""
    if threading.current_thread() is not threading.main_thread():
        pytest.skip("signals go to the main thread")
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda handler: signal.signal(signal.SIGINT, handler)
    signal.signal(signal.SIGINT, previous)


def encoder_with(statements):
    return qdp.Encoder.from_lua(SOURCE % (signal.SIGINT, statements), 2, device="cpu")


def assert_usable(encoder):
    assert_states(encoder(np.array([[0.5]])), [[np.cos(0.5), np.sin(0.5), 0, 0]])


@pytest.mark.parametrize("statements", LOOPS.values(), ids=LOOPS)
def test_ctrl_c_stops_a_recording_and_leaves_the_encoder_usable(handle, statements):
    encoder = encoder_with(statements)
    with pytest.raises(KeyboardInterrupt):
        encoder(np.ones((1, 1)))
    assert_usable(encoder)


def test_ctrl_c_stops_the_source_itself(handle):
    with pytest.raises(KeyboardInterrupt):
        qdp.Encoder.from_lua(
            (SOURCE % (signal.SIGINT, "")).replace("return", "interrupt() spin() return")
        )


def test_a_handler_that_uses_the_encoder_gets_an_error_and_no_deadlock(handle):
    encoder = encoder_with("interrupt() spin()")
    handle(lambda *_: encoder.draw(1))
    with pytest.raises(ValueError, match="signal handler"):
        encoder(np.ones((1, 1)))
    assert_usable(encoder)


def test_ctrl_c_ends_the_wait_for_another_threads_recording(handle, tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    encoder = encoder_with(f"io.open([[{pipe}]]):read(1)")
    other = threading.Thread(target=encoder.draw, args=[1])
    other.start()

    def until_waiting(_, frame):
        if frame.f_code.co_name == "draw":
            raise KeyboardInterrupt
        threading.Timer(0.01, os.kill, [os.getpid(), signal.SIGINT]).start()

    handle(until_waiting)
    with pipe.open("w"):  # it opens once the other thread is inside the circuit
        signal.raise_signal(signal.SIGINT)
        with pytest.raises(KeyboardInterrupt):
            encoder.draw(1)
    other.join()
    assert_usable(encoder)


@pytest.mark.parametrize("qubits", [896, 1200])
def test_the_size_of_a_very_wide_state_is_short_and_finite(qubits):
    with pytest.raises(MemoryError, match=r"qubits: .* \de\+\d{3} bytes needed, .* free"):
        qdp.Encoder("angle", device="cpu")(np.ones((1, qubits)))
    with pytest.raises(MemoryError, match=f"no array holds states of {qubits} qubits"):
        qdp.Encoder("angle", device="cpu")(np.ones((0, qubits)))


def test_a_gate_list_that_is_too_long_is_refused_before_it_is_read():
    with pytest.raises(ValueError, match="at most 200000 gates, not 200001"):
        qdp.Encoder(qubits=1, gates=[{}] * 200_001)
