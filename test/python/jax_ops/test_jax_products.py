"""`sparse_gpu.jax` against the same arithmetic on dense arrays, with JAX's own gradients."""

import gc
import pickle
import weakref

import numpy as np
import pytest

from sparse_gpu import InputError, _native

ROWS, COLS = 23, 17
RNG = np.random.default_rng(0)
MASK = RNG.random((ROWS, COLS)) < 0.3
MASK[5] = False
PLACES, NNZ = np.nonzero(MASK), int(MASK.sum())
KINDS = ["bcsr", "bcoo", "padded bcsr", "padded bcoo", "prepared bcsr", "constant padded bcoo"]


def draw(*shape, dtype=np.float32):
    numbers = RNG.standard_normal(shape)
    is_complex = np.dtype(dtype).kind == "c"
    return (numbers + 1j * RNG.standard_normal(shape) if is_complex else numbers).astype(dtype)


def assert_same(jax, found, exact, tolerance=2e-5):
    for it, other in zip(*map(jax.tree.leaves, (found, exact)), strict=True):
        assert (it.shape, it.dtype) == (other.shape, other.dtype)
        it, other = (np.asarray(array).astype(complex) for array in (it, other))
        np.testing.assert_allclose(it, other, atol=tolerance * max(abs(other).max(initial=0), 1))


def compare(jax, function, reference, *arguments, **options):
    def both(f):
        result, back = jax.vjp(f, *arguments)
        return result, back(
            jax.numpy.cos(jax.numpy.arange(result.size)).reshape(result.shape).astype(result.dtype)
        )

    assert_same(
        jax, *(jax.jit(lambda it=it: both(it))() for it in (function, reference)), **options
    )


class Matrices:
    """Makes the pattern's matrices. Padding holds NaN, and a BCOO's entries are shuffled."""

    def __init__(self, jax, ours, kind):
        self.jnp, sparse, spare = jax.numpy, jax.experimental.sparse, 9 * ("padded" in kind)
        self.order = np.arange(NNZ + spare)
        places = np.concatenate([np.stack(PLACES, 1), np.full((spare, 2), (ROWS, COLS))])
        if "bcsr" in kind:
            indices = places[:, 1], np.concatenate([[0], MASK.sum(1).cumsum()])
        else:
            self.order = np.random.default_rng(1).permutation(self.order)
            indices = (places[self.order],)
        make = sparse.BCSR if "bcsr" in kind else sparse.BCOO
        indices = [*map(self.jnp.array, indices)]
        # Under `jit`, the barrier makes them traced.
        hide = list if "constant" in kind else jax.lax.optimization_barrier
        self.with_data = lambda it: make((it, *hide(indices)), shape=MASK.shape)
        if "prepared" in kind:
            self.with_data = ours.prepare(self.with_data(self.jnp.zeros(NNZ + spare))).with_data

    def spread(self, values):
        spare = [(0, len(self.order) - NNZ), *[(0, 0)] * (values.ndim - 1)]
        return self.jnp.pad(values, spare, constant_values=np.nan)[self.order]

    def sparse(self, values):
        return self.with_data(self.spread(values))

    def dense(self, values):
        return self.jnp.zeros((*MASK.shape, *values.shape[1:]), values.dtype).at[PLACES].set(values)


@pytest.fixture(params=KINDS)
def of(request, jax, ours):
    return Matrices(jax, ours, request.param)


@pytest.fixture(params=["padded bcoo", "prepared bcsr"])
def few(request, jax, ours):
    return Matrices(jax, ours, request.param)


@pytest.mark.parametrize("shape", [(COLS,), (COLS, 12)], ids=["vector", "matrix"])
def test_spmm(jax, ours, of, shape):
    arguments = draw(NNZ), draw(*shape)
    compare(jax, lambda a, b: ours.spmm(of.sparse(a), b), lambda a, b: of.dense(a) @ b, *arguments)


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [("bfloat16", 2e-2), ("complex64", 2e-5), ("float64", 1e-13)]
)
def test_types(jax, ours, dtype, tolerance):
    with jax.enable_x64(dtype == "float64"):
        of, arguments = (
            Matrices(jax, ours, "bcsr"),
            (draw(NNZ, dtype=dtype), draw(COLS, 8, dtype=dtype)),
        )
        functions = lambda a, b: ours.spmm(of.sparse(a), b), lambda a, b: of.dense(a) @ b
        compare(jax, *functions, *arguments, tolerance=tolerance)


@pytest.mark.parametrize("reduce", ["mean", "max", "min"])
def test_reductions(jax, ours, few, reduce):
    def reference(a, b):
        terms, counts = a[:, None] * b[PLACES[1]], MASK.sum(1)[:, None]
        segments = getattr(jax.ops, f"segment_{reduce.replace('mean', 'sum')}")
        result = jax.numpy.where(counts > 0, segments(terms, PLACES[0], ROWS), 0)
        return result / np.maximum(counts, 1).astype(np.float32) if reduce == "mean" else result

    compare(
        jax,
        lambda a, b: ours.spmm(few.sparse(a), b, reduce=reduce),
        reference,
        draw(NNZ),
        draw(COLS, 4),
    )


def test_sddmm(jax, ours, of):
    def sample(x, y):
        return ours.sddmm(of.sparse(np.ones(NNZ, np.float32)), x, y).data

    def reference(x, y):
        return jax.numpy.pad((x @ y)[PLACES], (0, len(of.order) - NNZ))[of.order]

    compare(jax, sample, reference, draw(ROWS, 8), draw(8, COLS))


@pytest.mark.parametrize("score", ["dot", "gatv2"])
def test_attention(jax, ours, few, score):
    jnp = jax.numpy

    def attend(q, k, v, bias, weights):
        a, more = (
            few.sparse(np.ones(NNZ, np.float32)),
            {"weights": weights} if score == "gatv2" else {},
        )
        return ours.attention(
            a, q, k, v, score=score, bias=jnp.nan_to_num(few.spread(bias)), **more
        )

    def reference(q, k, v, bias, weights):
        terms = (
            q[:, None] * k / 2
            if score == "dot"
            else weights * jax.nn.leaky_relu(q[:, None] + k, 0.2)
        )
        shares = jax.nn.softmax(terms.sum(-1) + few.dense(bias), 1, where=MASK[..., None])
        return jnp.einsum("ijh,jhd->ihd", shares, v)

    shapes = (ROWS, 3, 4), (COLS, 3, 4), (COLS, 3, 6), (NNZ, 3), (3, 4)
    compare(jax, attend, reference, *(draw(*it) for it in shapes))


def test_vmap_scan_and_second_derivatives(jax, ours, few):
    def transform(multiply):
        def loss(a, b):
            return (multiply(a, b) ** 2).sum()

        def step(b, a):
            return jax.numpy.tanh(multiply(a, b)[:COLS]), None

        return (
            jax.vmap(multiply, (None, 1))(a[0], b.swapaxes(0, 1)),
            jax.vmap(jax.grad(loss, (0, 1)))(a, b),
            jax.grad(lambda b: jax.vmap(loss, (None, 0))(a[0], b).sum())(b),
            jax.jacrev(jax.grad(loss, 1), 1)(a[0], b[0]),
            jax.grad(lambda a: jax.lax.scan(step, b[0], a)[0].sum())(a),
            jax.grad(lambda a: (jax.grad(loss, 1)(a, b[0]) ** 2).sum())(a[0]),
        )

    a, b = draw(3, NNZ), draw(3, COLS, 2)
    functions = lambda a, b: ours.spmm(few.sparse(a), b), lambda a, b: few.dense(a) @ b
    assert_same(jax, *(jax.jit(lambda it=it: transform(it))() for it in functions))


@pytest.mark.parametrize("name", ["BCOO", "BCSR"])
def test_other_patterns_at_the_same_addresses(jax, ours, name):
    make, multiply, b = getattr(jax.experimental.sparse, name), jax.jit(ours.spmm), draw(COLS, 4)
    dense = draw(150, ROWS, COLS) * (RNG.random((150, ROWS, COLS)) < 0.2)
    batch = make.fromdense(dense, n_batch=1)
    assert_same(jax, jax.vmap(ours.spmm, (0, None))(batch, b), dense @ b)
    for it in dense[:3]:
        assert_same(jax, multiply(make.fromdense(it, nse=int(batch.nse)), b), it @ b)


def test_gradients_are_added_up_under_shard_map(jax, ours, few):
    each, whole = jax.P("i"), jax.P()
    mesh, arguments = (
        jax.sharding.Mesh(jax.devices(), ("i",)),
        (draw(NNZ), draw(COLS * jax.device_count(), 2)),
    )

    def split(multiply):
        def loss(a, b):
            product = multiply(a, b)
            assert jax.typeof(product).manual_axis_type.varying == {"i"}
            return jax.lax.psum((product**2).sum(), "i")

        return jax.shard_map(loss, mesh=mesh, in_specs=(whole, each), out_specs=whole)

    functions = lambda a, b: ours.spmm(few.sparse(a), b), lambda a, b: few.dense(a) @ b
    compare(jax, *map(split, functions), *arguments)


def test_a_prepared_matrix_pickles(jax, ours):
    of, values, b = Matrices(jax, ours, "prepared padded bcsr"), draw(NNZ), draw(COLS)
    assert_same(
        jax, ours.spmm(pickle.loads(pickle.dumps(of.sparse(values))), b), of.dense(values) @ b
    )


def test_padding_reaches_no_row(jax, ours, of):
    b = np.ones((COLS, 2), np.float32)
    b[0] = np.inf
    found = ours.spmm(of.sparse(np.ones(NNZ, np.float32)), b)
    assert (found[:, 0] == np.where(MASK[:, 0], np.inf, MASK.sum(1))).all()


def test_only_a_prepared_pattern_keeps_plans(gpu, jax, ours):
    def count_plans(kind):
        a, b = Matrices(jax, ours, kind).sparse(draw(NNZ)), draw(COLS, 32)
        _native.explain_xla(True, True)
        for _ in range(400):
            found = jax.jit(ours.spmm)(a, b)
        found.block_until_ready()
        return _native.explain_xla(True, False).count("a plan of")

    assert (count_plans("bcsr"), count_plans("prepared bcsr")) == (0, 1)


def test_a_constant_pattern_is_prepared_for_as_long_as_its_function_lives(jax, ours):
    dense, b = draw(31, 9) * (RNG.random((31, 9)) < 0.4), draw(9, 2)
    a = jax.experimental.sparse.BCOO.fromdense(dense, nse=200)
    step = jax.jit(jax.grad(lambda b: (ours.spmm(a, b) ** 2).sum()))
    assert_same(jax, step(b), 2 * dense.T @ (dense @ b))
    kept = weakref.ref(ours.prepare(a)._form.kept)
    gc.collect()
    assert kept() is not None
    del step
    gc.collect()
    assert kept() is None


def test_a_prepared_pattern_lives_as_long_as_its_executables(jax, ours):
    of, values, b = Matrices(jax, ours, "prepared bcoo"), draw(NNZ), draw(COLS, 3)
    a, exact = of.sparse(values), of.dense(values) @ b
    kept, compiled = (
        weakref.ref(a._form.kept),
        jax.jit(lambda b, a=a: ours.spmm(a, b)).lower(b).compile(),
    )
    del a, of
    jax.clear_caches()
    gc.collect()
    assert_same(jax, compiled(b), exact)
    del compiled
    gc.collect()
    assert kept() is None


@pytest.mark.parametrize("dtype", ["bfloat16", "int8"])
def test_dot(jax, ours, dtype):
    w, b = (RNG.integers(-4, 5, it).astype(dtype) for it in [(20, 40), (40, 6)])
    weights = jax.jit(lambda w: ours.compress(w, prune=True))(w)
    groups = w.reshape(20, 10, 4).astype(float)
    ranks = np.argsort(np.argsort(-abs(groups), kind="stable"))
    kept = (ranks < 2).reshape(w.shape)
    found = jax.vmap(ours.dot, (None, 1), 1)(weights, b)
    assert (np.asarray(found).astype(float) == (w.astype(float) * kept) @ b.astype(float)).all()
    if dtype == "bfloat16":
        functions = (
            lambda w, b: ours.dot(ours.compress(w, prune=True), b),
            lambda w, b: w * kept @ b,
        )
        compare(jax, *functions, w, b, tolerance=2e-2)
    with pytest.raises(Exception, match="2:4"):
        jax.block_until_ready(ours.compress(np.ones((4, 8), dtype)))


def test_nothing_to_multiply(jax, ours):
    empty = jax.experimental.sparse.BCOO.fromdense(np.zeros((3, 4), np.float32))
    for a in empty, ours.prepare(empty):
        assert ours.spmm(a, draw(4, 2)).tolist() == [[0, 0]] * 3
        assert not ours.attention(a, draw(3, 2), draw(4, 2), draw(4, 2)).any()


def test_refusals(jax, ours):
    sparse, x = jax.experimental.sparse, draw(4, 4)
    a = sparse.BCSR.fromdense(x)

    def attend(q):
        return ours.attention(a, q, x, x, scale=jax.numpy.sqrt(2)).sum()

    for call, message in [
        (lambda: ours.spmm(x, x), "expected a BCSR, a BCOO or what prepare gives, not a ndarray"),
        (lambda: ours.spmm(a, x[:3]), "b has 3 rows, but the pattern needs 4"),
        (lambda: ours.spmm(a, a), "b must be dense"),
        (lambda: ours.spmm(a, x, reduce="any"), "unknown reduction"),
        (lambda: ours.spmm(sparse.BCOO.fromdense(x, n_batch=1), x), "jax.vmap takes a batch"),
        (lambda: ours.sddmm(a, x, x[:3]), r"y has the shape \(3, 4\), but needs \(4, 4\)"),
        (lambda: ours.attention(a, x, x[:, :2], x), "do not agree"),
        (lambda: jax.jit(ours.prepare)(a), "call it outside jit"),
        (lambda: ours.spmm(ours.prepare(a).with_data(x[0]), x), "there are 16 entries"),
        (lambda: jax.jacrev(jax.grad(attend))(x), "no second derivative"),
        (lambda: ours.compress(x), "must be a matrix of float16"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
    wrong = ours.prepare(sparse.BCSR((a.data, a.indices + 1, a.indptr), shape=a.shape))
    with pytest.raises(Exception, match=r"sparse_gpu: .*4"):
        ours.spmm(wrong, x).block_until_ready()
    assert_same(jax, ours.spmm(a, x), x @ x)
