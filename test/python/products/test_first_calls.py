"""A matrix's first products: no analysis until it has paid, and no wait after `from_csr`."""

import numpy as np
import pytest
from helpers import patterns
from helpers.checks import assert_close
from helpers.products import GENERATED, OPS, PLAIN, TRANSPOSE, Problem, generated

import sparse_gpu
from sparse_gpu import Device, InputError, Matrix
from sparse_gpu._core.adoption import Adopted


@pytest.fixture(scope="module")
def usual(gpu):
    """A device with the default settings."""
    return Device("cuda", explain=True)


def auto(op, **more):
    return generated(op, backend="auto", width=None if op == "spmv" else 64, **more)


def chosen(device):
    return [note.split()[1] for note in device.take_notes()]


@pytest.mark.parametrize(("op", "mode"), [*((op, PLAIN) for op in OPS), ("spmm", TRANSPOSE)])
def test_a_plan_comes_once_the_calls_have_paid_for_it(usual, op, mode):
    product = auto(op)
    problem = Problem(product.but(modes=(mode, product.modes[1])), usual, patterns.hubs())
    problem.check("general")
    calls = int(problem.notes[-1].split()[-2])
    assert 10 < calls < 300
    for _ in range(calls - 1):
        problem.launch()
    assert not chosen(usual)
    problem.renew()
    problem.launch()
    (name,) = chosen(usual)
    assert name.startswith(GENERATED)
    problem.verify()
    problem.check_scalars(GENERATED)


@pytest.mark.parametrize("op", OPS)
def test_a_deterministic_product_keeps_its_kernel(usual, op):
    problem = Problem(auto(op, attributes="deterministic"), usual, patterns.hubs())
    first = problem.check(GENERATED)
    for _ in range(300):
        problem.launch()
    assert not chosen(usual) and problem.verify().tobytes() == first.tobytes()


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("name", ["hubs", "large"])
def test_a_graph_gets_a_plan_and_keeps_it(streamed, op, name):
    stream = streamed[1]
    device = Device("cuda", stream=stream.ptr, explain=True)
    pattern = patterns.hubs() if name == "hubs" else patterns.banded(4200, 40)
    problem = Problem(auto(op), device, pattern)
    problem.check("general")
    stream.begin_capture()
    try:
        problem.launch()
        problem.launch()
    finally:
        graph = stream.end_capture()
    (kernel,) = chosen(device)
    assert kernel.startswith(GENERATED)
    problem.renew()
    graph.launch(stream)
    replayed = problem.verify()
    assert problem.check(GENERATED).tobytes() == replayed.tobytes()


@pytest.mark.parametrize("plan_at_once", [False, True])
@pytest.mark.parametrize("width", [(), (32,), (41,)])
@pytest.mark.parametrize("layout", ["plain", "transposed", "column-major"])
def test_each_product_of_a_chain_sees_the_one_before(gpu, cupy, plan_at_once, width, layout):
    """Their kernels overlap. A permutation moves each number exactly, however often it is used."""
    size, steps, rng = 30_000, 60, np.random.default_rng(0)
    order = rng.permutation(size)
    arrays = np.arange(size + 1), order, np.ones(size, np.float32)
    device = Device("cuda", plan_at_once=plan_at_once)
    a = Matrix.from_csr((size, size), *map(cupy.asarray, arrays), device=device)
    if layout == "transposed":
        a, order = a.T, np.argsort(order)
    start = rng.random((size, *width), np.float32)
    x = cupy.array(start, order="F" if layout == "column-major" else "C")
    y = cupy.zeros_like(x)

    def run():
        for _ in range(steps // 2):
            sparse_gpu.spmm(a, x, out=y)
            sparse_gpu.spmm(a, y, out=x)

    run()
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        run()
        stream.end_capture().launch()
        stream.synchronize()
    places = np.arange(size)
    for _ in range(2 * steps):
        places = places[order]
    assert np.array_equal(x.get(), start[places])


BAD = {
    "column": (1, 7, 2**30, "entry 7 of .* is in column 1073741824, but"),
    "negative column": (1, 0, -5, "entry 0 of .* is in column -5, but"),
    "offset": (0, 3, 2**30, "offset 3 of .* is 1073741824, but the offsets must ascend"),
}


def make_bad(cupy, kind):
    which, position, index, message = BAD[kind]
    pattern = patterns.hubs()
    arrays = [pattern.indptr.copy(), pattern.indices.copy(), pattern.data.astype(np.float32)]
    arrays[which][position] = index
    return pattern.shape, [*map(cupy.asarray, arrays)], message


@pytest.mark.parametrize("kind", BAD)
@pytest.mark.parametrize("op", ["spmm", "sddmm"])
def test_from_csr_waits_for_nothing_and_a_bad_index_is_named_at_the_next_wait(
    gpu, cupy, torch, kind, op
):
    device = Device("cuda")
    shape, arrays, message = make_bad(cupy, kind)
    x, b = cupy.ones((shape[0], 8), "f"), cupy.ones((shape[1], 8), "f")

    def multiply(a):
        return a @ b if op == "spmm" else sparse_gpu.sddmm(a, x, b.T).data

    pattern = patterns.hubs().astype(np.float32)
    good = [*map(cupy.asarray, (pattern.indptr, pattern.indices, pattern.data))]
    multiply(Matrix.from_csr(shape, *good, device=device))
    device.synchronize()

    torch.cuda._sleep(10**9)
    a = Matrix.from_csr(shape, *arrays, device=device)
    result = multiply(a)
    assert not cupy.cuda.Stream.null.done
    with pytest.raises(InputError, match=f"in an earlier product, {message}"):
        device.synchronize()
    assert cupy.isnan(result).all()
    device.synchronize()
    with pytest.raises(InputError, match=message):
        multiply(a)


@pytest.mark.parametrize("kind", BAD)
def test_a_bad_matrix_that_nothing_uses_disturbs_nothing(gpu, cupy, kind):
    shape, arrays, message = make_bad(cupy, kind)
    a = Matrix.from_csr(shape, *arrays, device=gpu)
    gpu.synchronize()
    with pytest.raises(InputError, match=message.replace("column", "row")):
        a.T @ cupy.ones(shape[0], "f")


@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_a_new_matrix_copies_its_indices_in_one_step(pytorch, layout, index):
    given = patterns.scattered().astype(np.float32).asformat(layout)
    given.indptr, given.indices = given.indptr.astype(index), given.indices.astype(index)
    tensor = pytorch.sparse(given)
    a = sparse_gpu.asmatrix(tensor)
    assert isinstance(a.source.state, Adopted)
    assert a.outer.address % 16 == a.inner.address % 16 == 0
    assert np.array_equal(a.outer.download(), given.indptr)
    assert np.array_equal(a.inner.download(), given.indices)
    address = a.inner.address
    tensor.mul_(2)
    assert a.inner.address == address
    assert np.array_equal(a.download().toarray(), 2 * given.toarray())


def test_a_result_is_like_the_tensor_that_it_comes_from(pytorch, torch):
    class Marked(torch.Tensor):
        pass

    a = pytorch.asmatrix(patterns.scattered().astype(np.float32))
    b = torch.ones(45, 8, device=pytorch.place)
    for _ in range(2):
        assert type(a @ b.as_subclass(Marked)) is Marked
        for mode in (False, True):
            with torch.inference_mode(mode):
                result = a @ b
            assert type(result) is torch.Tensor and result.is_inference() == mode
            assert result.device == b.device and result.is_contiguous()


def test_many_new_matrices_in_a_row(device, pytorch, torch):
    """More than the checks that can run at a time."""
    place, results = "cuda" if device.kind == "cuda" else "cpu", []
    b = torch.rand(45, 8, device=place)
    cases = [patterns.scattered(seed=seed).astype(np.float32) for seed in range(150)]
    arrays = [
        [torch.tensor(it, device=place) for it in (a.indptr, a.indices, a.data)] for a in cases
    ]
    for at, (a, own) in enumerate(zip(cases, arrays, strict=True)):
        if at % 50 == 49:
            matrix = sparse_gpu.asmatrix(
                torch.sparse_csr_tensor(*own, a.shape, check_invariants=False)
            )
        else:
            matrix = Matrix.from_csr(a.shape, *own)
        results.append(matrix @ b)
    for a, result in zip(cases, results, strict=True):
        exact = a @ b.cpu().double().numpy()
        assert_close(result.cpu().numpy(), exact, exact, 1e-5, "")
