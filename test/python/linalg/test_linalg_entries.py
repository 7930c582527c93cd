"""Casts and maps of a sparse tensor's entries, and the widths of its indices."""

import numpy as np
import pytest
import scipy.sparse
import scipy.special
from test_linalg_forms import TYPES, B, C, X, generic, run, sparse

import sparse_gpu
from sparse_gpu import CompileError, InputError
from sparse_gpu._core.elements import DTYPES

SAMPLE = "%c8 = arith.constant 8 : index %e = tensor.empty(%c8, %c8) : !S\n" + generic(
    "ij,ik,kj->ij",
    ["%a: !S", "%b: !D", "%c: !D"],
    "%e: !S",
    "%p = arith.mulf %y, %z : f32 %t = arith.mulf %p, %x : f32 %new = arith.addf %old, %t : f32",
    "%s",
)
HALF = "tensor<?x?xf16, #csr>"
# These are exact in f32, but not in f16.
LEFT = B * 129 / 4096
SCORES = X * (LEFT @ C * 17)


def sample(device, result, body):
    text = f"""{TYPES} func.func @main(%a: !S, %b: !D, %c: !D) -> {result} {{
      {SAMPLE} {body} return %r : {result} }}"""
    program = sparse_gpu.compile(text, device=device, fallback="error")
    assert program.ir["fused"].count("sparse_gpu.sampled_matmul") == 1
    return program(sparse(X), LEFT, C * 17).toarray()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%r = math.expm1 %s : !S", np.expm1),
        ("%r = math.erf %s : !S", scipy.special.erf),
        ("%r = math.sin %s : !S", np.sin),
        ("%r = arith.mulf %s, %s : !S", np.square),
        (
            generic("ij->ij", ["%b: !D"], "%s: !S", "%new = arith.mulf %old, %x : f32"),
            lambda s: s * LEFT,
        ),
    ],
    ids=["expm1", "erf", "sin", "square", "in place"],
)
def test_maps_of_a_sampled_product(device, body, expected):
    np.testing.assert_allclose(sample(device, "!S", body), expected(SCORES), 1e-5, 1e-6)


@pytest.mark.parametrize("op", ["math.exp %s", "arith.divf %s, %s"])
def test_a_map_must_keep_zeros(device, op):
    with pytest.raises(CompileError, match="might not give zero where entries are missing"):
        sample(device, "!S", f"%r = {op} : !S")


UNRULED = {
    "relu": ("%0 = arith.constant 0.0 : f32 %new = arith.maximumf %x, %0 : f32", np.maximum(X, 0)),
    "by a number": ("%new = arith.divf %x, %s : f32", X / 4),
    "by a matrix": ("%new = arith.divf %x, %y : f32", X / 2.0**B),
    "rounded": ("%q = arith.divf %x, %s : f32 %new = math.roundeven %q : f32", np.round(X / 4)),
    "exp": ("%new = math.exp %x : f32", np.exp(X)),
}


@pytest.mark.parametrize(
    ("name", "way"),
    [(n, way) for n in UNRULED for way in ("!S", "!D", "converted") if (n, way) != ("exp", "!S")],
)
def test_maps_that_upstream_has_no_rule_for(device, name, way):
    (body, expected), out = UNRULED[name], "!S" if way == "!S" else "!D"
    body = f"%c8 = arith.constant 8 : index %e = tensor.empty(%c8, %c8) : {out}" + generic(
        "ij,ij->ij", ["%a: !S", "%b: !D"], f"%e: {out}", body, "%m"
    )
    result = "!D" if way == "!D" else "!S"
    text = f"""{TYPES} func.func @main(%a: !S, %b: !D, %s: f32) -> {result} {{ {body}
      %r = sparse_tensor.convert %m : {out} to {result} return %r : {result} }}"""
    found = sparse_gpu.compile(text, device=device, fallback="error")(sparse(X), 2.0**B, 4.0)
    np.testing.assert_allclose(found if way == "!D" else found.toarray(), expected, 1e-6)
    if way != "!D" and name != "exp":
        assert found.nnz == np.count_nonzero(X)


def test_a_sampled_product_is_rounded_between_its_maps(device):
    narrow = f"%h = arith.truncf %s : !S to {HALF} %r = arith.mulf %h, %h : {HALF}"
    halves = SCORES.astype("f2")
    assert np.array_equal(sample(device, HALF, narrow), halves * halves)
    back = f"%h = arith.truncf %s : !S to {HALF} %r = arith.extf %h : {HALF} to !S"
    assert np.array_equal(sample(device, "!S", back), halves)


@pytest.mark.parametrize("chain", [("f16", "bf16"), ("bf16", "f16"), ("f16", "f64", "f32")])
def test_a_map_sees_every_cast(device, chain):
    body, value, before, expected = "", "%s", "!S", SCORES
    for element in chain:
        after = f"tensor<?x?x{element}, #csr>"
        body += f"%{element} = sparse_tensor.convert {value} : {before} to {after}\n"
        value, before, expected = f"%{element}", after, expected.astype(DTYPES[element])
    result = sample(device, before, f"{body} %r = arith.negf {value} : {before}")
    assert np.array_equal(result, -expected.astype("f4"))


def test_a_map_of_a_sampled_product_may_be_wider(device):
    body = f"""%c8 = arith.constant 8 : index
      %e = tensor.empty(%c8, %c8) : {HALF}
      %s = linalg.generic {{iterator_types = ["parallel", "parallel", "reduction"],
        indexing_maps = [
          affine_map<(i, j, k) -> (i, j)>, affine_map<(i, j, k) -> (i, k)>,
          affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>]}}
          ins(%a, %b, %c : {HALF}, !H, !H) outs(%e : {HALF}) {{
        ^bb0(%x: f16, %y: f16, %z: f16, %old: f16):
          %p = arith.mulf %y, %z : f16 %t = arith.mulf %p, %x : f16 %new = arith.addf %old, %t : f16
          linalg.yield %new : f16
      }} -> {HALF}
      %w = arith.extf %s : {HALF} to !S
      %r = arith.mulf %w, %w : !S"""
    result = run(device, f"%a: {HALF}, %b: !H, %c: !H", "!S", body, sparse(X), 129 * B, C)
    assert np.array_equal(result, np.square((X * (129 * B @ C)).astype("f2").astype("f4")))


@pytest.mark.parametrize(
    "body",
    [
        f"%r = arith.truncf %a : !S to {HALF}",
        f"%r = sparse_tensor.convert %a : !S to {HALF}",
        f"""%c8 = arith.constant 8 : index %e = tensor.empty(%c8, %c8) : {HALF}
          %r = linalg.copy ins(%a : !S) outs(%e : {HALF}) -> {HALF}""",
    ],
    ids=["arith", "convert", "copy"],
)
def test_casts(device, body):
    assert np.array_equal(run(device, "%a: !S", HALF, body, sparse(SCORES)), SCORES.astype("f2"))


COO = "(i : compressed(nonunique), j : singleton(soa))"
BSR = "(i floordiv 2 : dense, j floordiv 2 : compressed, i mod 2 : dense, j mod 2 : dense)"


@pytest.mark.parametrize(
    ("levels", "level", "fits", "overflows"),
    [(COO, 0, (256, 4), (258, 4)), (COO, 1, (4, 256), (4, 258)), (BSR, 1, (600, 512), (4, 514))],
    ids=["rows", "columns", "blocks"],
)
@pytest.mark.parametrize("converted", [False, True])
def test_coordinates_never_wrap(device, levels, level, fits, overflows, converted):
    narrow = f"""tensor<?x?xf32,
      #sparse_tensor.encoding<{{map = (i, j) -> {levels}, posWidth = 8, crdWidth = 8}}>>"""
    given = "tensor<?x?xf32>" if converted else narrow
    text = f"""func.func @main(%given: {given}) -> memref<?xi8> {{
      %a = sparse_tensor.convert %given : {given} to {narrow}
      %r = sparse_tensor.coordinates %a {{level = {level} : index}} : {narrow} to memref<?xi8>
      return %r : memref<?xi8> }}"""
    program = sparse_gpu.compile(text, device=device, fallback="error")

    def read_corner(shape):
        corner = np.zeros(shape)
        corner[-1, -1] = 1
        return program(corner if converted else scipy.sparse.csr_array(corner)).view("u1").tolist()

    assert read_corner(fits) == [255]
    with pytest.raises(InputError, match=f"{max(overflows)} does not fit coordinates of 8 bits"):
        read_corner(overflows)
