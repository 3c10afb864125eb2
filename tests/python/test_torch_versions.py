"""A write into a tensor's memory counts as an in-place operation for autograd."""

import pytest

import qdp


def writes(device):
    """Ways to write to a [2, 2] float64 tensor."""
    encoder = qdp.Encoder("amplitude", dtype="complex128", device=device)
    x = qdp.buffer([[3, 4], [4, 3]], device=device)
    states, scaler = encoder.encode(x), qdp.scaler(x)
    return [
        lambda out: encoder.gram(x, out=out),
        lambda out: qdp.probabilities(states, out=out),
        lambda out: scaler.apply(x, out=out),
        lambda out: x.take([1, 0], out=out),
        lambda out: qdp.concat([x], out=out),
        lambda out: x.to(device, out=qdp.from_dlpack(out)),
        lambda out: qdp.from_dlpack(out).copy_from(x),
        lambda out: qdp.from_dlpack(out)[:1, :].reshape(2).copy_from([1, 2]),
    ]


def test_backward_refuses_states_that_were_overwritten(torch, torch_device):
    encoder = qdp.Encoder("amplitude", device=torch_device)
    out = torch.empty((1, 2), dtype=torch.complex64, device=torch_device)
    weights = torch.ones(2, device=torch_device, requires_grad=True)
    result = encoder.encode([[3.0, 4.0]], out=out)
    for target in (out, result):
        loss = (out.real * weights).sum()
        encoder.encode([[4.0, 3.0]], out=target)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


def test_every_write_bumps_the_version_and_no_read_does(torch, torch_device):
    out = torch.ones((2, 2), dtype=torch.float64, device=torch_device)
    qdp.Encoder("angle", device=torch_device).gram(qdp.from_dlpack(out), out)
    assert out._version == 0
    for write in writes(torch_device):
        before = out._version
        result = write(out)
        assert out._version == before + 1
        result.copy_from(result.to(torch_device))
        assert out._version == before + 2


def test_an_inference_tensor_can_be_written(torch, torch_device):
    with torch.inference_mode():
        out = torch.zeros((2, 2), dtype=torch.float64, device=torch_device)
        writes(torch_device)[0](out)
    for write in writes(torch_device):
        write(out).wait()
    assert out[0].tolist() == [1, 2]
