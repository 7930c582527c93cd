"""`sparse_gpu.mask` of each source, and attention under it in PyTorch's modes."""

import functools
import pickle

import numpy as np
import pytest
import scipy.sparse
import torch
from helpers.masked import assert_close, check, differentiate, distances, draw, expect
from torch.nn.attention.flex_attention import BlockMask, and_masks, create_block_mask

from sparse_gpu import InputError, asmatrix, attention, mask

pytestmark = pytest.mark.filterwarnings("ignore:Sparse .* (is in beta|implicitly disabled)")


def make_band(place, rows=256, cols=384):
    return (distances(place, rows, cols).abs() < 100) | (
        torch.rand(rows, cols, device=place) < 0.01
    )


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "scipy", "numpy", "matrix"])
def test_sources(place, layout):
    allowed = make_band(place)
    source = {
        "csr": allowed.float().to_sparse_csr,
        "csc": allowed.float().to_sparse_csc,
        "coo": allowed.float().to_sparse,
        "scipy": lambda: scipy.sparse.csr_array(allowed.cpu().numpy()),
        "numpy": allowed.cpu().numpy,
        "matrix": lambda: asmatrix(allowed.nonzero().T.flip(0).repeat(1, 2), allowed.shape),
    }[layout]()
    made = mask(source)
    assert made.shape == (256, 384) and made.nbytes < 20_000
    check(made, allowed, draw(place, 256, 384))
    check(pickle.loads(pickle.dumps(made)), allowed, draw(place, 256, 384))


def test_a_stored_false_is_masked_out(place):
    allowed = distances(place, 100, 100) <= 0
    for source in allowed.to_sparse_bsr((20, 20)), scipy.sparse.bsr_array(allowed.cpu().numpy()):
        check(mask(source), allowed, draw(place, 100, 100))


def test_a_mask_outlives_inference_mode(place):
    allowed, operands = make_band(place), draw(place, 256, 384)
    with torch.inference_mode():
        masks = mask(allowed), mask(allowed.cpu().numpy())
        attention(masks[1], *operands[:3])
    for made in masks:
        check(made, allowed, operands)


def test_a_block_mask_of_one_head_serves_all_unless_it_tells_them_apart(place):
    def convert(rule):
        return mask(create_block_mask(and_masks(rule), None, None, 90, 90, device=place))

    operands = draw(place, 90, 90, batch=3)
    check(convert(lambda b, h, i, j: j <= i), distances(place, 90, 90) <= 0, operands)
    with pytest.raises(InputError, match=r"q has 2 heads, but the mask 1; .* give H"):
        attention(convert(lambda b, h, i, j: j <= i + h), *operands[:3])
    ids = torch.arange(270, device=place).view(3, 90) // 50
    with pytest.raises(InputError, match=r"q has 3 batch members, but the mask 1; .* give B"):
        attention(convert(lambda b, h, i, j: ids[b, i] == ids[b, j]), *operands[:3])


@pytest.mark.parametrize("shape", [(2, 1, 1, 200), (2, 1, 150, 1), (1, 1), (2, 2, 1, 200)], ids=str)
def test_one_row_or_column_serves_all(place, shape):
    source = torch.rand(shape, device=place) < 0.7
    if shape[-1] > 1:
        source[..., :64], source[..., 64:128], source[..., 70] = True, False, True
    operands, allowed = draw(place, 150, 200, batch=2), source.expand(2, 2, 150, 200)
    check(mask(source), allowed, operands)
    check(mask(source, causal=True), allowed & (distances(place, 150, 200) <= 0), operands)
    arrays = [it.cpu().double().numpy() for it in operands[:3]]
    found = attention(mask(source.cpu().numpy(), device=place), *arrays)
    assert_close([torch.tensor(found, device=place)], expect(allowed, operands), torch.float64)


def test_autograd_s_zeros_have_no_memory_to_read(place):
    q, k, v, _ = draw(place, 9, 9)
    zeros = torch._efficientzerotensor(k.shape, dtype=k.dtype, device=place)
    assert torch.equal(attention(mask(), q, k * 0, v), attention(mask(), q, zeros, v))


def test_the_blocks_of_bsr_are_full(place):
    blocks = torch.rand(4, 6, device=place) < 0.5
    allowed = blocks.repeat_interleave(64, 0).repeat_interleave(64, 1)
    made = mask(allowed.float().to_sparse_bsr((64, 64)))
    assert made.nbytes == 4 * blocks.numel()
    check(made, allowed, draw(place, 256, 384))


@pytest.mark.parametrize("size", [128, 32, (64, 128), 48])
def test_a_block_mask(place, size):
    reach = torch.tensor([[30, 200], [1, 90]], device=place)

    def rule(member, head, row, column):
        return (row >= column) & (row - column < reach[member, head])

    blocks = create_block_mask(rule, 2, 2, 300, 333, device=place, BLOCK_SIZE=size)
    past = distances(place, 300, 333) + 33
    allowed = (past <= 0) & (-past < reach[..., None, None])
    check(mask(blocks), allowed, draw(place, 300, 333, batch=2))


def test_a_block_mask_without_a_function(place):
    counts, indices = torch.tensor([1, 0, 2]), torch.tensor([[2, 0, 0], [1, 1, 1], [1, 0, 2]])
    blocks = BlockMask.from_kv_blocks(*(it.int().to(place)[None, None] for it in (counts, indices)))
    allowed = torch.tensor([[0, 0, 1], [0, 0, 0], [1, 1, 0]], device=place).bool()
    allowed = allowed.repeat_interleave(128, 0).repeat_interleave(128, 1)
    check(mask(blocks), allowed, draw(place, 384, 384))


def test_a_long_window_takes_no_memory(place):
    made, length = mask(causal=True, window=3), 128_000
    q, k, v, _ = draw(place, length, length, heads=(1, 1), widths=(8, 8))
    out = attention(made, torch.zeros_like(q), k, v)
    assert made.nbytes == 0
    assert_close([out[:, :, 2:]], [v.double().unfold(2, 3, 1).mean(-1)], torch.bfloat16)


def test_a_mask_owns_its_documents(place):
    ids = torch.arange(200, device=place, dtype=torch.uint8) // 70
    made, allowed = mask(documents=ids), ids[:, None] == ids
    ids.zero_()
    check(made, allowed, draw(place, 200, 200))


@pytest.mark.parametrize("rank", [2, 3, 4])
def test_numpy_and_fewer_dimensions(place, device, rank):
    operands = draw(place, 90, 90, torch.float32, (1, 1))
    ids, less = np.arange(90) // 40, (0,) * (4 - rank)
    made = mask(documents=ids, device=device)
    exact = expect(torch.tensor(ids[:, None] == ids, device=place), operands)[0][less]
    q, k, v = (it[less] for it in operands[:3])
    from_numpy = attention(made, *(it.cpu().numpy() for it in (q, k, v)))
    for found in torch.tensor(from_numpy, device=place), attention(made, q, k, v):
        assert_close([found], [exact], torch.float32)


def test_autocast(place):
    operands, allowed = draw(place, 100, 100, torch.float32), distances(place, 100, 100) <= 0
    with torch.autocast(place[:4], torch.bfloat16):
        found = differentiate(lambda *it: attention(mask(causal=True), *it), operands)
    assert [it.dtype for it in found] == [torch.bfloat16, *[torch.float32] * 3]
    assert_close([it.bfloat16() for it in found], expect(allowed, operands), torch.bfloat16)


def test_one_compiled_graph_serves_new_documents_and_lengths(place):
    graphs, counts = [], []

    def count(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    @torch.compile(backend=count, fullgraph=True, dynamic=True)
    def run(ids, q, k, v):
        return attention(mask(documents=ids, causal=True, window=50), q, k, v)

    for length in 150, 170, 201:
        ids, past = torch.arange(length, device=place) // 60, distances(place, length, length)
        operands, allowed = draw(place, length, length), (past <= 0) & (past > -50)
        found = differentiate(lambda *it, ids=ids: run(ids, *it), operands)
        assert_close(found, expect(allowed & (ids[:, None] == ids), operands), torch.bfloat16)
        counts.append(len(graphs))
    assert counts[0] == counts[-1]


def test_a_compiled_graph_takes_a_mask_of_tiles(place):
    run = torch.compile(attention, backend="aot_eager", fullgraph=True)
    allowed, operands = make_band(place), draw(place, 256, 384)
    for made in mask(allowed), mask(allowed.cpu().numpy()):
        found = differentiate(functools.partial(run, made), operands)
        assert_close(found, expect(allowed, operands), torch.bfloat16)


def test_a_cuda_graph_reads_new_documents(gpu, place):
    operands, ids = draw(place, 300, 300), torch.arange(300, device=place) // 100

    def step():
        return differentiate(lambda *it: attention(mask(documents=ids), *it), operands)

    step()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        found = step()
    ids.copy_(torch.arange(300, device=place) // 77)
    graph.replay()
    assert_close(found, expect(ids[:, None] == ids, operands), torch.bfloat16)


@pytest.mark.parametrize("repeats", [False, True])
def test_a_matrix_with_tiles_runs_on_them(gpu, place, repeats):
    allowed, operands = make_band(place, 2048, 2048), draw(place, 2048, 2048, heads=(8, 8))
    edges = allowed.nonzero().T.flip(0)
    a = asmatrix(edges.repeat(1, 2) if repeats else edges, allowed.shape)
    found = differentiate(lambda *it: attention(a, *it), [it[0] for it in operands])
    assert_close([it[None] for it in found], expect(allowed, operands), torch.bfloat16)
    assert (a.now().root.derived["tiles"] is None) == repeats


def test_what_does_not_fit_is_named(place):
    q, k, v, _ = draw(place, 70, 90, heads=(4, 2), batch=2, widths=(8, 8))
    plain, ids = mask(), torch.zeros(90, dtype=torch.int64, device=place)

    def dense(*shape):
        return mask(torch.ones(shape, dtype=torch.bool, device=place))

    for call, message in [
        (lambda: attention(dense(70, 91), q, k, v), "k has the length 90, but the mask 91"),
        (lambda: attention(dense(3, 70, 90), q, k, v), "q has 4 heads, but the mask 3"),
        (lambda: attention(mask(documents=ids), q, k, v), "ids is 90, but the length of Q is 70"),
        (lambda: attention(plain, q[:, :3], k, v), "3 heads, which is no multiple of the 2"),
        (lambda: attention(plain, q, k[:1], v), "^dimension 0 of K is 1, but the batch of Q is 2"),
        (lambda: attention(plain, q, k, v[:, :, 1:]), "of V is 89, but the length of K is 90"),
        (lambda: attention(plain, q, k[..., :4], v), "of K is 4, but the width of Q is 8"),
        (lambda: attention(plain, q, k, v.repeat(1, 1, 1, 33)), "1 to 256 columns, not 264"),
        (lambda: attention(plain, q, k.half(), v), "'bf16' elements, so K must have 'bf16', not"),
        (lambda: attention(plain, q[0], k, v), "all have two, three or four dimensions"),
        (lambda: attention(plain, q, k, v, alibi=ids[:3]), "4 heads, but alibi has 3"),
        (lambda: attention(plain, q, k, v, softcap=0), "positive number, not 0"),
        (lambda: attention(plain, q, k, v, score="gat"), "under a Mask the score is dot"),
        (lambda: mask(q), "must be bools"),
        (lambda: mask(documents=ids.float()), "must be integers"),
        (lambda: attention(q, k, v, plain), "or sparse_gpu.mask gives, not a Tensor"),
        (lambda: mask(window=(20, -1)), "for no bound, pass None"),
        (lambda: mask(window=0), "at least 1 key, not 0"),
        (lambda: mask(window=(1, 2, 3)), "an integer or a pair"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_there_is_no_second_derivative(place):
    q, k, v, _ = (it.requires_grad_() for it in draw(place, 9, 9))
    (slope,) = torch.autograd.grad(attention(mask(), q, k, v).sum(), q, create_graph=True)
    with pytest.raises(NotImplementedError, match="no second derivative"):
        slope.sum().backward()
