"""The 2:4 dot."""

import itertools
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from checks import LAYOUTS, View, compiled, gpu_binaries, poison
from dots import NIBBLES, TwoFour

from sparse_gpu import InputError
from sparse_gpu.elements import DTYPES

every_type = pytest.mark.parametrize(
    "types", [("f16", "f32"), ("f16", "f16"), ("bf16", "f32"), ("bf16", "bf16")], ids="-".join
)


def dot_into(device, types=("f16", "f32"), side=0, dims=(1, 0)):
    """Takes the left and right operands, the metadata and the output, with any strides."""
    operand, output, meta = (
        f"memref<?x?x{it}, strided<[?, ?], offset: ?>>" for it in (*types, "i16")
    )
    text = f"""
func.func @main(%l: {operand}, %r: {operand}, %meta: {meta}, %out: {output}) {{
  sparse_gpu.dot_into %l, %r, %meta, %out contracting_dims = [{dims[0]}] x [{dims[1]}]
      {{sparsity = #sparse_gpu.sparsity<type = structured_n_m, index = {side},
                                        dimension = {dims[side]}, n = 2, m = 4>}}
      : {operand}, {operand}, {meta}, {output}
  return
}}"""
    return compiled(text, device, "auto")


def multiply(program, arrays, shape, layouts=("row",) * 4):
    arrays = (*arrays, poison(shape, program.parameters[3].dtype))
    views = [View(it, program.device, layout) for it, layout in zip(arrays, layouts, strict=True)]
    program.launch(*(view.array for view in views))
    return views[3].read(layouts)


def check(device, types, shape, layouts=("row",) * 4):
    it = TwoFour(*shape, types[0])
    arrays = it.values, it.b, it.metadata
    it.verify(multiply(dot_into(device, types), arrays, shape[:2], layouts), layouts)


@pytest.fixture
def example(examples, device):
    return compiled((examples / "sparse_dot.mlir").read_text(), device, "auto")


def test_the_documented_row(example):
    result = example([[5, 7, 1, 2, 3, 4, 6, 8]], np.eye(16), [[0xCE4D]])
    assert result.tolist() == [[0, 5, 0, 7, 1, 2, 0, 0, 0, 0, 3, 4, 6, 0, 0, 8]]


@every_type
def test_every_nibble_in_every_position(device, types):
    m, k = 32, 128
    start = np.random.default_rng(0).integers(0, 6, (m, k // 4))
    identity = np.eye(k, dtype=DTYPES[types[0]])
    for shift in range(6):
        it = TwoFour(m, k, k, types[0], NIBBLES[(start + shift) % 6])
        result = multiply(dot_into(device, types), (it.values, identity, it.metadata), (m, k))
        assert np.array_equal(result.astype(np.float64), it.dense), f"shift {shift}"


@every_type
@pytest.mark.parametrize("layout", ["row", "padded"])
def test_ragged_sizes(device, types, layout):
    depths = [(17, 9, k) for k in (*range(0, 136, 4), 508, 512, 580)]
    areas = itertools.product((0, 1, 15, 32, 33, 70), (0, 1, 8, 31, 32, 41), [76])
    for shape in (*depths, *areas):
        check(device, types, shape, (layout,) * 4)


@every_type
@pytest.mark.parametrize(
    "shape",
    # The fewest blocks at which each tile is chosen, and a K that goes round its ring of stages.
    [(64 * 128 - 5, 130, 204), (64 * 64 - 5, 70, 268), (100, 70, 588)],
    ids=["128x128", "64x64", "32x32"],
)
def test_each_tile(device, types, shape):
    for layout in ("padded", "unaligned"):
        check(device, types, shape, (layout,) * 4)


@every_type
def test_views(device, types):
    for layout, shape in itertools.product((*LAYOUTS, "strided"), [(48, 40, 128), (35, 21, 100)]):
        check(device, types, shape, (layout,) * 4)
        for position in range(4):
            check(device, types, shape, [layout if i == position else "padded" for i in range(4)])


@pytest.mark.parametrize("side", [0, 1], ids=["left", "right"])
@pytest.mark.parametrize("dims", [(1, 0), (1, 1), (0, 0), (0, 1)], ids=str)
def test_sides_and_contracting_dimensions(device, side, dims):
    program = dot_into(device, side=side, dims=dims)
    for m, n, k in [(64, 32, 128), (37, 21, 76), (5, 3, 0)]:
        it = TwoFour(m, n, k)
        values, metadata = (x if dims[side] == 1 else x.T for x in (it.values, it.metadata))
        dense = it.b if dims[1 - side] == 0 else it.b.T
        if side == 0:
            it.verify(multiply(program, (values, dense, metadata), (m, n)))
        else:
            it.verify(multiply(program, (dense, values, metadata), (n, m)).T)


def test_static_sizes(device, examples):
    text = (examples / "sparse_dot.mlir").read_text()
    text = re.sub(r"(%b: |, )tensor<\?x\?xf16>", r"\1tensor<72x24xf16>", text)
    for element, shape in {"f16": "40x36", "i16": "40x5", "f32": "40x24"}.items():
        text = text.replace(f"?x?x{element}", f"{shape}x{element}")
    it = TwoFour(40, 24, 72)
    it.verify(compiled(text, device, "auto")(it.values, it.b, it.metadata))


@pytest.mark.parametrize(
    ("position", "shape", "message"),
    [
        (1, (30, 5), "contracting size 30 is not a multiple of 4"),
        (1, (36, 5), "contracting size is 36, but the sparse operand's is 32"),
        (2, (6, 3), "metadata has 3 words along the sparse dimension, but .* needs 2"),
        (2, (7, 2), "metadata's other dimension is 7, but the sparse operand's is 6"),
        (3, (7, 5), "dimension 0 of the result is 7 but must be 6"),
        (3, (6, 4), "dimension 1 of the result is 4 but must be 5"),
    ],
)
def test_mismatched_shapes(device, position, shape, message):
    it = TwoFour(6, 5, 32)
    arrays = [it.values, it.b, it.metadata, np.zeros((6, 5), np.float32)]
    arrays[position] = np.resize(arrays[position], shape)
    with pytest.raises(InputError, match=message):
        dot_into(device)(*arrays)
    check(device, ("f16", "f32"), (6, 5, 32))


@pytest.mark.parametrize("nibble", sorted(set(range(16)) - set(NIBBLES.tolist())))
def test_illegal_metadata_is_refused(example, nibble):
    nibbles = np.full((3, 6), 4)
    nibbles[2, 5] = nibble
    it = TwoFour(3, 4, 24, nibbles=nibbles)
    with pytest.raises(
        InputError, match=rf"illegal 2:4 metadata at \[2, 1\]: group 1 .* is {nibble:X};"
    ):
        example(it.values, it.b, it.metadata)


def test_graph_capture(streamed):
    device, stream = streamed
    it, program = TwoFour(70, 40, 132), dot_into(device)
    blank = poison((70, 40), DTYPES["f32"])
    views = [View(array, device) for array in (it.values, it.b, it.metadata, blank)]
    arrays = [view.array for view in views]
    program.launch(*arrays)
    stream.begin_capture()
    try:
        program.launch(*arrays)
    finally:
        graph = stream.end_capture()
    views[3].write(blank)
    graph.launch(stream)
    it.verify(views[3].read())


def test_the_machine_code_uses_sparse_tensor_cores(gpu, examples, tmp_path, monkeypatch):
    root = Path(os.environ.get("CUDA_ROOT", "/usr/local/cuda"))
    cuobjdump = shutil.which("cuobjdump", path=root / "bin") or shutil.which("cuobjdump")
    if not cuobjdump:
        pytest.skip("cuobjdump is absent")
    source = (examples / "sparse_dot.mlir").read_text()
    monkeypatch.setenv("CUDA_ROOT", str(Path(cuobjdump).parents[1]))
    cubins = gpu_binaries(source, "format=cubin chip=sm_90a", "bin")
    assert len(cubins) == 3
    for cubin in cubins:
        (tmp_path / "dot.cubin").write_bytes(cubin)
        assert "HMMA.SP" in subprocess.check_output(
            [cuobjdump, "-sass", tmp_path / "dot.cubin"], text=True
        )
