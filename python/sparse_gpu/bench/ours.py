"""Our side of the benchmark's comparisons: a device, and the programs timed on it."""

import dataclasses
from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache, partial

import cupy

from sparse_gpu import Array as DeviceArray
from sparse_gpu import Device, Matrix, compile, pack
from sparse_gpu._core.elements import DTYPES
from sparse_gpu.bench.operands import Array, Csr, Frozen, TwoFour
from sparse_gpu.bench.results import Trial, describe
from sparse_gpu.bench.timing import Call
from sparse_gpu.bench.trial import Problem


class Ours:
    """A device, tuning or plain, and the programs compiled for it."""

    def __init__(self, stream: cupy.cuda.Stream, backend: str, *, tune: bool) -> None:
        self.device = Device("cuda", stream=stream.ptr, tune=tune, explain=True, plan_at_once=True)
        self._tune = tune
        self.compile = cache(partial(compile, device=self.device, backend=backend))
        self._stream = stream  # Last, so that it outlives the device.

    def borrow(self, a: Csr) -> Matrix:
        """A new matrix, with no plans yet, on the arrays of `a`."""
        # It would copy CuPy's indices, which the peer is not asked to do.
        offsets, columns = (
            DeviceArray.borrow(it, self.device, "indices") for it in (a.offsets, a.columns)
        )
        return Matrix.from_csr(a.shape, offsets, columns, a.values, device=self.device)

    def _prepare(self, argument: Csr | Frozen | TwoFour | Array) -> object:
        if isinstance(argument, Csr):
            return self.borrow(argument)
        if isinstance(argument, Frozen):
            return self.borrow(argument.matrix).freeze()
        if isinstance(argument, TwoFour):
            return pack(self._prepare(argument.dense), device=self.device)
        if getattr(argument, "dtype", None) != cupy.uint8:
            return argument
        signed = DeviceArray.borrow(argument.view(cupy.int8), self.device, "an fp8 array")
        return dataclasses.replace(signed, dtype=DTYPES["f8E4M3FN"])

    def measure(
        self, problem: Problem, text: str, *argument_lists: Sequence[Csr | Frozen | TwoFour | Array]
    ) -> Trial:
        """Times the program on each list of arguments in turn."""
        try:
            launch = self.compile(text).launch
        except Exception as exception:
            return Trial(failure=describe(exception))

        def contender(stack: ExitStack) -> list[Call]:
            self.device.take_notes()  # Those of the rehearsal.
            stack.callback(self.device.synchronize)  # Raises what failed on the device.
            return [partial(launch, *map(self._prepare, each)) for each in argument_lists]

        # A rehearsal would leave the tuner nothing to do but read its cache.
        trial = problem.measure(contender, rehearse=not self._tune)
        trial.notes = self.device.take_notes()
        return trial
