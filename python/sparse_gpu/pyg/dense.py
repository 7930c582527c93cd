"""A layer's linear maps, with as few passes over the features as autograd allows."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear
from torch.nn.parameter import UninitializedParameter
from torch_geometric.nn import Linear

from sparse_gpu import InputError
from sparse_gpu.pyg.conditions import Declined, is_plain, is_watched

# A weight and a bias.
Map = tuple[Tensor, Tensor | None]

# With fewer elements than this, a pass takes less time than an autograd.Function.
LARGE = 2**22


def read_map(module: Any, x: Tensor) -> Map:
    """The parameters with which a Linear would map `x`. A lazy one gets them now."""
    if type(module) is not Linear:
        raise Declined("one of its linear maps has been replaced")
    weight = module.weight
    if type(weight) is UninitializedParameter and not torch.compiler.is_dynamo_compiling():
        module.initialize_parameters(module, (x,))
        weight = module.weight
    if is_watched(module) or not is_plain(weight):
        raise Declined("one of its linear maps has a hook, or is not a plain matrix")
    if weight.shape[1] != x.shape[1]:
        raise InputError(f"it takes {weight.shape[1]} features, but was given {x.shape[1]}")
    return weight, module.bias


def lowered_type(tensor: Tensor) -> torch.dtype:
    """The type in which autocast would multiply the tensor."""
    place = "cuda" if tensor.is_cuda else "cpu"
    if not torch.is_autocast_enabled(place) or tensor.dtype == torch.float64:
        return tensor.dtype
    return torch.get_autocast_dtype(place)


def lower(tensor: Tensor) -> Tensor:
    dtype = lowered_type(tensor)
    return tensor if dtype == tensor.dtype else tensor.to(dtype)


def project(x: Tensor, maps: Sequence[Map], *, keeps: bool = False) -> Sequence[Tensor]:
    """Each map of `x`, which is lowered. With `keeps`, also `x` itself for one sparse product."""
    if (
        not torch.compiler.is_dynamo_compiling()
        and x.numel() >= LARGE
        and len(maps) + keeps > 1
        and x.requires_grad
        and torch.is_grad_enabled()
    ):
        parameters = [it if it is None else lower(it) for pair in maps for it in pair]
        return _Projections.apply(x, keeps, *parameters)
    results = [linear(x, weight, bias) for weight, bias in maps]
    return [*results, x] if keeps else results


class _Projections(torch.autograd.Function):
    """Adds up the gradients of `x` within the products that compute them."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, keeps: bool, *parameters: Any) -> tuple[Tensor, ...]:
        weights, biases = parameters[::2], parameters[1::2]
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(x, *weights)
        results = tuple(linear(x, *pair) for pair in zip(weights, biases, strict=True))
        return (*results, x) if keeps else results

    @staticmethod
    def backward(ctx: Any, *grads: Tensor | None) -> tuple[Tensor | None, ...]:
        (x, *weights), needs = ctx.saved_tensors, ctx.needs_input_grad[2:]
        # The sparse product made this gradient, and nothing else holds it.
        total = grads[-1] if len(grads) > len(weights) else None
        add = torch.addmm if torch.is_grad_enabled() else Tensor.addmm_
        found: list[Tensor | None] = []
        for at, (weight, grad) in enumerate(zip(weights, grads, strict=False)):
            if grad is None:
                found += None, None
                continue
            # This pass may have an autocast of its own, which ignores `addmm_`.
            total = (grad @ weight).to(x.dtype) if total is None else add(total, grad, weight)
            found.append(grad.T @ x if needs[2 * at] else None)
            found.append(grad.sum(0) if needs[2 * at + 1] else None)
        return total, None, *found
