"""What must hold for a call to give PyG's result without running PyG's code."""

from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.nn.modules import module as every_module
from torch_geometric.nn import MessagePassing, aggr

from sparse_gpu._core import tracing

_REDUCTIONS = {
    aggr.SumAggregation: "sum",
    aggr.MeanAggregation: "mean",
    aggr.MaxAggregation: "max",
    aggr.MinAggregation: "min",
}
_FLOATS = (torch.float32, torch.bfloat16, torch.float16, torch.float64)
# What `forward` calls. PyG generates the last two for each class.
_STEPS = ("message", "aggregate", "update", "message_and_aggregate", "edge_update")
_GENERATED = ("propagate", "edge_updater")
_HARMLESS = ("__init__", "__repr__", "extra_repr", "reset_parameters", "collect", "edge_collect")


class Declined(Exception):
    """PyG must run this call, for the reason given. It is raised before any work."""


def find_override(kind: type, base: type) -> str | None:
    """A method of `base` that its subclass replaces, and that may change what it computes."""
    for between in kind.__mro__:
        if between in base.__mro__:
            continue
        for name, member in vars(between).items():
            if name in _HARMLESS or name.startswith(("_orig_", "_jinja_")):
                continue
            if name in _GENERATED and _is_generated(member, name):
                continue
            if callable(getattr(base, name, None)):
                return name
    return None


def _is_generated(method: Any, name: str) -> bool:
    """Whether it is the plain form of `propagate` or `edge_updater`, or PyG's rewriting of that."""
    module = getattr(method, "__module__", None) or ""
    return module == MessagePassing.__module__ or module.endswith(f"_{name}")


def require_ordinary(layer: Any) -> None:
    """That nothing watches or replaces the steps within the layer's `forward`."""
    if (
        layer._propagate_forward_pre_hooks
        or layer._propagate_forward_hooks
        or layer._message_forward_pre_hooks
        or layer._message_forward_hooks
        or layer._aggregate_forward_pre_hooks
        or layer._aggregate_forward_hooks
        or layer._message_and_aggregate_forward_pre_hooks
        or layer._message_and_aggregate_forward_hooks
        or layer._edge_update_forward_pre_hooks
        or layer._edge_update_forward_hooks
    ):
        raise Declined("it has a hook on a step of message passing")
    if layer._explain:
        raise Declined("it is being explained")
    own = layer.__dict__
    for name in _STEPS:
        if name in own:
            raise Declined(f"its {name} has been replaced")
    for name in _GENERATED:
        if name in own and not _is_generated(own[name], name):
            raise Declined(f"its {name} has been replaced")
    if layer.node_dim != -2 and layer.node_dim != 0:
        raise Declined("its nodes are not along the first dimension")
    _require_ordinary_modes()


def _require_ordinary_modes() -> None:
    if (
        every_module._global_forward_hooks
        or every_module._global_forward_pre_hooks
        or every_module._global_backward_hooks
        or every_module._global_backward_pre_hooks
    ):
        raise Declined("there is a hook on all modules")
    if torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0:
        raise Declined("torch.func or forward mode is on")
    # A trace or a capture would keep the graph that it first saw.
    if torch.compiler.is_dynamo_compiling():
        if torch.compiler._is_exporting_flag:
            raise Declined("it is being traced or exported")
    elif tracing.tracer.is_recorded():
        raise Declined("it is being traced or exported")
    elif torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
        raise Declined("a CUDA graph is being captured")


def may_be_repeated() -> bool:
    """Whether a checkpoint may run this call again, which must then save the same tensors."""
    return torch._C._autograd._top_saved_tensors_default_hooks(False) is not None


def is_watched(module: Any) -> bool:
    """Whether a call of it would do more than its class's `forward`."""
    return bool(
        module._forward_pre_hooks
        or module._forward_hooks
        or module._backward_pre_hooks
        or module._backward_hooks
        or "forward" in module.__dict__
    )


def find_reduction(layer: Any) -> str:
    module = layer.aggr_module
    if type(module) not in _REDUCTIONS:
        raise Declined("its aggregation is not a sum, a mean, a maximum or a minimum")
    if is_watched(module):
        raise Declined("its aggregation has a hook")
    return _REDUCTIONS[type(module)]


def is_plain(value: object) -> bool:
    return type(value) is Tensor or type(value) is torch.nn.Parameter


def require_features(x: Any) -> None:
    if not (is_plain(x) and x.layout == torch.strided and x.dim() == 2 and x.dtype in _FLOATS):
        raise Declined("the features are not a dense matrix of floats")
    if not (x.is_cuda or x.is_cpu):
        raise Declined("the features are neither on a CUDA GPU nor on the CPU")


def require_weights(weights: Any, edge_index: Tensor, x: Tensor) -> None:
    if not (is_plain(weights) and weights.shape == edge_index.shape[1:]):
        raise Declined("edge_weight is not a vector with a number for each edge")
    if weights.dtype not in _FLOATS or (weights.dtype == torch.float64 != x.dtype):
        raise Declined("the type of edge_weight does not suit that of the features")
