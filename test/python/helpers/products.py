"""Programs of one spmm, spmv or sddmm, and problems that check them against float64."""

import dataclasses

import numpy as np

from helpers.checks import View, assert_close, compiled, draw, poison, tolerance, widen, with_values
from sparse_gpu import Matrix
from sparse_gpu._core.elements import DTYPES

OPS = ("spmm", "spmv", "sddmm")
GENERATED = ("rows", "windows", "tiles", "stream", "blocks", "dense")
PLAIN, TRANSPOSE, CONJUGATE = MODES = ("non_transpose", "transpose", "conjugate_transpose")


def apply_mode(matrix, mode):
    return {PLAIN: matrix, TRANSPOSE: matrix.T, CONJUGATE: matrix.T.conj()}[mode]


@dataclasses.dataclass(frozen=True)
class Product:
    """`width` makes N static, or K for sddmm. Without `scalars` the op has no alpha or beta."""

    op: str
    operands: str = "f32"
    result: str = "f32"
    index: str = "i32"
    modes: tuple[str, str] = (PLAIN, PLAIN)
    backend: str = "library"
    attributes: str = ""
    width: int | None = None
    scalars: bool = True

    def __str__(self):
        changed = [
            str(value)
            for field in dataclasses.fields(self)
            if (value := getattr(self, field.name)) != field.default
        ]
        return " ".join(changed)

    def but(self, **changes):
        return dataclasses.replace(self, **changes)

    @property
    def text(self):
        def dense(element, rows, cols, mode=PLAIN):
            if self.op == "spmv":
                return f"!sparse_gpu.dn_vec<?x{element}>"
            rows, cols = (rows, cols) if mode == PLAIN else (cols, rows)
            return f"!sparse_gpu.dn_mat<{rows}x{cols}x{element}>"

        def sparse(element):
            return f"!sparse_gpu.sp_mat<?x?x{element}, csr, {self.index}>"

        width, (mode_a, mode_b) = self.width or "?", self.modes
        if self.op == "sddmm":
            a = dense(self.operands, "?", width, mode_a)
            b, c = dense(self.operands, width, "?", mode_b), sparse(self.result)
        else:
            a = sparse(self.operands)
            b, c = dense(self.operands, "?", width, mode_b), dense(self.result, "?", width)
        scalar = "f32" if self.result in ("f16", "bf16") else self.result
        return f"""
func.func @main(%a: {a}, %b: {b}, %c: {c}, %alpha: {scalar}, %beta: {scalar}) {{
  sparse_gpu.{self.op} %a<{mode_a}>, %b{"" if self.op == "spmv" else f"<{mode_b}>"}, %c
      {"alpha(%alpha) beta(%beta)" if self.scalars else ""} {{{self.attributes}}} : {a}, {b}, {c}
  return
}}"""


def naming(algorithm, *types, **more):
    return Product("spmm", *types, attributes=f"alg = #sparse_gpu.spmm_alg<{algorithm}>", **more)


def generated(op, *types, kernel=None, **more):
    """Its sddmm transposes B, so that both dense operands have K along their rows."""
    defaults = {
        "backend": "generated",
        "modes": (PLAIN, TRANSPOSE if op == "sddmm" else PLAIN),
        "attributes": f'kernel = "{kernel}"' if kernel else "",
    }
    return Product(op, *types, **defaults | more)


class Problem:
    """The operands of a product on a device, which keep their addresses from call to call.

    `layouts` are those of the two dense operands as they are stored, and then of the CSR arrays.
    """

    def __init__(self, product, device, pattern, width=None, layouts=("row", "row"), name=""):
        self.product, self.device, self.pattern = product, device, pattern
        self.program = compiled(product.text, device, product.backend)
        width = product.width or (19 if width is None else width)
        self.case = f"{product} on {name or pattern.shape}, width {width}, {layouts}"
        self._rng = np.random.default_rng(width)

        first, second, arrays = (*layouts, "row")[:3]
        flips = [1 if mode == PLAIN else -1 for mode in product.modes]
        if product.op == "sddmm":
            rows, cols = pattern.shape
            shapes = (rows, width)[:: flips[0]], (width, cols)[:: flips[1]], (pattern.nnz,)
            layouts = first, second, arrays
        else:
            rows, cols = pattern.shape[:: flips[0]]
            shapes = (pattern.nnz,), (cols, width)[:: flips[1]], (rows, width)
            if product.op == "spmv":
                shapes = (pattern.nnz,), (cols,), (rows,)
            layouts = arrays, first, second
        self._shapes = shapes
        self._elements = product.operands, product.operands, product.result
        self.values = self._draw()
        self.views = [
            View(v, device, layout) for v, layout in zip(self.values, layouts, strict=True)
        ]

        self.operands = [view.array for view in self.views]
        position = 2 if product.op == "sddmm" else 0
        structure = (
            View(array.astype(DTYPES[product.index]), device, arrays).array
            for array in (pattern.indptr, pattern.indices)
        )
        self.operands[position] = Matrix.from_csr(
            pattern.shape, *structure, self.operands[position], device=device
        )
        # Whether there is anything to multiply, and so a plan to make.
        self._plans = all(values.size for values in self.values)
        self._planned = False

    def _draw(self):
        return [draw(self._rng, *pair) for pair in zip(self._shapes, self._elements, strict=True)]

    def renew(self):
        """Gives every operand other values, in place."""
        self.values = self._draw()
        self.upload()

    def upload(self):
        for view, values in zip(self.views, self.values, strict=True):
            view.write(values)

    def reset_output(self, beta):
        before = self.values[2]
        self.views[2].write(before if beta else poison(before.shape, before.dtype))

    def launch(self, alpha=1, beta=0):
        self.program.launch(*self.operands, alpha, beta)

    def verify(self, alpha=1, beta=0):
        """Compares the output with float64, and returns it."""
        case = f"{self.case}, alpha {alpha}, beta {beta}"
        a, b, before = map(widen, self.values)
        with np.errstate(invalid="ignore"):
            exact = alpha * self._multiply(a, b) + beta * before
            scale = abs(alpha) * self._multiply(abs(a), abs(b)).real + abs(beta * before)
        result = self.views[2].read(case)
        assert_close(
            result, exact, scale, tolerance(self.product.operands, self.product.result), case
        )
        return result

    def _multiply(self, a, b):
        mode_a, mode_b = self.product.modes
        b = apply_mode(b, mode_b)
        if self.product.op != "sddmm":
            return apply_mode(with_values(self.pattern, a), mode_a) @ b
        rows = np.repeat(np.arange(self.pattern.shape[0]), np.diff(self.pattern.indptr))
        return np.einsum("ek,ek->e", apply_mode(a, mode_a)[rows], b.T[self.pattern.indices])

    def check(self, path, alpha=1, beta=0):
        """Runs once, verifies, and returns the output.

        On a GPU, the first call must choose a plan whose name starts with `path`, and later ones
        must choose nothing.
        """
        self.reset_output(beta)
        self.device.take_notes()
        self.launch(alpha, beta)
        self.notes = self.device.take_notes()
        result = self.verify(alpha, beta)

        op, case = self.product.op, f"{self.case}: {self.notes}"
        if self.device.kind == "host":
            assert self.notes == [f"{op}: host loops"] * bool(result.size), case
        elif self._planned:
            assert not self.notes, f"a warm call made a plan: {case}"
        elif self._plans:
            assert self.notes, case
            assert self.notes[-1].removeprefix(f"{op}: ").startswith(path), case
        self._planned = True
        return result

    def check_scalars(self, path):
        """Overwrites a poisoned output, and then updates a drawn one."""
        self.check(path)
        kind = DTYPES[self.product.result].kind
        self.check(path, *{"i": (3, -2), "c": (0.5 - 2j, -1.5 + 1j)}.get(kind, (-1.5, 0.75)))

    def check_replays(self, stream, path):
        """Captures a warm call, whose replays must see the operands' latest values."""
        self.check(path, 2, 0.5)
        stream.begin_capture()
        try:
            self.launch(2, 0.5)
        finally:
            graph = stream.end_capture()
        for _ in range(2):
            self.renew()
            graph.launch(stream)
            self.verify(2, 0.5)
        assert not self.device.take_notes(), self.case
