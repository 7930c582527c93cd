"""The gradients of the steps of a matrix's algebra, with respect to its stored values.

Each formula is written in such steps and in PyTorch's ops, so it has a gradient in turn.
"""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparse_gpu._core import InputError, State
from sparse_gpu._core.library import Library
from sparse_gpu._core.state import Pattern, Values
from sparse_gpu._ops import steps
from sparse_gpu._ops.evaluation import Step, apply
from sparse_gpu.libraries.pytorch import PYTORCH, name_place


class _Entries:
    """The pattern of a matrix, without its values."""

    def __init__(self, state: State) -> None:
        self._pattern: Pattern = state.pattern
        self._flipped, self.shape, self.device = state.flipped, state.shape, state.root.device

    def of(self, values: Tensor) -> State:
        taken = Values.take(values.resolve_conj().resolve_neg().contiguous(), self.device)
        return State(self._pattern, self._flipped, taken).bind()

    def full(self, value: float, like: Tensor) -> State:
        return self.of(like.new_full((self._pattern.nnz,), value))

    def number(self) -> State:
        """Each entry's value is its position."""
        place = name_place(self.device)
        return self.of(torch.arange(self._pattern.nnz, dtype=torch.float64, device=place))


def _get_tensor(operand: Any) -> Any:
    return (
        operand.values.to_library(PYTORCH, operand.root.device)
        if isinstance(operand, State)
        else operand
    )


def _run(step: Step, *operands: Any, **options: Any) -> Tensor:
    return _get_tensor(apply(step, PYTORCH, *operands, **options))


class _Call:
    """One call of a step, as its backward pass sees it."""

    # The pattern of the result, if that is sparse.
    result: _Entries
    # The operands' values, during the backward pass of a step that is not linear in them all.
    saved: Sequence[Any] = ()

    def __init__(self, step: Step, operands: Sequence[Any], options: dict[str, Any]) -> None:
        self.step, self.options, self.dtype = step, options, operands[0].values.dtype
        self.patterns: list[Any] = [
            _Entries(it) if isinstance(it, State) else None for it in operands
        ]

    def sample(self, position: int, matrix: _Entries, values: Tensor) -> Tensor:
        """Another matrix at the entries of an operand."""
        return _run(steps.look_up, self.patterns[position].full(0, values), matrix.of(values))


# Gives the gradient of the operand at a position, from that of the result.
_Formula = Callable[[_Call, int, Tensor], Tensor]


def _sampled(call: _Call, position: int, grad: Tensor) -> Tensor:
    found = call.sample(position, call.result, grad)
    return -found if position and call.step is steps.subtract else found


def _intersected(call: _Call, position: int, grad: Tensor) -> Tensor:
    other = call.patterns[1 - position].of(call.saved[1 - position].conj())
    return call.sample(
        position, call.result, grad * _run(steps.look_up, call.result.of(grad), other)
    )


def _scaled(call: _Call, position: int, grad: Tensor) -> Tensor:
    matrix, (values, factor) = call.patterns[0], call.saved
    conjugate = factor.conj() if isinstance(factor, Tensor) else factor.conjugate()
    if position == 0:
        return _run(steps.scale, matrix.of(grad), conjugate, **call.options)
    terms = grad * values.conj()
    if call.options.get("symbol") == "/":
        for _ in range(2):
            terms = _run(steps.scale, matrix.of(terms), conjugate, symbol="/")
        terms = -terms
    rows, cols = (1, 1, *factor.shape)[-2:]
    if rows != 1 and cols != 1:
        return _run(steps.to_dense, matrix.of(terms))
    axis = 1 if rows != 1 else 0 if cols != 1 else None
    return _run(steps.add_up, matrix.of(terms), axis=axis).reshape(factor.shape)


def _mapped(call: _Call, position: int, grad: Tensor) -> Tensor:
    """The slope is taken at the sum of an entry and its repeats."""
    x = call.sample(0, call.patterns[0], call.saved[0])
    n = call.options.get("exponent")
    slope = x.sgn() if n is None else (n * x ** (n - 1)).conj()
    return call.sample(0, call.result, grad) * slope


def _cast(call: _Call, position: int, grad: Tensor) -> Tensor:
    return _run(steps.cast, call.result.of(grad), dtype=call.dtype)


def _moved(call: _Call, position: int, grad: Tensor) -> Tensor:
    """The same step on the entries' positions tells where each came from."""
    numbered = call.patterns[0].number()
    origins = _get_tensor(call.step(PYTORCH, numbered, **call.options)).long()
    return grad.new_zeros(numbered.pattern.nnz).index_add(0, origins, grad)


def _spread(call: _Call, position: int, grad: Tensor) -> Tensor:
    """Each entry gets the element of a dense result that it was added to."""
    ones, axis = call.patterns[0].full(1, grad), call.options.get("axis")
    if call.step is steps.add_diagonal:
        found = _run(steps.scale, ones, grad[:, None] if axis else grad)
        return _run(steps.mask_diagonal, call.patterns[0].of(found), k=call.options["k"])
    return _run(steps.scale, ones, grad[:, None] if axis else grad)


def _masked(call: _Call, position: int, grad: Tensor) -> Tensor:
    return _run(steps.mask_diagonal, call.result.of(grad), **call.options)


_FORMULAS: dict[Step, _Formula] = {
    **dict.fromkeys((steps.add, steps.subtract, steps.look_up), _sampled),
    **dict.fromkeys((steps.compare, steps.merge_repeats), _sampled),
    **dict.fromkeys((steps.sort, steps.keep, steps.gather), _moved),
    **dict.fromkeys((steps.add_up, steps.add_diagonal, steps.to_dense), _spread),
    **dict.fromkeys((steps.absolute, steps.power), _mapped),
    steps.intersect: _intersected,
    steps.scale: _scaled,
    steps.cast: _cast,
    steps.mask_diagonal: _masked,
}


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: _Call, operands: Sequence[Any], *arrays: Any) -> Tensor:
        result = call.step(PYTORCH, *operands, **call.options)
        if isinstance(result, State):
            call.result = _Entries(result)
        ctx.call, needs = call, ctx.needs_input_grad[2:]
        kept = []
        if call.step in (steps.scale, steps.intersect):
            # A factor is needed for the other's gradient, and a divisor for its own too.
            kept = [arrays[0] if needs[1] else None, arrays[1]]
        elif call.step in (steps.absolute, steps.power):
            kept = [arrays[0]]
        ctx.numbers = [None if isinstance(it, Tensor) else it for it in kept]
        # The indices of a selection are saved too, so that autograd refuses a change of them.
        options = [it for it in call.options.values() if isinstance(it, Tensor)]
        ctx.save_for_backward(*(it if isinstance(it, Tensor) else None for it in kept), *options)
        return _get_tensor(result).detach()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        call = copy.copy(ctx.call)
        pairs = zip(ctx.saved_tensors, ctx.numbers, strict=False)
        call.saved = [number if tensor is None else tensor for tensor, number in pairs]
        formula, needs = _FORMULAS[call.step], ctx.needs_input_grad[2:]
        found = (formula(call, at, grad) if needed else None for at, needed in enumerate(needs))
        return None, None, *found


def record(step: Step, library: Library, operands: Sequence[Any], options: dict[str, Any]) -> Any:
    """Runs a step of which an operand requires a gradient."""
    if library is not PYTORCH:
        raise InputError(
            f"an operand requires a gradient, which a {library.name} result would drop"
        )
    arrays = [*map(_get_tensor, operands)]
    if step is steps.look_up:
        arrays[0] = None  # Only its pattern is read.
    call = _Call(step, operands, options)
    values = _Step.apply(call, operands, *arrays)
    return call.result.of(values) if hasattr(call, "result") else values


def convert(array: Tensor, dtype: np.dtype) -> Tensor:
    return array.to(getattr(torch, dtype.name))
