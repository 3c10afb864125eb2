"""Shows how time grows with size: growth.py [--device NAME] [--size N] [CASE...]

Each case runs at one size and at ten times that size. Work that is linear takes about ten times as
much CPU time, and work that is quadratic about a hundred times.
"""

import argparse
import gc
import time
from collections.abc import Callable
from fnmatch import fnmatch

import numpy as np

import qdp

Case = Callable[[qdp.Device, int], object]
CASES: dict[str, Case] = {}
GOOD_ROW, BAD_ROW = np.ones((1, 2)), np.full((1, 2), np.nan)


def case(function: Case) -> Case:
    """Lists a case. What it returns is kept alive until its time has been taken."""
    CASES[function.__name__.replace("_", "-")] = function
    return function


@case
def live_buffers(device: qdp.Device, size: int) -> object:
    encoder = qdp.Encoder("angle", device=device)
    return [(encoder.encode(GOOD_ROW), encoder(GOOD_ROW)) for _ in range(size)]


@case
def live_imports(device: qdp.Device, size: int) -> object:
    encoder = qdp.Encoder("angle", device=device)
    return [encoder.encode(GOOD_ROW, out=np.empty((1, 4), "complex64")) for _ in range(size)]


@case
def live_events(device: qdp.Device, size: int) -> object:
    stream = device.stream()
    return [stream.record() for _ in range(size)]


@case
def rows_of_two_encoders(device: qdp.Device, size: int) -> object:
    encoders = [qdp.Encoder("angle", bandwidth=i + 1, device=device) for i in range(2)]
    out = qdp.empty((size, 4), dtype="complex64", device=device)
    for i in range(size):
        encoders[i % 2].encode(GOOD_ROW, out=out[i : i + 1])
    return [out[i : i + 1].meta for i in range(size)]


@case
def kept_bad_rows(device: qdp.Device, size: int) -> object:
    encoder = qdp.Encoder("angle", bad_rows="nan", device=device)
    out = qdp.empty((size, 4), dtype="complex64", device=device)
    for i in range(size):
        encoder.encode(BAD_ROW, out=out[i : i + 1])
    return out.bad_rows()


@case
def captured_calls(device: qdp.Device, size: int) -> object:
    encoder, stream = qdp.Encoder("angle", device=device), device.stream()
    row = qdp.buffer(GOOD_ROW, device=device)
    out = qdp.empty((size, 4), dtype="complex64", device=device)
    encoder.encode(row)
    graph = stream.capture(
        lambda: [encoder.encode(row, out=out[i : i + 1], stream=stream) for i in range(size)]
    )
    for _ in range(2):
        graph.launch()
    stream.synchronize()
    return graph


def seconds_of(function: Case, device: qdp.Device, size: int) -> float:
    gc.collect()
    start = time.process_time()
    kept = function(device, size)
    seconds = time.process_time() - start
    del kept
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["*"], help="names or patterns")
    parser.add_argument("--device", help="the default device, unless given")
    parser.add_argument("--size", type=int, default=4000, help="the smaller size")
    options = parser.parse_args()
    device = qdp.device(options.device)
    print(f"{'case':24}{options.size:>12,}{10 * options.size:>12,}{'ratio':>8}")
    for name, function in CASES.items():
        if not any(fnmatch(name, pattern) for pattern in options.cases):
            continue
        seconds_of(function, device, 10)  # loads what the case needs
        small, large = (seconds_of(function, device, k * options.size) for k in (1, 10))
        print(f"{name:24}{small:10.3f} s{large:10.3f} s{large / small:8.1f}", flush=True)


if __name__ == "__main__":
    main()
