"""A small list of edges, and what graph layers compute on it, by PyTorch's scatters."""

import numpy as np

# Targets, and sources. The last two of each have no edge.
SHAPE = 9, 7


def make_edges(pytorch, count=40, shape=SHAPE, seed=0):
    """They are unsorted, and some are repeated."""
    rng = np.random.default_rng(seed)
    ids = np.stack([rng.integers(0, it - 2, count) for it in shape[::-1]])
    return pytorch.torch.from_numpy(ids).to(pytorch.place)


def make_numbers(pytorch, *shapes, dtype="float64"):
    """Leaves that require a gradient."""
    torch, rng = pytorch.torch, np.random.default_rng(1)
    arrays = (torch.from_numpy(rng.standard_normal(it)) for it in shapes)
    return [it.to(pytorch.place, getattr(torch, dtype)).requires_grad_() for it in arrays]


def aggregate(edges, rows, x, values=None, reduce="sum"):
    terms = x[edges[0]] if values is None else x[edges[0]] * values[:, None]
    name = {"max": "amax", "min": "amin"}.get(reduce, reduce)
    places = edges[1, :, None].expand(terms.shape)
    return x.new_zeros(rows, x.shape[1]).scatter_reduce(0, places, terms, name, include_self=False)


def take_softmax(edges, rows, scores):
    powers = (scores - scores.detach().max()).exp()
    totals = powers.new_zeros(*powers.shape[:-1], rows).index_add(-1, edges[1], powers)
    return powers / totals[..., edges[1]]


def attend(edges, q, k, v, weights=None, bias=0, *, score="dot", negative_slope=0.2, kept=1):
    """`kept` multiplies each entry's weight."""

    def leak(x):
        return x.where(x > 0, x * negative_slope)

    target, source = q[..., edges[1], :], k[..., edges[0], :]
    if score == "dot":
        scores = (target * source).sum(-1) / q.shape[-1] ** 0.5 + bias
    elif score == "gat":
        scores = leak((target + source)[..., 0] + bias)
    else:
        scores = (weights[..., None, :] * leak(target + source)).sum(-1) + bias
    rows = q.shape[-2]
    terms = (take_softmax(edges, rows, scores) * kept)[..., None] * v[..., edges[0], :]
    return terms.new_zeros(*terms.shape[:-2], rows, v.shape[-1]).index_add(-2, edges[1], terms)


def compare(torch, ours, exact, *inputs):
    """Compares two functions and their gradients, the second in f64. Gives those of the first."""
    wide = [it.detach().double().requires_grad_() for it in inputs]
    result, expected = ours(*inputs), exact(*wide)
    grad = torch.arange(result.numel(), device=result.device).view(result.shape) % 5 - 2
    found = result, *torch.autograd.grad(result, inputs, grad.to(result.dtype))
    wanted = expected, *torch.autograd.grad(expected, wide, grad.double())
    unit = max(torch.finfo(it.dtype).eps for it in found)
    for actual, reference in zip(found, wanted, strict=True):
        largest = reference.abs().max().item() if reference.numel() else 0
        bound = unit * (4 if unit > 1e-4 else 64) * max(largest, 1)
        torch.testing.assert_close(actual.double(), reference, rtol=0, atol=bound)
    return found
