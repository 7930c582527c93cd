"""Every math op, at its edges and in every float type, against NumPy."""

import ml_dtypes
import numpy as np
import pytest
import scipy.sparse
from helpers import maths

import sparse_gpu
from sparse_gpu._core.elements import DTYPES

ELEMENTS = ["f16", "bf16", "f32", "f64"]


def apply(program, ops, x, y, out, *more):
    """Gives each op's results."""
    which = np.repeat(np.arange(len(ops), dtype=np.int32), len(x))
    inputs = [np.tile(it, len(ops)) for it in (x, y, maths.as_integers(y.astype(float)))]
    program(*inputs, which, out, *more)
    return dict(zip(ops, out.reshape(len(ops), -1), strict=True))


def find_fault(name, actual, x, y):
    limits = ml_dtypes.finfo(actual.dtype)
    with np.errstate(all="ignore"):
        x, y, got = (it.astype(float).astype(np.longdouble) for it in (x, y, actual))
        exact = maths.OPS[name][1](x, y)
        rounded = exact.astype(float).astype(actual.dtype).astype(float)
        # libdevice's manual allows its functions up to 5 units in the last place.
        ulps = 0 if name in maths.EXACT else 1 if limits.bits == 16 else 6
        unit = np.exp2(np.floor(np.log2(abs(exact))).clip(limits.minexp) - limits.nmant)
        # A result may overflow, or not, if it is that close to doing so.
        beyond = np.longdouble(2) ** limits.maxexp
        close = abs(got.clip(-beyond, beyond) - exact) <= ulps * unit
    special = ~np.isfinite(exact) | (exact == 0)
    right = ((got == rounded) | (close & ~special)) & (np.signbit(got) == np.signbit(exact))
    wrong = np.flatnonzero(~np.where(np.isnan(exact), np.isnan(got), right))
    return [f"{name}({x[i]:.17g}, {y[i]:.17g}) is {got[i]}, not {exact[i]}" for i in wrong[:2]]


def verify(results, x, y):
    faults = [fault for it in results.items() for fault in find_fault(*it, x, y)]
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("element", ELEMENTS)
def test_linalg(device, element):
    x, y = maths.arguments(DTYPES[element])
    program = sparse_gpu.compile(maths.in_linalg(element), device=device)
    verify(apply(program, maths.OPS, x, y, np.zeros(len(maths.OPS) * len(x), x.dtype)), x, y)


@pytest.mark.parametrize("element", ELEMENTS)
def test_epilogue(device, element):
    x, y = maths.arguments(DTYPES[element])
    program = sparse_gpu.compile(maths.in_an_epilogue(element), device=device)
    out = np.zeros(len(maths.OPS) * len(x), x.dtype)
    factors = scipy.sparse.eye_array(len(out), 1, format="csr"), np.ones(1, x.dtype)
    verify(apply(program, maths.OPS, x, y, out, *factors), x, y)


def test_epilogue_of_a_dot(device):
    ops, (x, y) = ["sin", "powf"], maths.arguments(DTYPES["f64"])
    program = sparse_gpu.compile(maths.in_a_dot(ops), device=device)
    out = np.zeros((len(ops) * len(x), 1), np.float32)
    factors = np.zeros((len(out), 4), np.float16), np.zeros((4, 1), np.float16)
    verify(apply(program, ops, x, y, out, *factors), x, y)


def elementwise(device, ops, element, result, *arrays):
    parameters = ", ".join(f"%{name}: !T" for name in "xy"[: len(arrays)])
    text = f"""!T = tensor<?x{element}>
    func.func @main({parameters}) -> tensor<?x{result}> {{
      {ops}
      return %r : tensor<?x{result}>
    }}"""
    return sparse_gpu.compile(text, device=device)(*arrays)


@pytest.mark.parametrize("element", ELEMENTS)
def test_isnormal(device, element):
    x = maths.edges(DTYPES[element])
    ops = "%t = math.isnormal %x : !T\n%r = arith.extui %t : tensor<?xi1> to tensor<?xi32>"
    sizes = abs(x.astype(float))
    normal = np.isfinite(sizes) & (sizes >= float(ml_dtypes.finfo(x.dtype).tiny))
    np.testing.assert_array_equal(elementwise(device, ops, element, "i32", x), normal)


@pytest.mark.parametrize("element", ELEMENTS)
def test_no_absolute_value_has_a_sign(device, element):
    found = elementwise(
        device, "%r = math.absf %x : !T", element, element, maths.edges(DTYPES[element])
    )
    assert not np.signbit(found).any()


@pytest.mark.parametrize("wide", ["f80", "f128"])
def test_wide_floats_on_the_host(host, wide):
    text = f"""func.func @main(%x: f64) -> f64 {{
      %0 = arith.extf %x : f64 to {wide}
      %1 = math.log1p %0 : {wide}
      %2 = math.sqrt %1 : {wide}
      %r = arith.truncf %2 : {wide} to f64
      return %r : f64
    }}"""
    assert sparse_gpu.compile(text, device=host)(4e-60) == pytest.approx(2e-30, abs=0, rel=1e-15)


def test_vectors_on_the_host(host):
    text = """func.func @main(%x: f32) -> f32 {
      %0 = vector.broadcast %x : f32 to vector<2x3xf32>
      %1 = math.expm1 %0 : vector<2x3xf32>
      %2 = math.log1p %1 : vector<2x3xf32>
      %3 = math.erf %2 : vector<2x3xf32>
      %4 = math.copysign %3, %0 : vector<2x3xf32>
      %r = vector.extract %4[1, 2] : f32 from vector<2x3xf32>
      return %r : f32
    }"""
    assert sparse_gpu.compile(text, device=host)(1e-10) == pytest.approx(
        2e-10 / np.pi**0.5, abs=0, rel=1e-6
    )


def test_integers(device):
    numbers = [0, 1, -1, 2, -2, 3, 12, -7, 31, 1000, 2**31 - 1, -(2**31)]
    x, y = (it.ravel() for it in np.meshgrid(*[np.int32(numbers)] * 2))
    bits = [f"{it:032b}" for it in x.view(np.uint32)]
    powers = np.where((y >= 0) | (abs(x) == 1), x ** np.where(y < 0, y % 2, y), 0)
    for op, expected in {
        "absi %x": abs(x),
        "ctlz %x": [32 - len(it.lstrip("0")) for it in bits],
        "cttz %x": [32 - len(it.rstrip("0")) for it in bits],
        "ctpop %x": [it.count("1") for it in bits],
        "ipowi %x, %y": powers,
    }.items():
        actual = elementwise(device, f"%r = math.{op} : !T", "i32", "i32", x, y)
        np.testing.assert_array_equal(actual, expected, op)
