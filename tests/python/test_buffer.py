"""Buffer: views, copies and host access."""

import copy

import numpy as np
import pytest
from support import rows

import qdp

X = np.arange(24.0).reshape(4, 6)


@pytest.fixture
def buffer(device):
    return qdp.buffer(X, device=device)


def test_fields(buffer, device):
    assert (buffer.shape, buffer.dtype, buffer.nbytes, len(buffer)) == ((4, 6), "float64", 192, 4)
    assert (buffer.device, buffer.meta) == (device, None)
    assert repr(buffer) == f"<qdp.Buffer [4, 6] float64 on {device.name}>"


def test_printing_shows_the_values(device):
    buffer = qdp.buffer([[1.5, -2.25]], device=device)
    assert "-2.25" in str(buffer)
    buffer.free()
    assert str(buffer) == "<qdp.Buffer [1, 2] float64 freed>"


def test_views_count_from_zero_and_share_memory(buffer):
    assert buffer.rows(1, 3).tolist() == X[1:3].tolist()
    assert buffer.columns(0, 2).tolist() == X[:, :2].tolist()
    assert buffer[-2:, 1:99].tolist() == X[-2:, 1:].tolist()
    assert buffer[3:1].shape == (0, 6)
    assert buffer.reshape(2, -1).shape == buffer.reshape([2, 12]).shape == (2, 12)
    buffer[1:2, 2:4].copy_from([[-1, -2]])
    assert (buffer.get(1, 3), buffer.get(-1, -1), buffer.reshape(2, 2, 6).get(1, 0, 2)) == (
        -2,
        23,
        14,
    )


def test_wrong_indices_are_refused(buffer):
    for call in (
        lambda: buffer.rows(2, 5),
        lambda: buffer.columns(-1, 2),
        lambda: buffer.take([4]),
        lambda: buffer.take([True]),
        lambda: buffer.get(4, 0),
        lambda: buffer.get(0),
    ):
        with pytest.raises(IndexError):
            call()
    for call in (lambda: buffer[0], lambda: buffer[::2], lambda: buffer.take([0.5])):
        with pytest.raises(TypeError):
            call()


@pytest.mark.parametrize(
    ("rows", "advice"), [(2, r"such as \[2\]"), (np.array([[0, 1]]), "flat list of whole numbers")]
)
def test_take_says_what_it_wants(buffer, rows, advice):
    with pytest.raises(TypeError, match=advice):
        buffer.take(rows)


def test_take_and_concat(buffer):
    assert buffer.take([3, 0, 0, -2]).tolist() == X[[3, 0, 0, -2]].tolist()
    assert buffer.take(X[:, 0] > 10).tolist() == X[2:].tolist()
    assert buffer.take([]).shape == (0, 6)
    joined = qdp.concat([buffer.rows(3, 4), X[:2]])
    assert (joined.device, joined.tolist()) == (buffer.device, X[[3, 0, 1]].tolist())


def test_meta_follows_states(device):
    states = qdp.encode(rows(4, 2), "angle", device=device)
    for derived in (states[1:3], states.take([0]), states.to("cpu"), states.astype(complex)):
        assert (derived.meta["qubits"], derived.meta["order"]) == (2, "little")


def test_a_dtype_may_be_spelled_as_any_library_does():
    for dtype in ("float32", np.float32, np.dtype("float32")):
        assert qdp.zeros(1, dtype=dtype).dtype == "float32"
    assert [qdp.zeros(1, dtype=t).dtype for t in (bool, int, float)] == ["bool", "int64", "float64"]
    assert qdp.buffer([1.5], dtype="bfloat16").tolist() == [1.5]
    with pytest.raises(ValueError, match="float33"):
        qdp.zeros(1, dtype="float33")


def test_a_seed_gives_the_same_values_on_every_device(device):
    values = qdp.random((3, 5), seed=7, low=2, high=3, device=device).numpy()
    assert np.array_equal(values, qdp.random((3, 5), seed=7, low=2, high=3))
    assert values.min() >= 2 and values.max() < 3 and len(set(values.flat)) == 15


def test_a_freed_buffer_raises_and_its_views_live(buffer):
    view = buffer.rows(0, 1)
    buffer.free()
    buffer.free()
    for call in (buffer.wait, buffer.tolist, buffer.__dlpack__, lambda: view.copy_from(buffer)):
        with pytest.raises(ValueError, match="freed"):
            call()
    assert view.tolist() == X[:1].tolist()


def test_a_handle_is_not_copied(buffer):
    with pytest.raises(TypeError, match="pickled"):
        copy.deepcopy(buffer)


def test_running_out_of_memory_leaves_the_device_usable(device):
    device.set_memory_limit(device.stats()["live_bytes"] + (1 << 20))
    try:
        with pytest.raises(MemoryError, match="limit"):
            qdp.empty(1 << 20, device=device)
        assert qdp.zeros(2, device=device).tolist() == [0, 0]
    finally:
        device.set_memory_limit(None)


@pytest.mark.skipif(np.__version__ < "2", reason="NumPy 1 imports every tensor as read-only")
def test_a_write_through_another_import_leaves_no_stale_order():
    little, big = (qdp.Encoder("angle", order=order, device="cpu") for order in ("little", "big"))
    x, lent = np.ones((2, 2)), np.empty((2, 4), "complex64")
    for states in (little.encode(x), little.encode(x, out=lent)):
        assert states.meta["order"] == "little"
        big.encode(x[1:], out=np.from_dlpack(states)[1:])
        assert states.meta is None and states[:1].meta["order"] == "little"
