"""qdp's own streams, events and graphs, on every device."""

import numpy as np
import pytest
from support import amplitude, angle, assert_states, in_time, rows

import qdp


@pytest.mark.race
def test_a_consumer_on_another_stream_waits_on_the_device(device):
    producer, consumer = device.stream(), device.stream()
    encoder, x = qdp.Encoder("angle", 4, device=device), qdp.zeros((8, 4), device=device)

    def attempt(delay):
        values = qdp.buffer(rows(8, 4, delay), device=device)
        producer.delay(delay)
        x.copy_from(values, stream=producer)
        states = encoder.encode(x, stream=consumer, check=False)
        early = not producer.done()
        assert_states(states, angle(rows(8, 4, delay)))
        return early

    attempt(0)  # leaves stale values, for a consumer that runs too early to find
    in_time(attempt)


@pytest.mark.race
def test_numpy_gets_the_final_values_of_a_busy_stream():
    stream, out = qdp.device("cpu").stream(), qdp.zeros((8, 4), dtype="complex64")
    encoder = qdp.Encoder("amplitude", 2, device="cpu")
    stream.delay(100)
    encoder.encode(rows(8, 4), stream=stream, out=out, check=False)
    assert_states(np.from_dlpack(out).copy(), amplitude(rows(8, 4)))


def test_a_call_waits_for_its_own_stream_alone(device):
    ours, unrelated = device.stream(), device.stream()
    encoder, x = qdp.Encoder("angle", 4, device=device), qdp.buffer(rows(8, 4), device=device)

    def attempt(delay):
        unrelated.delay(delay)
        ours.delay(delay / 20)
        before = ours.record()
        encoder.encode(x, stream=ours)
        encoder.encode(x)
        assert before.done()
        return not unrelated.done()

    in_time(attempt)
    unrelated.synchronize()


def test_a_batch_does_not_wait_for_later_work_on_its_stream(device):
    encoder, reader = qdp.Encoder("angle", 4, device=device), device.stream()

    def attempt(delay):
        states, batch = next(batches)
        batch.stream.delay(delay)
        copy = states.astype("complex128", stream=reader)
        reader.synchronize()
        early = not batch.stream.done()
        assert_states(copy, angle(rows(32, 4)[batch.indices]))
        return early

    with qdp.batches(rows(32, 4), encoder, batch=8) as batches:
        in_time(attempt)


def test_a_buffer_outlives_its_stream(device):
    encoder, x = qdp.Encoder("angle", 4, device=device), qdp.buffer(rows(8, 4), device=device)
    with device.stream() as stream:
        stream.delay(30)
        states = encoder.encode(x, stream=stream, check=False)
    assert_states(states, angle(rows(8, 4)))
    states.free()
    with pytest.raises(ValueError, match="closed"):
        stream.synchronize()
    device.synchronize()


def test_events_order_and_time(device):
    first, second = device.stream(), device.stream()
    start = first.record(device.event(timing=True))
    first.delay(40)
    second.wait(first.record())
    assert start.elapsed(second.record(device.event(timing=True))) >= 39


def test_a_graph_replays_with_fresh_inputs(device):
    stream, encoder = device.stream(), qdp.Encoder("amplitude", 3, device=device)
    x = qdp.buffer(rows(4, 7), device=device)
    out = qdp.zeros((4, 8), dtype="complex64", device=device)
    encoder.encode(x)
    graph = stream.capture(lambda: encoder.encode(x, stream=stream, out=out))
    assert not out.numpy().any()
    for seed in range(3):
        x.copy_from(rows(4, 7, seed))
        graph.launch()
        assert_states(out, amplitude(rows(4, 7, seed)))
    x.copy_from(np.zeros((4, 7)))
    graph.launch(device.stream())
    assert np.isnan(out.numpy()).all()


def test_a_capture_that_raises_leaves_the_stream_usable(device):
    stream = device.stream()
    with pytest.raises(ZeroDivisionError):
        stream.capture(lambda: 1 / 0)
    assert not stream.capturing()
    assert qdp.zeros(2, device=device, stream=stream).tolist() == [0, 0]
