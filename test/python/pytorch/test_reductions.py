"""`spmm` with a reduction or with mixed types, and `row_softmax`."""

import functools

import numpy as np
import pytest
import scipy.sparse
from helpers.edges import aggregate, compare, make_numbers, take_softmax

import sparse_gpu
from sparse_gpu import InputError, asmatrix

REDUCTIONS = "sum", "mean", "max", "min"


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_with_and_without_values(pytorch, torch, ours, edges, a, reduce, dtype):
    (x,) = make_numbers(pytorch, (7, 8), dtype=dtype)
    # Any type holds these values, and they make ties.
    values = (torch.arange(40.0, device=pytorch.place) % 4 - 1).requires_grad_()
    exact = functools.partial(aggregate, edges, 9, reduce=reduce)
    out, _ = compare(torch, lambda x: sparse_gpu.spmm(a, x, reduce=reduce), exact, x)
    assert out.dtype == x.dtype and not out[-2:].any()
    out, _, grad = compare(
        torch, lambda x, w: ours.spmm(a, x, values=w, reduce=reduce), exact, x, values
    )
    assert (out.dtype, grad.dtype) == (x.dtype, torch.float32)
    frozen = a.with_values(values.detach()).freeze()
    weighted = functools.partial(exact, values=values.detach().double())
    compare(torch, lambda x: ours.spmm(frozen, x, reduce=reduce), weighted, x)


@pytest.mark.parametrize("reduce", ["max", "min"])
def test_a_nan_reaches_the_gradients_of_its_row(pytorch, torch, ours, reduce):
    edges = torch.tensor([[0, 1, 2, 3], [0, 0, 1, 1]], device=pytorch.place)
    x = torch.tensor([[np.nan, 1], [1, 2], [3, 4], [4, 3]], device=pytorch.place).requires_grad_()
    found = ours.spmm(asmatrix(edges, (2, 4), device=pytorch.device), x, reduce=reduce)
    index = edges[1, :, None].expand(4, 2)
    expected = x.new_zeros(2, 2).scatter_reduce(0, index, x, f"a{reduce}", include_self=False)
    grads = [torch.autograd.grad(it.sum(), x)[0] for it in (found, expected)]
    torch.testing.assert_close(*grads, equal_nan=True)
    assert grads[0].isnan().sum() == 2


@pytest.mark.parametrize("reduce", ["mean", "max"])
@pytest.mark.parametrize("shapes", [((7,), (40,)), ((2, 7, 1), (40,)), ((7, 1), (2, 40))])
def test_vectors_and_batches(pytorch, torch, ours, a, reduce, shapes):
    def multiply(x, values):
        return ours.spmm(a, x, values=values, reduce=reduce)

    inputs = make_numbers(pytorch, *shapes)
    assert torch.autograd.gradcheck(multiply, inputs, fast_mode=True)
    if reduce == "mean":
        assert torch.autograd.gradgradcheck(multiply, inputs, fast_mode=True)


def test_a_maximum_has_no_second_derivative(pytorch, torch, ours, a):
    (x,) = make_numbers(pytorch, (7, 1))
    (grad,) = torch.autograd.grad(ours.spmm(a, x, reduce="max").sum(), x, create_graph=True)
    with pytest.raises(NotImplementedError, match="no second derivative"):
        grad.sum().backward()


def test_the_mean_of_a_long_row_fits_f16(pytorch, torch, ours):
    edges = torch.zeros(2, 70_000, dtype=torch.int64, device=pytorch.place)
    x = torch.full((1, 8), 100.0, dtype=torch.half, device=pytorch.place, requires_grad=True)
    out = ours.spmm(asmatrix(edges, (2, 1)), x, reduce="mean")
    out.backward(torch.full_like(out, 64))
    assert out[:, 0].tolist() == [100, 0]
    torch.testing.assert_close(x.grad, torch.full_like(x, 64))


@pytest.mark.parametrize("reduce", REDUCTIONS[1:])
def test_every_library_reduces(library, reduce):
    matrix = scipy.sparse.csr_array(np.array([[1, 0, 2], [0, 0, 0], [0, -3, 0]], np.float32))
    a, b = library.asmatrix(matrix), library.dense(np.array([1, 2, 3], np.float32))
    first = {"mean": 3.5, "max": 6, "min": 1}[reduce]
    assert library.read(sparse_gpu.spmm(a, b, reduce=reduce)).tolist() == [first, 0, -6]


def test_f32_values_multiply_16_bit_features(library):
    a = library.asmatrix(scipy.sparse.csr_array(np.array([[1, 0.5], [0, 2]], np.float32)))
    result = a @ library.dense(np.eye(2, dtype=np.float16))
    assert library.read(result).dtype == np.float16
    assert library.read(result).tolist() == [[1, 0.5], [0, 2]]


def test_bad_reductions_are_refused(pytorch, torch, a):
    x = torch.ones(7, 2, device=pytorch.place)
    for b in (x, x.cpu().numpy()):
        with pytest.raises(InputError, match="unknown reduction 'add'; use sum, mean"):
            sparse_gpu.spmm(a, b, reduce="add")
        with pytest.raises(InputError, match=r"the max takes a b of .*complex64"):
            sparse_gpu.spmm(a, b * 1j, reduce="max")
    with pytest.raises(InputError, match=r"cannot multiply the shapes \(9, 7\) and \(6, 2\)"):
        sparse_gpu.spmm(a, x[1:], reduce="min")


@pytest.mark.parametrize("dtype", ["float64", "bfloat16"])
@pytest.mark.parametrize("shape", [(40,), (3, 40)])
def test_row_softmax(pytorch, torch, ours, edges, a, shape, dtype):
    (values,) = make_numbers(pytorch, shape, dtype=dtype)
    exact = functools.partial(take_softmax, edges, 9)
    compare(torch, functools.partial(ours.row_softmax, a), exact, values)
    compare(torch, lambda it: ours.row_softmax(a.with_values(it)), exact, values)
    if dtype == "float64":
        softmax = functools.partial(ours.row_softmax, a)
        assert torch.autograd.gradgradcheck(softmax, values, fast_mode=True)


def test_the_softmax_of_a_matrix_s_own_values(pytorch, torch, ours, edges, a):
    ones = torch.ones(40, device=pytorch.place)
    torch.testing.assert_close(ours.row_softmax(a), take_softmax(edges, 9, ones))
    torch.testing.assert_close(ours.row_softmax(a.T), take_softmax(edges.flip(0), 7, ones))
    assert (a @ ones[:7]).sum() == 40
    with pytest.raises(InputError, match="there are 40 entries"):
        ours.row_softmax(a, ones[1:])
    with pytest.raises(InputError, match=r"a softmax takes values of .* not of int32"):
        ours.row_softmax(a, ones.int())
