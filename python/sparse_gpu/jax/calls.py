"""The primitive that calls one of our programs from XLA."""

import dataclasses
import functools
import hashlib
import threading
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from sparse_gpu import _native, ir
from sparse_gpu._core import InputError
from sparse_gpu._core.elements import RUNTIME_TYPES
from sparse_gpu._core.storage import FORMATS
from sparse_gpu._ops.types import element_type
from sparse_gpu._program.program import Program, compile
from sparse_gpu.ir.module import write_main

Result = tuple[tuple[int, ...], Any]
_TARGET = "sparse_gpu"


class Kept:
    """Prepared indices. To XLA, only their digest names them."""

    def __init__(self, native: _native.XlaPattern, digest: str, description: object) -> None:
        self.native, self.digest, self._description = native, digest, description

    def __reduce__(self) -> tuple[Any, ...]:
        return keep, (*self.native.copy_indices(), self._description)


_kept: weakref.WeakValueDictionary[str, Kept] = weakref.WeakValueDictionary()


def keep(outer: bytes, inner: bytes, description: object) -> Kept:
    """Equal patterns share their plans. Pickles call this by name."""
    digest = hashlib.sha256(b"".join([repr(description).encode(), outer, inner])).hexdigest()
    return _kept.setdefault(digest, Kept(_native.XlaPattern(outer, inner), digest, description))


@dataclasses.dataclass(frozen=True)
class Form:
    """A CSR or COO pattern, without its indices unless they are `kept`."""

    format: str
    shape: tuple[int, int]
    nnz: int
    index: Any
    kept: Kept | None = None


@dataclasses.dataclass(frozen=True)
class Call:
    """`build(*settings, matrix, *memrefs)` writes the program, which takes any `form`'s matrix.

    Its buffers are that matrix's two indices unless they are kept, the operands and the results.
    `values` counts from the first operand. With `widens`, the last operand and the result may take
    more columns.
    """

    build: Callable[..., None]
    settings: tuple[Hashable, ...]
    results: tuple[Result, ...]
    form: Form | None = None
    values: int = 0
    widens: bool = False

    def __call__(self, *arrays: Array) -> list[Array]:
        return list(_primitive.bind(*_align(arrays), call=self))

    def __str__(self) -> str:
        return self.build.__name__.strip("_")


def _list_axes(array: Any) -> frozenset[Any]:
    """Those of a `shard_map` along which it varies."""
    return frozenset(jax.typeof(array).manual_axis_type.varying)


def _align(arrays: Any) -> Any:
    """Makes a tree's arrays vary along the same axes, so that their gradients are added up."""
    axes = frozenset().union(*map(_list_axes, jax.tree.leaves(arrays)))

    def align(array: Any) -> Array:
        # Inside `jit`, a `custom_vjp` would fail on a NumPy array that `vmap` maps.
        array, lacking = jax.device_put(array), axes - _list_axes(array)
        return jax.lax.pcast(array, tuple(lacking), to="varying") if lacking else array

    return jax.tree.map(align, arrays)


def differentiable(settings: int, backward: Any) -> Callable[[Any], Callable[..., Array]]:
    """For a function whose first `settings` arguments are static. `backward` takes those, a tuple
    of the others, and the result's gradient."""

    def decorate(function: Any) -> Callable[..., Array]:
        custom = jax.custom_vjp(function, nondiff_argnums=tuple(range(settings)))
        custom.defvjp(lambda *given: (custom(*given), given[settings:]), backward)
        return lambda *given: custom(*given[:settings], *_align(given[settings:]))

    return decorate


@functools.lru_cache(maxsize=256)
def _compile(text: str, device: str) -> Program:
    return compile(text, device=device, filename="<jax>")


def _write_program(call: Call, buffers: Sequence[Any]) -> str:
    """The first size of each memref is dynamic, so that other matrices need no compiling."""
    types: list[ir.Type] = [
        ir.MemRefType([None, *it.shape[1:]], element_type(it.dtype)) for it in buffers
    ]
    if form := call.form:
        element, index = (element_type(it) for it in (buffers[call.values].dtype, form.index))
        del types[call.values]
        types.insert(0, ir.SpMatType((None, None), element, form.format, index))  # type: ignore[arg-type]
    return write_main(functools.partial(call.build, *call.settings), *types)


_jobs: weakref.WeakValueDictionary[str, _native.XlaJob] = weakref.WeakValueDictionary()
_listing = threading.Lock()


def _lower(device: str, context: Any, *operands: Any, call: Call) -> Any:
    form, fields, kept = call.form, None, call.form and call.form.kept
    skipped = 2 if form and not kept else 0
    buffers = [*context.avals_in[skipped:], *context.avals_out]
    text = _write_program(call, buffers)
    if form:
        types = RUNTIME_TYPES[form.index], RUNTIME_TYPES[buffers[call.values].dtype]
        fields = FORMATS.index(form.format), *types, *form.shape, form.nnz, skipped + call.values
    # It says all that the job does, so that XLA's caches can never confuse two.
    key = hashlib.sha256(repr((text, device, fields, kept and kept.digest)).encode()).hexdigest()
    with _listing:
        if (job := _jobs.get(key)) is None:
            program = _compile(text, device).native
            job = _jobs[key] = _native.XlaJob(key, program, fields, kept.native if kept else None)
    context.module_context.add_keepalive(job)
    return jax.ffi.ffi_lowering(_TARGET)(context, *operands, key=key)


def _batch(arrays: Sequence[Array], axes: Sequence[int | None], *, call: Call) -> Any:
    *others, last = axes
    if call.widens and last is not None and all(it is None for it in others):
        wide, ((shape, dtype),) = jnp.moveaxis(arrays[-1], last, -1), call.results
        columns = wide.shape[-2] * wide.shape[-1]
        whole = dataclasses.replace(call, results=(((shape[0], columns), dtype),))
        (result,) = whole(*arrays[:-1], wide.reshape(len(wide), columns))
        return [result.reshape(*shape, wide.shape[-1])], [2]

    def take_one(members: dict[int, Array]) -> list[Array]:
        return call(*(members.get(at, it) for at, it in enumerate(arrays)))

    mapped = {at: jnp.moveaxis(arrays[at], it, 0) for at, it in enumerate(axes) if it is not None}
    return jax.lax.map(take_one, mapped), [0] * len(call.results)


def _describe_results(first: Any, *_: Any, call: Call) -> list[Any]:
    sharding, axes = jax.NamedSharding(first.sharding.mesh, jax.P()), first.manual_axis_type
    return [
        jax.core.ShapedArray(*it, sharding=sharding, manual_axis_type=axes) for it in call.results
    ]


def _refuse_derivative(*_: Any, call: Call) -> None:
    raise InputError(
        f"{call} cannot be differentiated here: there is no forward mode, and attention, the "
        "maximum and the minimum have no second derivative"
    )


_primitive = Primitive("sparse_gpu")
_primitive.multiple_results = True
_primitive.def_abstract_eval(_describe_results)
_eagerly = jax.jit(lambda call, *arrays: call(*arrays), static_argnums=0)
_primitive.def_impl(lambda *arrays, call: _eagerly(call, *arrays))
ad.primitive_jvps[_primitive] = _refuse_derivative
batching.primitive_batchers[_primitive] = _batch
for _device, _platform, _name in ("host", "cpu", "cpu"), ("cuda", "cuda", "CUDA"):
    _stages = zip(
        ("instantiate", "execute"), _native.get_xla_handlers(_device == "cuda"), strict=True
    )
    jax.ffi.register_ffi_target(_TARGET, dict(_stages), _name)
    mlir.register_lowering(_primitive, functools.partial(_lower, _device), _platform)
