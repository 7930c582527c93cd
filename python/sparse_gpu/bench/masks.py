"""The cases of `masks`: a transformer's attention beside FlexAttention and masked SDPA."""

import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import cupy
import torch
from torch import Tensor
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
from torch.nn.functional import scaled_dot_product_attention

from sparse_gpu import Mask, attention, mask
from sparse_gpu.bench.results import BYTES_PER_US, Case, Trial
from sparse_gpu.bench.suite import MASKS
from sparse_gpu.bench.timing import queued_us

_HEADS, _BLOCK = 16, 128

# Whether a query sees a key, for tensors of their positions.
Rule = Callable[[Tensor, Tensor], Tensor]
Form = Callable[[Tensor, Tensor, Tensor], Tensor]


def make_rule(name: str, length: int, place: str) -> tuple[Rule, Mask | None]:
    """A mask as FlexAttention takes it; and as we do, if that needs no dense mask."""
    kind, size = MASKS[name][:2]
    if kind == "window":
        return lambda i, j: (j <= i) & (i - j < size), mask(causal=True, window=size)
    if kind == "documents":
        ids = torch.zeros(length, dtype=torch.int32, device=place)
        ids[torch.randperm(length, device=place)[: size - 1]] = 1
        ids = ids.cumsum(0, dtype=torch.int32)
        return lambda i, j: (j <= i) & (ids[i] == ids[j]), mask(causal=True, documents=ids)
    if kind == "blocks":
        count = length // _BLOCK
        blocks = torch.rand(count, count, device=place) < size / 100
        blocks.fill_diagonal_(True)
        return lambda i, j: blocks[i // _BLOCK, j // _BLOCK], None
    table = torch.zeros(length, length, dtype=torch.bool, device=place)
    table.scatter_(1, torch.randint(length, (length, size), device=place), True)
    if kind == "scattered":
        return lambda i, j: table[i, j], None
    return lambda i, j: table[i, j] | ((j <= i) & (i - j < 2 * _BLOCK)), None


def list_forms(rule: Rule, ours: Mask | None, allowed: Tensor) -> dict[str, Form]:
    blocks = create_block_mask(
        lambda member, head, i, j: rule(i, j), None, None, *allowed.shape, device=allowed.device
    )
    return {
        "ours": partial(attention, ours or mask(allowed)),
        "flex_attention": partial(torch.compile(flex_attention, dynamic=False), block_mask=blocks),
        "masked SDPA": partial(scaled_dot_product_attention, attn_mask=allowed),
    }


def differentiate(form: Any, operands: Sequence[Tensor]) -> list[Tensor]:
    out = form(*operands[:3])
    return [out.detach(), *torch.autograd.grad(out, operands[:3], operands[3])]


def measure_error(found: Sequence[Tensor], expected: Sequence[Tensor]) -> float:
    """The largest relative error, by the norm, in the last head."""
    pairs = zip(found, expected, strict=True)
    return max(float(((a[:, -1:] - b).norm() / b.norm()).nan_to_num(1e9)) for a, b in pairs)


def _measure(form: Form, operands: Sequence[Tensor], expected: Sequence[Tensor]) -> Trial:
    trial, step = Trial(), partial(differentiate, form, operands)
    try:
        trial.judge(measure_error(step(), expected), "bf16 attention", "of the first call")
        trial.us = queued_us(step, count=20)
        others = torch.cuda.memory_allocated()
        torch.cuda.reset_peak_memory_stats()
        found = step()
        trial.peak_bytes = torch.cuda.max_memory_allocated() - others
        trial.judge(measure_error(found, expected), "bf16 attention", "of a warm call")
    except Exception as exception:
        trial.fail(exception)
    return trial


def run(case: Case, seed: int, quick: bool) -> None:
    """Both passes, by the wall clock."""
    torch.manual_seed(seed << 32 | zlib.crc32(case.matrix.encode()))
    torch.compiler.reset()
    length, case.n = MASKS[case.matrix][2] // (4 if quick else 1), MASKS[case.matrix][3]
    rule, ours = make_rule(case.matrix, length, "cuda")
    places = torch.arange(length, device="cuda")
    allowed = rule(places[:, None], places)
    case.shape, case.nnz = (length, length), int(allowed.sum())
    shape = 1, _HEADS, length, case.n
    operands = [torch.randn(shape, device="cuda").bfloat16().requires_grad_() for _ in range(4)]
    case.floor_us = 2 * sum(it.nbytes for it in operands) / BYTES_PER_US

    def attend_densely(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        scores = (q @ k.mT * q.shape[-1] ** -0.5).masked_fill_(~allowed, -torch.inf)
        return scores.softmax(-1) @ v

    expected = differentiate(attend_densely, [it[:, -1:].double() for it in operands])
    with cupy.cuda.Stream.null:
        forms = list_forms(rule, ours, allowed)
        case.peers = {name: _measure(it, operands, expected) for name, it in forms.items()}
    case.tuned = case.untuned = case.peers.pop("ours")
    torch.cuda.empty_cache()
