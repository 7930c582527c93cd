"""A dense copy of a layer's weights, which hands every write back to the layer."""

import dataclasses
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map

from sparse_gpu._core import InputError
from sparse_gpu._core.tracing import untraced
from sparse_gpu.torch.loans import Loan, Loans, is_sealed, seal, unseal

_SET_DATA = Tensor.data.__set__
# These write to their first argument, and leave its version as it was.
_UNCOUNTED = Tensor.apply_, Tensor.map_, Tensor.map2_
_EXPORTS = Tensor.__dlpack__, Tensor.__cuda_array_interface__.__get__
# The functions of these modules may go on writing after they return.
_ASYNCHRONOUS = "torch.distributed", "torch._ops"


@dataclasses.dataclass
class Link:
    """The whole copy, and what takes that after a write."""

    whole: Tensor
    loan: Loan


class Weight(Tensor):
    """Its views are Weights too. What is computed, copied or pickled from it is a plain tensor."""

    _link: Link
    # Whether it is the layer's `weight` itself, which takes a copy of any other memory it is given.
    _is_root = False
    _is_param = False

    @staticmethod
    def wrap(view: Tensor, link: Link) -> "Weight":
        if view.requires_grad:  # It must keep its place in autograd's graph.
            result = view
            result.__class__ = Weight
        else:
            # Inference mode would leave it no version to show a write.
            with torch.inference_mode(False):
                result = view.new_empty(0).as_subclass(Weight)
                place = view.untyped_storage(), *_place(view)
                with torch._C.DisableTorchFunctionSubclass():
                    Tensor.set_(result, *place)
        result._link, result._is_root = link, view is link.whole and not link.loan.is_state
        return result

    @classmethod
    @untraced
    def __torch_function__(
        cls, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        weights = [it for it in tree_leaves((args, kwargs)) if isinstance(it, Weight)]
        with torch._C.DisableTorchFunctionSubclass():
            if func == _SET_DATA and isinstance(args[0], Weight) and args[0]._is_root:
                func = _overwrite
            if func == Tensor.record_stream:  # PyTorch ignores it for sealed memory.
                unseal(args[0])
            before = [(it._version, is_sealed(it._link.whole)) for it in weights]
            result = func(*args, **(kwargs or {}))
            if func in _EXPORTS and not (kwargs or {}).get("copy"):
                raise InputError(
                    "a write to the exported memory would not reach the layer; export a clone of "
                    "its weight"
                )
            for weight, (version, was_sealed) in zip(weights, before, strict=True):
                if weight._version != version or (func in _UNCOUNTED and weight is args[0]):
                    weight._hand_back()
                    if was_sealed and not _is_asynchronous(func):
                        seal(weight._link.whole)
            if isinstance(result, np.ndarray):
                result.flags.writeable = result.flags.owndata
            if isinstance(result, Tensor | tuple | list) and not isinstance(result, torch.Size):
                return tree_map(lambda it: _follow(it, weights), result)
            return result

    def is_of_another(self, loans: Loans) -> bool:
        """Whether it is the `weight` of a layer whose copies are not these."""
        return self._is_root and self._link.loan.lender is not loans

    def move_into(self, parameter: nn.Parameter) -> None:
        """Makes a parameter this copy, so that whoever has it writes to the layer."""
        parameter.requires_grad_(False)
        if parameter.is_meta == self.is_meta:
            parameter.data = self._plain()
            parameter.__class__ = Weight
            vars(parameter).update(vars(self), _is_param=True)

    def _hand_back(self) -> None:
        whole = self._link.whole
        # `set_`, `t_` and their like change which memory it stands for.
        if self._is_root and self.shape != whole.shape:
            whole = self.detach()
        elif self._is_root and not (_shares(self, whole) and _place(self) == _place(whole)):
            with torch.no_grad():
                Tensor.set_(self, whole.copy_(self.clone()))
        if _shares(self, whole):
            self._link.loan.hand_back(whole)

    def set_(self, *args: Any, **kwargs: Any) -> Any:
        """PyTorch's does not call `__torch_function__`."""
        return self.__torch_function__(Tensor.set_, (Weight,), (self, *args), kwargs)

    def _use_count(self) -> int:
        """torch.utils.swap_tensors asks this before it changes anything, and tells nothing else."""
        raise InputError("the layer's weight cannot be swapped; assign to it, or use copy_")

    def __setattr__(self, name: str, value: Any) -> None:
        # nn.Parameter marks a subclass so.
        if name == "_is_param" and self._link.loan.is_state:
            self._link.loan.give_away(self._link.whole)
            del self._link, self._is_root
            name, value = "__class__", nn.Parameter
        super().__setattr__(name, value)

    def _plain(self) -> Tensor:
        with torch._C.DisableTorchFunctionSubclass():
            plain = self.detach()
            return nn.Parameter(plain, self.requires_grad) if self._is_param else plain

    def __reduce_ex__(self, protocol: Any) -> Any:
        # Saving takes a pointer to the memory, which would break its seal.
        return self.__deepcopy__({}).__reduce_ex__(protocol)

    def __deepcopy__(self, memo: dict[int, Any]) -> Tensor:
        plain = self._plain()
        return plain.__deepcopy__({}) if self._is_param else plain.clone()

    def __format__(self, spec: str) -> str:
        return format(self._plain(), spec)

    def __repr__(self) -> str:
        return repr(self._plain())


class _Refusal:
    """It stands in for the loan of a copy that must not change."""

    is_state, lender = False, None

    def __init__(self, message: str) -> None:
        self._message = message

    def hand_back(self, dense: Tensor) -> None:
        raise InputError(self._message)


@untraced
def lend_read_only(dense: Tensor, message: str) -> Tensor:
    """A write to the result raises an error with that message."""
    return Weight.wrap(dense, Link(dense, cast(Loan, _Refusal(message))))


def _overwrite(weight: Weight, data: Tensor) -> None:
    """`weight.data = data`"""
    with torch.no_grad():
        Tensor.set_(weight, data.detach().to(weight))


def _is_asynchronous(function: Any) -> bool:
    return str(getattr(function, "__module__", "")).startswith(_ASYNCHRONOUS)


def _place(view: Tensor) -> tuple[int, tuple[int, ...], tuple[int, ...]]:
    return view.storage_offset(), view.shape, view.stride()


def _shares(left: Tensor, right: Tensor) -> bool:
    return left.layout == torch.strided and left.untyped_storage() is right.untyped_storage()


def _follow(result: Any, weights: list[Weight]) -> Any:
    if type(result) is Tensor:
        for weight in weights:
            if _shares(result, weight._link.whole):
                return Weight.wrap(result, weight._link)
    return result
