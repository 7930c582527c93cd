"""The short way to the first State of a plain CSR or CSC matrix. Many jobs make one a step."""

import functools
from collections.abc import Sequence
from typing import Any

from sparse_gpu import _native
from sparse_gpu._core.descriptor import Descriptor, get_launchers
from sparse_gpu._core.device import Device
from sparse_gpu._core.elements import DLPACK_CODES, DTYPES, RUNTIME_TYPES, VALUE_TYPES
from sparse_gpu._core.lazy import lazy
from sparse_gpu._core.library import Library, ordinal_of
from sparse_gpu._core.state import Pattern, State, Values
from sparse_gpu._core.storage import FORMATS

_FORMATS = {it: FORMATS.index(it) for it in ("csr", "csc")}
# The runtime's types, by their codes in DLPack.
_INDEX_TYPES, _VALUE_TYPES = (
    {DLPACK_CODES[it]: RUNTIME_TYPES[it] for it in types}
    for types in ((DTYPES["i32"], DTYPES["i64"]), VALUE_TYPES)
)


@functools.lru_cache(maxsize=64)
def _get_adopter(library: Library, device: Device) -> _native.Adopter:
    place = device.context, library, ordinal_of(device)
    return _native.Adopter(*place, library.allocator(None, device), _INDEX_TYPES, _VALUE_TYPES)


def adopt(
    library: Library, device: Device, format: str, shape: Sequence[int], *arrays: Any
) -> _native.Adoption | None:
    """Starts to copy and check the indices, in one launch. None means that nothing has happened."""
    if len(shape) != 2:
        return None
    return _get_adopter(library, device).adopt(_FORMATS[format], *shape, *arrays)


class Adopted(State):
    """A state that has at once only what a product needs. Its source sets the two checks."""

    is_bound, flipped, checked = True, False, None
    operand: _native.Adoption

    def __init__(self, library: Library, device: Device, given: Any, found: _native.Adoption):
        self.library, self._device, self._given, self.operand = library, device, given, found
        found.held, found.launchers = library.hold(given), get_launchers(device, (), found.types)
        self.shape = found.extents[:2]

    @lazy
    def direct(self) -> Descriptor:  # type: ignore[override]
        direct = Descriptor(self._device, self.operand.handle, self.operand)
        direct.launchers = self.operand.launchers
        return direct

    @lazy
    def pattern(self) -> Pattern:  # type: ignore[override]
        return Pattern(self.direct)

    @lazy
    def values(self) -> Values:  # type: ignore[override]
        direct, given = self.direct, self._given
        if self.origin and self.origin[0] is not None:
            self.library.tie_versions(given, self.origin[2])
        return Values(self.library, direct.dtype, (), given, given, direct.values, is_borrowed=True)

    def get_indices(self) -> list[Any]:
        """The pattern's outer and inner indices, as arrays of the library."""
        memory, direct = self.operand.memory, self.direct
        return [memory[-direct.outer.shape[0] :], memory[: direct.nnz]]
