"""Attention with the scores of graph networks, a bias and dropout."""

import functools
import importlib

import numpy as np
import pytest
import scipy.sparse
from helpers.edges import SHAPE, attend, compare, make_numbers

import sparse_gpu
from sparse_gpu import InputError, asmatrix

HEADS = 3


@pytest.fixture(scope="module")
def attention(torch):
    return importlib.import_module("sparse_gpu.torch").attention


def make_heads(pytorch, depth, width, dtype="float64", interleaved=True):
    """q, k and v."""
    shapes = (9, HEADS, depth), (7, HEADS, depth), (7, HEADS, width)
    heads = (it.detach().transpose(0, 1) for it in make_numbers(pytorch, *shapes, dtype=dtype))
    return [(it if interleaved else it.contiguous()).requires_grad_() for it in heads]


@pytest.mark.parametrize("score", ["dot", "gat", "gatv2"])
@pytest.mark.parametrize("types", ["float64 float64", "float32 bfloat16"])
def test_each_score(pytorch, torch, attention, edges, a, score, types):
    (dtype, narrow), depth = types.split(), 1 if score == "gat" else 4
    q, k, _ = make_heads(pytorch, depth, 8, dtype)
    bias, weights = make_numbers(pytorch, (HEADS, 40), (HEADS, depth), dtype=dtype)
    inputs = [q, k, make_heads(pytorch, depth, 8, narrow)[2], bias, weights]
    inputs = inputs if score == "gatv2" else inputs[:4]
    options = {"score": score, "negative_slope": 0.3}
    out, *gradients = compare(
        torch,
        lambda q, k, v, bias, w=None: attention(a, q, k, v, weights=w, bias=bias, **options),
        lambda q, k, v, bias, w=None: attend(edges, q, k, v, w, bias, **options),
        *inputs,
    )
    assert out.dtype == inputs[2].dtype and out.transpose(0, 1).is_contiguous()
    assert all(it.transpose(0, 1).is_contiguous() for it in gradients[:3])


@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize("width", [8, 64])
def test_plain_attention_keeps_the_layout(pytorch, torch, edges, a, width, interleaved):
    inputs = make_heads(pytorch, width, width, "float32", interleaved)
    ours = functools.partial(sparse_gpu.attention, a)
    found = compare(torch, ours, functools.partial(attend, edges), *inputs)
    for it in (*found, ours(*(it.detach() for it in inputs))):
        assert (it.transpose(0, 1) if interleaved else it).is_contiguous()


def test_heads_that_are_too_wide_to_fuse(pytorch, torch, attention, edges, a):
    inputs = make_heads(pytorch, 2, 1025)
    compare(torch, functools.partial(attention, a), functools.partial(attend, edges), *inputs)
    with pytest.raises(InputError, match="v has 1025 columns, but this attention takes 1 to 1024"):
        attention(a, *inputs, dropout=0.5)


@pytest.mark.parametrize(
    "shapes",
    [
        ((9, 4), (7, 4), (7, 8), (4,), (40,)),
        ((HEADS, 9, 4), (7, 4), (1, 7, 8), (4,), (40,)),
        ((9, 4), (7, 4), (7, 8), (1, 4), (1, 40)),
    ],
)
def test_heads_may_share_operands(pytorch, torch, attention, a, shapes):
    def ours(q, k, v, weights, bias):
        return attention(a, q, k, v, score="gatv2", weights=weights, bias=bias, scale=0.7)

    assert torch.autograd.gradcheck(ours, make_numbers(pytorch, *shapes), fast_mode=True)


def draw(seed, count):
    """The upper halves of the outputs of SplitMix64."""
    x = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        x = (x ^ (x >> np.uint64(shift))) * np.uint64(factor)
    return (x ^ (x >> np.uint64(31))) >> np.uint64(32)


def test_dropout(pytorch, torch, attention, edges, a):
    inputs, seed = make_heads(pytorch, 1, 8), 2**63 + 5
    kept = pytorch.dense((draw(seed, 40 * HEADS) >= 2**30).reshape(40, HEADS).T / 0.75)
    ours = functools.partial(attention, a, score="gat", dropout=0.25)
    exact = functools.partial(attend, edges, score="gat", kept=kept)
    compare(torch, functools.partial(ours, seed=seed), exact, *inputs)

    def advance_afterwards(*inputs):
        out = ours(*inputs, seed=(counter := torch.tensor(seed - 2**64)))
        counter += 1
        return out

    compare(torch, advance_afterwards, exact, *inputs)
    torch.manual_seed(0)
    first, second = ours(*inputs), ours(*inputs)
    torch.manual_seed(0)
    assert torch.equal(ours(*inputs), first) and not torch.equal(first, second)
    assert not ours(*inputs, dropout=1).any()


def test_a_graph_without_edges(pytorch, torch, attention, edges):
    a, inputs = asmatrix(edges[:, :0], SHAPE), make_heads(pytorch, 1, 8)
    (bias,) = make_numbers(pytorch, (HEADS, 0))
    out = attention(a, *inputs, score="gat", bias=bias)
    found = out, *torch.autograd.grad(out.sum(), (*inputs, bias))
    assert not any(it.any() for it in found)


def test_every_library_has_the_scores(library):
    a = library.asmatrix(scipy.sparse.csr_array(np.array([[1, 1], [0, 0]], np.float32)))
    q, k, v, bias = (
        library.dense(np.array(it, np.float32))
        for it in ([[1], [0]], [[-3], [0]], [[[0], [4]], [[4], [0]]], [0, np.log(3) - 2])
    )
    options = {"score": "gat", "negative_slope": 0.5, "bias": bias}
    out = sparse_gpu.attention(a, q, k, v, **options)
    share = 1 / (1 + np.exp(2 - 1 - np.log(3) - 1))
    np.testing.assert_allclose(
        library.read(out)[..., 0], [[4 * share, 0], [4 - 4 * share, 0]], 1e-5
    )
    assert sparse_gpu.attention(a, q, k, v, **options, dropout=1, seed=3, out=out) is out
    assert not library.read(out).any()


def test_faults_are_named(pytorch, torch, attention, a):
    q, k, v = make_heads(pytorch, 4, 8)
    ones = functools.partial(torch.ones, device=pytorch.place)
    for inputs, options, message in [
        ((q, k, v), {"score": "add"}, "unknown score 'add'"),
        ((q, k, v), {"score": "gat"}, "one column, not of 4"),
        ((q, k, v), {"score": "gatv2"}, "the gatv2 score needs weights"),
        ((q, k, v), {"weights": ones(4)}, "no other takes them"),
        ((q, k, v), {"score": "gatv2", "weights": ones(2, 4)}, r"\(2, 4\), but needs \(3, 4\)"),
        ((q, k, v), {"bias": ones(40, 3)}, r"bias has the shape \(40, 3\), but needs \(3, 40\)"),
        ((q, k, v), {"bias": ones(40).int()}, "attention takes bias of .* not of int32"),
        ((q, k, v), {"dropout": 1.5}, "from 0 to 1, not 1.5"),
        ((q, k, v), {"dropout": 0.5, "seed": ones(2)}, "the seed must be one integer"),
        ((q, k, v), {"dropout": 0.5, "seed": 0.5}, "the seed must be an integer"),
        ((q, k, v[:2]), {}, "the batches differ"),
        ((q, q, v), {}, "k has 9 rows, but the pattern needs 7"),
        ((q, k, v.half()), {}, "cannot multiply float64 by float16"),
    ]:
        with pytest.raises(InputError, match=message):
            attention(a, *inputs, **options)
