"""A linear layer with 2:4 weights, for inference."""

from typing import Any

import torch
from torch import Tensor, nn

from sparse_gpu.errors import InputError
from sparse_gpu.launching import run
from sparse_gpu.libraries.pytorch import PYTORCH
from sparse_gpu.operand import SparseOperand
from sparse_gpu.packed import pack


def _linear(key: int, x: Tensor, bias: Tensor | None, outputs: int) -> Tensor:
    inputs = (x,) if bias is None else (x, bias)
    return run("linear", SparseOperand.find(key), *inputs)


def _refuse(grad: Tensor, inputs: int) -> Tensor:
    """An operator, since torch.compile traces a backward pass that may never run."""
    raise InputError("TwoFourLinear is for inference, and has no gradient")


def _save_width(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    ctx.width = inputs[1].shape[1]


_backward = torch.library.custom_op("sparse_gpu::linear_backward", _refuse, mutates_args=())
_backward.register_fake(lambda grad, inputs: grad.new_empty(grad.shape[0], inputs))
_operator = torch.library.custom_op("sparse_gpu::linear", _linear, mutates_args=())
_operator.register_fake(lambda key, x, bias, outputs: x.new_empty(x.shape[0], outputs))
_operator.register_autograd(
    lambda ctx, grad: (None, _backward(grad, ctx.width), None, None), setup_context=_save_width
)


class TwoFourLinear(nn.Module):
    """Stands in for an `nn.Linear` in float16 or bfloat16, and keeps only its packed weights.

    They must be 2:4 along the inputs, unless `prune` is set, which holds for loaded ones too. They
    stay on their device and in their type. The state dict is that of `nn.Linear`. A backward pass
    is an error.
    """

    bias: Tensor | None

    def __init__(self, linear: nn.Linear, *, prune: bool = False) -> None:
        super().__init__()
        if linear.weight.dtype not in (torch.float16, torch.bfloat16):
            raise InputError(f"the layer must be float16 or bfloat16, not {linear.weight.dtype}")
        self.out_features, self.in_features = linear.weight.shape
        self._prune = prune
        self.packed = pack(linear.weight.detach(), prune=prune)
        self.register_buffer("bias", None if linear.bias is None else linear.bias.detach().clone())

    @property
    def weight(self) -> Tensor:
        """A dense copy."""
        return self.packed.unpack(PYTORCH)

    def forward(self, x: Tensor) -> Tensor:
        recorded = torch.compiler.is_compiling() or PYTORCH.records(x)
        multiply = _operator if recorded else _linear
        if x.dim() == 2:
            return multiply(self.packed.key, x, self.bias, self.out_features)
        y = multiply(self.packed.key, x.reshape(-1, x.shape[-1]), self.bias, self.out_features)
        return y.view(*x.shape[:-1], self.out_features)

    def extra_repr(self) -> str:
        sizes = f"in_features={self.in_features}, out_features={self.out_features}"
        return f"{sizes}, bias={self.bias is not None}"

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        destination[f"{prefix}weight"] = self.weight
        super()._save_to_state_dict(destination, prefix, keep_vars)

    def _load_from_state_dict(
        self, state: Any, prefix: str, metadata: Any, strict: bool, missing: list[str], *rest: Any
    ) -> None:
        if (given := state.pop(f"{prefix}weight", None)) is None:
            missing.append(f"{prefix}weight")
        elif given.shape != self.packed.shape:
            raise InputError(f"{prefix}weight is {tuple(given.shape)}, not {self.packed.shape}")
        else:
            old = self.packed
            dense = PYTORCH.empty(old.shape, old.dtype, old.device).copy_(given.detach())
            self.packed = pack(dense, device=old.device, prune=self._prune)
        super()._load_from_state_dict(state, prefix, metadata, strict, missing, *rest)
