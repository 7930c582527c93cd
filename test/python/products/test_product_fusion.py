"""Epilogues, multiply regions and reductions on spmm, spmv and sddmm."""

import dataclasses

import numpy as np
import pytest
import scipy.sparse
from helpers import patterns
from helpers.checks import assert_close, compiled, draw, gpu_binaries, tolerance, widen, with_values
from helpers.ptxas import SKIP, assemble

from sparse_gpu import Array, DeviceError, InputError
from sparse_gpu._core.elements import DTYPES

PATTERNS = {
    "scattered": patterns.scattered,
    "hubs": patterns.hubs,
    "banded": lambda: patterns.banded(300, 9),
    "no entries": lambda: patterns.empty(5, 7),
}
FAMILIES = {
    "spmm": ("rows", "windows", "tiles"),
    "spmv": ("rows", "stream"),
    "sddmm": ("rows", "windows", "tiles"),
}
RANKS = {"spmm": "(i, j)", "spmv": "(i)", "sddmm": "(i, j)"}


@dataclasses.dataclass(frozen=True)
class Fused:
    """The epilogue is max(sum * scale[i] + bias[j], floor), times the old entry for sddmm."""

    op: str
    element: str = "f32"
    result: str = "f32"
    width: int | str = "?"
    attributes: str = ""
    term: str = ""
    epilogue: bool = True
    mode: str = "non_transpose"

    @property
    def text(self):
        number = self.element if self.element in ("f64", "i32") else "f32"
        sparse = f"!sparse_gpu.sp_mat<?x?x{self.element}, csr, i32>"

        def dense(element):
            kind = "dn_vec<?" if self.op == "spmv" else f"dn_mat<?x{self.width}"
            return f"!sparse_gpu.{kind}x{element}>"

        types = [sparse, dense(self.element), dense(self.result)]
        operands = f"%a<{self.mode}>, %b, %c"
        if self.op == "sddmm":
            types, operands = [types[1], types[1], sparse], "%a, %b<transpose>, %c"
        regions = ""
        if self.term:
            regions = f"""multiply {{ ^bb0(%x: {number}, %y: {number}):
              %t = arith.{self.term} %x, %y : {number}
              sparse_gpu.yield %t : {number} }}"""
        vector, dims = f"memref<?x{number}>", RANKS[self.op]
        if self.epilogue:
            old = self.op == "sddmm"
            narrow = self.result != number
            regions += f""" epilogue ins(%scale, %bias, %floor : {vector}, {vector}, {number})
              maps [affine_map<{dims} -> (i)>, affine_map<{dims} -> ({dims[-2]})>,
                    affine_map<{dims} -> ()>] {{
              ^bb0(%sum: {number}, {f"%old: {number}," * old}
                   %s: {number}, %t: {number}, %f: {number}):
              %scaled = arith.mulf %sum, %s : {number}
              %biased = arith.addf %scaled, %t : {number}
              %r = arith.maximumf %biased, %f : {number}
              {f"%last = arith.mulf %r, %old : {number}" * old}
              {f"%last = arith.truncf %r : {number} to {self.result}" * narrow}
              sparse_gpu.yield {"%last" if old or narrow else "%r"} : {self.result} }}"""
        return f"""func.func @main(%a: {types[0]}, %b: {types[1]}, %c: {types[2]},
            %scale: {vector}, %bias: {vector}, %floor: {number}) {{
          sparse_gpu.{self.op} {operands} {{{self.attributes}}} : {", ".join(types)} {regions}
          return }}"""


def check_epilogue(device, fused, pattern, width):
    rng = np.random.default_rng(width)
    number = "f64" if fused.element == "f64" else "f32"
    a = with_values(pattern, draw(rng, pattern.nnz, fused.element).astype(np.float64))
    used = a.T if fused.mode == "transpose" else a
    (rows, cols), across = used.shape, () if fused.op == "spmv" else (width,)
    b = widen(draw(rng, (cols, *across), fused.element))
    scale = widen(draw(rng, rows, number))
    bias = widen(draw(rng, {"spmm": width, "spmv": rows, "sddmm": cols}[fused.op], number))
    program = compiled(fused.text, device, "auto")
    if fused.op == "sddmm":
        x = widen(draw(rng, (rows, width), fused.element))
        values = program.upload(x, b, a, scale, bias, -0.25)
        i, j = a.tocoo().coords
        sums, sizes = (x[i] * b[j]).sum(axis=1), abs(x[i] * b[j]).sum(axis=1)
        scale, bias, old = scale[i], bias[j], a.data
    else:
        values = program.upload(a, b, np.full((rows, *across), np.nan), scale, bias, -0.25)
        sums, sizes, old = used @ b, abs(used) @ abs(b), 1
        scale = scale.reshape(rows, *(1 for _ in across))
    program.launch(*values)
    result = (values[2].values if fused.op == "sddmm" else values[2]).download()
    exact = np.maximum(sums * scale + bias, -0.25) * old
    limit = tolerance(fused.element, fused.result)
    assert_close(widen(result), exact, (sizes * abs(scale) + abs(bias)) * abs(old), limit, fused)


@pytest.mark.parametrize(
    "fused",
    [
        *map(Fused, FAMILIES),
        Fused("spmm", result="f16"),
        Fused("spmm", "f16", "f16"),
        Fused("spmm", "f64", "f64", mode="transpose"),
        Fused("spmv", "bf16", "f32", mode="transpose"),
    ],
    ids=lambda it: f"{it.op}-{it.element}-{it.result}",
)
def test_epilogue(device, fused):
    for make in PATTERNS.values():
        for width in (3, 40):
            check_epilogue(device, fused, make(), width)


@pytest.mark.parametrize(
    ("op", "family", "element"),
    [(op, family, "f32") for op in FAMILIES for family in FAMILIES[op]]
    + [("spmm", family, "f16") for family in ("windows", "tiles")],
)
def test_epilogue_in_every_family(gpu, op, family, element):
    fused = Fused(op, element, width=128, attributes=f'kernel = "{family}"')
    gpu.take_notes()
    for pattern in (patterns.hubs(), patterns.banded(300, 9), patterns.pruned(200, 3000, 0.2)):
        try:
            check_epilogue(gpu, fused, pattern, 128)
        except DeviceError as error:
            assert "does not suit" in str(error)
    notes = gpu.take_notes()
    assert len(notes) >= 2 and all(note.startswith(f"{op}: {family}") for note in notes)


def test_epilogue_of_sddmm_by_wgmma(hopper):
    fused = Fused("sddmm", width=128, attributes='kernel = "tiles_wgmma"')
    hopper.take_notes()
    check_epilogue(hopper, fused, patterns.pruned(200, 3000, 0.2), 128)
    assert hopper.take_notes()[-1].startswith("sddmm: tiles_wgmma")


def test_epilogue_with_no_terms(device):
    check_epilogue(device, Fused("sddmm"), patterns.scattered(), 0)


def test_epilogue_counts_columns_past_a_slice(device):
    check_epilogue(device, Fused("spmm"), patterns.from_lengths([2, 0], 3), 2**17 + 5)


def test_epilogue_inputs_are_checked(device):
    program = compiled(Fused("spmm").text, device, "auto")
    with pytest.raises(InputError, match="dimension 0 of epilogue input 1 is 5 but must be 4"):
        program(
            scipy.sparse.eye_array(3),
            np.ones((3, 4)),
            np.ones((3, 4), "float32"),
            np.ones(3),
            np.ones(5),
            0,
        )


@pytest.mark.parametrize("op", FAMILIES)
def test_an_epilogue_cannot_be_given_the_result(device, op):
    eye, ones = scipy.sparse.eye_array(3), np.ones((3,) if op == "spmv" else (3, 3))
    program = compiled(Fused(op).text, device, "auto")
    operands = (ones, ones, eye) if op == "sddmm" else (eye, ones, ones)
    a, b, c, scale, _, floor = program.upload(*operands, np.ones(3), np.ones(3), 0)
    elements = c.values if op == "sddmm" else c
    bias = Array(device, elements.address, (3,), (1,), elements.dtype, elements)
    with pytest.raises(InputError, match="argument 4 overlaps argument 2"):
        program.launch(a, b, c, scale, bias, floor)


@pytest.mark.parametrize("element", ["f16", "f32", "f64"])
@pytest.mark.parametrize("op", ["spmm", "spmv"])
def test_a_multiply_region_may_use_math(device, op, element):
    number = "f64" if element == "f64" else "f32"
    text = Fused(op, element, number, epilogue=False).text.replace(
        "return",
        f"""multiply {{ ^bb0(%x: {element}, %y: {element}):
          %size = math.absf %x : {element}
          %grown = math.exp %y : {element}
          %t = arith.maxnumf %size, %grown : {element}
          {f"%wide = arith.extf %t : f16 to {number}" if element == "f16" else ""}
          sparse_gpu.yield {"%wide" if element == "f16" else "%t"} : {number} }}
        return""",
    )
    rng, pattern = np.random.default_rng(0), patterns.hubs()
    a = with_values(pattern, rng.integers(-9, 10, pattern.nnz))
    across = () if op == "spmv" else (40,)
    b, c = (
        rng.integers(-2, 3, (a.shape[1], *across)),
        np.ones((a.shape[0], *across), DTYPES[number]),
    )
    compiled(text, device, "auto")(a, b, c, [0], [0], 0)
    (rows, cols), exact = a.tocoo().coords, np.zeros(c.shape)
    np.add.at(exact, rows, np.maximum(abs(a.data), np.exp(b[cols]).T).T)
    np.testing.assert_allclose(c, exact, 1e-3 if element == "f16" else 1e-5)


SEMIRINGS = {
    "min-plus": ("f32", "addf", "min", np.add, np.minimum, np.inf),
    "max-times": ("f64", "", "max", np.multiply, np.maximum, -np.inf),
    "integer min-plus": ("i32", "addi", "min", np.add, np.minimum, 2**31 - 1),
    "or-and": ("i32", "andi", "or", np.bitwise_and, np.bitwise_or, 0),
    "plus-max": ("f32", "maximumf", "sum", np.maximum, np.add, 0),
    "integer": ("i32", "", "sum", np.multiply, np.add, 0),
    "mean": ("f32", "", "mean", np.multiply, np.add, 0),
}


def semiring(op, name, accumulate=False):
    element, term, reduce, *_ = SEMIRINGS[name]
    attributes = f"reduce = #sparse_gpu.reduce<{reduce}>" + ", accumulate" * accumulate
    return Fused(op, element, element, attributes=attributes, term=term, epilogue=False)


@pytest.mark.parametrize("name", SEMIRINGS)
@pytest.mark.parametrize(("op", "accumulate"), [("spmm", False), ("spmv", True)])
def test_semiring(device, op, accumulate, name):
    *_, multiply, combine, identity = SEMIRINGS[name]
    program = compiled(semiring(op, name, accumulate).text, device, "auto")
    rng = np.random.default_rng(0)
    for make in PATTERNS.values():
        for across in [()] if op == "spmv" else [(3,), (40,)]:
            pattern = make()
            a = with_values(pattern, rng.integers(-9, 10, pattern.nnz))
            b, old = (rng.integers(-9, 10, (size, *across)) for size in a.shape[::-1])
            c = old.astype(program.parameters[2].dtype)
            program(a, b, c, [0], [0], 0)

            rows, cols = a.tocoo().coords
            column = (-1, *(1 for _ in across))
            exact = np.full(c.shape, identity, np.result_type(identity, b))
            combine.at(exact, rows, multiply(a.data.reshape(column), b[cols]))
            if name == "mean":
                exact = exact / np.maximum(np.diff(a.indptr), 1).reshape(column)
            np.testing.assert_allclose(c, combine(exact, old) if accumulate else exact, 1e-6, 1e-6)


@pytest.mark.large
@pytest.mark.skipif(SKIP, reason="ptxas is absent")
def test_fused_kernels_assemble(tmp_path):
    programs = [Fused(op, width=128) for op in FAMILIES]
    programs += [
        Fused("spmm", "f16", "f16", 128),
        semiring("spmm", "min-plus"),
        semiring("spmv", "or-and"),
    ]
    assemble(
        "".join(it.text.replace("@main", f"@f{i}") for i, it in enumerate(programs)),
        "sm_90a",
        tmp_path,
    )


def test_equal_regions_share_their_kernels():
    one = semiring("spmv", "min-plus").text
    other = semiring("spmv", "integer min-plus").text.replace("@main", "@other")
    counts = [
        len(gpu_binaries(text, "", "assembly"))
        for text in (one, one + one.replace("@main", "@again"), one + other)
    ]
    assert counts == [counts[0], counts[0], 2 * counts[0]]
