"""Dense attention in f64, and the check of a masked one against it."""

import math

import torch

import sparse_gpu

# Of a row's error, over its norm plus that of a usual row.
LIMITS = {torch.float64: 1e-11, torch.float32: 2e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}


def draw(place, rows, cols, dtype=torch.bfloat16, heads=(2, 2), batch=1, widths=(64, 64)):
    """q, k, v and the gradient of the result."""
    shapes = zip((0, 1, 1, 0), (rows, cols, cols, rows), (0, 0, 1, 1), strict=True)
    return [
        torch.randn(batch, heads[side], length, widths[wide], device=place).to(dtype)
        for side, length, wide in shapes
    ]


def distances(place, rows, cols):
    """How far each key is past each query."""
    return torch.arange(cols, device=place) - torch.arange(cols - rows, cols, device=place)[:, None]


def attend_densely(allowed, q, k, v, scale=None, softcap=None, alibi=None, factors=1):
    k, v = (it.repeat_interleave(q.shape[1] // k.shape[1], 1) for it in (k, v))
    scores = q @ k.mT * (q.shape[-1] ** -0.5 if scale is None else scale)
    if softcap:
        scores = (scores / softcap).tanh() * softcap
    if alibi is not None:
        scores = scores - alibi[:, None, None] * distances(q.device, *scores.shape[2:]).abs()
    has_keys = allowed.any(-1, keepdim=True)
    weights = scores.masked_fill(~allowed & has_keys, -math.inf).softmax(-1) * has_keys
    return (weights * factors) @ v


def differentiate(function, operands):
    """The result, and the gradients of q, k and v."""
    *inputs, grad = operands
    leaves = [it.detach().requires_grad_() for it in inputs]
    out = function(*leaves)
    return [out.detach(), *torch.autograd.grad(out, leaves, grad)]


def expect(allowed, operands, **options):
    wide = [it.double() for it in operands]
    return differentiate(lambda *it: attend_densely(allowed, *it, **options), wide)


def assert_close(found, exact, dtype):
    faults = []
    for name, ours, theirs in zip(("out", "dq", "dk", "dv"), found, exact, strict=False):
        assert (ours.shape, ours.dtype) == (theirs.shape, dtype), name
        norms = theirs.norm(dim=-1)
        errors = (ours - theirs).norm(dim=-1) / (norms + norms.square().mean().sqrt() + 1e-2)
        if len(wrong := (~(errors <= LIMITS[dtype])).nonzero()):
            faults.append(
                f"{name}: {len(wrong)} of {errors.numel()} rows from {wrong[0].tolist()} to "
                f"{wrong[-1].tolist()} are off by up to {errors.max():.2g}"
            )
    assert not faults, "; ".join(faults)


def check(mask, allowed, operands, **options):
    found = differentiate(lambda *it: sparse_gpu.attention(mask, *it, **options), operands)
    assert_close(found, expect(allowed, operands, **options), operands[0].dtype)
    return found
