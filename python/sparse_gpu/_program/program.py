"""Compiling MLIR, and calling the result."""

import itertools
import os
import warnings
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from sparse_gpu import _native
from sparse_gpu._core import Array, Device, InputError, Matrix, Packed
from sparse_gpu._core.device import as_device, count_own_frames
from sparse_gpu._core.errors import CompileError
from sparse_gpu._core.lazy import lazy
from sparse_gpu._core.library import host_library, ordinal_of
from sparse_gpu._core.own import OWN
from sparse_gpu._core.tracing import untraced
from sparse_gpu._program.arguments import plan_argument, to_operand
from sparse_gpu._program.results import Passed, decode
from sparse_gpu._program.signature import ValueType, parse_signature
from sparse_gpu._program.tensor import SparseTensor, split_tensor
from sparse_gpu._program.upload import upload

_BACKENDS = ("auto", "library", "generated")


class SupportsMLIR(Protocol):
    def __mlir__(self) -> str: ...


class Program:
    """One compiled function, on one device."""

    def __init__(self, native: _native.Program, entry: str, device: Device) -> None:
        self.native = native
        self.entry = entry
        self.device = device
        self.parameters, self.results = parse_signature(native.signature)
        self.remarks = native.remarks.splitlines()
        self._names = [f"argument {position}" for position in range(len(self.parameters))]
        # What the machine code takes, in which a tensor is several values.
        self._parts = [part for it in self.parameters for part in it.parts or [it]]
        self._part_names = [
            name
            for it, name in zip(self.parameters, self._names, strict=True)
            for _ in it.parts or [it]
        ]
        self._takes_tensors = any(it.kind == "tensor" for it in self.parameters)
        self._launcher = _native.Launcher()

    @untraced
    def __call__(self, *arguments: Any) -> Any:
        """Runs on NumPy arrays, SciPy matrices and numbers, and returns the same.

        Gives None, the one result, or a tuple of them. An argument that the program writes to is
        updated in place. A `Matrix` or a device array is used where it is, and `Packed` weights
        stay on the device.
        """
        values = self.upload(*arguments)
        updates = [
            (_get_storage(given, parameter, name), value)
            for given, value, parameter, name in zip(
                arguments, values, self.parameters, self._names, strict=True
            )
            if parameter.written and value is not given
        ]
        _check_apart([storage for storage, _ in updates])
        results = tuple(
            it if isinstance(it, Packed) else download(it) for it in self.launch(*values)
        )
        self.device.synchronize()
        for storage, value in updates:
            storage[...] = (value.values if isinstance(value, Matrix) else value).download()
        return results if len(results) > 1 else next(iter(results), None)

    def upload(self, *arguments: Any, names: Sequence[str] | None = None) -> list[Any]:
        """Converts and copies host data for `launch`. Messages start with the `names`."""
        self._check_count(arguments)
        return [
            upload(value, parameter, self.device, name, arguments)
            for value, parameter, name in zip(
                arguments, self.parameters, names or self._names, strict=True
            )
        ]

    @untraced
    def launch(self, *values: object) -> tuple[Any, ...]:
        """Enqueues a call on data that is on the device and ready on its stream.

        Nothing is copied or converted. The results stay on the device.
        """
        self._check_count(values)
        device, launcher = self.device, self._launcher
        if self._takes_tensors:
            values = self._split(values)
        parts, names = self._parts, self._part_names
        operands = [*map(to_operand, values, parts, itertools.repeat(device), names)]
        while (returned := launcher.call(*operands)) is None:
            planned = [*map(plan_argument, operands, parts, names)]
            place = device.context, self.native, OWN, ordinal_of(device)
            # As its own label, the program would never be collected.
            launcher.add(*place, planned, [], [*range(len(values))], (self.native, device))
        if not returned:
            return ()
        return self.decode(returned[0], returned[1], [*zip(values, operands, strict=True)])

    def decode(self, words: list[int], call: object, passed: Passed = ()) -> tuple[Any, ...]:
        """The results of a call, which owns them."""
        # A result may be one of the program's globals.
        rest, owner = iter(words), (call, self.native)
        return tuple(decode(rest, result, self.device, owner, passed) for result in self.results)

    @property
    def ir(self) -> dict[str, str]:
        """The IR at each stage, in order. The first use of this or `ptx` compiles again."""
        return {stage: text for stage, text in self._stages if not stage.startswith("ptx:")}

    @property
    def ptx(self) -> dict[str, str]:
        """The PTX of each generated kernel, by name. There is none on the host."""
        return {stage[4:]: text for stage, text in self._stages if stage.startswith("ptx:")}

    @lazy
    def _stages(self) -> list[tuple[str, str]]:
        return self.native.stages()

    def _split(self, values: Sequence[object]) -> tuple[object, ...]:
        return tuple(
            part
            for value, parameter, name in zip(values, self.parameters, self._names, strict=True)
            for part in (split_tensor(value, parameter, name) if parameter.parts else [value])
        )

    def _check_count(self, arguments: Sequence[object]) -> None:
        if len(arguments) != len(self.parameters):
            raise InputError(
                f"@{self.entry} takes {len(self.parameters)} arguments, not {len(arguments)}"
            )


def _get_storage(given: Any, parameter: ValueType, what: str) -> np.ndarray:
    """The array that receives what the program writes to an argument."""
    if parameter.kind == "tensor":
        raise InputError(f"{what}: the program writes to it, so pass what `upload` gives for it")
    sparse = parameter.kind == "sparse"
    host = host_library()
    is_matrix = sparse and isinstance(given, host.sparse_types)
    storage = host.view_values(given, parameter.storage) if is_matrix else given
    if (
        not isinstance(storage, np.ndarray)
        or not (parameter.is_erased or storage.dtype == parameter.dtype)
        or not storage.flags.writeable
    ):
        kind = f"{parameter.format.upper()} matrix" if sparse else "NumPy array"
        elements = "" if parameter.is_erased else f" of {parameter.dtype}"
        raise InputError(
            f"{what}: the program writes to it, so it must be a writable {kind}{elements}"
        )
    return storage


def _check_apart(written: Sequence[np.ndarray]) -> None:
    """The program works on copies of host arrays, so one update would undo another."""
    for first, second in itertools.combinations(written, 2):
        try:
            work = first.size + second.size
            shared = np.shares_memory(first, second, work)  # type: ignore[arg-type]
        except np.exceptions.TooHardError:
            shared = True
        if shared:
            raise InputError("the program writes to two arguments that may overlap")


def download(value: Any) -> Any:
    """Returns a device value as a NumPy array, a SciPy matrix or a number."""
    return value.download() if isinstance(value, Array | Matrix | Packed | SparseTensor) else value


def _get_chip(device: Device) -> str:
    capability = device.context.compute_capability
    if capability == 90:
        return "sm_90a"
    # A GPU that is not among these gets the PTX of the last one before it, which its driver builds.
    known = (80, 86, 87, 89, 90, 100, 103, 110, 120, 121)
    return f"sm_{max(it for it in known if it <= capability)}"


def compile(
    source: str | bytes | SupportsMLIR,
    *,
    entry: str = "main",
    device: Device | str = "auto",
    backend: str = "auto",
    fallback: str = "warn",
    filename: str = "<source>",
) -> Program:
    """Compiles the function `entry` of MLIR text, bytecode or a builder's module.

    A sparse op that has no kernel runs on the host, with a `RuntimeWarning`, unless `fallback` is
    `error`. `filename` is for messages.
    """
    if hasattr(source, "__mlir__"):
        source = source.__mlir__()
    if not isinstance(source, str | bytes):
        raise InputError(f"expected MLIR text, bytecode or a module, not a {type(source).__name__}")
    if backend not in _BACKENDS:
        raise InputError(f"unknown backend {backend!r}; use auto, library or generated")
    if fallback not in ("warn", "error"):
        raise InputError(f"unknown fallback {fallback!r}; use warn or error")
    device = as_device(device)
    options = f"device={device.kind} backend={backend} fallback={fallback}"
    if device.kind == "cuda":
        options += f" chip={_get_chip(device)}"
    data = source.encode() if isinstance(source, str) else source
    native = _native.Program(data, os.fsencode(filename), entry, options)
    if not native.valid:
        raise CompileError(native.diagnostics.rstrip())
    if native.diagnostics:
        warnings.warn(native.diagnostics.rstrip(), RuntimeWarning, stacklevel=count_own_frames())
    return Program(native, entry, device)
