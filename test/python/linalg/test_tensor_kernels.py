"""Sparse tensor ops as generated steps. The oracle is upstream's loops, on the host."""

import os
from pathlib import Path

import numpy as np
import pytest
from helpers.checks import gpu_binaries
from helpers.random_tensors import make_case

import sparse_gpu

CASES = max(24, int(os.environ.get("SPARSE_GPU_TEST_CASES", 0)))


def compile_as_loops(text, **options):
    """The importer leaves an op that is marked as declined."""
    marked = text.replace("indexing_maps =", 'sparse_gpu.declined = "", indexing_maps =')
    return sparse_gpu.compile(marked, device="cpu", **options)


def run_both(text, arguments, device, capfd):
    """Gives the results, once they and the printed arrays are those of upstream's loops."""
    expected = compile_as_loops(text, entry="kernel")(*arguments)
    printed = capfd.readouterr().out
    got = sparse_gpu.compile(text, entry="kernel", device=device, fallback="error")(*arguments)
    assert capfd.readouterr().out == printed, text
    for ours, theirs in zip(
        *(it if type(it) is tuple else [it] for it in (got, expected)), strict=True
    ):
        np.testing.assert_array_equal(ours, theirs, text)
    return got


@pytest.mark.parametrize("seed", range(CASES))
def test_a_random_program(device, capfd, seed):
    text, arguments, expected = make_case(seed, in_kernels=True)
    for got, wanted in zip(run_both(text, arguments, device, capfd), expected, strict=True):
        np.testing.assert_array_equal(got, wanted, text)


LEVELS = {
    "csr": "(i, j) -> (i : dense, j : compressed)",
    "csc": "(i, j) -> (j : dense, i : compressed)",
    "dcsr": "(i, j) -> (i : compressed, j : compressed)",
    "vector": "(i) -> (i : compressed)",
    "csf": "(i, j, k) -> (i : compressed, j : compressed, k : compressed)",
    "coo3": "(i, j, k) -> (j : compressed(nonunique), i : singleton(nonunique), k : singleton)",
    "loose": "(i, j, k) -> (j : dense, i : loose_compressed, k : compressed)",
}
ELEMENTS = {
    "f16": np.float16,
    "f32": np.float32,
    "f64": np.float64,
    "i8": np.int8,
    "i64": np.int64,
    "complex<f32>": np.complex64,
}


def write_generic(spec, formats, body, sizes, element="f32", prints=True):
    """`einsum(spec)` with that body, into a last dense argument or an empty sparse tensor.

    A format is one of LEVELS or `-`. One that ends in `=` is an output with entries.
    """
    operands, formats = spec.replace("->", ",").split(","), formats.split()
    loops = sorted(set("".join(operands)))
    parameters, lines, types = [], [], []
    for name, indices, format in zip("uvwx", operands, formats, strict=False):
        shape = "".join(f"{sizes[it]}x" for it in indices) + "!E"
        levels = LEVELS.get(format.rstrip("="))
        encoding = f", #sparse_tensor.encoding<{{map = {levels}}}>" if levels else ""
        types.append(f"tensor<{shape}{encoding}>")
        parameters.append(f"%d{name}: tensor<{shape}>" if levels else f"%{name}: {types[-1]}")
        if format in LEVELS and len(types) == len(operands):
            lines.append(f"%{name} = tensor.empty() : {types[-1]}")
        elif levels:
            lines.append(
                f"%{name} = sparse_tensor.convert %d{name} : tensor<{shape}> to {types[-1]}"
            )
    *inputs, output = (f"%{it}" for it in "uvwx"[: len(types)])
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(it)})>" for it in operands)
    kinds = ", ".join('"parallel"' if it in operands[-1] else '"reduction"' for it in loops)
    arguments = ", ".join(f"%{it}: !E" for it in [*"abc"[: len(inputs)], "o"])
    lines.append(f"""%result = linalg.generic
      {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
      ins({", ".join(inputs)} : {", ".join(types[:-1])}) outs({output} : {types[-1]}) {{
      ^bb0({arguments}): {body} linalg.yield %r : !E }} -> {types[-1]}""")
    if levels:
        lines += [f"sparse_tensor.print %result : {types[-1]}"] * prints
        lines.append(f"%dense = sparse_tensor.convert %result : {types[-1]} to tensor<{shape}>")
    return f"""!E = {element}
    func.func @kernel({", ".join(parameters)}) -> tensor<{shape}> {{
      %one = arith.constant 1.0 : f32
      {" ".join(lines)}
      return {"%dense" if levels else "%result"} : tensor<{shape}>
    }}"""


def make_arguments(spec, sizes, density, dtype=np.float32):
    random = np.random.default_rng(0)
    shapes = ([sizes[it] for it in indices] for indices in spec.replace("->", ",").split(","))
    return [
        np.asarray(random.choice([-2, -1, 1, 3], it) * (random.random(it) < density), dtype)
        for it in shapes
    ]


def reduce_with(op, identity="%one"):
    return f"""%r = sparse_tensor.reduce %o, %t, {identity} : !E {{ ^bb0(%p: !E, %q: !E):
      %s = arith.{op} %p, %q : !E sparse_tensor.yield %s : !E }}"""


def combine(overlap=False, left="{}", right="{}"):
    both = "^bb0(%p: !E, %q: !E): %s = arith.divf %p, %q : !E sparse_tensor.yield %s : !E"
    return f"""%r = sparse_tensor.binary %a, %b : !E, !E to !E
      overlap = {{ {both * overlap} }} left = {left} right = {right}"""


NEGATED = "{ ^bb0(%p: !E): %s = arith.negf %p : !E sparse_tensor.yield %s : !E }"
ABSENT = "absent = { sparse_tensor.yield %one : !E }"
SUM = "%r = arith.addf %o, %a : !E"
PRODUCTS = "%t = arith.mulf %a, %b : !E %r = arith.addf %o, %t : !E"
TRIPLES = "%s = arith.mulf %a, %b : !E %t = arith.mulf %s, %c : !E %r = arith.addf %o, %t : !E"
FORMS = {
    "overlap": ("ij,ij->ij", "csr csc dcsr", combine(True)),
    "left only": ("ij,ij->ij", "dcsr csr csr", combine(left="identity")),
    "either but not both": ("ij,ji->ij", "csr csr csc", combine(False, NEGATED, "identity")),
    "right and overlap": ("i,i->i", "vector vector vector", combine(True, right=NEGATED)),
    "complement": (
        "ij->ij",
        "csr dcsr",
        f"%r = sparse_tensor.unary %a : !E to !E present = {{}} {ABSENT}",
    ),
    "filled": (
        "i->i",
        "vector -",
        f"%r = sparse_tensor.unary %a : !E to !E present = {NEGATED} {ABSENT}",
    ),
    "upper triangle": (
        "ij->ij",
        "csc csr",
        """%i = linalg.index 0 : index %j = linalg.index 1 : index
        %r = sparse_tensor.select %a : !E { ^bb0(%p: !E):
          %keep = arith.cmpi ugt, %j, %i : index sparse_tensor.yield %keep : i1 }""",
    ),
    "sum of a product": (
        "ij,ij,ij->ij",
        "csr csc dcsr csr",
        "%t = arith.mulf %a, %b : !E %r = arith.subf %t, %c : !E",
    ),
    "sum with a dense one": ("ij,j->ij", "csr - csr", "%r = arith.addf %a, %b : !E"),
    "squared in place": ("j->ij", "- csc=", "%r = arith.mulf %o, %o : !E"),
    "added in place": ("ijk->ijk", "coo3 -", SUM),
    "transposed": ("ijk->kij", "csf coo3", "%r = math.absf %a : !E"),
    "sparse column sums": ("ij->j", "csr vector", SUM),
    "difference": ("ijk->ki", "csf -", "%r = arith.subf %o, %a : !E"),
    "sum of a union": (
        "ij,ij->i",
        "csr dcsr -",
        "%t = arith.subf %a, %b : !E %r = arith.addf %o, %t : !E",
    ),
    "fibres": ("ijk,k->ij", "csf vector dcsr", PRODUCTS),
    "mttkrp": ("ijk,in,kn->jn", "csf - - -", TRIPLES),
    "masked product": ("ij,ik,kj->ij", "csr csr csc csr", TRIPLES),
    "triangles": ("ij,ik,kj->", "csr dcsr csc -", TRIPLES),
    "sampled": ("ijk,in,kn->ijk", "csf - - csf", TRIPLES),
}
SIZES = {"i": 7, "j": 37, "k": 5, "n": 3}


@pytest.mark.parametrize("form", FORMS)
def test_a_form(device, capfd, form):
    text = write_generic(*FORMS[form], SIZES)
    for density in (0, 0.05, 0.4, 1):
        run_both(text, make_arguments(FORMS[form][0], SIZES, density), device, capfd)


@pytest.mark.parametrize("element", ELEMENTS)
def test_elements(device, element):
    dialect, suffix = ("complex", "") if "complex" in element else ("arith", element[0])
    body = PRODUCTS.replace("arith", dialect).replace("f %", f"{suffix} %")
    text = write_generic("ijk,k->ji", "coo3 vector csr", body, SIZES, element, prints=False)
    a, b, out = make_arguments("ijk,k->ji", SIZES, 0.6, ELEMENTS[element])
    got = sparse_gpu.compile(text, entry="kernel", device=device, fallback="error")(a, b, out)
    np.testing.assert_array_equal(got, np.einsum("ijk,k->ji", a, b))


def test_an_inf_meets_no_missing_entry(device):
    text = write_generic("ijk,k->ij", "csf - -", PRODUCTS, SIZES)
    a, b, out = make_arguments("ijk,k->ij", SIZES, 0.5)
    a[..., 0], b[0] = 0, np.inf
    got = sparse_gpu.compile(text, entry="kernel", device=device, fallback="error")(a, b, out)
    np.testing.assert_array_equal(got, out + a[..., 1:] @ b[1:])


@pytest.mark.parametrize("spec", ["ijk->", "ijk->j"])
def test_long_sums_of_one_sign(device, spec):
    sizes = {"i": 301, "j": 4, "k": 503}
    a, out = make_arguments(spec, sizes, 0.9)
    a = (a != 0) * np.float32(0.1)
    a[:, 1] = 0
    text = write_generic(spec, "csf -", SUM, sizes)
    got = sparse_gpu.compile(text, entry="kernel", device=device, fallback="error")(a, out)
    np.testing.assert_allclose(got, out + np.einsum(spec, a, dtype=np.float64), rtol=1e-7)


def test_sizes_whose_product_no_number_holds(device):
    """Nothing is made dense, and no key is a flat index."""
    text = f"""!L = tensor<?x?x?xf32, #sparse_tensor.encoding<{{map = {LEVELS["coo3"]}}}>>
    !T = tensor<?x?x?xf32, #sparse_tensor.encoding<{{map = {LEVELS["csf"]}}}>>
    func.func @main(%p: tensor<2xindex>, %c: tensor<3x3xindex>, %v: tensor<3xf32>)
        -> tensor<?xf32> {{
      %l = sparse_tensor.assemble (%p, %c), %v
          : (tensor<2xindex>, tensor<3x3xindex>), tensor<3xf32> to !L
      %t = sparse_tensor.convert %l : !L to !T
      %twice = arith.addf %t, %t : !T
      %values = sparse_tensor.values %twice : !T to memref<?xf32>
      %r = bufferization.to_tensor %values restrict : memref<?xf32> to tensor<?xf32>
      return %r : tensor<?xf32>
    }}""".replace("?x?x?x", f"{2**40}x" * 3)
    places = np.array([[0, 2**39 + 1, 7], [5, 2**39, 2**38], [2**39, 3, 1]])
    program = sparse_gpu.compile(text, device=device, fallback="error")
    got = program(np.array([0, 3]), places, np.array([1, 2, 3], np.float32))
    np.testing.assert_array_equal(got, [6, 4, 2])


@pytest.mark.parametrize("fallback", ["warn", "error"])
def test_blocks_of_rows_alone(device, fallback):
    text = """!D = tensor<?x?xf32>
    !B = tensor<?x?xf32, #sparse_tensor.encoding<{map = (i, j) ->
      (i floordiv 2 : compressed, j : compressed, i mod 2 : dense)}>>
    func.func @main(%d: !D) -> !D {
      %b = sparse_tensor.convert %d : !D to !B
      %r = sparse_tensor.convert %b : !B to !D
      return %r : !D
    }"""
    program = sparse_gpu.compile(text, device=device, fallback=fallback)
    a = np.float32(np.arange(24).reshape(4, 6) % 5)
    np.testing.assert_array_equal(program(a), a)
    with pytest.raises(sparse_gpu.Error, match="3 does not divide into blocks of 2"):
        program(a[:3])


@pytest.mark.parametrize("fallback", ["warn", "error"])
@pytest.mark.parametrize("kept", "ijk")
@pytest.mark.parametrize("result", ["-", "vector"])
def test_a_reduce_starts_from_its_identity(device, fallback, kept, result):
    body = "%t = math.absf %a : !E " + reduce_with("maxnumf")
    text = write_generic(f"ijk->{kept}", f"coo3 {result}", body, SIZES, prints=False)
    a, out = make_arguments(f"ijk->{kept}", SIZES, 0.01)
    got = sparse_gpu.compile(text, entry="kernel", device=device, fallback=fallback)(a, out + 9)
    axes = tuple(axis for axis, it in enumerate("ijk") if it != kept)
    np.testing.assert_array_equal(got, abs(a).max(axes, initial=result == "-"))


@pytest.mark.parametrize(
    "spec, formats",
    [
        ("ijk,k->i", "loose - -"),
        ("ijk,k->k", "loose - vector"),
        ("ij,kj->j", "dcsr - -"),
        ("j,kij->i", "vector - vector"),
        ("i,kj->j", "vector - -"),
    ],
)
def test_a_reduce_spans_its_loops_in_any_order(host, spec, formats):
    body = "%m = arith.mulf %a, %b : !E %t = math.absf %m : !E " + reduce_with("maxnumf")
    text = write_generic(spec, formats, body, SIZES, prints=False)
    a, b, out = make_arguments(spec, SIZES, 0.3)
    b += 3  # So that every entry of `a` gives a term of at least the identity.
    got = sparse_gpu.compile(text, entry="kernel", device=host)(a, b, out)
    terms = abs(np.einsum(spec[:-1] + "ijk", a, b))
    axes = tuple(axis for axis, it in enumerate("ijk") if it != spec[-1])
    np.testing.assert_array_equal(got, terms.max(axes, initial=formats.endswith("-")))


@pytest.mark.parametrize("allocation", ["alloc", "alloca"])
def test_a_buffer_that_the_host_has_filled(device, allocation):
    text = f"""!V = tensor<2xf32, #sparse_tensor.encoding<{{map = {LEVELS["vector"]}}}>>
    func.func @main(%x: f32, %y: f32) -> index {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %m = memref.{allocation}() : memref<2xf32>
      memref.store %x, %m[%c0] : memref<2xf32>
      memref.store %y, %m[%c1] : memref<2xf32>
      %d = bufferization.to_tensor %m restrict : memref<2xf32> to tensor<2xf32>
      %v = sparse_tensor.convert %d : tensor<2xf32> to !V
      %n = sparse_tensor.number_of_entries %v : !V
      return %n : index
    }}"""
    assert gpu_binaries(text, "fallback=error", "assembly")
    assert sparse_gpu.compile(text, device=device, fallback="error")(0, 3) == 1


def test_a_scan_of_a_strided_slice(device):
    text = """func.func @main(%all: tensor<8xindex>) -> tensor<4xindex> {
      %some = tensor.extract_slice %all[1] [4] [2] : tensor<8xindex> to tensor<4xindex>
      %sums = sparse_gpu.prefix_sum %some : tensor<4xindex>
      return %sums : tensor<4xindex>
    }"""
    assert sparse_gpu.compile(text, device=device)(np.arange(8)).tolist() == [1, 4, 9, 16]


def test_scans_and_sorts(device):
    text = """!A = tensor<?xindex>
    func.func @main(%numbers: !A, %keys: !A, %limit: index) -> (!A, !A) {
      %sums = sparse_gpu.prefix_sum %numbers : !A
      %sorted = sparse_gpu.sort_by_key %numbers by %keys below %limit : !A, !A
      return %sums, %sorted : !A, !A
    }"""
    program, random = sparse_gpu.compile(text, device=device), np.random.default_rng(0)
    for count, limit in (0, 5), (1, 1), (9, 1), (1000, 7), (70_000, 2**45):
        numbers, keys = random.integers(2**40, size=count), random.integers(limit, size=count)
        sums, ordered = program(numbers, keys, limit)
        np.testing.assert_array_equal(sums, numbers.cumsum())
        np.testing.assert_array_equal(ordered, numbers[keys.argsort(kind="stable")])
    with pytest.raises(sparse_gpu.Error, match="70000 numbers but 69999 keys"):
        program(numbers, keys[1:], limit)


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parent / "general").iterdir()), ids=lambda it: it.stem
)
def test_a_whole_program(device, path):
    text, random = path.read_text(), np.random.default_rng(0)
    oracle = compile_as_loops(text)
    if path.stem in ("collapse", "convolve"):
        with pytest.raises(sparse_gpu.CompileError, match="has no kernel"):
            sparse_gpu.compile(text, device=device, fallback="error")
        return
    program = sparse_gpu.compile(text, device=device, fallback="error")
    arguments = [
        np.float32(random.uniform(0.1, 1, it.shape) * (random.random(it.shape) < 0.4))
        for it in program.parameters
    ]
    np.testing.assert_allclose(program(*arguments), oracle(*arguments), rtol=1e-6)
