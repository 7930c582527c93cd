"""The modes of an array library that change how a product runs: tracing, casting, determinism."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, Protocol, TypeVar, cast

_P = ParamSpec("_P")
_R = TypeVar("_R")


class Tracer(Protocol):
    """An array library's modes."""

    def is_traced(self) -> bool:
        """Whether a compiler is reading this code, or has skipped it but may read what it calls."""

    def is_recorded(self) -> bool:
        """Whether that compiler, or any other tracer, is making a graph."""

    def is_deterministic(self) -> bool: ...

    def is_casting(self) -> bool:
        """Whether products may have to convert their operands. Such a mode is still ordinary."""

    def is_ordinary(self) -> bool:
        """That none of these modes is on. Every warm call asks, so this spares the calls above."""

    def is_tensor(self, value: Any) -> bool:
        """Whether it is a dense array of its library. Unlike `find_library`, this can be traced."""

    def hide(self, function: Callable[_P, _R]) -> Callable[_P, _R]:
        """The same function, which the compiler does not read."""

    def load_operators(self) -> Any:
        """The module whose products are recorded, for a graph or a gradient."""

    def load_edges(self) -> Any:
        """The module that makes a matrix of a list of edges."""

    def load_block_masks(self) -> Any:
        """The module that makes a Mask of a BlockMask."""

    def load_gradients(self) -> Any:
        """The module that records the steps of a matrix's algebra, for their gradients."""

    def load_exposing(self) -> Any:
        """The module that gives graphs the tensors of a matrix or of weights."""


# Importing the package installs it.
tracer = cast(Tracer, None)


def untraced(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Has a compiler break its graph once, rather than compile all that a function calls."""

    @functools.wraps(function)
    def call(*arguments: _P.args, **options: _P.kwargs) -> _R:
        chosen = tracer.hide(function) if tracer.is_traced() else function
        return chosen(*arguments, **options)

    return call
