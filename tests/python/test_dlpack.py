"""The DLPack protocol, from both sides."""

import threading

import numpy as np
import pytest
from producer import IS_COPIED, READ_ONLY, Producer, consume, contents, name_of
from support import amplitude, assert_states, rows

import qdp

V1 = (1, 0)


def settle():
    for device in qdp.devices():
        device.synchronize()


@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize(
    ("shape", "strides", "offset", "expected"),
    [
        ((2, 3), None, 0, [[0, 1, 2], [3, 4, 5]]),
        ((2, 3), None, 5, [[5, 6, 7], [8, 9, 10]]),
        ((2, 3), (1, 2), 0, [[0, 2, 4], [1, 3, 5]]),
        ((2, 3), (-10, -2), 20, [[20, 18, 16], [10, 8, 6]]),
        ((2, 3), (0, 1), 1, [[1, 2, 3], [1, 2, 3]]),
        ((1, 3), (10**15, 1), 1, [[1, 2, 3]]),
        ((2, 1, 2), (4, -(10**15), 1), 1, [[[1, 2]], [[5, 6]]]),
    ],
)
def test_an_import_has_the_logical_values(device, legacy, shape, strides, offset, expected):
    buffer = qdp.from_dlpack(Producer(shape, strides, legacy=legacy, byte_offset=8 * offset))
    assert buffer.to(device).tolist() == expected
    assert_states(qdp.encode(buffer, "amplitude", device=device), amplitude(expected))


def test_an_export_folds_the_offset_in_and_fills_the_strides_in():
    producer = Producer((4, 6), byte_offset=16)
    capsule = qdp.from_dlpack(producer)[1:3, 2:5].__dlpack__(max_version=V1)
    tensor = contents(capsule).tensor
    assert (tensor.data, tensor.byte_offset) == (producer.values.ctypes.data + 8 * 10, 0)
    assert (tensor.shape[:2], tensor.strides[:2]) == ([2, 3], [6, 1])


@pytest.mark.parametrize(
    "fault",
    [{"major": 2}, {"lanes": 4}, {"bits": 12}, {"code": 3}, {"device_type": 10}, {"ndim": -1}],
    ids=str,
)
def test_an_import_that_fails_calls_the_deleter_once(fault):
    producer = Producer((2, 2), **fault)
    capsule = producer.__dlpack__()
    with pytest.raises(ValueError):
        qdp.from_dlpack(capsule)
    del capsule
    settle()
    assert producer.deleted == 1


@pytest.mark.parametrize("legacy", [False, True])
def test_a_capsule_is_consumed_once(legacy):
    producer = Producer((2, 2), legacy=legacy)
    capsule = producer.__dlpack__()
    view = qdp.from_dlpack(capsule).rows(1, 2)
    with pytest.raises(ValueError, match="consumed already"):
        qdp.from_dlpack(capsule)
    settle()
    assert (producer.deleted, view.tolist()) == (0, [[2, 3]])
    del view
    settle()
    assert producer.deleted == 1


def test_what_is_no_tensor_is_refused():
    with pytest.raises(TypeError, match="DLPack capsule"):
        qdp.from_dlpack([1, 2])


@pytest.mark.parametrize("max_version", [None, V1])
def test_a_capsule_that_nobody_consumes_frees_its_buffer(device, max_version):
    device.synchronize()
    before = device.stats()["live_bytes"]
    capsule = qdp.empty(1 << 20, device=device).__dlpack__(max_version=max_version)
    assert device.stats()["live_bytes"] >= before + (8 << 20)
    del capsule
    device.synchronize()
    assert device.stats()["live_bytes"] <= before


def test_an_export_may_be_deleted_on_any_thread():
    producer = Producer((2, 2))
    delete = consume(qdp.from_dlpack(producer).__dlpack__(max_version=V1))
    settle()
    assert producer.deleted == 0
    thread = threading.Thread(target=delete)
    thread.start()
    thread.join()
    settle()
    assert producer.deleted == 1


@pytest.mark.race
def test_a_producers_deleter_waits_for_the_queued_encode():
    stream, producer = qdp.device("cpu").stream(), Producer((2, 4), byte_offset=8)
    encoder = qdp.Encoder("amplitude", 2, device="cpu")
    stream.delay(100)
    states = encoder.encode(producer, stream=stream, check=False)
    assert_states(states, amplitude([[1, 2, 3, 4], [5, 6, 7, 8]]))
    settle()
    assert producer.deleted == 1


def test_a_read_only_tensor_is_never_written_to():
    producer = Producer((2, 2), flags=READ_ONLY)
    buffer = qdp.from_dlpack(producer)
    with pytest.raises(ValueError, match=r"read.only"):
        buffer.copy_from(np.zeros((2, 2)))
    with pytest.raises(ValueError, match=r"read.only"):
        qdp.zeros((2, 2)).astype("float64", out=buffer)
    capsule = buffer.rows(0, 1).__dlpack__(max_version=V1)
    assert contents(capsule).flags == READ_ONLY
    # The legacy struct has no flag, so it gets a copy.
    qdp.from_dlpack(buffer.__dlpack__()).copy_from(np.zeros((2, 2)))
    with pytest.raises(BufferError, match="read-only"):
        buffer.__dlpack__(copy=False)
    assert producer.values[:4].tolist() == [0, 1, 2, 3]


def test_max_version_picks_the_capsule(device):
    buffer = qdp.zeros(3, device=device)
    names = [name_of(buffer.__dlpack__(max_version=v)) for v in (None, (0, 8), V1, (7, 0))]
    assert names == [b"dltensor"] * 2 + [b"dltensor_versioned"] * 2


@pytest.mark.parametrize("copy", [None, False, True])
def test_copy(device, copy):
    buffer = qdp.buffer([1, 2, 3], device=device)
    capsule = buffer.__dlpack__(max_version=V1, dl_device=buffer.__dlpack_device__(), copy=copy)
    assert contents(capsule).flags == (IS_COPIED if copy else 0)
    assert (contents(capsule).tensor.data != buffer.pointer) == bool(copy)
    stream = None if device.index is None else device.wrap_stream(1)
    assert qdp.from_dlpack(capsule, stream=stream).tolist() == [1, 2, 3]


def test_dl_device_moves_a_buffer_between_host_and_gpu(gpu):
    on_gpu = qdp.buffer([1, 2, 3], device=gpu)
    assert on_gpu.__dlpack_device__() == (2, gpu.index)
    assert np.from_dlpack(on_gpu, device="cpu").tolist() == [1, 2, 3]
    with pytest.raises(BufferError, match="without a copy"):
        on_gpu.__dlpack__(dl_device=(1, 0), copy=False)
    capsule = qdp.buffer([4, 5]).__dlpack__(dl_device=(2, gpu.index), stream=1)
    moved = qdp.from_dlpack(capsule, stream=gpu.wrap_stream(1))
    assert (moved.device, moved.tolist()) == (gpu, [4, 5])


def test_wrong_arguments_of_an_export_are_refused(device):
    buffer = qdp.zeros(3, device=device)
    for stream in (0, -2):
        with pytest.raises(ValueError, match="stream"):
            buffer.__dlpack__(stream=stream)
    with pytest.raises(TypeError, match="stream"):
        buffer.__dlpack__(stream="1")
    with pytest.raises(BufferError, match="device"):
        buffer.__dlpack__(dl_device=(10, 0))


def test_a_producer_from_before_version_1_is_read():
    class Old:
        def __dlpack_device__(self):
            return 1, 0

        def __dlpack__(self, stream=None):
            return np.array([[3.0, 4.0]]).__dlpack__()

    assert_states(qdp.Encoder("amplitude")(Old()), [[0.6, 0.8]])


@pytest.mark.parametrize(
    "dtype", ["bool", "int8", "uint16", "int64", "float16", "float32", "complex64", "complex128"]
)
def test_a_round_trip_with_numpy_keeps_the_pointer(dtype):
    if dtype == "bool" and np.lib.NumpyVersion(np.__version__) < "1.25.0":
        pytest.skip("this NumPy has no booleans in DLPack")
    array = rows(3, 4, dtype=dtype)[::-1, ::2]
    buffer = qdp.from_dlpack(array)
    back = np.from_dlpack(buffer)
    assert (buffer.dtype, buffer.pointer, back.ctypes.data) == (dtype, *[array.ctypes.data] * 2)
    assert np.array_equal(back, array)


@pytest.mark.parametrize("writeable", [True, False])
def test_booleans_go_in_and_come_out(writeable):
    bits = np.array([[True, False, True]])
    bits.flags.writeable = writeable
    assert qdp.Encoder("pennylane.basis")(bits).argmax() == 0b101
    back = qdp.from_dlpack(bits).astype("bool").numpy()
    assert back.dtype == bool and np.array_equal(back, bits)


def test_an_export_outlives_its_buffer():
    buffer = qdp.buffer([1, 2, 3])
    first, second = np.from_dlpack(buffer), np.from_dlpack(buffer)
    buffer.free()
    del first
    qdp.zeros(3)
    assert second.tolist() == [1, 2, 3]
