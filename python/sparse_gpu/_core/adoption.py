"""The short way to the first State of a plain CSR or CSC matrix. Many jobs make one a step."""

import functools
from typing import Any

from sparse_gpu import _native
from sparse_gpu._core import tracing
from sparse_gpu._core.descriptor import Descriptor, get_launchers
from sparse_gpu._core.device import Device
from sparse_gpu._core.elements import DLPACK_CODES, DTYPES, RUNTIME_TYPES, VALUE_TYPES
from sparse_gpu._core.lazy import lazy
from sparse_gpu._core.library import Library, ordinal_of
from sparse_gpu._core.state import Pattern, State, Values
from sparse_gpu._core.storage import FORMATS, SparseArrays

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


class Adopted(State):
    """A state that has at once only what a product needs. Its source sets the two checks."""

    is_bound, flipped, checked = True, False, None

    def __init__(self, library: Library, device: Device, given: Any, found: tuple[Any, ...]):
        resource, handle, fields, self._memory, self._context = found
        self._library, self._given, self.held = library, given, library.hold(given)
        direct = Descriptor(device, handle, (resource, self._memory, self.held), fields)
        direct.launchers = get_launchers(device, (), fields[:5])
        self.direct, self.shape = direct, direct.shape

    def wait(self) -> None:
        """Raises what the check of the indices finds."""
        self._context.check(self.direct.handle, True)

    @lazy
    def pattern(self) -> Pattern:  # type: ignore[override]
        return Pattern(self.direct)

    @lazy
    def values(self) -> Values:  # type: ignore[override]
        direct, given = self.direct, self._given
        if self.origin and self.origin[0] is not None:
            self._library.tie_versions(given, self.origin[2])
        return Values(
            self._library, direct.dtype, (), given, given, direct.values, is_borrowed=True
        )

    def get_indices(self) -> list[Any]:
        """The pattern's outer and inner indices, as arrays of the library."""
        return [self._memory[-self.direct.outer.shape[0] :], self._memory[: self.direct.nnz]]


def adopt(
    library: Library, device: Device, arrays: SparseArrays, shape: tuple[int, ...]
) -> Adopted | None:
    """Starts to copy and check the indices, in one launch. None means that nothing has happened."""
    storage, outer, inner, given = arrays
    if (
        storage.format not in _FORMATS
        or not (tracing.tracer.is_ordinary() and library.are_plain(outer, inner, given))
        or len(shape) != 2
    ):
        return None
    format, (rows, cols) = _FORMATS[storage.format], shape
    found = _get_adopter(library, device).adopt(format, rows, cols, outer, inner, given)
    return Adopted(library, device, given, found) if found else None
