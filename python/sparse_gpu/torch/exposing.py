"""Showing a matrix or packed weights to PyTorch's tracers. Only they load this slow import."""

import contextlib
import operator

import torch
from torch import Tensor
from torch._dynamo.comptime import comptime
from torch._dynamo.exc import RestartAnalysis
from torch._dynamo.variables.builtin import BUILTIN_TO_TENSOR_RFN_MAP
from torch._subclasses.fake_tensor import is_fake
from torch.fx.experimental.proxy_tensor import get_proxy_mode, get_proxy_slot

from sparse_gpu._core import InputError, Packed, State, tracing
from sparse_gpu._core.elements import is_integral
from sparse_gpu._core.sources import OUTDATED, OfMatrix, Source
from sparse_gpu._core.state import Values
from sparse_gpu.libraries.pytorch import NUMPY_TYPES, PYTORCH, name_place
from sparse_gpu.torch import following, graphs
from sparse_gpu.torch.unseen import outside_the_graph


def _expose(operand: Source | Packed) -> State | tuple[Tensor, torch.dtype]:
    if isinstance(operand, Packed):
        if operand.tensor_and_type is None:
            with outside_the_graph():
                operand.tensor_and_type = (
                    PYTORCH.view(operand.bytes),
                    getattr(torch, operand.dtype.name),
                )
        return operand.tensor_and_type

    with outside_the_graph() if tracing.tracer.is_recorded() else contextlib.nullcontext():
        state = operand.now()
        pattern, values = state.pattern, state.values
    if pattern.tensors is None:
        with outside_the_graph():
            root = pattern.descriptor
            pattern.tensors = graphs.describe(
                root, PYTORCH.view(root.outer), PYTORCH.view(root.inner)
            )
    if state.anchor is None and state.origin and any(isinstance(it, Tensor) for it in state.origin):
        with outside_the_graph():
            matrix, *arrays = state.origin
            # Tracers cannot take a view of a sparse tensor.
            arrays = [it.detach() for it in arrays] if isinstance(matrix, Tensor) else arrays
            pairs = zip(arrays, pattern.tensors[1:], strict=True)
            present = [it if isinstance(it, Tensor) else copy for it, copy in pairs]
            state.anchor = following.make_token(matrix), *present
    if isinstance(values.given, Tensor):
        values.tensor = values.given
    elif not values.is_ones and (
        values.tensor is None or (values.is_borrowed and values.array is None)
    ):
        with outside_the_graph():
            if values.array is None and is_integral(values.dtype):
                place = name_place(pattern.descriptor.device)
                values.tensor = torch.as_tensor(values.flatten(values.dtype), device=place)
            else:
                values.tensor = PYTORCH.view(state.describe().values)
    return state


expose = torch.compiler.disable(_expose)


def sketch_values(data: Tensor) -> Values:
    """Values that a graph computes. The product that takes them checks them."""
    return Values(PYTORCH, NUMPY_TYPES[data.dtype], tuple(data.shape[:-1]), data, data, tensor=data)


def attach(state: State, source: Source) -> State:
    """The state for a graph without guards, which reads the tensors behind it on every call."""
    # torch.compile has guards. It reads `is_exporting()` as true.
    if tracing.tracer.is_traced() and not torch.compiler._is_exporting_flag:
        return state
    values, checked, leader = state.values, None, source.leader
    tensor = None if values.is_ones else _stand_in(values.tensor)
    if leader is not None and (first := leader.exposed).anchor is not None:
        if first.pattern is not state.pattern:
            raise InputError(OUTDATED)
        token, outer, inner = first.anchor
        matrix = None if tracing.tracer.is_traced() else _find_input(first.origin[0])
        header, *copies = state.pattern.tensors
        present = _stand_in(outer), _stand_in(inner)
        checked = following.check_indices(token, matrix, header, *copies, *present), *copies
        if isinstance(source, OfMatrix):
            tensor = following.read_values(token, matrix, tensor)
    if tensor is not values.tensor:
        data = None if values.data is None else tensor
        values = Values(values.library, values.dtype, values.batch, data, tensor, tensor=tensor)
    return State(state.pattern, state.flipped, values, checked)


def _find_input(tensor: Tensor | None) -> Tensor | None:
    """What the tracer has for a tensor, if that is one of its module's or its arguments."""
    if tensor is None:
        return None
    if torch._C._is_tracing():
        try:
            torch._C._get_value_trace(tensor)
        except RuntimeError:  # A sparse tensor cannot be a constant.
            return None
        return tensor
    mode, proxies = torch._guards.active_fake_mode(), get_proxy_mode()
    fake = mode and proxies and mode.fake_tensor_converter._get_memo(tensor)
    return fake if fake is not None and get_proxy_slot(fake, proxies.tracer, None) else None


def _stand_in(tensor: Tensor) -> Tensor:
    """torch.export swaps a module's tensors for fakes, and would freeze those that a Matrix has."""
    if (
        tracing.tracer.is_traced()
        or is_fake(tensor)
        or (mode := torch._guards.active_fake_mode()) is None
    ):
        return tensor
    if (found := _find_input(tensor)) is not None:
        return found
    # It may be a view of one, or its `data`.
    for whole in list(mode.fake_tensor_converter.meta_converter.describer.lookup_tensor):
        if _is_part(tensor, whole) and (found := _find_input(whole)) is not None:
            found = found if tensor.requires_grad else found.detach()
            return found.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())
    return tensor


def _is_part(part: Tensor, whole: Tensor) -> bool:
    return (
        whole.layout == torch.strided
        and whole.untyped_storage() is part.untyped_storage()
        and whole.dtype == part.dtype
        and 0 <= part.storage_offset() - whole.storage_offset() < whole.numel()
    )


def is_reflected_product(function: object) -> bool:
    """Whether torch.compile calls `function(tensor, other)` for `other @ tensor`."""
    comptime(_name_reflected_product)
    return function is Tensor.__rmatmul__


def _name_reflected_product(_: object) -> None:
    """PyTorch 2.11 lacks this entry, and so gives `other @ tensor` as `tensor @ other`."""
    if operator.matmul not in BUILTIN_TO_TENSOR_RFN_MAP:
        BUILTIN_TO_TENSOR_RFN_MAP[operator.matmul] = Tensor.__rmatmul__
        raise RestartAnalysis(restart_reason="sparse_gpu has named the reflected `@`")
