"""`sparsify`: a model's pruned linear layers become SparseLinear ones."""

import collections
import dataclasses
from collections.abc import Mapping

from torch import Tensor, nn
from torch.nn.modules.linear import NonDynamicallyQuantizableLinear
from torch.nn.utils.prune import BasePruningMethod

from sparse_gpu._core import InputError
from sparse_gpu._core.errors import naming
from sparse_gpu._core.packed import check_format
from sparse_gpu.torch.checkpoints import find_format
from sparse_gpu.torch.sparse_linear import SparseLinear, read_weight

# With fewer zeros, no format saves much.
_FEWEST_ZEROS = 0.3


@dataclasses.dataclass(frozen=True)
class Conversion:
    """What `sparsify` has done. The bytes are those of the converted layers' weights."""

    # By name, the format of each new layer; and why each other linear one stays.
    formats: dict[str, str]
    skipped: dict[str, str]
    dense_bytes: int
    packed_bytes: int

    @property
    def saved_bytes(self) -> int:
        return self.dense_bytes - self.packed_bytes

    def __str__(self) -> str:
        lines = [f"{name}: {it}" for name, it in self.formats.items()]
        lines += [f"{name}: stays dense, as {it}" for name, it in self.skipped.items()]
        before, after = (f"{it / 2**20:,.2f} MiB" for it in (self.dense_bytes, self.packed_bytes))
        layers = f"{len(self.formats)} layer{'s' * (len(self.formats) != 1)}"
        return "\n".join([*lines, f"{layers} went from {before} to {after}"])


def sparsify(
    model: nn.Module,
    *,
    format: str = "auto",
    block: int | None = None,
    state_dict: Mapping[str, Tensor] | None = None,
) -> Conversion:
    """Replaces the layers of `model` that have at least 30% zeros. After an error it is unchanged.

    With a `state_dict`, it replaces those that are compressed there instead, and gives them those
    weights. `load_state_dict` then takes the whole of it.
    """
    check_format(format, block)
    if isinstance(model, nn.Linear):
        raise InputError("a layer cannot replace itself; pass it to SparseLinear")
    owners = collections.Counter(id(it) for own in model.modules() for it in own.parameters(False))
    made: dict[nn.Module, SparseLinear] = {}
    formats, skipped, dense_bytes = {}, {}, 0
    for name, layer in model.named_modules():
        if not isinstance(layer, nn.Linear):
            continue
        if state_dict is not None:
            reason = None if find_format(state_dict, f"{name}.") else "it is dense in the state"
        else:
            with naming(f"layer '{name}'"):
                reason = _find_obstacle(layer, owners)
        if reason:
            skipped[name] = reason
            continue
        if state_dict is not None:
            new = SparseLinear._from_state(layer, state_dict, f"{name}.")
        else:
            with naming(f"layer '{name}'"):
                new = SparseLinear(layer, format=format, block=block)
        size = new.out_features * new.in_features * new._get_example().element_size()
        if state_dict is None and new.format == "unstructured" != format and new.nbytes >= size:
            skipped[name] = "it is too small for a bitmap to save memory"
            continue
        made[layer], formats[name] = new, new.format
        dense_bytes += size
    for parent in [*model.modules()]:
        for name, child in [*parent._modules.items()]:
            if child in made:
                setattr(parent, name, made[child])
    return Conversion(formats, skipped, dense_bytes, sum(it.nbytes for it in made.values()))


def _find_obstacle(layer: nn.Linear, owners: Mapping[int, int]) -> str | None:
    if isinstance(layer, NonDynamicallyQuantizableLinear):
        return "its attention reads the weights itself"
    if type(layer).forward is not nn.Linear.forward or "forward" in vars(layer):
        return "it has a forward of its own"
    if any(owners[id(it)] > 1 for it in layer.parameters(False)):
        return "another module shares its parameters"
    hooks = [it for it in layer._forward_pre_hooks.values() if not _prunes_weight(it)]
    if hooks or layer._forward_hooks or layer._backward_hooks or layer._backward_pre_hooks:
        return "it has hooks"
    if (weight := read_weight(layer)).is_meta:
        raise InputError("the weights are on the meta device; pass the state_dict")
    zeros = 1 - int(weight.count_nonzero()) / weight.numel() if weight.numel() else 0
    return f"only {zeros:.0%} of it is zeros" if zeros < _FEWEST_ZEROS else None


def _prunes_weight(hook: object) -> bool:
    return isinstance(hook, BasePruningMethod) and hook._tensor_name == "weight"
