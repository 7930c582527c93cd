"""How a graph that is traced only once keeps up with the tensors that its matrix came from.

It reads their present values, and refuses other indices. torch.compile needs none of this, since
it asks the matrix before each call.
"""

import secrets
import weakref
from typing import Any

import torch
from torch import Tensor

from sparse_gpu._core import InputError
from sparse_gpu._core.library import Check
from sparse_gpu.libraries.pytorch import PYTORCH

# Few graphs can hold a sparse tensor. They hold a token, whose memory finds it in this process.
_MATRICES = weakref.WeakKeyDictionary[object, Tensor]()
# For each token, the tensors that last had the right indices, and whether they still do.
_CHECKED = weakref.WeakKeyDictionary[object, tuple[list[Tensor], list[Check]]]()

_CHANGED = "the indices of the matrix have changed since this graph was traced; trace it again"


def make_token(matrix: Tensor | None) -> Tensor:
    # TorchScript merges equal constants.
    token = torch.tensor([secrets.randbits(63)], device="cpu")
    if matrix is not None:
        _MATRICES[token.untyped_storage()] = matrix
    return token


def _find(token: Tensor, matrix: Tensor | None) -> Tensor | None:
    return _MATRICES.get(token.untyped_storage()) if matrix is None else matrix


def _check_indices(token: Tensor, matrix: Tensor | None, header: Tensor, *arrays: Tensor) -> Tensor:
    """Gives the header, so that each product of the pattern comes after this."""
    matrix, copies, present = _find(token, matrix), arrays[:2], arrays[2:]
    watched = list(present) if matrix is None else [matrix]
    last, checks = _CHECKED.get(token.untyped_storage(), ([], []))
    if list(map(id, last)) != list(map(id, watched)) or not all(it() for it in checks):
        if matrix is not None:
            parts = PYTORCH.split(matrix)
            present = parts[1:3]
            if list(matrix.shape) != header[-2:].tolist():
                raise InputError(_CHANGED)
        for copy, array in zip(copies, present, strict=True):
            if copy.shape != array.shape or not PYTORCH.equal(copy, array):
                raise InputError(_CHANGED)
        if matrix is None:
            checks = [PYTORCH.watch_indices(it) for it in present]
        else:
            checks = [PYTORCH.watch(matrix, parts)]
        _CHECKED[token.untyped_storage()] = watched, checks
    return header.clone()


def _read_values(token: Tensor, matrix: Tensor | None, traced: Tensor) -> Tensor:
    """`traced` is where the values were. It takes their gradient."""
    matrix = _find(token, matrix)
    values = traced if matrix is None else PYTORCH.split(matrix).values
    return PYTORCH.convert(values).view(traced.shape)


_LIBRARY = torch.library.Library("sparse_gpu", "FRAGMENT")


def _define(name: str, parameters: str, function: Any) -> Any:
    # Otherwise TorchScript would run it only once, since its inputs may all be constants.
    schema = f"{name}(Tensor token, Tensor? matrix, {parameters}) -> Tensor"
    _LIBRARY.define(schema, alias_analysis="CONSERVATIVE")
    _LIBRARY.impl(name, function, "CompositeExplicitAutograd")
    op = getattr(torch.ops.sparse_gpu, name).default
    torch.library.register_fake(op, lambda *it: it[2].new_empty(it[2].shape), lib=_LIBRARY)
    return op


check_indices = _define(
    "check_indices",
    "Tensor header, Tensor outer, Tensor inner, Tensor present_outer, Tensor present_inner",
    _check_indices,
)
read_values = _define("read_values", "Tensor traced", _read_values)
torch.library.register_autograd(read_values, lambda _, grad: (None, None, grad), lib=_LIBRARY)
