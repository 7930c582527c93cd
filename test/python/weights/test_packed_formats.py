"""`pack` in blocks and unstructured, and the products on such weights."""

import ctypes
import hashlib
import re

import numpy as np
import pytest
from helpers.checks import View, assert_close, compiled, draw, tolerance, widen
from helpers.pruned import check_dot, draw_weights, multiply, packed_dot
from helpers.stored_matrices import upload

from sparse_gpu import CompileError, InputError, pack, prune

RNG = np.random.default_rng(5)
# The side of the blocks that are drawn for each.
FORMATS = {"unstructured": 1, "blocks": 32}
every_format = pytest.mark.parametrize("format", FORMATS)


def same_bits(a, b):
    return a.shape == b.shape and np.array_equal(a.view(np.int16), b.view(np.int16))


@pytest.mark.parametrize("shape", [(1, 1), (17, 130), (200, 515), (0, 5), (5, 0)], ids=str)
@pytest.mark.parametrize("zeros", [0, 0.7, 1])
def test_any_matrix_is_unstructured(device, shape, zeros):
    w = draw_weights(shape, zeros)
    packed = pack(np.asfortranarray(w), format="unstructured", device=device)
    assert (packed.format, packed.block, packed.shape) == ("unstructured", None, shape)
    assert same_bits(packed.download(), w)
    check_dot(device, w, draw(RNG, (shape[1], 5), "bf16"), "unstructured")


def test_few_entries_are_stored_in_pairs(device):
    w = draw_weights((150, 1001), 0.9)
    packed = pack(w, format="unstructured", device=device)
    assert 0.2 < packed.nbytes / w.nbytes < 0.25 and same_bits(packed.download(), w)
    b = draw(RNG, (1001, 300), "bf16")
    b[77, 5] = np.inf
    check_dot(device, w, b, "unstructured", kernel="dense")
    check_dot(device, w, b[:150], "unstructured", transposed=True)


@pytest.mark.parametrize(
    ("apart", "digest"),
    [(2, "06cbad7e0ec4b615"), (11, "d6337ea6a6d8025e")],
    ids=["singles", "pairs"],
)
def test_the_bytes_of_a_bitmap_never_change(host, apart, digest):
    """Pickled layers and exported graphs hold them."""
    places = np.arange(70 * 271).reshape(70, 271)
    w = np.where(places % apart, 0, places % 13 + 1).astype(np.float16)
    packed = pack(w, format="unstructured", device=host)
    assert (
        hashlib.sha256(ctypes.string_at(packed.address, packed.nbytes)).hexdigest()[:16] == digest
    )


def test_minus_zero_is_no_entry(device):
    w = draw_weights((128, 1024), 0.7, element="f16")
    packed = pack(np.where(w == 0, -w, w), format="unstructured", device=device)
    assert packed.nbytes <= 0.39 * w.nbytes and same_bits(packed.download(), w)


@pytest.mark.parametrize("side", [16, 32, 64, 128])
def test_the_side_of_the_blocks_is_found(device, side):
    w = draw_weights((4 * side, 5 * side), 0.7, side)
    for format in "blocks", "auto":
        packed = pack(w, format=format, device=device)
        assert (packed.format, packed.block) == ("blocks", side)
        assert same_bits(packed.download(), w)
        assert packed.nbytes < 1.02 * 2 * np.count_nonzero(widen(w))
    assert pack(w, format="blocks", block=16, device=device).block == 16


def test_auto(device):
    w = draw_weights((64, 128), 0)
    for weights, format in [
        (prune(w, device=device), "2:4"),
        (draw_weights(w.shape, 0.5), "unstructured"),
        (prune(draw_weights(w.shape, 0.9), device=device), "unstructured"),
        (np.eye(8, dtype=np.int8), "2:4"),
    ]:
        assert pack(weights, format="auto", device=device).format == format
    assert pack(prune(w, device=device), device=device).format == "2:4"


def test_what_does_not_fit_is_refused(device):
    w = draw_weights((64, 96), 0.9)
    w[:16] = 0
    for weights, how, message in [
        (w, {"format": "blocks"}, r"the one at \[16:32, 0:16\] has only \d+ non-zeros"),
        (w[:60], {"format": "blocks"}, "60 rows, which is no multiple of the block's 16"),
        (
            w,
            {"format": "blocks", "block": 64},
            "96 columns, which is no multiple of the block's 64",
        ),
        (w, {"format": "blocks", "block": 8}, "16, 32, 64 or 128, not 8"),
        (w, {"format": "auto", "block": 16}, "needs format="),
        (w, {"format": "csr"}, "unknown format 'csr'"),
        (w, {"format": "unstructured", "prune": True}, "give 2:4 weights"),
        (w[None], {"format": "unstructured"}, "needs one matrix, not weights of rank 3"),
        (np.eye(4, dtype=np.int8), {"format": "unstructured"}, "f16 or bf16 weights, not i8"),
    ]:
        with pytest.raises(InputError, match=message):
            pack(weights, device=device, **how)
    program = compiled(packed_dot("blocks, block = 16"), device, "auto")
    with pytest.raises(InputError, match="weights in unstructured do not fit"):
        program(pack(w, format="unstructured", device=device), w.T, w[:, :64].copy())


@every_format
@pytest.mark.parametrize("types", [("bf16", "bf16"), ("f16", "f32")], ids="-".join)
def test_widths_and_layouts(device, format, types):
    w = draw_weights((160, 1184), 0.6, FORMATS[format], types[0])
    for n, *layouts in [
        (1, "row", "row"),
        (7, "row", "odd"),
        (16, "column", "column"),
        (29, "padded", "unaligned column"),
        (64, "strided", "strided"),
        (150, "odd column", "row"),
    ]:
        b = draw(RNG, (w.shape[1], n), types[0])
        flags = {"accumulate": True} if types[1] == "f32" else {}
        check_dot(device, w, b, format, layouts=layouts, result=types[1], **flags)
    check_dot(device, w, b[:, 0], format, layouts=("row", "strided"))


def list_kernels(device):
    with pytest.raises(CompileError) as error:
        compiled(packed_dot("unstructured", attributes='kernel = "none"'), device, "auto")
    return re.search("it has (.*)", str(error.value))[1]


@pytest.fixture(params=["wgmma", "mma"])
def instruction(request, gpu, monkeypatch):
    if request.param == "mma":
        monkeypatch.setattr("sparse_gpu._program.program._get_chip", lambda _: "sm_80")
    elif gpu.context.compute_capability != 90:
        pytest.skip("needs sm_90a")
    compiled.cache_clear()
    yield request.param
    compiled.cache_clear()


@pytest.mark.parametrize("order", ["row", "column"])
@pytest.mark.parametrize("zeros", [0.5, 0.92], ids=["singles", "pairs"])
def test_every_bitmap_kernel(gpu, instruction, order, zeros):
    w = draw_weights((200, 2200), zeros)
    w[16:20, 128:256], w[64:130, 300:600] = 1, 0
    names = re.findall(rf"bitmap_{instruction}_(\d+)x(\d+)({order[0]}\d?)", list_kernels(gpu))
    assert len(names) == (8 if instruction == "wgmma" else 5)
    for height, width, end in names:
        b = draw(RNG, (2200, int(width) + 8), "bf16")
        b[3, 2], b[2100, -2] = np.inf, np.nan
        for plan in ["split1", "split3", "split5"] + ["cluster2", "cluster3"] * (
            instruction == "wgmma"
        ):
            kernel = f"bitmap_{instruction}_{height}x{width}{end}/{plan}"
            assert kernel in check_dot(
                gpu, w, b, "unstructured", layouts=[order] * 2, kernel=kernel
            )


@pytest.mark.parametrize(
    ("shape", "zeros"),
    [((14_200, 296), 0.7), ((20_000, 136), 0), ((40, 9000), 0.9), ((40, 9000), 0)],
    ids=["seven bands", "two waves", "many steps", "full pieces"],
)
def test_bitmaps_of_any_shape(gpu, instruction, shape, zeros):
    w = draw_weights(shape, zeros)
    for n in 1, 128, 256:
        kernel = "bitmap" if instruction == "mma" else f"bitmap_wgmma_128x{max(n, 16)}c/split1"
        b = draw(RNG, (shape[1], n), "bf16")
        notes = check_dot(gpu, w, b, "unstructured", layouts=["column", "row"], kernel=kernel)
        assert f"bitmap_{instruction}" in notes


@pytest.mark.parametrize("order", ["row", "column"])
def test_rows_past_the_last_whole_wave_get_a_launch_of_their_own(gpu, instruction, order):
    w, b = draw_weights((17_001, 2000), 0.7), draw(RNG, (2000, 120), "bf16")
    b[1999, 7] = np.inf
    notes = check_dot(
        gpu, w, b, "unstructured", layouts=[order] * 2, kernel="bitmap", accumulate=True
    )
    assert f"+bitmap_{instruction}" in notes


@every_format
@pytest.mark.parametrize("flags", [{}, {"accumulate": True}], ids=str)
def test_an_inf_reaches_only_its_rows_through_a_dense_product(gpu, format, flags):
    w = draw_weights((96, 320), 0.6, FORMATS[format])
    w[np.argmax(widen(w[:, 5]) != 0), 5] = 0
    for layout, poison in ("row", 1), ("row", np.inf), ("odd column", np.nan):
        b = draw(RNG, (320, 37), "bf16")
        b[5, 3] = b[319, 36] = poison
        b = np.tile(b, 8)
        assert "dense" in check_dot(
            gpu, w, b, format, layouts=[layout] * 2, kernel="dense", **flags
        )


@pytest.mark.parametrize("format", [*FORMATS, "2:4"])
def test_transposed(device, format):
    w = draw_weights((96, 160), 0.6, FORMATS.get(format, 1))
    w = prune(w, device=device) if format == "2:4" else w
    for n, layout in (1, "row"), (21, "column"):
        b = draw(RNG, (96, n), "bf16")
        b[7, 0] = np.inf
        check_dot(device, w, b, format, layouts=[layout] * 2, transposed=True)


@pytest.mark.parametrize("kernel", [None, "dense"])
def test_long_sums_of_one_sign(device, kernel):
    w, b = abs(draw_weights((16, 70_000), 0.2, 1, "f16")), abs(draw(RNG, (70_000, 8), "f16"))
    check_dot(device, w, b, "unstructured", result="f32", kernel=kernel)


@pytest.mark.parametrize("zeros", [0.5, 0.92], ids=["singles", "pairs"])
@pytest.mark.parametrize("flags", [{}, {"accumulate": True}], ids=str)
def test_many_columns_are_multiplied_densely(gpu, zeros, flags):
    w = draw_weights((14_200, 1000), zeros)
    kernel = "+dense" if gpu.context.compute_capability == 90 else ": dense"
    for order in "row", "column":
        b = draw(RNG, (1000, 1032), "bf16")
        b[3, 2] = b[999, 256] = np.inf
        assert kernel in check_dot(gpu, w, b, "unstructured", layouts=[order] * 2, **flags)
    assert "dense" not in check_dot(gpu, w, b[:, :16], "unstructured", **flags)


ROUND = """epilogue ins(%add : memref<?x?xf32>) maps [affine_map<(i, j) -> (i, j)>] {
^bb0(%sum: f32, %more: f32):
  %0 = arith.addf %sum, %more : f32
  %1 = arith.fptosi %0 : f32 to i8
  sparse_gpu.yield %1 : i8
}"""


@pytest.mark.parametrize(
    ("format", "kernel"),
    [("unstructured", "bitmap"), ("unstructured", "dense"), ("blocks, block = 16", "blocks")],
)
def test_an_epilogue(device, format, kernel):
    w = np.sign(draw_weights((48, 80), 0.5, 16, "f16"))
    text = packed_dot(
        format, ("f16", "i8"), f'kernel = "{kernel}"', 2, ROUND, ", %add: memref<?x?xf32>"
    )
    weights = pack(w, format=format.partition(",")[0], device=device)
    for n, layout in (24, "row"), (9, "column"):
        b, add = np.sign(draw(RNG, (80, n), "f16")), RNG.integers(-9, 9, (48, n)).astype(np.float32)
        out = View(np.zeros((48, n), np.int8), device, layout)
        compiled(text, device, "auto").launch(
            weights, *upload(device, b), out.array, *upload(device, add)
        )
        assert np.array_equal(out.read(), widen(w) @ widen(b) + add)


AUTO = """!W = !sparse_gpu.packed<?x?xf16, format = auto>
func.func @main(%dense: tensor<?x?xf16>, %b: memref<?x8xf16>, %out: memref<?x8xf32>) {
  %w = sparse_gpu.pack_dense %dense : tensor<?x?xf16> -> !W
  sparse_gpu.packed_dot %w, %b, %out : !W, memref<?x8xf16>, memref<?x8xf32>
  sparse_gpu.destroy_packed %w : !W
  return
}"""


def test_one_program_packs_and_multiplies_any_format(device):
    program, b = compiled(AUTO, device, "auto"), draw(RNG, (256, 8), "f16")
    cases = [draw_weights((128, 256), 0.6, side, "f16") for side in (1, 16, 64)]
    for w in [*cases, prune(draw_weights((128, 256), 0, 1, "f16"), device=device)]:
        out = np.empty((128, 8), np.float32)
        program(w, b, out)
        assert_close(out, *multiply(w, b), tolerance("f16", "f32"), "")


@every_format
def test_the_operator(library, format):
    w, b = draw_weights((64, 96), 0.6, FORMATS[format], "f16"), draw(RNG, (96, 5), "f16")
    packed = pack(library.dense(w), format=format, device=library.device)
    for dense in b, b[:, 0].copy():
        found = library.read(packed @ library.dense(dense))
        assert_close(found, *multiply(w, dense), tolerance("f16", "f16"), "")
