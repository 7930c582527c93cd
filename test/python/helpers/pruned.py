"""Pruned weights, and programs that multiply by them in blocks or packed."""

import numpy as np

from helpers.checks import View, assert_close, compiled, draw, poison, tolerance, widen
from sparse_gpu import pack


def in_blocks(product, storage):
    """The text of a Product whose matrix has that storage, with static blocks."""
    return product.text.replace(", csr, ", ", {}<{}x{}>, ".format(storage.format, *storage.block))


def draw_weights(shape, zeros, side=1, element="bf16", seed=0):
    rng = np.random.default_rng(seed)
    kept = rng.random((shape[0] // side, shape[1] // side)) >= zeros
    values = draw(rng, shape, element)
    return np.where(kept.repeat(side, 0).repeat(side, 1), values, 0).astype(values.dtype)


def packed_dot(format, types=("bf16", "bf16"), attributes="", rank=2, epilogue="", more=""):
    weights = f"!sparse_gpu.packed<?x?x{types[0]}, format = {format}>"
    layout = f"strided<[{', '.join('?' * rank)}]>"
    dense, out = (f"memref<{'?x' * rank}{it}, {layout}>" for it in types)
    return f"""
func.func @main(%w: {weights}, %b: {dense}, %out: {out}{more}) {{
  sparse_gpu.packed_dot %w, %b, %out {{{attributes}}} : {weights}, {dense}, {out} {epilogue}
  return
}}"""


def multiply(w, b, side=1):
    """The product over the entries, and that of absolute values."""
    has = widen(w) != 0
    if side > 1:
        has = (
            has.reshape(len(w) // side, side, -1, side).any((1, 3)).repeat(side, 0).repeat(side, 1)
        )
    w, b = widen(w), widen(b)
    finite = np.where(np.isfinite(b), b, 0)
    exact = w @ finite
    with np.errstate(invalid="ignore"):
        for at, *column in np.argwhere(~np.isfinite(b)):
            exact[has[:, at], *column] += w[has[:, at], at] * b[at, *column]
    return exact, np.where(np.isfinite(exact), abs(w) @ abs(finite), np.inf)


def check_dot(device, w, b, format, *, layouts=("row", "row"), result=None, kernel=None, **flags):
    """The `flags` are `accumulate` and `transposed`. Gives the runtime's notes."""
    element = "f16" if w.dtype == np.float16 else "bf16"
    result, weights = result or element, pack(w, format=format, device=device)
    attributes = [*flags, *([f'kernel = "{kernel}"'] if kernel else [])]
    name = {"2:4": "two_four", "blocks": f"blocks, block = {weights.block}"}.get(format, format)
    text = packed_dot(name, (element, result), ", ".join(attributes), b.ndim)
    exact, scale = multiply(w.T if "transposed" in flags else w, b, weights.block or 1)
    before = draw(np.random.default_rng(1), exact.shape, result)
    if "accumulate" in flags:
        exact, scale = exact + widen(before), scale + abs(widen(before))
    else:
        before = poison(before.shape, before.dtype)
    views = [View(it, device, layout) for it, layout in zip((b, before), layouts, strict=True)]
    device.take_notes()
    compiled(text, device, "auto").launch(weights, *(it.array for it in views))
    case = f"{w.shape} {format} by {b.shape} {layouts} {attributes}"
    assert_close(views[1].read(case), exact, scale, tolerance(element, result), case)
    return "\n".join(device.take_notes())
