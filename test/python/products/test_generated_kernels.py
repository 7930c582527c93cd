"""The generated kernels of spmm, spmv and sddmm. The host device runs its loops instead."""

import itertools
import re

import numpy as np
import pytest
from helpers import patterns
from helpers.checks import LAYOUTS, compiled, gpu_binaries
from helpers.products import GENERATED, OPS, PLAIN, TRANSPOSE, Problem, Product, generated

from sparse_gpu import Array, CompileError, DeviceError, Matrix
from sparse_gpu._core.elements import DTYPES

HALVES = [("f16", "f16"), ("f16", "f32"), ("bf16", "bf16"), ("bf16", "f32")]
TYPES = [("f32", "f32"), *HALVES, ("f64", "f64")]
COMPLEX = [("complex<f32>",) * 2, ("complex<f64>",) * 2]
EVERY_TYPE = [*TYPES, *COMPLEX, ("i8", "i32"), ("i8", "f32"), ("i32", "i32")]
FAMILIES = {
    ("spmm", "rows"): EVERY_TYPE,
    ("spmm", "windows"): TYPES,
    ("spmm", "tiles"): TYPES,
    ("sddmm", "rows"): TYPES + COMPLEX,
    ("sddmm", "tiles"): TYPES,
    ("sddmm", "windows"): TYPES[:1],
    ("spmm", "tiles_mma64"): TYPES[:1],
    ("sddmm", "tiles_mma"): TYPES[:-1],
    ("spmv", "rows"): EVERY_TYPE,
    ("spmv", "stream"): EVERY_TYPE,
}
# These need sorted, distinct columns and aligned, row-major operands.
PICKY = ("windows", "tiles", "tiles_mma", "tiles_mma64")


def forced(op, family, types=("f16", "f16"), **more):
    if op == "sddmm" and family in PICKY[:2]:
        more = {"width": 64 if family == "tiles" else 128} | more
    return generated(op, *types, kernel=family, **more)


def families(keep=lambda op, family: True, types=slice(None)):
    """Parametrizes over families, each with a slice of its types."""
    cases = [
        pytest.param(forced(op, family, pair), family, id="-".join((op, family, *pair)))
        for (op, family), pairs in FAMILIES.items()
        if keep(op, family)
        for pair in pairs[types]
    ]
    return pytest.mark.parametrize(("product", "family"), cases)


FIRST, FIRST_TWO = slice(1), slice(2)


def check_patterns(product, device, path, choices, width=None, layouts=("row", "row")):
    for name, pattern in choices.items():
        Problem(product, device, pattern, width, layouts, name).check_scalars(path)


def suited_to(family):
    return patterns.TIDY | patterns.EMPTY if family in PICKY else patterns.ALL


def some(*names):
    return {name: patterns.ALL[name] for name in names}


@families()
def test_patterns(device, product, family):
    for width in [64] if product.width or product.op == "spmv" else [40, 128]:
        check_patterns(product, device, family, suited_to(family), width)


@families(types=FIRST_TWO)
def test_wide_indices(device, product, family):
    check_patterns(product.but(index="i64"), device, family, suited_to(family), 64)


@families()
def test_layouts(device, product, family):
    if family in PICKY:
        choices = ("row", "padded")
    else:
        choices = ("row", "unaligned") if product.op == "spmv" else LAYOUTS
    for layouts in itertools.product(choices, repeat=2):
        check_patterns(product, device, family, some("scattered"), 32, layouts)
    # The CSR arrays too are aligned only to their elements.
    if family not in PICKY:
        check_patterns(product, device, family, some("hubs"), 32, ("row", "row", "unaligned"))
        check_patterns(product, device, family, some("hubs"), 33, ("unaligned",) * 3)


@pytest.mark.large
@families(lambda op, family: op == "spmm" or (op, family) == ("sddmm", "rows"), FIRST_TWO)
def test_every_width(device, product, family):
    step = 16 // {"f32": 4, "f16": 2}[product.operands] if family in PICKY else 1
    pattern = patterns.from_lengths([3, 0, 70, 1, 0, 0, 9, 33, 2, 5, 0, 1, 17, 4, 0, 2, 8, 1], 75)
    for width in range(0, 301, step):
        Problem(product, device, pattern, width).check_scalars(family)


@pytest.mark.parametrize(
    ("op", "family", "element", "width"),
    [
        *((op, "rows", "f32", n) for op in ("spmm", "sddmm") for n in (1, 7, 32, 128, 300)),
        *((op, "rows", "bf16", 256) for op in ("spmm", "sddmm")),
        *(("spmm", family, "f32", n) for family in PICKY[:2] for n in (36, 128)),
        *(("spmm", family, "f16", n) for family in PICKY[:2] for n in (8, 128, 264)),
        *(
            ("spmm", f"tiles_mma{slice}", "f32", n)
            for slice in (32, 128)
            for n in (slice - 4, slice)
        ),
        ("spmm", "tiles_mma128", "f32", 260),
        *(("sddmm", "tiles_mma", it, k) for it in ("f32", "f16") for k in (8, 104, 256)),
        *(("sddmm", "tiles", "f16", k) for k in (8, 40, 256)),
        *(("sddmm", family, "f32", k) for family in PICKY[:2] for k in (100, 200, 256)),
    ],
)
def test_static_widths(device, op, family, element, width):
    product = forced(op, family, (element, element), width=width, scalars=False)
    layouts = ("row", "unaligned", "column") if family == "rows" else ("row", "padded")
    for name, layout in itertools.product(("hubs", "banded", "30% dense"), layouts):
        Problem(product, device, patterns.ALL[name], None, (layout, layout), name).check(family)


@pytest.mark.parametrize("op", ["spmm", "sddmm"])
@pytest.mark.parametrize(
    ("element", "width"),
    [
        ("f32", 9),
        ("f32", 41),
        ("f32", 602),
        ("f16", 9),
        ("bf16", 47),
        ("f16", 63),
        ("f16", 127),
        ("f16", 129),
        ("f16", 100),
        ("bf16", 602),
        ("f64", 333),
    ],
)
def test_rows_that_are_not_whole_pieces(device, op, element, width):
    product = generated(op, element, element, width=width)
    kernels = b"".join(gpu_binaries(product.text, "chip=sm_80", "assembly")).decode()
    names = re.findall(rf"\.entry {op}_(rows_g\d+v\d+u\d[bp]\dk?)_", kernels)
    assert names
    for name in names:
        product = forced(op, name, (element, element), width=width)
        check_patterns(product, device, name, some("scattered", "hubs", "mostly empty rows"))


@pytest.mark.parametrize("cols", [1, 44, 45])
@pytest.mark.parametrize("layout", ["row", "padded", "unaligned"])
def test_whole_words_take_nothing_from_a_rows_neighbours(device, cols, layout):
    product = forced("spmm", "rows_g8v3u4p2", ("bf16", "f32"), width=41)
    pattern = patterns.scattered(cols=cols, longest=min(cols, 12))
    problem = Problem(product, device, pattern, layouts=(layout, layout))
    problem.check_scalars("rows_g8v3u4p2")
    problem.values[1][::7, [0, -1]] = np.inf
    problem.upload()
    problem.check_scalars("rows_g8v3u4p2")


@pytest.mark.large
@families(types=FIRST_TWO)
def test_a_row_of_a_million_entries(device, product, family):
    pattern = patterns.from_lengths([3, 10**6, 0, 2], 2**20 + 5)
    if product.width:
        product = product.but(width=8 if family == "tiles" else 68)
    problem = Problem(product, device, pattern, 8)
    on_tensor_cores = product.op == "spmm" and family in PICKY and product.operands != "f32"
    on_tensor_cores |= family == "tiles_mma64"
    if device.kind == "cuda" and (on_tensor_cores or (product.op, family) == ("spmm", "tiles")):
        # These sum a row in few chains, whose rounding errors so long a row would show.
        with pytest.raises(DeviceError, match="does not suit"):
            problem.launch()
    else:
        problem.check_scalars(family)


@families()
def test_an_inf_or_nan_reaches_only_the_rows_that_use_it(device, product, family):
    if product.operands.startswith("i"):
        pytest.skip("integers are finite")
    for name in ("scattered", "mostly empty rows", "hubs", "banded", "10% dense"):
        problem = Problem(product, device, patterns.ALL[name], 64, name=name)
        b = problem.values[1]
        # Padding tends to point at the first or last column, or at a neighbour's.
        b[[0, len(b) // 2]], b[-1], b[len(b) // 3] = np.nan, np.inf, -np.inf
        problem.upload()
        problem.check_scalars(family)


@families(types=FIRST_TWO)
def test_new_values_and_scalars_need_no_new_analysis(device, product, family):
    for name in ("hubs", "30% dense"):
        problem = Problem(product, device, patterns.ALL[name], 64, name=name)
        for alpha, beta in [(2, 1), (1, 0), (0, 0), (0, -0.5), (1, 1)]:
            problem.renew()
            problem.check(family, alpha, beta)


@pytest.mark.parametrize("op", ["spmm", "spmv"])
@pytest.mark.parametrize(("element", "index"), [("f32", "i32"), ("f16", "i32"), ("f64", "i64")])
def test_transposed_a_is_never_stale(device, op, element, index):
    product = generated(op, element, element, index=index, modes=(TRANSPOSE, PLAIN))
    for name, pattern in patterns.ALL.items():
        problem = Problem(product, device, pattern, 24, name=name)
        problem.check(GENERATED)
        problem.renew()
        problem.check_scalars(GENERATED)


@pytest.mark.parametrize(
    ("op", "modes"),
    [("spmm", (PLAIN, TRANSPOSE)), ("sddmm", (PLAIN, PLAIN)), ("sddmm", (TRANSPOSE, TRANSPOSE))],
)
def test_transposed_dense_operands(device, op, modes):
    for layout in LAYOUTS:
        product, choices = generated(op, modes=modes), some("scattered", "unsorted hubs")
        check_patterns(product, device, GENERATED, choices, 24, (layout, layout))


@families(lambda op, family: family in PICKY, FIRST)
def test_a_forced_family_refuses_what_it_cannot_take(device, product, family):
    tidy = patterns.scattered()
    untidy = patterns.UNTIDY["unsorted and repeated"]
    problems = [
        Problem(product, device, untidy, 64),
        Problem(product, device, untidy.sorted_indices(), 64),
    ]
    if (product.op, family) == ("sddmm", "windows") and device.kind == "cuda":
        for k in (None, 264):
            with pytest.raises(CompileError, match="has no kernel"):
                Problem(product.but(width=k), device, tidy, 64)
    elif product.op == "spmm":
        Problem(product, device, tidy, 63, ("padded", "padded")).check(family)
    for problem in problems:
        if device.kind == "host":
            problem.check(family)
            continue
        with pytest.raises(DeviceError, match="does not suit"):
            problem.launch()
            pytest.fail(f"it ran: {problem.case}")
    for layouts in ("row", "row"), ("column", "row"), ("unaligned", "row"), ("row", "unaligned"):
        Problem(product, device, tidy, 64, layouts).check(family)


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("element", ["f32", "bf16"])
def test_auto(device, op, element):
    product = generated(op, element, element, backend="auto", width=64)
    for layout in ("row", "unaligned"):
        check_patterns(product, device, GENERATED, patterns.ALL, layouts=(layout, layout))
    problem = Problem(product, device, patterns.scattered())
    problem.check(GENERATED)
    assert re.fullmatch(rf"{op}: (host loops|\S+ \(.+\))", problem.notes[-1])


@pytest.mark.parametrize("types", [COMPLEX[0], ("i8", "i32")], ids="-".join)
def test_auto_needs_no_library(device, types):
    product = Product("spmm", *types, backend="auto")
    for layout in LAYOUTS:
        check_patterns(product, device, GENERATED, some("scattered"), layouts=(layout, layout))


@pytest.mark.parametrize(
    ("op", "element", "mode"),
    [
        *((op, "f32", PLAIN) for op in OPS),
        ("spmm", "f16", PLAIN),
        ("spmm", "f32", TRANSPOSE),
        ("spmv", "f32", TRANSPOSE),
    ],
)
def test_deterministic(device, op, element, mode):
    product = generated(op, element, "f32", attributes="deterministic")
    product = product.but(modes=(mode, product.modes[1]))
    for name in ("hubs", "unsorted hubs", "30% dense"):
        # The two problems have the same values, and a plan each.
        problems = [Problem(product, device, patterns.ALL[name], 64, name=name) for _ in range(2)]
        assert len({it.check(GENERATED, 2, 1).tobytes() for it in problems * 4}) == 1, name


@families(types=FIRST)
def test_graph_capture(streamed, product, family):
    device, stream = streamed
    Problem(product, device, patterns.hubs(), 64).check_replays(stream, family)


def test_graph_capture_with_transposed_a(streamed):
    device, stream = streamed
    product = generated("spmm", modes=(TRANSPOSE, PLAIN))
    Problem(product, device, patterns.hubs(), 64).check_replays(stream, GENERATED)


@pytest.mark.large
@pytest.mark.parametrize(("op", "family"), FAMILIES)
def test_more_than_2_to_the_31_dense_elements(gpu, cupy, much_memory, op, family):
    types = FAMILIES[op, family][:2][-1]
    product = forced(op, family, types, index="i64" if op == "spmv" else "i32")
    # So tall a matrix as spmv would need has 16 GiB of offsets.
    for axis in [1] if op == "spmv" else [0, 1]:
        problem = Problem(product, gpu, patterns.scattered(), 64)
        problem.check(family)
        with much_memory():
            check_spread(problem, family, axis, cupy)
            cupy.get_default_memory_pool().free_all_blocks()


def check_spread(problem, family, axis, cupy):
    """Moves the matrix's last rows or columns so far that their dense data lies past 2^31."""
    op, pattern, device = problem.product.op, problem.pattern, problem.device
    sparse = 2 if op == "sddmm" else 0
    position = 1 if axis else 2 - sparse
    small, count = problem.values[position], pattern.shape[axis]
    gap = 2**31 // small[0].size
    places = np.arange(count) + gap * (np.arange(count) >= count // 2)

    shape, offsets, columns = list(pattern.shape), pattern.indptr, pattern.indices
    shape[axis] += gap
    if axis:
        columns = places[columns]
    else:
        offsets = np.insert(offsets, count // 2, np.full(gap, offsets[count // 2], offsets.dtype))
    matrix = problem.operands[sparse]
    arrays = (Array.upload(it.astype(matrix.index_dtype), device) for it in (offsets, columns))
    operands = list(problem.operands)
    operands[sparse] = Matrix.from_csr(tuple(shape), *arrays, matrix.values, device=device)
    operands[position] = big = cupy.full((count + gap, *small.shape[1:]), np.nan, small.dtype)
    head, middle, tail = big[: count // 2], big[count // 2 :][:gap], big[count // 2 + gap :]
    if position != 2:
        head.set(small[: count // 2])
        tail.set(small[count // 2 :])

    problem.reset_output(0)
    if op == "spmv":
        # Its matrix has over 2^31 columns, which only the general kernel can count.
        with pytest.raises(DeviceError, match="does not suit"):
            problem.program.launch(*operands, 1, 0)
        product, family = problem.product.but(backend="auto", attributes=""), "general"
        problem.program = compiled(product.text, device, product.backend)
    problem.program.launch(*operands, 1, 0)
    assert device.take_notes()[-1].startswith(f"{op}: {family}")
    if position == 2:
        problem.views[2].write(np.concatenate([head.get(), tail.get()]))
        assert not any(middle[at : at + 2**22].any() for at in range(0, gap, 2**22))
    problem.verify()


@pytest.mark.large
@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("element", ["f32", "f16"])
def test_a_plan_takes_at_most_twice_the_matrix(gpu, op, element):
    for pattern in (
        patterns.pruned(1024, 1024, 0.25),
        patterns.banded(4200, 40),
        patterns.from_lengths([0] * 50_000 + [1, 5, 9, 17] * 3000, 64),
    ):
        problem = Problem(generated(op, element, element, width=128), gpu, pattern)
        problem.check(GENERATED)
        matrix = 4 * (pattern.shape[0] + pattern.nnz) + DTYPES[element].itemsize * pattern.nnz
        plan = int(re.search(r"a plan of (\d+) bytes", problem.notes[-1])[1])
        assert 0 < plan <= 2 * matrix, problem.notes


@pytest.mark.parametrize("mode", [PLAIN, TRANSPOSE])
def test_a_captured_plan_outlives_many_other_widths(streamed, mode):
    device, stream = streamed
    product = generated("spmm", modes=(mode, PLAIN))
    problem = Problem(product, device, patterns.hubs(), 64)
    problem.check(GENERATED)
    stream.begin_capture()
    problem.launch()
    graph = stream.end_capture()
    for width in range(1, 71):
        other = Problem(product, device, patterns.hubs(), width)
        other.operands[0], other.values[0] = problem.operands[0], problem.values[0]
        other.launch()
        other.verify()
    problem.renew()
    graph.launch(stream)
    problem.verify()
    device.take_notes()
    problem.launch()
    assert not device.take_notes()


@pytest.mark.parametrize(("op", "family"), [("spmm", "tiles_mma64"), ("sddmm", "tiles_mma")])
def test_f32_on_tensor_cores(gpu, op, family):
    """Equal terms whose tails are long, in the longest sums; and an Inf, which stays one."""
    pattern = patterns.pruned(64, 64 * 256 if op == "spmm" else 64, 1)
    problem = Problem(forced(op, family, TYPES[0]), gpu, pattern, 256 if op == "sddmm" else 64)
    for number in 1 + 2**-10 - 2**-23, 0.7, 1.9999999, 1.0371:
        for values in problem.values[:2]:
            values[...] = number
        problem.upload()
        problem.check(family)
    problem.values[1][0, 0] = np.inf
    problem.upload()
    result = problem.check(family)
    assert np.isinf(result).sum() == 64 and not np.isnan(result).any()
