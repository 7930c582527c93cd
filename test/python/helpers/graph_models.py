"""Runs a PyG model with and without `accelerate`, and compares the two."""

import copy
import math
import warnings
from unittest import mock

import torch

from sparse_gpu import pyg
from sparse_gpu.pyg import passing

NODES, FEWER, EDGES, WIDTH = 23, 14, 90, 8


def make_edges(place, sources=NODES, targets=NODES, count=EDGES):
    """Unsorted, with a repeat and two loops. The last nodes have no edges."""
    index = torch.stack([torch.randint(it - 2, (count,)) for it in (sources, targets)])
    index[0] += index[0] == index[1]
    index[:, 5], index[:, 20], index[:, 40] = index[:, 7], 1, 3
    return index.to(place)


def make_features(place, nodes=NODES, width=WIDTH):
    return torch.randn(nodes, width).to(place).requires_grad_()


def randomize(model, place):
    """PyG starts biases at zero, where a missing one would not show."""
    with torch.no_grad():
        for parameter in model.parameters():
            if not torch.nn.parameter.is_lazy(parameter):
                parameter.uniform_(-0.6, 0.6)
    return model.to(place)


def differentiate(model, *arguments, autocast=None, **options):
    """The result, and the gradients of the inputs and parameters."""
    given = list(_flatten([arguments, options]))
    torch.manual_seed(1)
    with torch.autocast(given[0].device.type, autocast, enabled=autocast is not None):
        results = list(_flatten(model(*arguments, **options)))
    found = [it.detach().clone() for it in results]
    loss = sum(
        (it * torch.arange(it.numel(), device=it.device).view_as(it).cos()).sum()
        for it in results
        if it.requires_grad
    )
    leaves = [it for it in (*given, *model.parameters()) if it.requires_grad]
    return [*found, *torch.autograd.grad(loss, leaves, allow_unused=True)]


def assert_close(ours, theirs, tolerance=2e-5):
    """A gradient that cancels out, like that of a key's bias, is measured against 1."""
    for position, (found, expected) in enumerate(zip(ours, theirs, strict=True)):
        assert (found is None) == (expected is None), position
        if expected is not None:
            scale = max(1.0, float(expected.detach().abs().max())) if expected.numel() else 1.0
            torch.testing.assert_close(
                found, expected, rtol=0, atol=tolerance * scale, msg=f"{position}: {{}}".format
            )


def assert_same(model, *arguments, fast=None, tolerance=2e-5, **options):
    """That our products give PyG's results and gradients. Returns the accelerated copy."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", pyg.FallbackWarning)
        fast = pyg.accelerate(copy.deepcopy(model)) if fast is None else fast
        # A layer may read a new graph where it is, and converts one that keeps coming.
        with (
            mock.patch.object(passing, "USES_BEFORE_CONVERSION", math.inf),
            mock.patch.object(passing, "_count_use", wraps=passing._count_use) as spy,
        ):
            ours = [differentiate(fast, *arguments, **options)]
        if spy.called:
            with mock.patch.object(passing, "USES_BEFORE_CONVERSION", 0):
                ours.append(differentiate(fast, *arguments, **options))
    assert set(pyg.report(fast).values()) == {None}
    theirs = differentiate(model, *arguments, **options)
    for it in ours:
        assert_close(it, theirs, tolerance)
    return fast


def _flatten(value):
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, (dict, list, tuple)):
        for it in value.values() if isinstance(value, dict) else value:
            yield from _flatten(it)
