"""The State of a matrix that a program has just made. A loop may make one a step."""

from typing import Any

from sparse_gpu._core.descriptor import Descriptor
from sparse_gpu._core.device import Device
from sparse_gpu._core.lazy import lazy
from sparse_gpu._core.library import Library, always
from sparse_gpu._core.state import Pattern, State, Values

# What a launcher gives for a program with results: their words, their owner, and the program.
Made = tuple[list[int], object, Any]


class Computed(State):
    """A state that works out each part on first use. Its values are viewed by `library`."""

    is_bound, flipped, checked = True, False, None
    holds = is_ready = staticmethod(always)

    def __init__(
        self,
        device: Device,
        library: Library,
        made: Made,
        shape: tuple[int, ...],
        source: State | None = None,
    ) -> None:
        """The result has the indices of `source`, if there is one, but does not hold its values."""
        self._device, self.library, self._made, self.shape = device, library, made, shape
        self._lender: Pattern | None = None
        if source is not None:
            self.pattern = self._lender = source.pattern
            self.flipped = source.flipped

    @staticmethod
    def part_of(source: State, device: Device, library: Library, made: Made) -> "Computed":
        """Some of the entries of `source`. If that is all of them, it may have the same indices."""
        part = Computed(device, library, made, source.shape)
        direct = part.direct
        if direct.nnz == source.pattern.nnz and direct.has_indices_of(source.root):
            return Computed(device, library, made, source.shape, source)
        return part

    @lazy
    def direct(self) -> Descriptor:  # type: ignore[override]
        words, call, _ = self._made
        lender = self._lender
        return Descriptor(self._device, words[0], (call, lender and lender.descriptor.owner))

    @lazy
    def operand(self) -> Descriptor:
        return self.direct

    @lazy
    def pattern(self) -> Pattern:  # type: ignore[override]
        return Pattern(self.direct)

    @lazy
    def values(self) -> Values:  # type: ignore[override]
        library = self.library
        values = Values.of(self.direct, library)
        if not library.copies_to(self._device):
            values.data = values.given = values.to_library(library, self._device)
            values.is_borrowed = True
            self.holds, self.is_ready = library.watch_values(values.given, always)
        return values
