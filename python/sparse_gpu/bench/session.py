"""What all the cases of a run share: one stream, and both sides bound to it."""

from collections.abc import Callable
from contextlib import ExitStack

import cupy

from sparse_gpu.bench.cusparse import Cusparse
from sparse_gpu.bench.operands import Rng, seeded
from sparse_gpu.bench.options import Options
from sparse_gpu.bench.ours import Ours
from sparse_gpu.bench.results import Case, Trial


class Session:
    def __init__(self, stack: ExitStack, options: Options) -> None:
        self.options = options
        self.stream = stack.enter_context(cupy.cuda.Stream())
        self.cusparse = Cusparse(stack, self.stream.ptr)
        self.untuned = Ours(self.stream, options.backend, tune=False)
        self.tuned = Ours(self.stream, options.backend, tune=True)

    def rng(self, case: Case) -> Rng:
        return seeded(cupy, self.options.seed, f"{case.op} {case.matrix} {case.dtype} {case.n}")

    def try_ours(self, case: Case, measure: Callable[[Ours], Trial]) -> None:
        case.untuned = measure(self.untuned)
        case.tuned = measure(self.tuned)

    def release_memory(self) -> None:
        """Empties every pool, so that whoever runs next has the whole GPU."""
        self.stream.synchronize()
        cupy.get_default_memory_pool().free_all_blocks()
        self.untuned.device.trim()
        self.tuned.device.trim()
