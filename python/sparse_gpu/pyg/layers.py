"""An accelerated layer: a subclass of its own class, whose `forward` tries ours before PyG's."""

import functools
import traceback
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch_geometric import nn
from torch_geometric.nn import MessagePassing

from sparse_gpu import Error
from sparse_gpu._core import tracing
from sparse_gpu.pyg import attentions, convolutions
from sparse_gpu.pyg.conditions import Declined, find_override, require_ordinary

# Each takes the layer, and then the arguments of its `forward`.
_FORWARDS: dict[type, Callable[..., Tensor]] = {
    nn.APPNP: convolutions.appnp,
    nn.GATConv: attentions.gat,
    nn.GATv2Conv: attentions.gatv2,
    nn.GCNConv: convolutions.gcn,
    nn.GINConv: convolutions.gin,
    nn.GraphConv: convolutions.graph_conv,
    nn.SAGEConv: convolutions.sage,
    nn.TransformerConv: attentions.transformer,
}


class FallbackWarning(RuntimeWarning):
    """PyG runs a layer, or one call of it, as it did before `accelerate`."""


class _Record:
    """A layer's name in messages, and why PyG ran its last call."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.reason: str | None = None


class Accelerated:
    """The first base of each accelerated class. The second is the layer's own."""

    _sparse_gpu: _Record
    _sparse_gpu_original: type

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        """No module holds the accelerated class, so a pickle names the original."""
        return allocate, (self._sparse_gpu_original,), self.__getstate__()


def allocate(original: Any) -> object:
    """Pickles call this by name."""
    return object.__new__(_derive(original))


def find_obstacle(layer: MessagePassing) -> str | None:
    """Why no call of this layer can be ours."""
    kind = layer._sparse_gpu_original if isinstance(layer, Accelerated) else type(layer)
    if (base := _find_base(kind)) is None:
        return "this kind of layer has no accelerated form"
    if "forward" in vars(layer):
        return "its forward has been replaced"
    if not isinstance(layer, Accelerated) and torch.nn.utils.parametrize.is_parametrized(layer):
        return "it is parametrized"
    name = find_override(kind, base)
    return name and f"its class overrides {base.__name__}.{name}"


def make_label(name: str, layer: MessagePassing) -> str:
    return f"{name} ({type(layer).__name__})" if name else type(layer).__name__


def adopt(layer: MessagePassing, label: str) -> None:
    if not isinstance(layer, Accelerated):
        original: Any = type(layer)
        layer.__class__ = _derive(original)
    layer._sparse_gpu = _Record(label)


def release(layer: Any) -> None:
    if torch.nn.utils.parametrize.is_parametrized(layer):
        # PyTorch has derived one more class, which holds the parametrized attributes.
        type(layer).__bases__ = (layer._sparse_gpu_original,)
    else:
        layer.__class__ = layer._sparse_gpu_original
    del layer._sparse_gpu


def explain(layer: MessagePassing) -> str | None:
    if reason := find_obstacle(layer):
        return reason
    if not isinstance(layer, Accelerated):
        return "accelerate has not been called on it"
    return layer._sparse_gpu.reason


def describe_fallback(label: str, reason: str) -> str:
    return f"PyG runs {label}: {reason}"


def _find_base(kind: type) -> type | None:
    return next((it for it in kind.__mro__ if it in _FORWARDS), None)


@tracing.untraced
def _find_label(layer: Any) -> str:
    """The layer may have moved since `accelerate`, as it does in `to_hetero`."""
    labels: list[str] = [layer._sparse_gpu.label]
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code is torch.nn.Module._call_impl.__code__:
            members = frame.f_locals["self"].named_modules()
            labels += (make_label(name, it) for name, it in members if it is layer)
    return max(labels, key=len)


def _warn(label: str, reason: str) -> None:
    warnings.warn(describe_fallback(label, reason), FallbackWarning, stacklevel=1)


# torch.compile then calls it while it traces, where a warning would break the graph.
torch.compiler.assume_constant_result(_warn)


def _attempt(
    ours: Callable[..., Any], layer: Any, arguments: tuple[Any, ...], options: dict[str, Any]
) -> tuple[Any, str | None]:
    """Our result, or else the reason why there is none."""
    if not torch.compiler.is_dynamo_compiling() and tracing.tracer.is_traced():
        # torch.compile has given up on this call, and would compile each of its helpers apart.
        return tracing.tracer.hide(_attempt)(ours, layer, arguments, options)
    try:
        require_ordinary(layer)
        return ours(layer, *arguments, **options), None
    except Declined as declined:
        return None, declined.args[0]


@functools.cache
def _derive(original: Any) -> type:
    ours, theirs = _FORWARDS[_find_base(original) or original], original.forward

    def run(layer: Any, *arguments: Any, **options: Any) -> Any:
        record = layer._sparse_gpu
        result, reason = _attempt(ours, layer, arguments, options)
        if reason is None:
            record.reason = None
            return result
        if torch.compiler.is_dynamo_compiling():
            _warn(record.label, reason)
        elif reason != record.reason:
            _warn(_find_label(layer), reason)
        record.reason = reason
        return theirs(layer, *arguments, **options)

    @functools.wraps(theirs)
    def forward(layer: Any, *arguments: Any, **options: Any) -> Any:
        if torch.compiler.is_dynamo_compiling():
            return run(layer, *arguments, **options)
        try:
            return run(layer, *arguments, **options)
        except Error as error:
            error.args = (f"{_find_label(layer)}: {error}",)
            raise
        except Exception as error:
            error.add_note(f"in the layer {_find_label(layer)}")
            raise

    def __init__(layer: Any, *arguments: Any, **options: Any) -> None:
        original.__init__(layer, *arguments, **options)
        layer._sparse_gpu = _Record(original.__name__)

    # PyG finds the code that it has generated for a class by its module and name.
    members = {"__module__": original.__module__, "_sparse_gpu_original": original}
    methods = {"forward": forward, "__init__": __init__}
    return type(original.__name__, (Accelerated, original), members | methods)
