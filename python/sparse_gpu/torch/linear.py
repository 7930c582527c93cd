"""A linear layer with 2:4 weights, which shows them as dense ones."""

import gc
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch._subclasses.fake_tensor import is_fake

from sparse_gpu._core import InputError, Packed, tracing
from sparse_gpu._core.packed import pack
from sparse_gpu._core.tracing import untraced
from sparse_gpu._ops.dot import LINEAR
from sparse_gpu._program.operation import run
from sparse_gpu.libraries.pytorch import PYTORCH, is_capturing
from sparse_gpu.torch import packed
from sparse_gpu.torch.loans import Loan, Loans, Recall
from sparse_gpu.torch.weight import Link, Weight


class TwoFourLinear(nn.Module):
    """Stands in for an `nn.Linear` in float16 or bfloat16, and keeps only its packed weights.

    They must be 2:4 along the inputs, unless `prune` is set, which holds for later ones too. New
    ones are written over the old, where a captured graph finds them. The state dict is that of
    `nn.Linear`. Only its input has a gradient.
    """

    packed: Tensor
    bias: Tensor | None

    def __init__(self, linear: nn.Linear, *, prune: bool = False) -> None:
        super().__init__()
        self.out_features, self.in_features = linear.weight.shape
        self._prune, self._dtype = prune, _check_type(linear.weight.dtype)
        # The handle over `packed`.
        self._handle: Packed | None = None
        self._loans = Loans()
        self.register_buffer("packed", self._pack(linear.weight), persistent=False)
        self.register_buffer("bias", None if linear.bias is None else linear.bias.detach().clone())

    @property
    def weight(self) -> Tensor:
        """A dense copy. A write to it is packed into the layer."""
        return self._lend(is_state=False)

    @untraced
    def _lend(self, *, is_state: bool) -> Tensor:
        self._loans.settle()
        self._loans.lend_from(self.packed)

        def store(dense: Tensor) -> None:
            if loan.generation != self._loans.generation:
                raise InputError("the layer's weights have changed since this `weight` was taken")
            self._write(dense, "weight", loan)

        with torch.inference_mode(False):
            dense = self._unpack()
        loan = Loan(self._loans, dense, self._unpack, store, is_state=is_state)
        return Weight.wrap(dense, Link(dense, loan))

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "weight":
            self._refuse_tie(value)
            self._loans.settle()
            self._store(value, name)
            if type(value) is nn.Parameter:
                self._lend(is_state=False).move_into(value)
        else:
            super().__setattr__(name, value)

    def _refuse_tie(self, value: Any) -> None:
        is_foreign = isinstance(value, Weight) and value.is_of_another(self._loans)
        if is_foreign or (isinstance(value, nn.Parameter) and _is_registered(value)):
            raise InputError("a packed layer and another cannot share their weights; use copy_")

    def forward(self, x: Tensor) -> Tensor:
        self._loans.settle()
        rows = x if x.dim() == 2 else x.reshape(-1, x.shape[-1])
        if tracing.tracer.is_traced() or PYTORCH.records(x):
            y = packed.linear(self.packed, self._dtype, self._get_layout(), rows, self.bias, False)
        else:
            y = run(LINEAR, self._get_handle(), rows, self.bias, None)
        return y if x.dim() == 2 else y.view(*x.shape[:-1], self.out_features)

    def extra_repr(self) -> str:
        sizes = f"in_features={self.in_features}, out_features={self.out_features}"
        return f"{sizes}, bias={self.bias is not None}"

    def _get_layout(self) -> list[int]:
        return [self.out_features, self.in_features, 0, 0]

    def _get_packed(self) -> Tensor:
        data = self._buffers["packed"]
        if type(data) is Tensor or not is_fake(data) or (real := self._loans.packed()) is None:
            return data
        return real

    def _get_handle(self) -> Packed:
        handle, data = self._handle, self._get_packed()
        if handle is None or handle.address != data.data_ptr():
            handle = packed.borrow(data, self._dtype, self._get_layout(), keep=True)
            # The plans of a handle that a capture makes are in that graph's memory.
            self._handle = None if is_capturing(data) else handle
        return handle

    def _pack(self, dense: Tensor) -> Tensor:
        if dense.is_meta:
            return self._pack(torch.zeros_like(dense, device="cpu")).to("meta")
        return packed.to_bytes(pack(dense.detach(), prune=self._prune), dense)

    def _unpack(self) -> Tensor:
        if self.packed.is_meta:
            return self.packed.new_empty(self.out_features, self.in_features, dtype=self._dtype)
        return self._get_handle().unpack(PYTORCH)

    def _keep_weights(self) -> Recall:
        data, dtype, layout = self._get_packed().clone(), self._dtype, self._get_layout()
        return lambda: packed.borrow(data, dtype, layout, keep=True).unpack(PYTORCH)

    def _store(self, given: Any, what: str, *, assign: bool = False) -> None:
        """With `assign`, the layer takes the device and type of the weights."""
        shape = self.out_features, self.in_features
        if not isinstance(given, Tensor):
            raise InputError(f"{what} must be a tensor, not a {type(given).__name__}")
        if given.shape != shape:
            raise InputError(f"{what} is {tuple(given.shape)}, not {shape}")
        if given.is_meta and not (assign or self.packed.is_meta):
            raise InputError(f"{what} is on the meta device, and so has no values to pack")
        self._loans.will_change(self._unpack, self._keep_weights)
        if assign and (given.device, given.dtype) != (self.packed.device, self._dtype):
            dtype = _check_type(given.dtype)
            self.packed, self._dtype, self._handle = self._pack(given), dtype, None
            self._loans.lend_from(self.packed)
        elif not self.packed.is_meta:
            self._get_packed().copy_(self._pack(given.to(self.packed.device, self._dtype)))
        self._loans.generation += 1

    def _write(self, given: Any, what: str, writer: Loan | None = None) -> None:
        """As a write in place, which the other copies of `weight` show too."""
        followers = self._loans.find_followers(writer)
        self._store(given, what)
        if writer:
            writer.generation = self._loans.generation
        for loan, dense in followers:
            loan.catch_up(dense, self._unpack)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> "TwoFourLinear":
        dtype = _check_type(fn(self.packed.new_empty(0, dtype=self._dtype)).dtype)
        self._loans.settle()
        self._loans.will_change(self._unpack, self._keep_weights)
        if dtype != self._dtype and not self.packed.is_meta:
            self._store(self._unpack().to(dtype), "weight", assign=True)
        self._dtype, data, before = dtype, self.packed, dict(self._buffers)
        super()._apply(fn, recurse)
        for name, old in before.items():  # A graph may have them, as before `to_empty`.
            if (new := self._buffers[name]) is not old and _is_alike(new, old):
                old.data.copy_(new)
                self._buffers[name] = old
        if self.packed.dtype != data.dtype:  # `type` casts even integers.
            self.packed = data.to(self.packed.device)
        if self.packed is not data:
            self._handle = None
            self._loans.lend_from(self.packed)
        return self

    def __getstate__(self) -> dict[str, Any]:
        self._loans.settle()
        return {**super().__getstate__(), "_handle": None, "_loans": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({**state, "_loans": Loans()})

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        destination[f"{prefix}weight"] = self._lend(is_state=True)
        super()._save_to_state_dict(destination, prefix, keep_vars)
        if self.bias is not None and not keep_vars:
            bias = destination[f"{prefix}bias"]
            self._loans.biases[id(bias)] = bias

    def _load_from_state_dict(
        self, state: Any, prefix: str, metadata: Any, strict: bool, missing: list[str], *rest: Any
    ) -> None:
        self._loans.settle()
        if (given := state.pop(name := f"{prefix}weight", None)) is None:
            missing.append(name)
        elif metadata.get("assign_to_params_buffers", False):
            self._refuse_tie(given)
            self._store(given, name, assign=True)
            if _is_alike(state.get(f"{prefix}bias"), self.bias):
                # A graph gets the new bias with the weights, and a state dict keeps the old.
                for old in [*self._loans.biases.values()]:
                    old.data = old.clone()
                metadata = {**metadata, "assign_to_params_buffers": False}
        else:
            self._write(given, name)
        super()._load_from_state_dict(state, prefix, metadata, strict, missing, *rest)


def _check_type(dtype: torch.dtype) -> torch.dtype:
    if dtype not in (torch.float16, torch.bfloat16):
        raise InputError(f"the layer must be float16 or bfloat16, not {dtype}")
    return dtype


def _is_alike(new: Any, old: Any) -> bool:
    """Whether one tensor can be written over the other."""
    return (
        isinstance(new, Tensor)
        and isinstance(old, Tensor)
        and not (is_fake(new) or is_fake(old))
        and (new.shape, new.dtype, new.device) == (old.shape, old.dtype, old.device)
    )


def _is_registered(parameter: Tensor) -> bool:
    """Whether a module has it. Only the garbage collector knows that."""
    tables = [it for it in gc.get_referrers(parameter) if isinstance(it, dict)]
    return bool(tables) and any(
        (it if type(it) is dict else getattr(it, "__dict__", {})).get("_parameters") is table
        for it in gc.get_referrers(*tables)
        for table in tables
    )
