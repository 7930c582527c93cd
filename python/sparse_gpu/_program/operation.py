"""An op that runs as a small program of its own, for which the user writes no MLIR.

The first call on operands of a type and layout checks them, compiles, and prepares a launcher for
the later ones.
"""

import enum
import functools
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sparse_gpu import _native, ir
from sparse_gpu._core import Array, Device, InputError, Packed, tracing
from sparse_gpu._core.descriptor import get_launchers, is_in_runs, runtime_type
from sparse_gpu._core.errors import CompileError
from sparse_gpu._core.library import Library, library_of, ordinal_of
from sparse_gpu._core.operand import Launchers
from sparse_gpu._core.own import OWN
from sparse_gpu._program.arguments import Parameter, Role, plan_argument, plan_handle
from sparse_gpu._program.program import Program, compile
from sparse_gpu.ir.module import write_main


class Use(enum.Flag):
    """What an operation does with an argument. All but the first four are dense arrays."""

    # A Descriptor or Packed weights. The first argument is one, and keeps the launchers.
    SPARSE = enum.auto()
    # The Sizes that come first in place of a matrix.
    SIZES = enum.auto()
    NUMBER = enum.auto()
    # The library whose stream the work goes on, for an operation without dense arrays.
    LIBRARY = enum.auto()
    INPUT = enum.auto()
    # An input that may be None, and then is no parameter of the program.
    OPTIONAL = enum.auto()
    # A result, which is allocated if it is None.
    OUT = enum.auto()
    # With one of those three: the array is the values of the last sparse argument before it.
    VALUES = enum.auto()
    # With INPUT or OUT: a memref whose sizes and strides the caller checks, and which may vary.
    FREE = enum.auto()
    # With either too: the package has made the array, so it is plain. As a result it is new.
    OWN = enum.auto()


# The sizes of a matrix, in the order of a Descriptor's `extents`.
Extent = enum.IntEnum("Extent", "ROWS COLS NNZ", start=0)


class Sizes(NamedTuple):
    """It stands in for the matrix of an op that has none."""

    device: Device
    launchers: Launchers
    extents: tuple[int, ...] = ()

    @staticmethod
    def on(device: Device) -> "Sizes":
        return Sizes(device, get_launchers(device, (), None))


class Recipe(NamedTuple):
    """The types of a program's parameters, and the shape and type of each of its `outs`."""

    types: Sequence[ir.Type]
    outs: Sequence[tuple[tuple[int, ...], np.dtype]] = ()


class Settings(NamedTuple):
    """How an operation is compiled."""

    backend: str = "auto"
    deterministic: bool = False


class Operation:
    """An op, whose `parameters` are in the order of a call's arguments and of the program's.

    `describe` checks the arguments, with the dense ones as Arrays. `build` writes the program's
    body, and takes `deterministic` too. A call gives the `outs`, and if the program has results,
    then the words and the call for `Program.decode`, and the program.

    If an op has `ties`, even none, they are all that `describe` makes of its matrices' sizes, and
    its launchers serve matrices of any. They give each dense array's dimension, from the end, that
    is such an extent of the first.
    """

    def __init__(
        self,
        name: str,
        describe: Callable[..., Recipe],
        build: Callable[..., Any],
        *,
        takes_any_layout: bool = False,
        ties: dict[str, tuple[int, Extent]] | None = None,
        **parameters: Use,
    ) -> None:
        self.name, self.describe, self.build = name, describe, build
        self.takes_any_layout, self.parameters = takes_any_layout, parameters
        self.ties, self.takes_any_sizes = ties or {}, ties is not None
        self.inputs = [name for name, use in parameters.items() if Use.INPUT in use]
        dense = Use.INPUT | Use.OPTIONAL | Use.OUT
        self.arrays = [name for name, use in parameters.items() if use & dense]
        # The names of the results, by position.
        self.outs = {at: it for at, it in enumerate(parameters) if Use.OUT in parameters[it]}
        self.overwritten = [it for it in self.outs.items() if Use.OWN not in parameters[it[1]]]

    def tie(
        self, name: str, shape: tuple[int, ...], strides: Sequence[int] = ()
    ) -> tuple[int, int, bool]:
        """As in Launcher.cpp. With the same strides, only the outermost dimension can vary."""
        if name not in self.ties:
            return -1, 0, Use.FREE in self.parameters[name]
        back, extent = self.ties[name]
        dim = max(len(shape) + back, 0)
        return dim, extent, bool(strides) and shape[dim] > 1 and strides[dim] == max(strides)

    def takes(self, name: str, array: Array) -> bool:
        """Whether the runtime reads an input of this layout where it is."""
        if self.takes_any_layout or Use.FREE in self.parameters[name]:
            return True
        if 0 in array.shape or len(array.shape) not in (1, 2, 3):
            return True
        if Use.VALUES in self.parameters[name]:
            return is_in_runs(array)
        if len(array.shape) == 1:
            return array.shape[0] == 1 or array.strides[0] > 0
        (rows, cols), (down, across) = array.shape[-2:], array.strides[-2:]
        by_rows = (cols == 1 or across == 1) and (rows == 1 or down >= cols)
        by_columns = (rows == 1 or down == 1) and cols > 1 and across >= rows
        return (by_rows or by_columns) and (len(array.shape) == 2 or array.strides[0] >= 0)


_USUAL = Settings()


class _Call:
    """The arguments of an operation by name, and the `dense` arrays among them."""

    def __init__(self, op: Operation, arguments: Sequence[Any]) -> None:
        self.op, self.device = op, arguments[0].device
        self.named = dict(zip(op.parameters, arguments, strict=True))
        given = (name for name in op.arrays if self.named[name] is not None or name in op.inputs)
        self.dense = {name: self.named[name] for name in given}

    def replace(self, changes: dict[str, Any]) -> list[Any]:
        return [*(self.named | changes).values()]

    def check_library(self) -> Library:
        """Gives the library that all dense arrays must share."""
        if not self.dense:
            return next(it for it in self.named.values() if isinstance(it, Library))
        first = next(iter(self.dense))
        library = library_of(self.dense[first], first)
        for name, value in self.dense.items():
            if (other := library_of(value, name)) is not library:
                raise InputError(
                    f"{first} is a {library.name} array, but {name} is a {other.name} one"
                )
            if name in self.op.outs.values() or not library.is_implicit(value):
                library.check_plain(value, name)
            library.check_unrecorded(value, name)
        return library


def run_plain(op: Operation, *arguments: Any) -> Any:
    """Runs with the plans that the first argument keeps, where no compiler is looking."""
    settings = _USUAL if tracing.tracer.is_ordinary() else obey_modes(_USUAL, op, arguments)
    launcher = arguments[0].launchers[op if settings is _USUAL else (op, settings)]
    return launch(launcher, settings, op, arguments)


run = tracing.untraced(run_plain)


def obey_modes(settings: Settings, op: Operation, arguments: Sequence[Any]) -> Settings:
    """Refuses arrays whose product a graph would leave out, and follows the deterministic mode."""
    if tracing.tracer.is_recorded():
        _Call(op, arguments).check_library()
    return settings._replace(deterministic=True) if tracing.tracer.is_deterministic() else settings


def launch(
    launcher: _native.Launcher, settings: Settings, op: Operation, arguments: Sequence[Any]
) -> Any:
    for at, name in op.overwritten:
        if (out := arguments[at]) is not None:
            library_of(out, name).will_write(out)
    try:
        if (result := launcher.call(*arguments)) is not None:
            return result
    except InputError as error:
        # Asking first would slow every call.
        dense = _Call(op, arguments).dense
        if not any(library_of(it, name).is_implicit(it) for name, it in dense.items()):
            # A place in our own program tells the user nothing.
            error.args = (re.sub(r"^<[^>]+>:\d+:\d+: ", "", str(error)),)
            raise

    call = _Call(op, arguments)
    library, device, dense = call.check_library(), call.device, call.dense
    if op.arrays and library.copies_to(device):
        placed: dict[str, Any] = {name: OWN for name, it in call.named.items() if it is library}
        placed |= {name: library.place(it, device, name) for name, it in dense.items()}
        result = launch(launcher, settings, op, call.replace(placed))
        results = list(result) if isinstance(result, tuple) else [result]
        for at, name in enumerate(op.outs.values()):
            results[at] = results[at].download()
            if name in dense:
                dense[name][...], results[at] = results[at], dense[name]
        return tuple(results) if len(results) > 1 else results[0]
    copies = {
        name: library.convert(it)
        for name, it in dense.items()
        if name not in op.outs.values()
        and (library.is_implicit(it) or not op.takes(name, library.borrow(it, device, name)))
    }
    if not copies:
        _prepare(launcher, settings, call, library)
    return launch(launcher, settings, op, call.replace(copies))


def _prepare(launcher: _native.Launcher, settings: Settings, call: _Call, library: Library) -> None:
    """Checks the arguments, and teaches the launcher to take their like."""
    op, device = call.op, call.device
    arrays = {name: library.borrow(it, device, name) for name, it in call.dense.items()}
    recipe = op.describe(*call.replace(arrays))
    program = compile_operation(op, tuple(recipe.types), device, settings)
    signature, outs = iter(program.parameters), iter(recipe.outs)

    def plan(name: str, value: Any, use: Use) -> Parameter:
        if use is Use.LIBRARY:
            return Parameter(Role.IGNORED, name, value, accepts=lambda it: it is library)
        if use is Use.SIZES:
            return Parameter(Role.IGNORED, name, value)
        if use is Use.SPARSE:
            next(signature)
            # Weights have launchers of their own, and matrices one for each set of types.
            if not (op.takes_any_sizes or isinstance(value, Packed)):
                return plan_handle(value, name)
            if name == next(iter(op.parameters)):
                return Parameter(Role.HANDLE, name, value)
            types = value.types
            return Parameter(Role.HANDLE, name, value, accepts=lambda it: it.types == types)
        if use is Use.NUMBER:
            if (number := next(signature)).element in ("f32", "f64"):
                return Parameter(Role.FLOAT, name, value, runtime_type(number.dtype))
            return plan_argument(value, number, name)
        if value is None and Use.OUT not in use:
            return Parameter(Role.IGNORED, name, None)

        if Use.VALUES in use:
            role = Role.VALUES
        elif (array := next(signature)).descriptor:
            role = Role.VECTOR if len(array.shape) == 1 else Role.MATRIX
        else:
            role = Role.MEMREF
        shape, dtype = next(outs) if Use.OUT in use else ((), arrays[name].dtype)
        type = 0 if role == Role.MEMREF else runtime_type(dtype)
        if value is None:
            make = library.allocator(dtype, device)
            return Parameter(role, name, None, type, None, make, shape, op.tie(name, shape))
        tie = op.tie(name, arrays[name].shape, arrays[name].strides)
        accepts = None if Use.OWN in use else library.plainness(dtype)
        return Parameter(role, name, value, type, accepts, tie=tie)

    planned = [*map(plan, call.named, call.named.values(), op.parameters.values())]
    kept = [at for at, use in enumerate(op.parameters.values()) if use is Use.SPARSE]
    place = device.context, program.native, library, ordinal_of(device)
    launcher.add(*place, planned, [*op.outs], kept, program)


@functools.lru_cache(maxsize=256)
def compile_operation(
    op: Operation, types: tuple[ir.Type, ...], device: Device, settings: Settings
) -> Program:
    text = write_main(functools.partial(op.build, deterministic=settings.deterministic), *types)
    try:
        return compile(text, device=device, backend=settings.backend, filename=f"<{op.name}>")
    except CompileError as error:
        # The text is ours, so what the verifier refuses is the operands' types.
        raise InputError(str(error).partition("error: ")[2].partition("\n")[0]) from error
