"""Random programs on sparse tensors of any rank and encoding, and NumPy's results.

A program converts its dense arguments, works on them, and gives every value back as a dense one.
All numbers are small integers, so that every order of summing gives the same bits.
"""

import dataclasses
import itertools
import random

import numpy as np

ELEMENTS = {"f32": np.float32, "f64": np.float64, "i32": np.int32, "i64": np.int64}
LOOPS = "ijklmn"


def make_encoding(rng, shape, gaps, widths):
    order = rng.sample(LOOPS[: len(shape)], len(shape))
    style = rng.random()
    if style < 0.2 and len(shape) > 1:
        soa = rng.choice(["", ", soa"])
        kinds = ["compressed(nonunique)", *[f"singleton(nonunique{soa})"] * (len(shape) - 2)]
        kinds.append("singleton(soa)" if soa else "singleton")
    elif style < 0.3 and len(shape) == 2 and not any(size % 2 for size in shape):
        order = [f"{it} {how} 2" for how in ("floordiv", "mod") for it in order]
        kinds = ["dense", "compressed", "dense", "dense"]
    else:
        kinds = rng.choices(["dense", "compressed", "loose_compressed"], [3, 5, gaps], k=len(shape))
        kinds[-1] = rng.choice([kinds[-1], "compressed"])
    levels = ", ".join(f"{index} : {kind}" for index, kind in zip(order, kinds, strict=True))
    width = rng.choice(widths)
    return (
        f"#sparse_tensor.encoding<{{map = ({', '.join(LOOPS[: len(shape)])}) -> ({levels}),"
        f" posWidth = {width}, crdWidth = {width}}}>"
    )


@dataclasses.dataclass
class Tensor:
    name: str
    array: np.ndarray
    encoding: str | None
    dynamic: bool = False


class Writer:
    """Each method named `make_*` adds one op, if the values so far allow it."""

    def __init__(self, seed, in_kernels, for_stock):
        self.in_kernels, self.for_stock = in_kernels, for_stock
        self.rng = random.Random(seed)
        self.element = self.rng.choice(list(ELEMENTS))
        self.suffix = self.element[0]
        self.names = (f"%v{it}" for it in itertools.count())
        self.lines, self.functions, self.arguments, self.values = [], [], [], []

    def type(self, tensor):
        sizes = "".join("?x" if tensor.dynamic else f"{it}x" for it in tensor.array.shape)
        return f"tensor<{sizes}{self.element}{f', {tensor.encoding}' if tensor.encoding else ''}>"

    def new(self, array, sparse=True):
        array = np.asarray(array, ELEMENTS[self.element])
        sparse = sparse and array.ndim
        gaps = not (self.in_kernels or self.for_stock)
        widths = [0] if self.for_stock else [0, 0, 16, 32, 64]
        encoding = make_encoding(self.rng, array.shape, gaps, widths) if sparse else None
        return Tensor(next(self.names), array, encoding)

    def write(self, result, text):
        self.lines.append(f"{result.name} = {text}")
        return result

    def convert(self, source, result):
        if source.dynamic and not result.dynamic:
            static = dataclasses.replace(source, name=next(self.names), dynamic=False)
            cast = f"tensor.cast {source.name} : {self.type(source)} to {self.type(static)}"
            source = self.write(static, cast)
        types = f"{self.type(source)} to {self.type(result)}"
        return self.write(result, f"sparse_tensor.convert {source.name} : {types}")

    def argument(self, shape, sparse=True):
        entries = self.rng.choices(
            [0, -2, -1, 1, 2, 3], [self.rng.choice([2, 9, 60]), *[1] * 5], k=int(np.prod(shape))
        )
        given = self.new(np.reshape(entries, shape), sparse=False)
        self.arguments.append(given)
        if not sparse:
            return given
        result = self.new(given.array)
        may_vary = not self.for_stock and "floordiv" not in result.encoding
        result.dynamic = self.rng.random() < 0.3 and may_vary
        return self.convert(given, result)

    def like(self, tensor):
        """Another sparse tensor of that shape."""
        known = [it for it in self.values if it.array.shape == tensor.array.shape]
        return (
            self.rng.choice(known) if self.rng.random() < 0.4 else self.argument(tensor.array.shape)
        )

    def generic(self, spec, inputs, result, body):
        """An op like `einsum(spec)` on the elements %a, %b and so on, into zeros."""
        start = dataclasses.replace(result, name=next(self.names))
        zeros = f"arith.constant dense<0{'.0' * (self.suffix == 'f')}>"
        self.write(start, f"{'tensor.empty()' if result.encoding else zeros} : {self.type(result)}")
        operands = spec.replace("->", ",").split(",")
        loops = sorted(set("".join(operands)))
        maps = (f"affine_map<({', '.join(loops)}) -> ({', '.join(it)})>" for it in operands)
        kinds = ('"parallel"' if it in operands[-1] else '"reduction"' for it in loops)
        elements = (f"%{it}: !E" for it in [*"abc"[: len(inputs)], "o"])
        return self.write(
            result,
            f"""linalg.generic {{indexing_maps = [{", ".join(maps)}],
                                 iterator_types = [{", ".join(kinds)}]}}
            ins({", ".join(it.name for it in inputs)} : {", ".join(map(self.type, inputs))})
            outs({start.name} : {self.type(result)}) {{
              ^bb0({", ".join(elements)}): {body.replace("~", self.suffix)} linalg.yield %r : !E
            }} -> {self.type(result)}""",
        )

    def entrywise(self, inputs, array, body):
        result = self.new(array, sparse=self.rng.random() < 0.8)
        loops = LOOPS[: array.ndim]
        return self.generic(",".join([loops] * len(inputs)) + "->" + loops, inputs, result, body)

    def make_conversion(self, x):
        return self.convert(x, self.new(x.array))

    def make_union(self, x):
        y = self.like(x)
        name, function = self.rng.choice([("add", np.add), ("sub", np.subtract)])
        body = f"%r = arith.{name}~ %a, %b : !E"
        return self.entrywise([x, y], function(x.array, y.array), body)

    def make_intersection(self, x):
        y = self.like(x) if self.rng.random() < 0.5 else self.argument(x.array.shape, sparse=False)
        return self.entrywise([x, y], x.array * y.array, "%r = arith.mul~ %a, %b : !E")

    def make_map(self, x):
        body = self.rng.choice(["math.abs~ %a", "arith.mul~ %a, %a"])
        array = abs(x.array) if "abs" in body else x.array**2
        return self.entrywise([x], array, f"%r = {body} : !E")

    def make_selection(self, x):
        body = f"""%r = sparse_tensor.select %a : !E {{ ^bb0(%p: !E):
          %keep = arith.cmp~ {"ogt" if self.suffix == "f" else "sgt"}, %p, %zero : !E
          sparse_tensor.yield %keep : i1 }}"""
        result = self.new(np.maximum(x.array, 0))
        if "compressed" not in result.encoding:
            return None  # Upstream selects only into a tensor that can leave entries out.
        loops = LOOPS[: x.array.ndim]
        return self.generic(f"{loops}->{loops}", [x], result, body)

    def make_scaling(self, x):
        loops, axis = LOOPS[: x.array.ndim], self.rng.randrange(x.array.ndim)
        y = self.argument([x.array.shape[axis]], sparse=False)
        spec = f"{loops},{loops[axis]}->{loops}"
        result = dataclasses.replace(
            self.new(np.einsum(spec, x.array, y.array)), encoding=x.encoding
        )
        return self.generic(spec, [x, y], result, "%r = arith.mul~ %a, %b : !E")

    def make_reduction(self, x):
        loops = LOOPS[: x.array.ndim]
        spec = f"{loops}->{''.join(self.rng.sample(loops, self.rng.randrange(len(loops))))}"
        result = self.new(np.einsum(spec, x.array), sparse=False)
        return self.generic(spec, [x], result, "%r = arith.add~ %o, %a : !E")

    def make_contraction(self, x):
        loops, axis = LOOPS[: x.array.ndim], self.rng.randrange(x.array.ndim)
        extra = self.rng.choice(["", "n"])
        sparse = self.rng.random() < 0.5 and not (extra and self.in_kernels)
        y = self.argument([x.array.shape[axis], 3][: 1 + len(extra)], sparse)
        spec = f"{loops},{loops[axis]}{extra}->{loops.replace(loops[axis], '')}{extra}"
        result = self.new(np.einsum(spec, x.array, y.array), sparse=False)
        body = "%t = arith.mul~ %a, %b : !E %r = arith.add~ %o, %t : !E"
        return self.generic(spec, [x, y], result, body)

    def make_concatenation(self, x):
        y, axis = self.like(x), self.rng.randrange(x.array.ndim)
        if x.dynamic or y.dynamic:
            return None
        result = self.new(np.concatenate([x.array, y.array], axis), self.rng.random() < 0.8)
        return self.write(
            result,
            f"sparse_tensor.concatenate {x.name}, {y.name} {{dimension = {axis} : index}}"
            f" : {self.type(x)}, {self.type(y)} to {self.type(result)}",
        )

    def make_slice(self, x):
        starts = [self.rng.randrange(size) for size in x.array.shape]
        steps = self.rng.choices([1, 2], k=x.array.ndim)
        result = self.new(x.array[tuple(map(slice, starts, x.array.shape, steps))])
        return self.write(
            result,
            f"tensor.extract_slice {x.name} {starts} {list(result.array.shape)} {steps}"
            f" : {self.type(x)} to {self.type(result)}",
        )

    def make_padding(self, x):
        low, high = (self.rng.choices(range(3), k=x.array.ndim) for _ in "lh")
        result = self.new(np.pad(x.array, list(zip(low, high, strict=True))))
        indices = ", ".join(f"%{it}: index" for it in LOOPS[: x.array.ndim])
        return self.write(
            result,
            f"tensor.pad {x.name} low{low} high{high}"
            f" {{ ^bb0({indices}): tensor.yield %zero : !E }}"
            f" : {self.type(x)} to {self.type(result)}",
        )

    def make_collapse(self, x):
        if x.dynamic or x.array.ndim < 2:
            return None
        result = self.new(x.array.reshape(-1, *x.array.shape[2:]))
        groups = [[0, 1], *([it] for it in range(2, x.array.ndim))]
        types = f"{self.type(x)} into {self.type(result)}"
        return self.write(result, f"tensor.collapse_shape {x.name} {groups} : {types}")

    def make_loop(self, x):
        """Doubles the tensor in each of some trips, through a call and a choice."""
        trips, kind = self.rng.randrange(4), self.type(x)
        outer, self.lines = self.lines, []
        given = dataclasses.replace(x, name="%x")
        doubled = self.entrywise([given, given], x.array, "%r = arith.add~ %a, %b : !E")
        same = self.convert(doubled, dataclasses.replace(x, name=next(self.names)))
        callee = f"@double{len(self.functions)}"
        body = "\n".join([*self.lines, f"return {same.name} : {kind}"])
        self.functions.append(f"func.func private {callee}(%x: {kind}) -> {kind} {{ {body} }}")
        self.lines = outer
        return self.write(
            dataclasses.replace(x, name=next(self.names), array=x.array * 2 ** max(trips - 1, 0)),
            f"""scf.for %n = %c0 to %c{trips} step %c1 iter_args(%t = {x.name}) -> {kind} {{
              %first = arith.cmpi eq, %n, %c0 : index
              %next = scf.if %first -> {kind} {{ scf.yield %t : {kind} }} else {{
                %u = func.call {callee}(%t) : ({kind}) -> {kind}
                scf.yield %u : {kind}
              }}
              scf.yield %next : {kind}
            }}""",
        )


def make_case(seed, in_kernels=False, for_stock=False):
    """The text of a program, its arguments and its results.

    With `in_kernels`, no op needs the host's loops, and each sparse result is printed too. With
    `for_stock`, it leaves out what MLIR's own pipeline often fails on.
    """
    writer = Writer(seed, in_kernels, for_stock)
    rng = writer.rng
    shape = rng.choices([2, 3, 4, 6], k=rng.choice([1, 2, 2, 2, 3]))
    writer.values.append(writer.argument(shape))
    left_out = ("make_collapse", "make_padding", "make_slice") if in_kernels else ()
    left_out += ("make_loop", "make_padding", "make_slice") * for_stock
    names = (it for it in dir(writer) if it.startswith("make_") and it not in left_out)
    makers = [getattr(writer, it) for it in names]
    results = []
    while len(results) < 4:
        if result := rng.choice(makers)(rng.choice(writer.values)):
            dense = writer.new(result.array, sparse=False)
            results.append(writer.convert(result, dense) if result.encoding else result)
            if result.encoding and in_kernels:
                writer.lines.append(f"sparse_tensor.print {result.name} : {writer.type(result)}")
            if result.encoding and abs(result.array).max() < 100:
                writer.values.append(result)
    parameters = ", ".join(f"{it.name}: {writer.type(it)}" for it in writer.arguments)
    types = ", ".join(map(writer.type, results))
    lines = [
        f"!E = {writer.element}",
        *writer.functions,
        f"func.func @kernel({parameters}) -> ({types}) {{",
        *(f"%c{it} = arith.constant {it} : index" for it in range(4)),
        f"%zero = arith.constant 0{'.0' * (writer.suffix == 'f')} : !E",
        *writer.lines,
        f"return {', '.join(it.name for it in results)} : {types}\n}}",
    ]
    return "\n".join(lines), [it.array for it in writer.arguments], [it.array for it in results]
