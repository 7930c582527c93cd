"""attention, row_softmax and their fusion, against NumPy."""

import numpy as np
import pytest
import scipy.sparse
from helpers import patterns
from helpers.attention import TYPES, Attention, assert_attention, list_variants, program, softmax
from helpers.checks import assert_close, compiled, draw, tolerance, widen, with_values

import sparse_gpu
from sparse_gpu import InputError

STORAGES = ["csc", "coo", "bsr<1x1>"]
HUBS = patterns.TIDY["hubs"]


def build(device, *arguments, **options):
    return compiled(program(*arguments, **options), device, "auto")


def last_choice(device):
    return [note for note in device.take_notes() if note.startswith("attention: ")][-1]


@pytest.mark.parametrize("types", TYPES, ids="-".join)
def test_patterns(device, types):
    for name, pattern in patterns.ALL.items():
        operands = Attention(pattern, 24, 40, types)
        operands.verify(operands.run(build(device, types)), name)


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (0, 2, 1)], ids=str)
def test_widths_and_heads(device, order):
    for depth, width in [(0, 3), (4, 0), (1, 1), (7, 70), (32, 300), (128, 8), (260, 4), (67, 5)]:
        operands = Attention(HUBS, depth, width, heads=3, order=order)
        operands.verify(operands.run(build(device)), f"{depth} and {width} columns")


def test_heads_share_keys_and_values(device):
    operands = Attention(HUBS, 16, 16, heads=4)
    operands.k, operands.v = operands.k[:1], operands.v[:1]
    operands.verify(operands.run(build(device)))


def test_heads_with_their_own_patterns(device):
    own = [patterns.scattered(seed=seed) for seed in range(3)]
    batch = scipy.sparse.vstack(own).tocoo().reshape((3, *own[0].shape))
    operands = Attention(batch, 8, 12, heads=3, order=(1, 0, 2))
    operands.verify(operands.run(build(device)), patterns=own)


@pytest.mark.parametrize("storage", STORAGES)
def test_formats(device, storage):
    operands = Attention(HUBS, 8, 8)
    operands.verify(operands.run(build(device, TYPES[0], 8, 8, storage=storage)))


def use_huge_scores(operands):
    """Whole numbers up to 10,000 in size, which f32 adds up exactly."""
    rng = np.random.default_rng(1)
    for values in (operands.q, operands.k):
        values[...] = rng.integers(-3, 4, values.shape)
    operands.q[..., 0], operands.k[..., 0] = 100, rng.choice([-100, 100], operands.k.shape[:-1])
    operands.scale = 1.0


def use_infinities(operands):
    """They must reach only the rows that have their columns. Padding points at column 0."""
    operands.v[:, 0, 0] = np.inf
    operands.k[:, [0, 5], 1] = np.nan
    operands.q[..., 2], operands.k[:, 7:900, 2] = 1, -np.inf


def test_extreme_scores(device):
    for change in (use_huge_scores, use_infinities):
        operands = Attention(HUBS, 16, 16)
        change(operands)
        operands.verify(operands.run(build(device)), change.__name__)


@pytest.mark.parametrize(
    ("types", "depth", "width"),
    [
        *((TYPES[0], *sizes) for sizes in [(16, 16), (32, 20), (64, 64), (128, 128), (100, 72)]),
        *((TYPES[0], *sizes) for sizes in [(256, 512), (300, 8)]),
        (TYPES[1], 128, 128),
        (TYPES[2], 72, 128),
        (TYPES[2], 256, 24),
    ],
    ids=str,
)
def test_every_variant(gpu, types, depth, width):
    for variant in list_variants(gpu, types, depth, width):
        # The short segments split the long rows over blocks.
        kernel = variant if variant.startswith(("tiles", "masked")) else f"{variant}/s8"
        attend = build(gpu, types, depth, width, kernel=kernel)
        for name, change in [("hubs", use_huge_scores), ("hubs", use_infinities), ("banded", None)]:
            operands = Attention(patterns.TIDY[name], depth, width, types)
            if change:
                change(operands)
            operands.verify(operands.run(attend), f"{variant}, {name}")
        operands = Attention(HUBS, depth, width, types, heads=2, order=(1, 0, 2))
        operands.verify(operands.run(attend), f"{variant}, with heads")
        assert last_choice(gpu).startswith(f"attention: {kernel}")


@pytest.fixture(params=["tiles_mma128", "tiles_wgmma128"])
def tiles(request, gpu):
    if request.param not in list_variants(gpu, TYPES[0], 64, 64):
        pytest.skip("wgmma needs sm_90a")
    return request.param


@pytest.mark.parametrize(("depth", "width"), [(128, 128), (4, 36), (52, 12), (96, 68), (124, 100)])
def test_tiles(gpu, tiles, depth, width):
    attend = build(gpu, TYPES[0], depth, width, kernel=tiles)
    for name, pattern in patterns.TIDY.items():
        operands = Attention(pattern, depth, width)
        operands.verify(operands.run(attend), name)
    operands = Attention(patterns.pruned(3, 20_000, 0.5), depth, width, heads=2)
    operands.v = abs(operands.v)  # Rounding errors of one sign would add up.
    operands.verify(operands.run(attend), "many parts")
    with pytest.raises(sparse_gpu.DeviceError, match="does not suit"):
        Attention(patterns.UNTIDY["unsorted hubs"], depth, width).run(attend)


@pytest.mark.parametrize("heads", [1, 40, 150])
def test_more_tiles_than_blocks(gpu, tiles, heads):
    """Some tiles are empty, and the last has few rows."""
    rows = 128 * (300 // heads + 5) + 7
    kept = scipy.sparse.diags_array((np.arange(rows) // 128 % 5 != 3).astype(float))
    pattern = (kept @ patterns.pruned(rows, 70, 0.1)).tocsr().sorted_indices()
    operands = Attention(pattern, 36, 36, heads=heads)
    operands.verify(operands.run(build(gpu, TYPES[0], 36, 36, kernel=tiles)))


def test_tiles_are_chosen_for_dense_patterns(gpu):
    for density, expected in ((0.3, True), (0.05, False)):
        operands = Attention(patterns.pruned(1500, 4000, density), 64, 64)
        operands.run(build(gpu, TYPES[0], 64, 64))
        assert last_choice(gpu).startswith("attention: tiles") == expected


@pytest.mark.parametrize(("element", "depth", "width"), [("bf16", 64, 64), ("f16", 40, 256)])
def test_masked(gpu, element, depth, width):
    types = element, element, "i32"
    attend = build(gpu, types, depth, width, kernel="masked")
    for name, pattern in patterns.TIDY.items():
        operands = Attention(pattern, depth, width, types, heads=2, order=(1, 0, 2))
        operands.verify(operands.run(attend), name)
    operands = Attention(patterns.pruned(200, 300, 0.3), depth, width, types, heads=3)
    for change in "kv":
        setattr(operands, change, getattr(operands, change)[:1])
        operands.verify(operands.run(attend), f"shared up to {change}")
    with pytest.raises(sparse_gpu.DeviceError, match="does not suit"):
        Attention(patterns.UNTIDY["unsorted hubs"], depth, width, types).run(attend)


def test_a_mask_is_made_of_a_pattern_that_fills_tiles(gpu):
    types = "bf16", "bf16", "i32"
    window = scipy.sparse.diags_array([1.0] * 70, offsets=range(-69, 1), shape=(2048, 2048))
    for pattern, expected in (window.tocsr(), True), (patterns.pruned(2048, 2048, 0.035), False):
        operands = Attention(pattern, 32, 32, types, heads=8)
        operands.verify(operands.run(build(gpu, types, 32, 32)))
        assert last_choice(gpu).startswith("attention: masked") == expected


def test_a_warm_call_is_captured_and_repeats_its_bits(streamed):
    device, stream = streamed
    operands, attend = Attention(HUBS, 32, 32, heads=2), build(device)
    arguments = operands.upload(attend)
    attend.launch(*arguments)
    first = operands.read(arguments)
    operands.verify(first)
    out = arguments[4].owner
    stream.begin_capture()
    attend.launch(*arguments)
    graph = stream.end_capture()
    for _ in range(3):
        zeros = np.zeros_like(first)
        device.context.copy(out.address, zeros.ctypes.data, zeros.nbytes)
        graph.launch(stream)
        assert operands.read(arguments).tobytes() == first.tobytes()


def test_tuning(gpu):
    device = sparse_gpu.Device("cuda", tune=True, explain=True)
    operands, attend = Attention(HUBS, 16, 16), build(device, TYPES[0], 16, 16)
    for reason in ("the fastest when timed", "tuned earlier"):
        operands.verify(operands.run(attend))
        assert reason in last_choice(device)


def test_refusals(device):
    for change, message in [
        (lambda it: setattr(it, "k", it.k[..., :5]), "Q has 8 columns but K has 5 columns"),
        (lambda it: setattr(it, "v", it.v[:, :9]), "the pattern has 45 columns but V has 9 rows"),
        (lambda it: setattr(it, "q", it.q[:2]), "Q is a batch of 2, but the result is one of 3"),
    ]:
        operands = Attention(patterns.scattered(), 8, 8, heads=3)
        change(operands)
        with pytest.raises(InputError, match=message):
            operands.run(build(device))
    a, q, k, v, _, scale = Attention(patterns.scattered(), 8, 8).upload(build(device))
    with pytest.raises(InputError, match="would be written over an input"):
        build(device).launch(a, q, k, v, q, scale)


def take_softmax(device, matrix, element, storage="csr, i32"):
    """Through a clone, so that the argument must stay as it is."""
    kind = f"!sparse_gpu.sp_mat<?x?x{element}, {storage}>"
    text = f"""func.func @main(%a: {kind}) -> {kind} {{
      %s = sparse_gpu.clone %a : {kind}
      sparse_gpu.row_softmax %s : {kind}
      return %s : {kind}
    }}"""
    normalize = compiled(text, device, "auto")
    (argument,) = normalize.upload(matrix)
    before = argument.values.download().tobytes()
    (result,) = normalize.launch(argument)
    assert argument.values.download().tobytes() == before
    return result.download()


def assert_softmax(result, pattern, scores, element, case):
    exact = softmax(pattern, widen(scores))
    # Below this, a weight is not a normal number of f16.
    assert_close(result, exact, exact + 1e-4, tolerance(element, element), case)


@pytest.mark.parametrize("element", ["f16", "bf16", "f32", "f64"])
def test_row_softmax(device, element):
    rng = np.random.default_rng(0)
    long = patterns.from_lengths([512, 513, 0, 511, 300_000, 1024, 0, 700, 3], 9, tidy=False)
    for name, pattern in (patterns.ALL | {"long rows": long}).items():
        for shift, index in ((0, "i32"), (-1000, "i64"), (1000, "i32")):
            scores = draw(rng, (pattern.nnz,), element)
            scores = (4 * widen(scores) + shift).astype(scores.dtype)
            if shift < 0:
                scores[::3] = -np.inf
            if shift > 0:
                scores[5:6] = np.nan
            matrix = with_values(pattern, widen(scores))
            result = take_softmax(device, matrix, element, f"csr, {index}")
            assert_softmax(result.data, pattern, scores, element, f"{name}, around {shift}")


@pytest.mark.parametrize("storage", [*STORAGES, "batch"])
def test_row_softmax_formats(device, storage):
    scores = draw(np.random.default_rng(0), (HUBS.nnz,), "f32")
    matrix = with_values(HUBS, scores)
    if storage == "batch":
        matrix, storage = matrix.tocoo().reshape((3, 50, HUBS.shape[1])), "csr"
    result = take_softmax(device, matrix, "f32", f"{storage}, i32").reshape(HUBS.shape).tocsr()
    assert_softmax(result.sorted_indices().data, HUBS, scores, "f32", storage)


@pytest.mark.parametrize("backend", ["auto", "library"])
def test_the_example_is_fused_unless_it_runs_on_the_library(device, examples, backend):
    attend = compiled((examples / "graph_attention.mlir").read_text(), device, backend)
    for name in ("hubs", "mostly empty rows", "no entries"):
        operands = Attention(patterns.ALL[name], 24, 40)
        dense = (operands.q[0], operands.k[0], operands.v[0], operands.scale)
        device.take_notes()
        result = attend(operands.pattern, *dense)
        assert_attention(result, operands.pattern, *dense, 1e-5, name)
        if operands.pattern.nnz:
            ran = {note.partition(":")[0] for note in device.take_notes()}
            assert ran == ({"attention"} if backend == "auto" else {"sddmm", "spmm"})


def test_setting_an_argument_s_heads_lasts_one_call(device):
    text = """!D = !sparse_gpu.dn_mat<?x?xf32>
    func.func @main(%q: !D, %heads: index) -> index {
      %count, %stride = sparse_gpu.get_strided_batch %q : !D
      sparse_gpu.set_strided_batch %q, %heads, %stride : !D
      return %count : index
    }"""
    count_heads = compiled(text, device, "auto")
    arguments = count_heads.upload(np.ones((3, 2, 2), np.float32), 2)
    assert [count_heads.launch(*arguments) for _ in range(2)] == [(3,), (3,)]
