"""How an op on a pattern becomes a PyTorch operator with a gradient.

Each is registered under torch.ops.sparse_gpu, where a graph gives it the tensors of its pattern.
Outside graphs, an autograd.Function with the same formulas takes a descriptor, and spares them the
dispatcher, which takes longer than a small product.
"""

from collections.abc import Callable
from typing import Any, Literal

import torch
from torch import Tensor, is_grad_enabled

from sparse_gpu._core import Descriptor, State, tracing
from sparse_gpu.libraries.pytorch import is_plain
from sparse_gpu.torch import graphs

# A pattern. In a graph, it is its graphs.Indices and whether it is transposed.
Operand = Descriptor | tuple[Tensor, Tensor, Tensor, bool]
Gradients = tuple[Tensor | None, ...]
# It takes the context, the saved tensors, which inputs need a gradient, and that of the result.
_Backward = Callable[[Operand, Any, tuple[Any, ...], tuple[bool, ...], Tensor], Gradients]

_PATTERN_SCHEMA = "Tensor header, Tensor outer, Tensor inner, bool flipped"
_EAGER: dict[str, Callable[..., Any]] = {}


def operand_of(state: State) -> Operand:
    if not tracing.tracer.is_recorded():
        return state.root
    header, outer, inner = state.checked or state.pattern.tensors
    return header, outer, inner, state.flipped


def call(name: str, pattern: Operand, *inputs: Any) -> Any:
    if isinstance(pattern, tuple):
        return getattr(torch.ops.sparse_gpu, name)(*pattern, *inputs)
    return _EAGER[name](pattern, *inputs)


def define(
    name: str,
    parameters: str,
    forward: Callable[..., Any],
    fake: Callable[..., Any],
    backward: _Backward | str,
    *,
    keeps: Literal["inputs", "factors", "output", "nothing"] = "inputs",
    gives_list: bool = False,
) -> None:
    """After its pattern, an operator's `parameters` are its tensors, and then its numbers.

    It `keeps` what `backward` reads. For a gradient that has none itself, that names the op.
    """
    count = parameters.count("Tensor")

    def save(
        ctx: Any, indices: tuple[Tensor, ...], inputs: tuple[Any, ...], first: int, output: Any
    ) -> None:
        tensors, ctx.numbers = inputs[:count], inputs[count:]
        if keeps == "factors":
            # Each factor is needed only for the other's gradient.
            (left, right), needs = tensors, ctx.needs_input_grad
            ctx.shapes = None if left is None else left.shape, right.shape
            tensors = left if needs[first + 1] else None, right if needs[first] else None
        elif keeps != "inputs":
            tensors = (output,) if keeps == "output" else ()
        ctx.count = len(tensors)
        ctx.save_for_backward(*tensors, *indices)

    def differentiate(ctx: Any, grad: Tensor, *_: Tensor) -> Gradients:
        if isinstance(backward, str):
            raise NotImplementedError(f"{backward} has no second derivative")
        saved = ctx.saved_tensors
        indices = saved[ctx.count :]
        pattern, first = ((*indices, ctx.flipped), 4) if indices else (ctx.descriptor, 1)
        needs = ctx.needs_input_grad[first : first + count]
        # The formulas are for real numbers; these conjugates extend them.
        conjugate = grad.is_complex()
        grad = grad.conj().resolve_conj() if conjugate else grad
        found = backward(pattern, ctx, saved[: ctx.count], needs, grad)
        if conjugate:
            found = tuple(it if it is None else it.conj().resolve_conj() for it in found)
        return (None,) * first + found + (None,) * len(ctx.numbers)

    def graph_forward(*inputs: Any) -> Any:
        descriptor = graphs.find(*inputs[:3])
        return forward(descriptor.T if inputs[3] else descriptor, *inputs[4:])

    def graph_save(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.flipped = inputs[3]
        save(ctx, inputs[:3], inputs[4:], 4, output)

    op = torch.library.custom_op(
        f"sparse_gpu::{name}",
        graph_forward,
        mutates_args=(),
        schema=f"({_PATTERN_SCHEMA}, {parameters}) -> Tensor{'[]' * gives_list}",
        # A replay would use the first matrix's plan for every matrix of its sizes.
        tags=(torch.Tag.cudagraph_unsafe,),
    )
    op.register_fake(lambda *inputs: fake(*inputs[4:]))
    op.register_autograd(differentiate, setup_context=graph_save)

    def eager_forward(ctx: Any, descriptor: Descriptor, *inputs: Any) -> Any:
        output = forward(descriptor, *inputs)
        ctx.descriptor = descriptor
        save(ctx, (), inputs, 1, output)
        return tuple(output) if gives_list else output

    methods = {"forward": staticmethod(eager_forward), "backward": staticmethod(differentiate)}
    function: Any = type(f"SparseGPU_{name}", (torch.autograd.Function,), methods)

    def call_eagerly(descriptor: Descriptor, *inputs: Any) -> Any:
        if is_grad_enabled():
            for it in inputs[:count]:
                if it is not None and not is_plain(it):
                    return function.apply(descriptor, *inputs)
        return forward(descriptor, *inputs)

    _EAGER[name] = call_eagerly
