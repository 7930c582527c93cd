"""What a Matrix is at one moment: a pattern, which never changes, and values for it."""

import dataclasses
from typing import Any

import numpy as np

from sparse_gpu._core.array import Array
from sparse_gpu._core.descriptor import Descriptor, is_in_runs, runtime_type
from sparse_gpu._core.device import Device
from sparse_gpu._core.elements import DTYPES, VALUE_TYPES, is_integral
from sparse_gpu._core.errors import InputError
from sparse_gpu._core.library import Check, Library, always, host_library, library_of

_HALVES = DTYPES["f16"], DTYPES["bf16"]


class Pattern:
    """Indices that nobody else writes to, with their plans."""

    def __init__(self, descriptor: Descriptor) -> None:
        self.descriptor = descriptor
        self.shape, self.nnz = descriptor.shape[-2:], descriptor.nnz
        # What stands for it in a tracer's graphs, once one has asked.
        self.tensors: Any = None
        self._is_unique = False

    def check_values(self, dtype: np.dtype) -> None:
        """Kernels add repeated entries up, where the array libraries take one True for several."""
        if dtype.kind != "b" or self._is_unique:
            return
        places = host_library().list_entries(self.descriptor)
        steps = np.diff(places)
        # Entries that are in order need no sorting.
        if not (np.take_along_axis(steps, (steps != 0).argmax(0)[None], 0) > 0).all():
            places = places[:, np.lexsort(places)]
            if (repeats := np.flatnonzero(~np.diff(places).any(0))).size:
                raise InputError(
                    f"the bool matrix repeats its entry {tuple(places[:, repeats[0]].tolist())}; "
                    "merge repeats with coalesce or sum_duplicates, or count them in another type"
                )
        self._is_unique = True


@dataclasses.dataclass(eq=False)
class Values:
    """The values of a matrix, or of a batch.

    Kernels read `array` where it is. If they cannot, it is None, and each product copies `given`,
    an array of any library, layout and type. `data` is what the user sees, and `library` the one
    that exports go to.
    """

    library: Library
    dtype: np.dtype
    batch: tuple[int, ...]
    data: Any = None
    given: Any = None
    array: Array | None = None
    # Whether the user can change `given`. If not, its conversions are kept, by type.
    is_borrowed: bool = False
    copies: dict[np.dtype, Array] = dataclasses.field(default_factory=dict)
    # What stands for them in a tracer's graphs, once one has asked.
    tensor: Any = None
    # Whether nothing can write to `array`.
    is_frozen: bool = False
    # The descriptors of frozen values in other types, by the type and whether they are flipped.
    retyped: dict[object, Descriptor] = dataclasses.field(default_factory=dict)
    # Whether the matrix has no values of its own, and so has ones of any type.
    is_ones: bool = False

    @staticmethod
    def of(a: Descriptor, library: Library | None = None) -> "Values":
        return Values(library or host_library(), a.dtype, a.shape[:-2], array=a.values)

    @staticmethod
    def upload(given: np.ndarray, device: Device, library: Library | None = None) -> "Values":
        values = Values(library or host_library(), given.dtype, given.shape[:-1])
        if _suits_kernels(given.dtype):
            values.array = Array.upload(given, device)
        else:
            values.given = given.copy()
        return values

    @staticmethod
    def borrow(given: Any, device: Device, what: str) -> "Values":
        """An array of three dimensions is the blocks of one matrix."""
        library, blocks = library_of(given, what), len(given.shape) == 3
        batch, data = ((), None) if blocks else (tuple(given.shape[:-1]), given)
        values = Values(library, library.dtype_of(given), batch, data, given, is_borrowed=True)
        if library.is_implicit(given):
            _suits_kernels(values.dtype)
        elif _suits_kernels(values.dtype) and not blocks:
            array = library.borrow(given, device, what)
            values.array = array if is_in_runs(array) else None
        else:
            library.locate(given, device, what)
        return values

    @staticmethod
    def take(given: Any, device: Device) -> "Values":
        """Borrows an array, or uploads it if its library is not on the device."""
        library = library_of(given, "values")
        if not library.copies_to(device):
            return Values.borrow(given, device, "values")
        library.check_plain(given, "values")
        return Values.upload(given, device)

    def flatten(self, dtype: np.dtype) -> Any:
        """A contiguous copy in this type, as an array of some library."""
        given = self.given
        if given is None:
            assert self.array is not None
            given = self.array.download()
        copy = library_of(given, "values").convert(given, dtype)
        return copy.reshape(-1) if len(copy.shape) == 3 else copy

    def to_library(self, library: Library, device: Device) -> Any:
        """The values as an array of this library. It is a copy only where it has to be."""
        if self.given is not None and library_of(self.given, "values") is library:
            return self.given.reshape(-1) if len(self.given.shape) == 3 else self.given
        if self.array is not None and not library.copies_to(device):
            library.context(device).join()
            return library.view(self.array)
        flat = self.flatten(self.dtype)
        return library.from_numpy(library_of(flat, "values").to_numpy(flat), device)

    def freeze(self, device: Device) -> "Values":
        """A copy that nothing else holds."""
        if self.dtype not in VALUE_TYPES:
            raise InputError(f"cannot freeze {self.dtype} values; give it floating-point ones")
        array = dataclasses.replace(place(self.flatten(self.dtype), device), read_only=True)
        return Values(self.library, self.dtype, self.batch, array=array, is_frozen=True)

    def adapt(self, operand: np.dtype) -> np.dtype:
        """The type that they take in a product with such a dense operand."""
        if self.is_ones:
            return operand if operand in VALUE_TYPES and not is_integral(operand) else self.dtype
        return operand if self.dtype == DTYPES["f32"] and operand in _HALVES else self.dtype

    def read_as(self, dtype: np.dtype, device: Device) -> Array:
        if self.array is not None and dtype == self.dtype:
            return self.array
        if dtype in self.copies:
            return self.copies[dtype]
        runtime_type(dtype)
        if self.given is None and self.library.chooses_device and self.array is not None:
            # The conversion then stays on the device.
            flat = self.library.convert(self.to_library(self.library, device), dtype)
        else:
            flat = self.flatten(dtype)
        copy = place(flat, device)
        return copy if self.is_borrowed else self.copies.setdefault(dtype, copy)


def place(values: Any, device: Device) -> Array:
    """Hands new values to the device, whose next work waits for them."""
    library = library_of(values, "values")
    library.context(device).join()
    return library.place(values, device, "values")


def describe_constants(a: Descriptor, values: Any) -> Descriptor:
    """The pattern of `a` with new values, which nothing else holds."""
    return a.with_values(place(values, a.device)).freeze()


def describe_ones(a: Descriptor, library: Library, dtype: np.dtype) -> Descriptor:
    """The pattern of `a` with ones, which it keeps."""
    if (found := a.derived.get(key := ("ones", dtype))) is None:
        found = a.derived[key] = describe_constants(a, library.ones(a.nnz, dtype, a.device))
    return found


def _suits_kernels(dtype: np.dtype) -> bool:
    """Refuses a type that no matrix can have."""
    if dtype not in VALUE_TYPES and not is_integral(dtype):
        raise InputError(f"a matrix cannot have {dtype} elements")
    return dtype in VALUE_TYPES


class State:
    """A pattern, perhaps `flipped`, with values. Tracers read the constructor, and not `bind`."""

    is_bound = False
    # The descriptor that reads the values in place, if one can.
    direct: Descriptor
    # The same matrix as a launcher takes it, once `is_ready`.
    operand: Any
    # That of the values, which a warm call can read without making those.
    library: Library
    # Whether this is still the matrix, and whether a product may then just run on `direct`.
    holds: Check
    is_ready: Check
    # The user's sparse matrix, or None, and the two arrays that the pattern is a copy of.
    origin: tuple[Any, Any, Any] | None = None
    # What stands for the origin in a tracer's graphs.
    anchor: Any = None

    def __init__(
        self, pattern: Pattern, flipped: bool, values: Values, checked: Any = None
    ) -> None:
        """`checked` stands for the pattern in a tracer's graph, once that has checked it."""
        self.pattern, self.flipped, self.values, self.checked = pattern, flipped, values, checked
        rows, cols = pattern.shape
        self.shape = (*values.batch, cols, rows) if flipped else (*values.batch, rows, cols)

    def flip(self) -> "State":
        return State(self.pattern, not self.flipped, self.values, self.checked)

    def bind(self, holds: Check = always, is_ready: Check | None = None) -> "State":
        """`holds` checks the pattern, unless `is_ready` is given: then the two check all."""
        values, root = self.values, self.root
        if is_ready is None:
            is_ready = holds
            if values.is_borrowed:
                holds, is_ready = values.library.watch_values(values.given, holds)
        self.is_bound, self.library = True, values.library
        self.holds, self.is_ready = holds, (lambda: False) if values.array is None else is_ready
        if values.array is self.pattern.descriptor.values:
            self.direct = root
        elif values.array is not None:
            self.direct = root.with_values(values.array)
        if values.is_frozen:
            self.direct = self.direct.freeze()
        if values.array is not None:
            self.operand = self.direct
        return self

    @property
    def root(self) -> Descriptor:
        """A descriptor of the pattern, whose values mean nothing."""
        return self.pattern.descriptor.T if self.flipped else self.pattern.descriptor

    def with_array(self, array: Any) -> "State":
        """The same pattern, with new values that are an array of any library."""
        return State(self.pattern, self.flipped, Values.take(array, self.root.device)).bind()

    def check_unrecorded(self, what: str) -> None:
        if self.values.is_borrowed:
            self.values.library.check_unrecorded(self.values.given, what)

    def describe(self, dtype: np.dtype | None = None) -> Descriptor:
        """A descriptor with the present values, in this type, or else their own or f64."""
        values = self.values
        if values.is_ones:
            return describe_ones(
                self.root, values.library, values.dtype if dtype is None else dtype
            )
        if values.array is not None and (dtype is None or dtype == values.dtype):
            return self.direct
        if dtype is None:
            dtype = values.dtype if values.dtype in VALUE_TYPES else DTYPES["f64"]
        if (kept := values.retyped.get(key := (dtype, self.flipped))) is not None:
            return kept
        made = self.root.with_values(values.read_as(dtype, self.root.device))
        return values.retyped.setdefault(key, made.freeze()) if values.is_frozen else made
