"""A linear layer whose weights are pruned in any of the three formats."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from sparse_gpu._core import Descriptor, InputError, Storage, tracing
from sparse_gpu._core.errors import naming
from sparse_gpu._core.packed import Packed, pack
from sparse_gpu._ops.dot import LINEAR
from sparse_gpu._program.operation import run
from sparse_gpu.libraries.pytorch import PYTORCH, is_plain
from sparse_gpu.torch import checkpoints, graphs, packed
from sparse_gpu.torch.checkpoints import NAMES, Parts
from sparse_gpu.torch.operators import call
from sparse_gpu.torch.ops import cast
from sparse_gpu.torch.weight import lend_read_only

_HALVES = torch.float16, torch.bfloat16


class SparseLinear(nn.Module):
    """Stands in for a pruned `nn.Linear`. `format`, `block` and `prune` are those of `pack`.

    It gives gradients for its input and its bias. In blocks, its `values` are a parameter too, and
    may be float32; the other formats are constant, in float16 or bfloat16. Its state dict is
    compressed, and it also loads that of `nn.Linear`.
    """

    format: str
    packed: Tensor
    values: nn.Parameter
    crow_indices: Tensor
    col_indices: Tensor
    bias: nn.Parameter | None
    _buffers: dict[str, Tensor | None]
    # Of the packed formats.
    _dtype: torch.dtype
    _layout: list[int]
    _handle: Packed | None

    def __init__(
        self,
        linear: nn.Linear,
        *,
        format: str = "auto",
        block: int | None = None,
        prune: bool = False,
    ) -> None:
        super().__init__()
        if not isinstance(linear, nn.Linear):
            raise InputError(f"expected an nn.Linear, not a {type(linear).__name__}")
        self._start(linear)
        self._store_dense(read_weight(linear), format, block, prune)

    def _start(self, linear: nn.Linear) -> None:
        self.out_features, self.in_features = linear.out_features, linear.in_features
        self._trains = any(it.requires_grad and it.dim() == 2 for it in linear.parameters())
        self._is_captured, self._handle, self.training = False, None, linear.training
        bias = linear.bias
        self.bias = (
            None if bias is None else nn.Parameter(bias.detach().clone(), bias.requires_grad)
        )

    @classmethod
    def _from_state(cls, linear: nn.Linear, state: Any, prefix: str) -> "SparseLinear":
        """With the weights that the state has compressed, on the device of `linear` if any."""
        layer = cls.__new__(cls)
        nn.Module.__init__(layer)
        layer._start(linear)
        weight = linear.weight
        layer._load(state, prefix, None if weight.is_meta else weight)
        return layer

    @property
    def block(self) -> int | None:
        return self.values.shape[1] if self.format == "blocks" else None

    @property
    def nbytes(self) -> int:
        """The memory of the weights, without the bias."""
        names = NAMES["blocks"] if self.format == "blocks" else ["packed"]
        return sum(getattr(self, it).nbytes for it in names)

    @property
    def weight(self) -> Tensor:
        """A dense copy, which cannot be written to."""
        return lend_read_only(
            self._unpack(), "a SparseLinear's weight is a copy; load a state dict"
        )

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "weight":
            raise InputError("a SparseLinear's weight cannot be assigned; load a state dict")
        super().__setattr__(name, value)

    def forward(self, x: Tensor) -> Tensor:
        if x.dim() == 0 or x.shape[-1] != self.in_features:
            raise InputError(
                f"the input is {tuple(x.shape)}, but the layer takes {self.in_features} "
                "in the last dimension"
            )
        rows = cast(x if x.dim() == 2 else x.reshape(-1, self.in_features))
        is_recorded, bias = tracing.tracer.is_recorded(), self.bias
        if not is_recorded and rows.is_cuda and torch.cuda.is_current_stream_capturing():
            self._is_captured = True
        if self.format == "blocks":
            indices = self._header, self.crow_indices, self.col_indices
            pattern = (*indices, False) if is_recorded else graphs.find(*indices)
            y = call(
                "linear_spmm",
                pattern,
                cast(self.values).reshape(-1),
                rows,
                self.out_features,
                False,
            )
            y = y if bias is None else y.add_(bias)
        elif is_recorded or not (is_plain(rows) and (bias is None or is_plain(bias))):
            y = packed.linear(self.packed, self._dtype, self._layout, rows, bias, False)
        else:
            y = run(LINEAR, self._get_handle(), rows, bias, None)
        return y if x.dim() == 2 else y.view(*x.shape[:-1], self.out_features)

    def extra_repr(self) -> str:
        sizes = f"in_features={self.in_features}, out_features={self.out_features}"
        block = f", block={self.block}" if self.block else ""
        return f"{sizes}, bias={self.bias is not None}, format={self.format!r}{block}"

    def _get_handle(self) -> Packed:
        handle = self._handle
        if handle is None or handle.address != self.packed.data_ptr():
            handle = self._handle = packed.find(self.packed, self._dtype, self._layout)
        return handle

    def _unpack(self) -> Tensor:
        if self.format != "blocks":
            return self._get_handle().unpack(PYTORCH)
        parts = {it: getattr(self, it) for it in NAMES["blocks"]}
        return checkpoints.join(parts, "blocks", (self.out_features, self.in_features))

    def _store_dense(self, dense: Tensor, format: str, block: int | None, prune: bool) -> None:
        if dense.is_meta:
            raise InputError("the weights are on the meta device, and so have no values")
        is_half = dense.dtype in _HALVES
        stand_in = dense if is_half else (dense != 0).half()
        weights = pack(stand_in, format=format, block=block, prune=prune)
        if weights.format == "blocks":
            return self._store_blocks(checkpoints.split(dense, "blocks", weights.block))
        if not is_half:
            raise InputError(
                f"{weights.format} weights must be float16 or bfloat16, not {dense.dtype}; "
                "use half() or bfloat16()"
            )
        data, old = packed.to_bytes(weights, dense), self._buffers.get("packed")
        kind = dense.dtype, weights.layout, data.shape, data.device
        if old is not None and kind == (self._dtype, self._layout, old.shape, old.device):
            old.copy_(data)
            return None
        self._clear()
        self.format, self._dtype, self._layout = weights.format, dense.dtype, weights.layout
        return self.register_buffer("packed", data, persistent=False)

    def _store_blocks(self, parts: Parts) -> None:
        values, old = parts["values"], self._parameters.get("values")
        indices = {it: parts[it].to(torch.int32, copy=True) for it in NAMES["blocks"][1:]}
        if (
            old is not None
            and (old.shape, old.dtype, old.device) == (values.shape, values.dtype, values.device)
            and all(torch.equal(it, self._buffers[name]) for name, it in indices.items())
        ):
            with torch.no_grad():
                old.copy_(values)
            return
        self._clear()
        self.format = "blocks"
        copy = values.detach().clone(memory_format=torch.contiguous_format)
        if old is None:
            self.values = nn.Parameter(copy, self._trains)
        else:  # An optimiser may hold it.
            old.data, old.grad, self.values = copy, None, old
        for name, array in indices.items():
            self.register_buffer(name, array)
        self._describe_blocks()

    def _describe_blocks(self) -> None:
        """The descriptor has copies of the indices, since it lives as long as they do."""
        outer, inner, values = self.crow_indices, self.col_indices, self.values.detach()
        device, side = PYTORCH.find_device(values, "the weights"), values.shape[1]
        arrays = (
            PYTORCH.borrow(it, device, "the weights")
            for it in (outer.clone(), inner.clone(), values.view(-1))
        )
        shape = self.out_features, self.in_features
        descriptor = Descriptor.from_arrays(device, Storage("bsr", (side, side)), shape, *arrays)
        self._header = graphs.describe(descriptor, outer, inner)[0]

    def _refuse_if_captured(self) -> None:
        if self._is_captured:
            raise InputError(
                "a CUDA graph has captured this layer, and would keep its old weights; new ones "
                "must have the same device, type and pattern"
            )

    def _clear(self) -> None:
        self._refuse_if_captured()
        self._handle = None
        for name in ("packed", *NAMES["blocks"]):
            self._buffers.pop(name, None)
            self._parameters.pop(name, None)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> "SparseLinear":
        like = self._get_example()
        wanted = fn(like)
        changes = (wanted.dtype, wanted.device) != (like.dtype, like.device)
        if changes:
            self._refuse_if_captured()
            if wanted.is_meta:
                raise InputError("a SparseLinear cannot move to the meta device")
            if self.format != "blocks":
                self._store_dense(self._unpack().to(wanted), self.format, None, False)
        # `type` would cast these, and `to_empty` lose them.
        buffers, self._buffers = self._buffers, {}
        super()._apply(fn, recurse)
        self._buffers = {
            name: it if it is None else it.to(wanted.device) for name, it in buffers.items()
        }
        if self.format == "blocks" and changes:
            self._describe_blocks()
        return self

    def _get_example(self) -> Tensor:
        """An empty tensor of the weights' type and device."""
        if self.format == "blocks":
            return self.values.new_empty(0)
        return self.packed.new_empty(0, dtype=self._dtype)

    def __getstate__(self) -> dict[str, Any]:
        state = {**super().__getstate__(), "_handle": None, "_is_captured": False}
        if self.format != "blocks":
            state |= {
                "_buffers": {},
                "_parts": checkpoints.split(self._unpack(), self.format, None),
            }
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        parts = state.pop("_parts", None)
        super().__setstate__(state)
        self._describe_blocks() if parts is None else self._load(parts, "", None)

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        if self.format != "blocks":
            parts = checkpoints.split(self._unpack(), self.format, None)
            destination.update({prefix + name: it for name, it in parts.items()})
        super()._save_to_state_dict(destination, prefix, keep_vars)

    def _load(self, state: Any, prefix: str, like: Tensor | None) -> None:
        """Takes compressed weights, into the type and the device of `like` if there is one."""
        format, shape = (
            checkpoints.find_format(state, prefix),
            (self.out_features, self.in_features),
        )
        assert format
        with naming(prefix.rstrip(".") or "the layer"):
            if missing := [it for it in NAMES[format] if prefix + it not in state]:
                raise InputError(f"the state has no {missing[0]}")
            parts = {it: state[prefix + it].detach() for it in NAMES[format]}
            like = parts["values"] if like is None else like
            parts = {name: it.to(like.device) for name, it in parts.items()}
            checkpoints.check(parts, format, shape)
            if format == "blocks":
                self._store_blocks(parts | {"values": parts["values"].to(like.dtype)})
            else:
                dense = checkpoints.join(parts, format, shape).to(like.dtype)
                self._store_dense(dense, format, None, False)

    def _load_from_state_dict(
        self, state: Any, prefix: str, metadata: Any, strict: bool, missing: list[str], *rest: Any
    ) -> None:
        like = None if metadata.get("assign_to_params_buffers") else self._get_example()
        if f"{prefix}weight_mask" in state:  # As `torch.nn.utils.prune` leaves it.
            mask = state.pop(f"{prefix}weight_mask")
            state[f"{prefix}weight"] = state.pop(f"{prefix}weight_orig") * mask
        if format := checkpoints.find_format(state, prefix):
            self._load(state, prefix, like)
            for name in NAMES[format]:
                del state[prefix + name]
        elif (dense := state.pop(f"{prefix}weight", None)) is None:
            missing.extend(prefix + it for it in NAMES[self.format])
        else:
            with naming(f"{prefix}weight"):
                if dense.shape != (shape := (self.out_features, self.in_features)):
                    raise InputError(f"it is {tuple(dense.shape)}, not {shape}")
                dense = dense.detach() if like is None else dense.detach().to(like)
                self._store_dense(dense, self.format, self.block, False)
        # PyTorch loads the bias, and finds the rest as it is.
        if self.format == "blocks":
            state.update({prefix + it: getattr(self, it) for it in NAMES["blocks"]})
        super()._load_from_state_dict(state, prefix, metadata, strict, missing, *rest)


def read_weight(linear: nn.Linear) -> Tensor:
    """That which its next call would use, also under `torch.nn.utils.prune`."""
    if hasattr(linear, "weight_mask") and not parametrize.is_parametrized(linear):
        return (linear.weight_orig * linear.weight_mask).detach()
    return linear.weight.detach()
