"""What users call on a whole model."""

import warnings
from collections.abc import Iterator
from typing import TypeVar

from torch.nn import Module
from torch_geometric.nn import MessagePassing

from sparse_gpu import InputError
from sparse_gpu.pyg import layers
from sparse_gpu.pyg.layers import Accelerated, FallbackWarning

_Model = TypeVar("_Model", bound=Module)


def accelerate(model: _Model) -> _Model:
    """Changes the model's message-passing layers in place, and returns the model.

    A layer that stays as it is gives a FallbackWarning, and so does a later call that PyG runs.
    """
    found = list(_list_layers(model))
    if not found:
        message = f"{type(model).__name__} has no message-passing layer to accelerate"
        warnings.warn(message, FallbackWarning, stacklevel=2)
    for name, layer in found:
        label = layers.make_label(name, layer)
        if reason := layers.find_obstacle(layer):
            warnings.warn(layers.describe_fallback(label, reason), FallbackWarning, stacklevel=2)
        else:
            layers.adopt(layer, label)
    return model


def restore(model: _Model) -> _Model:
    """Undoes `accelerate` in place, and returns the model."""
    for _, layer in _list_layers(model):
        if isinstance(layer, Accelerated):
            layers.release(layer)
    return model


def report(model: Module) -> dict[str, str | None]:
    """For each message-passing layer by name, why PyG runs it or ran its last call, or None."""
    return {name: layers.explain(layer) for name, layer in _list_layers(model)}


def _list_layers(model: Module) -> Iterator[tuple[str, MessagePassing]]:
    if not isinstance(model, Module):
        raise InputError(f"expected a torch.nn.Module, not a {type(model).__name__}")
    return (it for it in model.named_modules() if isinstance(it[1], MessagePassing))
