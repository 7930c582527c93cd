"""A matrix that has only a pattern. Its ones are made in each type that a product asks for."""

from typing import Any

from sparse_gpu._core.array import Array
from sparse_gpu._core.descriptor import Descriptor
from sparse_gpu._core.elements import DTYPES
from sparse_gpu._core.lazy import lazy
from sparse_gpu._core.library import Library, always, never
from sparse_gpu._core.sources import Source
from sparse_gpu._core.state import Pattern, State, Values, describe_ones


class Ones(Values):
    """The values of such a matrix. They are f32 to whatever reads them."""

    dtype, batch, is_frozen, is_ones = DTYPES["f32"], (), True, True

    def __init__(self, pattern: Pattern, library: Library) -> None:
        self._pattern, self.library, self.copies = pattern, library, {}

    @lazy
    def array(self) -> Array:  # type: ignore[override]
        return describe_ones(self._pattern.descriptor, self.library, self.dtype).values


class _Unweighted(State):
    """Its state. No product runs on `direct` unasked, since its type may not be the operand's."""

    is_bound = True
    holds, is_ready = staticmethod(always), staticmethod(never)

    @lazy
    def direct(self) -> Descriptor:  # type: ignore[override]
        return self.describe()


class OfPattern(Source):
    """Its source."""

    def __init__(self, pattern: Pattern, library: Library) -> None:
        self._pattern, self._library = pattern, library

    def read(self) -> State:
        state = _Unweighted(self._pattern, False, Ones(self._pattern, self._library))
        state.library = self._library
        return state

    def __deepcopy__(self, memo: dict[int, Any]) -> Source:
        return self
