"""Bodies and shapes of sparse linalg ops that are easy to mistake for others."""

import numpy as np
import pytest
import scipy.sparse

import sparse_gpu
from sparse_gpu import CompileError, InputError

TYPES = """
#csr = #sparse_tensor.encoding<{map = (i, j) -> (i : dense, j : compressed)}>
#batch = #sparse_tensor.encoding<{map = (b, i, j) -> (b : dense, i : dense, j : compressed)}>
#half = #sparse_tensor.encoding<{
  map = (i, j) -> (i : dense, j floordiv 4 : dense, j mod 4 : structured[2, 4])}>
!S = tensor<?x?xf32, #csr>
!S3 = tensor<?x?x?xf32, #batch>
!W = tensor<?x?xf16, #half>
!V = tensor<?xf32>
!D = tensor<?x?xf32>
!D3 = tensor<?x?x?xf32>
!H = tensor<?x?xf16>
!H3 = tensor<?x?x?xf16>
"""
RANDOM = np.random.default_rng(0)
B, C = RANDOM.integers(-3, 4, (2, 8, 8))
X, Y = RANDOM.integers(-3, 4, (2, 8, 8)) * (RANDOM.random((2, 8, 8)) < 0.4)
WEIGHTS = B * np.resize([1, 0, 0, 1], 8)
sparse = scipy.sparse.coo_array


def generic(spec, ins, out, body, result="%r"):
    """An op like `einsum(spec)` on the elements %x, %y, %z and %old; `body` gives %new."""
    operands = spec.replace("->", ",").split(",")
    loops = list(dict.fromkeys(operands[-1] + "".join(operands)))
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(it)})>" for it in operands)
    kinds = ", ".join('"parallel"' if it in operands[-1] else '"reduction"' for it in loops)
    names, types = zip(*(it.split(": ") for it in (*ins, out)), strict=True)
    elements = ["f16" if it[1] in "WH" else "f32" for it in types]
    arguments = zip([*"xyz"[: len(ins)], "old"], elements, strict=True)
    return f"""{result} = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
        ins({", ".join(names[:-1])} : {", ".join(types[:-1])}) outs({out}) {{
      ^bb0({", ".join(f"%{name}: {kind}" for name, kind in arguments)}):
        {body}
        linalg.yield %new : {elements[-1]}
      }} -> {types[-1]}\n"""


def run(device, parameters, result, body, *arguments, in_steps=False):
    text = f"{TYPES} func.func @main({parameters}) -> {result} {{ {body}\n return %r : {result} }}"
    program = sparse_gpu.compile(text, device=device, fallback="error")
    assert ("steps over its arrays" in str(program.remarks)) == in_steps
    value = program(*arguments)
    return value.toarray() if scipy.sparse.issparse(value) else value


def binary(result, body, sides="left={} right={}"):
    return f"""{result} = sparse_tensor.binary %x, %y : f32, f32 to f32
      overlap={{ ^bb0(%p: f32, %q: f32): {body} }} {sides}\n"""


def test_a_union_is_a_sum_but_an_intersection_is_not(device):
    def combine(*sides):
        body = binary("%new", "%s = arith.addf %p, %q : f32 sparse_tensor.yield %s : f32", *sides)
        op = generic("ij,ij->ij", ["%a: !S", "%b: !S"], "%a: !S", body)
        return run(device, "%a: !S, %b: !S", "!S", op, sparse(X), sparse(Y))

    assert np.array_equal(combine("left=identity right=identity"), X + Y)
    assert np.array_equal(combine(), (X + Y) * (X * Y != 0))


def test_a_guard_covers_only_its_own_result(device):
    def total(term):
        body = binary("%some", "sparse_tensor.yield %q : f32")
        body += f"%term = arith.addf %some, {term} : f32 %new = arith.addf %old, %term : f32"
        op = generic("ik,kj->ij", ["%a: !S", "%b: !D"], "%c: !D", body)
        return run(device, "%a: !S, %b: !D, %c: !D", "!D", op, sparse(X), B, C)

    assert np.array_equal(total("%some"), C + 2 * (X != 0) @ B)
    with pytest.raises(CompileError, match="would count where the sparse matrix has no entry"):
        total("%y")


def test_the_output_does_not_sample_a_sparse_product(device):
    body = """%term = sparse_tensor.unary %old : f32 to f32 present={ ^bb0(%p: f32):
        %t = arith.mulf %x, %y : f32 sparse_tensor.yield %t : f32 } absent={}
      %new = arith.addf %old, %term : f32"""
    op = generic("ik,kj->ij", ["%a: !S", "%a: !S"], "%a: !S", body)
    with pytest.raises(CompileError, match="can sample only a product of two dense tensors"):
        run(device, "%a: !S", "!S", op, sparse(X))


def test_arith_on_sparse_tensors_and_a_fill_with_zeros(device):
    body = """%c8 = arith.constant 8 : index
      %zero = arith.constant 0.0 : f32
      %sum = arith.addf %a, %b : !S
      %empty = tensor.empty(%c8, %c8) : !S
      %zeros = linalg.fill ins(%zero : f32) outs(%empty : !S) -> !S
      %r = linalg.matmul ins(%sum, %b : !S, !S) outs(%zeros : !S) -> !S"""
    result = run(device, "%a: !S, %b: !S", "!S", body, sparse(X), sparse(Y))
    assert np.array_equal(result, (X + Y) @ Y)


def test_a_leaky_relu_of_a_sampled_product(device):
    sample = """%p = arith.mulf %y, %z : f32 %t = arith.mulf %p, %x : f32
      %new = arith.addf %old, %t : f32"""
    leak = """%zero = arith.constant 0.0 : f32 %slope = arith.constant 0.25 : f32
      %up = arith.cmpf ogt, %x, %zero : f32 %low = arith.mulf %x, %slope : f32
      %new = arith.select %up, %x, %low : f32"""
    body = "%c8 = arith.constant 8 : index %e = tensor.empty(%c8, %c8) : !S\n"
    body += generic("ij,ik,kj->ij", ["%a: !S", "%b: !D", "%c: !D"], "%e: !S", sample, "%s")
    body += generic("ij->ij", ["%s: !S"], "%e: !S", leak)
    scores = X * (B @ C)
    result = run(device, "%a: !S, %b: !D, %c: !D", "!S", body, sparse(X), B, C)
    assert np.array_equal(result, np.where(scores > 0, scores, scores / 4))


def test_shared_two_four_weights_scale_their_sums_before_narrowing(device):
    body = """%part = arith.divf %x, %by : f16 %t = arith.mulf %part, %y : f16
      %new = arith.addf %old, %t : f16"""
    op = generic("bik,jk->bij", ["%b: !H3", "%w: !W"], "%c: !H3", body)
    tokens, start = 1024 * np.stack([X, Y]), np.stack([C, B])
    parameters = "%b: !H3, %w: !W, %c: !H3, %by: f16"
    result = run(device, parameters, "!H3", op, tokens, 64 * WEIGHTS, start, 4096)
    assert np.array_equal(result, start + tokens @ WEIGHTS.T / 64)


def test_dynamic_sizes_must_agree(device):
    op = "%r = linalg.batch_matmul ins(%a, %b : !S3, !D3) outs(%c : !D3) -> !D3"
    with pytest.raises(InputError, match="dimension 0 of the result is 1, but the output's is 2"):
        run(device, "%a: !S3, %b: !D3, %c: !D3", "!D3", op, sparse(np.stack([X, Y])), [B], [C, C])

    op = """%zero = arith.constant 0.0 : f32
      %zeros = linalg.fill ins(%zero : f32) outs(%c : !D) -> !D
      %r = linalg.matmul ins(%w, %b : !W, !H) outs(%zeros : !D) -> !D"""
    with pytest.raises(InputError, match="dimension 1 of the result is 8, but the output's is 3"):
        run(device, "%w: !W, %b: !H, %c: !D", "!D", op, WEIGHTS, B, C[:, :3])

    op = """%p = linalg.matmul ins(%a, %b : !S, !D) outs(%b : !D) -> !D
      %r = linalg.abs ins(%p : !D) outs(%c : !D) -> !D"""
    with pytest.raises(InputError, match="size of 8, but dimension 0 of another operand is 3"):
        run(device, "%a: !S, %b: !D, %c: !D", "!D", op, sparse(X), B, C[:3])


@pytest.mark.parametrize("spec", ["bik,bk->bi", "bki,bk->bi", "bik,k->bi", "bik->bi", "bki->bi"])
@pytest.mark.parametrize("zeros", [False, True])
def test_a_batch_of_matrices_times_vectors(device, spec, zeros):
    matrices = np.stack([X, Y, X.T])[:, :5]
    rows, depth = (5, 8) if spec.startswith("bik") else (8, 5)
    shared = ",k" in spec
    vectors, start = B[0, :depth] if shared else B[:3, :depth], C[:3, :rows]
    ins = ["%a: !S3", f"%v: {'!V' if shared else '!D'}"]
    count = 1 + ("," in spec)
    term = "%t = arith.mulf %x, %y : f32" if count == 2 else "%t = arith.negf %x : f32"
    body = """%zero = arith.constant 0.0 : f32
      %zeros = linalg.fill ins(%zero : f32) outs(%c : !D) -> !D\n"""
    out = "%zeros: !D" if zeros else "%c: !D"
    body += generic(spec, ins[:count], out, f"{term} %new = arith.addf %old, %t : f32")
    parameters = ", ".join([*ins, "%c: !D"])
    result = run(device, parameters, "!D", body, sparse(matrices), vectors, start)
    product = np.einsum(spec, *([matrices, vectors] if count == 2 else [-matrices]))
    assert np.array_equal(result, product if zeros else start + product)


def test_batch_matvec(device):
    def multiply(*arguments):
        op = "%r = linalg.batch_matvec ins(%a, %v : !S3, !D) outs(%c : !D) -> !D"
        return run(device, "%a: !S3, %v: !D, %c: !D", "!D", op, *arguments)

    matrices = sparse(np.stack([X, Y]))
    assert np.array_equal(multiply(matrices, B[:2], C[:2]), [C[0] + X @ B[0], C[1] + Y @ B[1]])
    with pytest.raises(InputError, match="dimension 0 of the result is 1, but the output's is 2"):
        multiply(matrices, B[:1], C[:2])


def reduction(step, term="%x"):
    return f"""%new = sparse_tensor.reduce %old, {term}, %start : f32 {{ ^bb0(%p: f32, %q: f32):
      %s = arith.{step} %p, %q : f32 sparse_tensor.yield %s : f32 }}"""


@pytest.mark.parametrize("spec", ["ik->i", "ki->i"])
@pytest.mark.parametrize(
    ("step", "combine", "start"),
    [("minimumf", np.min, np.inf), ("maximumf", np.max, -2), ("addf", np.sum, 10)],
)
def test_a_reduce_starts_from_its_identity(device, spec, step, combine, start):
    matrix = X * (np.arange(8) != 3) * (np.arange(8) != 5)[:, None]
    op = generic(spec, ["%a: !S"], "%v: !V", reduction(step))
    result = run(device, "%a: !S, %v: !V, %start: f32", "!V", op, sparse(matrix), C[0], start)
    rows = matrix if spec == "ik->i" else matrix.T
    assert np.array_equal(result, combine(1.0 * rows, 1, where=rows != 0, initial=start))


@pytest.mark.parametrize("kinds", ["SDD", "DSD", "SSD", "SSS"])
def test_a_product_starts_from_its_identity(device, kinds):
    def multiply(start):
        body = "%t = arith.mulf %x, %y : f32\n" + reduction("addf", "%t")
        parameters = [f"%{name}: !{kind}" for name, kind in zip("abc", kinds, strict=True)]
        op = f"%start = arith.constant {start} : f32\n"
        op += generic("ik,kj->ij", parameters[:2], parameters[2], body)
        given = [
            sparse(it) if kind == "S" else it for it, kind in zip((X, Y, C), kinds, strict=True)
        ]
        return run(device, ", ".join(parameters), f"!{kinds[2]}", op, *given)

    assert np.array_equal(multiply(0.0), X @ Y)
    if kinds[2] == "D":
        assert np.array_equal(multiply(5.0), 5 + X @ Y)
    else:
        with pytest.raises(CompileError, match="must be the constant 0"):
            multiply(5.0)


def test_a_reduce_outside_a_reduction_only_combines(device):
    body = reduction("addf").replace("%old", "%y")
    op = generic("ij,ij->ij", ["%a: !S", "%a: !S"], "%a: !S", body)
    got = run(device, "%a: !S, %start: f32", "!S", op, sparse(X), 5)
    assert np.array_equal(got, 2 * X)
