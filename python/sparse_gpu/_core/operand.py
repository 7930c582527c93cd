"""What sparse matrices and packed weights have in common."""

import collections
import operator
from collections.abc import Callable
from typing import Any, ClassVar

from sparse_gpu import _native
from sparse_gpu._core import tracing
from sparse_gpu._core.device import Device
from sparse_gpu._core.lazy import lazy

# For each op and its settings, the calls that have been prepared.
Launchers = dict[object, _native.Launcher]


class SparseOperand:
    """A handle of the runtime. It keeps alive all the memory that its products read."""

    def __init__(self, device: Device, handle: int, owner: object) -> None:
        self.device = device
        self.handle = handle
        self.owner = owner

    @lazy
    def launchers(self) -> Launchers:
        return collections.defaultdict(_native.Launcher)


class LeftFactor:
    """Something that stands on the left of `@`."""

    # NumPy and CuPy then leave their operators to us, where this is on the right.
    __array_ufunc__ = None

    # The module of the op gives each subclass its own.
    __matmul__: ClassVar[Callable[[Any, object], Any]]


class GraphInput:
    """Something that gives a tracer's graphs its tensors, as `exposed`, which calls the object.

    torch.compile traces the getter of a property once, unless that is a builtin. Then it runs it
    for real, in its guards and before each call, so a graph always gets the present tensors.
    """

    exposed = property(operator.call)

    def __call__(self) -> Any:
        return tracing.tracer.load_exposing().expose(self)
