"""scored_attention, its gradients and extremum_grad, against PyTorch's autograd in f64."""

import dataclasses
import re

import numpy as np
import pytest
import scipy.sparse
from helpers.checks import compiled, draw, poison, widen
from helpers.stored_matrices import BSR, COO, CSC, CSR, Stored, sparse_type

from sparse_gpu import Array, CompileError, InputError
from sparse_gpu._core.elements import DTYPES

LEAKY = """%slope = arith.constant 0.25 : !N %zero = arith.constant 0.0 : !N
  %s = arith.addf %x, %y : !N %low = arith.mulf %s, %slope : !N
  %up = arith.cmpf ogt, %s, %zero : !N %leaky = arith.select %up, %s, %low : !N"""
TERM = "term {{ ^bb0(%x: !N, %y: !N, %c: !N): {} sparse_gpu.yield %r : !N }}"
SCORE = (
    "score {{ ^bb0(%x: !N, %y: !N, %i: index, %j: index, %h: index): {} sparse_gpu.yield %r : !N }}"
)


@dataclasses.dataclass(frozen=True)
class Form:
    regions: str = ""
    term: object = lambda q, k, w: q * k * w
    score: object = lambda s, bias, i, j, h: s + bias


def leaky(x):
    return x.where(x > 0, x / 4)


FORMS = {
    "dot": Form(),
    "gat": Form(
        TERM.format("%r = arith.addf %x, %y : !N") + SCORE.format(LEAKY.replace("%leaky", "%r")),
        lambda q, k, w: q + k,
        lambda s, bias, *_: leaky(s + bias),
    ),
    "gatv2": Form(
        TERM.format(LEAKY + " %r = arith.mulf %leaky, %c : !N"), lambda q, k, w: leaky(q + k) * w
    ),
    "every op": Form(
        TERM.format(
            """%e = math.exp %x : !N %m = math.absf %y : !N %s = arith.addf %e, %m : !N
            %l = math.log %s : !N %root = math.sqrt %s : !N %d = arith.divf %l, %root : !N
            %n = arith.negf %c : !N %most = arith.maximumf %d, %n : !N
            %r = arith.minnumf %most, %e : !N"""
        )
        + SCORE.format(
            """%t = math.tanh %x : !N %d = arith.subi %i, %j : index %n = arith.addi %d, %h : index
            %int = arith.index_cast %n : index to i32 %f = arith.sitofp %int : i32 to !N
            %z = math.tanh %f : !N %p = arith.mulf %z, %y : !N %r = arith.subf %t, %p : !N"""
        ),
        lambda q, k, w: ((s := q.exp() + k.abs()).log() / s.sqrt()).maximum(-w).minimum(q.exp()),
        lambda s, bias, i, j, h: s.tanh() - (i - j + h).double().tanh() * bias,
    ),
}


def lay_out(values, device, layout):
    """An array on the device, in C's order, with the first two dimensions swapped, or strided."""
    if layout == "strided":
        block = Array.upload(np.stack([values, values], -1), device)
        return dataclasses.replace(block, shape=values.shape, strides=block.strides[:-1])
    if layout == "swapped" and values.ndim > 1:
        block = Array.upload(np.ascontiguousarray(values.swapaxes(0, 1)), device)
        first, second, *rest = block.strides
        return dataclasses.replace(block, shape=values.shape, strides=(second, first, *rest))
    return Array.upload(values, device)


def type_of(array, element):
    sizes = "".join(f"{it}x" for it in ("?", *array.shape[1:]))
    return f"memref<{sizes}{element}, strided<[{', '.join('?' * array.ndim)}], offset: ?>>"


def find_kept(seed, entries, heads, chance):
    bits = np.uint64(seed) + np.arange(1, entries * heads + 1, dtype=np.uint64) * np.uint64(
        0x9E3779B97F4A7C15
    )
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    bits = (bits ^ bits >> np.uint64(31)) >> np.uint64(32)
    return (bits >= int(chance * 2**32)).reshape(entries, heads)


def attend_in_torch(torch, pattern, form, given, scale, chance):
    """The result, and the gradient of each input."""
    x = {name: torch.tensor(widen(it), requires_grad=True) for name, it in given.items()}
    i, j = torch.tensor(pattern.rows).long(), torch.tensor(pattern.cols).long()
    rows, heads, _ = x["q"].shape
    one = torch.ones((), dtype=torch.float64)
    total = form.term(x["q"][i], x["k"][j], x.get("w", one)).sum(-1) * scale
    scores = form.score(total, x.get("b", one - 1), i[:, None], j[:, None], torch.arange(heads))
    empty = scores.new_zeros(rows, heads)
    peaks = (empty - 1e300).scatter_reduce(0, i[:, None].expand_as(scores), scores.detach(), "amax")
    weights = (scores - peaks[i]).exp()
    weights = weights / empty.index_add(0, i, weights)[i].clamp(1e-100)
    if chance:
        weights = weights * torch.tensor(find_kept(7, len(i), heads, chance)) / (1 - chance or 1)
    out = torch.zeros_like(x["do"]).index_add(0, i, weights[..., None] * x["v"][j])
    out.backward(x.pop("do").detach())
    return {"out": out.detach().numpy()} | {f"d{name}": it.grad.numpy() for name, it in x.items()}


def write_attention(matrix, form, types, number, dropout=False, kernel=None):
    def optional(**names):
        return " ".join(f"{key}(%{it} : {types[it]})" for key, it in names.items() if it in types)

    def write(op, names, more=""):
        return f"""sparse_gpu.{op} %g, {", ".join(f"%{it}" for it in names)}
          {optional(weights="w", bias="b")} scale(%scale)
          {"dropout(%chance) seed(%seed : memref<1xi64>)" * dropout} {more}
          {f'{{kernel = "{kernel}"}}' if kernel else ""}
          : {matrix}, {", ".join(types[it] for it in names)} {form.regions}"""

    gradients = optional(weights_grad="dw", bias_grad="db")
    return f"""!N = {number}
    func.func @main(%g: {matrix}, %scale: f64, %chance: f64, %seed: memref<1xi64>,
                    {", ".join(f"%{name}: {it}" for name, it in types.items())}) {{
      {write("scored_attention", "q k v out".split())}
      {write("scored_attention_grad", "q k v do dq dk dv".split(), gradients)}
      return
    }}"""


def assert_near(found, exact, element, case):
    limit = {"f64": 1e-12, "f32": 2e-5, "f16": 1e-3, "bf16": 8e-3}[element]
    np.testing.assert_allclose(
        widen(found), exact, limit, limit * max(abs(exact).max(initial=0), 1e-3), err_msg=case
    )


def check_attention(
    torch,
    pattern,
    form="dot",
    sizes=(3, 8, 8),
    element="f32",
    *,
    extras="",
    chance=0,
    layout="row",
    kernel=None,
    change=None,
):
    """`extras` names the weights and the bias. Q and K of one column are never in 16 bits."""
    (heads, depth, width), (rows, cols) = sizes, pattern.shape
    shapes = {
        "q": (rows, heads, depth),
        "k": (cols, heads, depth),
        "v": (cols, heads, width),
        "do": (rows, heads, width),
        "w": (heads, depth),
        "b": (len(pattern.rows), heads),
    }
    rng, number = np.random.default_rng(0), "f64" if element == "f64" else "f32"
    given = {
        name: draw(rng, shape, number if shape[-1] == 1 else element)
        for name, shape in shapes.items()
        if name not in "wb" or name in extras
    }
    if change:
        change(given)
    exact = attend_in_torch(torch, pattern, FORMS[form], given, 0.3, chance)
    like = {name: given["do" if name == "out" else name[1]] for name in exact}
    arrays = given | {name: poison(it.shape, it.dtype) for name, it in like.items()}
    if "w" in given:
        arrays["dw"] = poison(shapes["k"], DTYPES[number])
    elements = {DTYPES[it]: it for it in (number, element)}
    types = {name: type_of(it, elements[it.dtype]) for name, it in arrays.items()}
    matrix, device = sparse_type(pattern.storage, index=pattern.index), pattern.matrix.device
    text = write_attention(matrix, FORMS[form], types, number, bool(chance), kernel)
    arrays = {name: lay_out(it, device, layout) for name, it in arrays.items()}
    seed = Array.upload(np.array([7]), device)
    compiled(text, device, "auto").launch(pattern.matrix, 0.3, chance, seed, *arrays.values())
    for name, wanted in exact.items():
        found = arrays[name].download()
        found = widen(found).sum(0) if name == "dw" else found
        assert_near(found, wanted, elements[arrays[name].dtype], f"{name} on {pattern.name}")


def make_hubs(device, longest=9000):
    """Rows and columns that several items, and several blocks, share; and many empty ones."""
    rng, size = np.random.default_rng(1), 1500
    ends = np.concatenate(
        [np.repeat([3, 40, 41, 900], [longest, 700, 70, 33]), rng.integers(0, size // 2, 4000) * 2]
    )
    others = rng.integers(0, size // 3, ends.size) * 3
    hubs = Stored(COO, shape=(size, size + 7), longest=0)
    hubs.rows, hubs.cols = hubs.outer, hubs.inner = np.r_[ends, others], np.r_[others, ends]
    hubs.values = draw(rng, hubs.rows.shape, "f32")
    return hubs.upload(device)


@pytest.mark.parametrize(
    ("form", "sizes", "element", "extras", "chance"),
    [
        ("dot", (8, 32, 32), "f32", "", 0),
        ("dot", (1, 47, 5), "f32", "wb", 0.5),
        ("dot", (3, 40, 136), "bf16", "b", 0),
        ("gat", (8, 1, 16), "bf16", "b", 0.6),
        ("gat", (5, 1, 7), "f16", "", 0),
        ("gatv2", (4, 8, 8), "f16", "w", 0.1),
        ("gatv2", (2, 12, 12), "f64", "wb", 0),
        ("every op", (3, 6, 1), "f64", "wb", 0),
        ("every op", (9, 20, 4), "f32", "wb", 1),
    ],
    ids=str,
)
def test_a_form(device, torch, form, sizes, element, extras, chance):
    empty = [Stored(COO, shape=it, longest=0) for it in [(5, 4), (0, 4), (5, 0)]]
    for pattern in make_hubs(device), *(it.upload(device) for it in empty):
        check_attention(torch, pattern, form, sizes, element, extras=extras, chance=chance)


@pytest.mark.parametrize("storage", [CSR, CSC, BSR], ids=str)
def test_formats_and_layouts(device, torch, storage):
    index = "i64" if storage == CSC else "i32"
    for tidy, layout in (True, "swapped"), (False, "strided"):
        pattern = Stored(storage, tidy=tidy).upload(device, index, base=1 - tidy)
        check_attention(torch, pattern, extras="b", chance=0.3, layout=layout)


@pytest.mark.parametrize("kernel", ["rows_g32v1u2", "rows_g16v2u2", "rows_g32v1u2e1"])
def test_every_variant(gpu, torch, kernel):
    gpu.take_notes()
    check_attention(torch, make_hubs(gpu), "gatv2", (8, 16, 16), extras="w", kernel=kernel)
    assert [it.split("/")[0] for it in gpu.take_notes()] == [f"fold: {kernel}"] * 3


@pytest.mark.large
def test_the_widest_heads(gpu, torch):
    check_attention(torch, Stored(CSR).upload(gpu), sizes=(2, 1024, 1024))


@pytest.mark.large
def test_long_rows_of_one_sign(device, torch):
    def change(given):
        for name in "v", "do":
            given[name] = abs(given[name])

    check_attention(torch, make_hubs(device, 400_000), sizes=(1, 4, 4), change=change)


def test_keys_and_values_that_share_an_offset(device, torch):
    def change(given):
        given["q"] = given["q"] / DTYPES["bf16"].type(16)
        for name in "kv":
            given[name] = given[name] + DTYPES["bf16"].type(32)

    check_attention(torch, make_hubs(device), element="bf16", change=change)


def test_scores_of_minus_infinity(device, torch):
    pattern = make_hubs(device)

    def change(given):
        given["b"][(pattern.rows == 40) | (pattern.cols % 5 == 0)] = -np.inf

    check_attention(torch, pattern, extras="b", change=change)


def test_sizes_and_chances_that_are_wrong(device):
    types = dict.fromkeys("q k v out do dq dk dv".split(), "memref<?x?x4xf32>")
    text = write_attention(sparse_type(CSR), FORMS["dot"], types, "f32", dropout=True)
    program, pattern = compiled(text, device, "auto"), Stored(CSR).upload(device).matrix

    def call(chance=0.5, **changes):
        shapes = {it: (24 if it[-1] in "kv" else 36, 2, 4) for it in types} | changes
        program(pattern, 1, chance, np.array([0]), *map(np.float32, map(np.ones, shapes.values())))

    call()
    with pytest.raises(InputError, match="columns of the pattern is 24 but dimension 0 of V is 2"):
        call(v=(2, 2, 4))
    with pytest.raises(InputError, match="dimension 1 of Q is 2 but dimension 1 of K's grad.* 3"):
        call(dk=(24, 3, 4))
    for chance in -0.1, 1.5, np.nan:
        with pytest.raises(InputError, match="dropout must be from 0 to 1"):
            call(chance)
    with pytest.raises(CompileError, match="must be static"):
        compiled(re.sub("x4xf32", "x?xf32", text), device, "auto")


@pytest.mark.parametrize(
    ("reduce", "width", "element", "layout"),
    [
        ("max", 64, "f32", "row"),
        ("min", 7, "f64", "swapped"),
        ("max", 520, "bf16", "row"),
        ("min", 1, "f16", "strided"),
    ],
)
def test_an_extremum_and_its_gradients(device, torch, reduce, width, element, layout):
    rng, dtype, a = np.random.default_rng(0), DTYPES[element], make_hubs(device)
    a.views[2].write(values := np.float32(rng.choice([-1, 1, 2], a.rows.size)))
    # Few numbers, so that many terms tie, also at zero.
    b, given = (rng.integers(-2, 3, (size, width)).astype(dtype) for size in a.shape[::-1])
    x, w = (torch.tensor(widen(it), requires_grad=True) for it in (b, values))
    terms, rows = w[:, None] * x[a.cols], torch.tensor(a.rows)[:, None].expand(-1, width)
    c = terms.new_zeros(given.shape).scatter_reduce(
        0, rows, terms, f"a{reduce}", include_self=False
    )
    c.backward(torch.tensor(widen(given)))

    matrix, dense = sparse_type(COO), type_of(b, element)
    text = f"""func.func @main(%a: {matrix}, %b: {dense}, %dc: {dense}, %db: {dense},
                               %da: memref<?xf32>) {{
      sparse_gpu.extremum_grad %a, %b, %dc, %db a_grad(%da : memref<?xf32>)
          {{reduce = #sparse_gpu.reduce<{reduce}>}} : {matrix}, {dense}, {dense}, {dense}
      return
    }}"""
    arrays = [lay_out(it, device, layout) for it in (b, given, poison(b.shape, dtype))]
    for_values = Array.upload(poison(values.shape, values.dtype), device)
    compiled(text, device, "auto").launch(a.matrix, *arrays, for_values)
    assert_near(arrays[2].download(), x.grad.numpy(), element, "B")
    assert_near(for_values.download(), w.grad.numpy(), "f32", "A")


@pytest.mark.parametrize("reduce", ["max", "min"])
def test_an_empty_row_may_give_zero(device, reduce):
    text = f"""!A = {sparse_type(CSR)} !T = tensor<?x?xf32>
    func.func @main(%a: !A, %b: !T, %c: !T) -> !T {{
      %r = sparse_gpu.matmul %a, %b, %c {{reduce = #sparse_gpu.reduce<{reduce}_or_zero>}}
          : !A, !T, !T
      return %r : !T
    }}"""
    sign = np.float32(1 if reduce == "min" else -1)
    a = scipy.sparse.csr_array(np.float32([[1, 2], [0, 0], [0, 1]]))
    b = sign * np.float32([[5, 1], [2, np.inf]])
    found = compiled(text, device, "auto")(a, b, np.ones((3, 2), np.float32))
    np.testing.assert_array_equal(found, sign * np.array([[4, 1], [0, 0], [2, np.inf]]))
