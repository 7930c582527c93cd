"""Where a Matrix gets its State, and how that follows a change in the user's arrays."""

import abc
import copy
from typing import Any

from sparse_gpu._core import tracing
from sparse_gpu._core.adoption import Adopted, adopt
from sparse_gpu._core.array import Array
from sparse_gpu._core.descriptor import Descriptor, check_count
from sparse_gpu._core.device import Device, as_device
from sparse_gpu._core.elements import DTYPES
from sparse_gpu._core.errors import InputError
from sparse_gpu._core.lazy import lazy
from sparse_gpu._core.library import Check, Library, always, library_of
from sparse_gpu._core.operand import GraphInput
from sparse_gpu._core.own import OWN
from sparse_gpu._core.state import Pattern, State, Values
from sparse_gpu._core.storage import SparseArrays, Storage

OUTDATED = (
    "the indices of the matrix have changed since with_values was called on it; call that again, "
    "with values in the new order"
)

# A pattern, its indices as arrays of their library, and the values' address if it is tied to them.
_Kept = tuple[Pattern, list[Any], object]


class Source(GraphInput, abc.ABC):
    """The arrays behind a Matrix. `state` is the last that was read from them."""

    state: State | None = None
    # Whether a graph has made it, and it has not been read. If torch.compile looked at `state` to
    # learn this, it would take its tensors from there, and not from `exposed`.
    is_sketch = False
    # The source whose pattern may change under this one.
    leader: "Source | None" = None

    def now(self) -> State:
        state = self.state
        if state is None or not state.holds():
            state = self.state = self.read()
            if self.is_sketch:  # torch.compile guards on which attributes an object has.
                self.is_sketch = False
        return state

    def traced(self) -> State:
        """The state for a graph, with the tensors that stand for it."""
        state: State = self.sketch() if self.is_sketch else self.exposed
        attached: State = tracing.tracer.load_exposing().attach(state, self)
        return attached

    @abc.abstractmethod
    def read(self) -> State: ...

    def sketch(self) -> State:
        """What `read` would give, in steps that a graph can hold."""
        raise NotImplementedError


class Fixed(Source):
    """A source whose arrays only we hold."""

    state: State

    def __init__(self, pattern: Pattern, values: Values, flipped: bool = False) -> None:
        self.state = State(pattern, flipped, values).bind()

    def read(self) -> State:
        return self.state

    def __deepcopy__(self, memo: dict[int, Any]) -> Source:
        state, old = self.state, self.state.values
        if old.is_frozen:
            return self
        array = copy.deepcopy(old.array)
        values = Values(old.library, old.dtype, old.batch, given=old.given, array=array)
        return Fixed(state.pattern, values, state.flipped)


class Transposed(Source):
    """The transpose of another source."""

    def __init__(self, parent: Source) -> None:
        self._parent, self.leader = parent, parent.leader

    def read(self) -> State:
        state = self._parent.now()
        return state.flip().bind(state.holds, state.is_ready)

    def traced(self) -> State:
        return self._parent.traced().flip()

    def __deepcopy__(self, memo: dict[int, Any]) -> Source:
        return Transposed(copy.deepcopy(self._parent, memo))


class Revalued(Source):
    """The user's values, in the order of one pattern. They mean nothing on the leader's next."""

    is_sketch = True

    def __init__(self, like: State, data: Any, leader: Source | None) -> None:
        self._pattern, self._flipped = like.pattern, like.flipped
        self._data, self.leader = data, leader

    def read(self) -> State:
        holds: Check = always
        if self.leader is not None:
            state = self.leader.now()
            if state.pattern is not self._pattern:
                raise InputError(OUTDATED)
            holds = state.holds
        data, device = self._data, self._pattern.descriptor.device
        library = library_of(data, "values")
        check_count(tuple(data.shape), self._pattern.nnz, "values")
        if self.state is not None and library.copies_to(device):
            values = self.state.values
        else:
            values = Values.take(data, device)
            values.data = data
        return State(self._pattern, self._flipped, values).bind(holds)

    def sketch(self) -> State:
        values = tracing.tracer.load_exposing().sketch_values(self._data)
        return State(self._pattern, self._flipped, values)

    def __deepcopy__(self, memo: dict[int, Any]) -> Source:
        return Revalued(self.now(), *copy.deepcopy((self._data, self.leader), memo))


class Result(Fixed):
    """What an op has given. The user may change its values through `data`."""

    def __init__(self, state: State) -> None:
        self.state = state

    def read(self) -> State:
        return self.state.with_array(self.state.values.given)

    def __deepcopy__(self, memo: dict[int, Any]) -> Source:
        state = self.now()
        if not state.values.is_borrowed:
            return super().__deepcopy__(memo)
        return Revalued(state, copy.deepcopy(state.values.given, memo), None)


class _Followed(Source):
    """A matrix of another library. We borrow its values, but own a copy of its indices: plans
    depend on them, and no library tells of every write."""

    device: Device
    # Whether reading it waits for the check of new indices.
    _validates: bool

    @lazy
    def _kept(self) -> _Kept | None:
        """That of the last state."""
        state = self.state
        return (state.pattern, state.get_indices(), None) if isinstance(state, Adopted) else None

    @property
    def leader(self) -> Source:  # type: ignore[override]
        return self

    def _follow(self, arrays: SparseArrays, shape: tuple[int, ...], what: str) -> State:
        storage, *indices, given = arrays
        device, libraries = self.device, [library_of(it, what) for it in indices]
        views = [
            it.borrow(array, device, what) for it, array in zip(libraries, indices, strict=True)
        ]
        values = Values.borrow(given, device, what)
        values.batch = shape[:-2]
        # A stacked batch cannot take other values.
        held = values.array.address if values.batch and values.array else None
        if self._kept and self._kept[2] == held and _fits(self._kept[0], storage, shape, views):
            pattern, copies, _ = self._kept
            if all(it.equal(*pair) for it, *pair in zip(libraries, copies, indices, strict=True)):
                old = self.state and self.state.values.array
                if old and values.array and _is_same_view(old, values.array):
                    values.array = old
                pattern.check_values(values.dtype)
                return State(pattern, False, values)

        copies = [_own(it, array) for it, array in zip(libraries, indices, strict=True)]
        outer, inner = (it.borrow(a, device, what) for it, a in zip(libraries, copies, strict=True))
        for library in set(libraries):
            library.context(device).join()
        # A descriptor needs values, even one that lends only its pattern.
        array = values.array or values.read_as(DTYPES["f32"], device)
        descriptor = Descriptor.from_arrays(device, storage, shape, outer, inner, array)
        descriptor.values = array
        values.library.context(device).check(descriptor.handle, self._validates)
        pattern = Pattern(descriptor)
        pattern.check_values(values.dtype)
        self._kept = pattern, copies, held
        return State(pattern, False, values)


class OfMatrix(_Followed):
    """Another library's sparse matrix."""

    _validates = True
    # The array that stands for the matrix's values, and another where they last were.
    _data: Any = None
    _seen: Any = None

    def __init__(self, matrix: Any, library: Library, device: Device) -> None:
        self._matrix, self._library, self.device = matrix, library, device

    @staticmethod
    def start(matrix: Any, library: Library, device: Device | str) -> "OfMatrix | None":
        """The first `read` of a plain matrix. The GPU answers a while after the launch, so all
        that can comes between that and the wait."""
        if not (tracing.tracer.is_ordinary() and (plain := library.split_plain(matrix))):
            return None
        storage, outer, inner, values = plain
        device = (
            library.find_device(values, "the matrix") if device == "auto" else as_device(device)
        )
        if not (
            found := adopt(library, device, storage.format, matrix.shape, outer, inner, values)
        ):
            return None
        source, values = OfMatrix(matrix, library, device), library.hold(values)
        state = Adopted(library, device, values, found)
        source.state, source._data, source._seen = state, values, found.held
        state.origin = matrix, outer, inner
        if library.watch_follows_indices:
            found.wait()
        state.holds, state.is_ready = library.watch_values(values, library.watch(matrix, plain))
        if not library.watch_follows_indices:
            found.wait()
        return source

    def read(self, arrays: SparseArrays | None = None) -> State:
        """`arrays` are the matrix's, if the caller has just split it."""
        matrix, library = self._matrix, self._library
        arrays = arrays or library.split(matrix)
        data, seen = self._data, library.hold(arrays.values)
        if data is None:
            data = arrays.values
        elif self._locate(seen) != self._locate(self._seen):
            data = library.succeed(data, arrays.values)
        if data is not arrays.values:
            arrays = arrays._replace(values=data)
        state = self._follow(arrays, tuple(matrix.shape), "the matrix")
        self._seen, self._data = seen, data
        state.origin = matrix, arrays.outer, arrays.inner
        library.tie_versions(data, arrays.inner)
        return state.bind(library.watch(matrix, arrays))

    def _locate(self, values: Any) -> object:
        return self._library.locate(values, self.device, "the matrix")

    def __deepcopy__(self, memo: dict[int, Any]) -> Source:
        state, library = self.now(), self._library
        data = self._data
        if id(data) in memo or library.records(data):
            return Revalued(state, copy.deepcopy(data, memo), None)
        twin = OfMatrix(library.copy_sparse(self._matrix, memo), library, self.device)
        twin._kept = self._kept
        memo[id(data)] = twin.now().values.given
        return twin


class OfArrays(_Followed):
    """The three dense arrays of a CSR matrix, whose indices are checked on first use."""

    _validates = False

    def __init__(self, arrays: SparseArrays, shape: tuple[int, ...], device: Device) -> None:
        self._arrays, self._shape, self.device = arrays, shape, device

    def start(self, library: Library) -> bool:
        """The first `read`, if all arrays are plain vectors of this library that fit together."""
        _, outer, inner, values = self._arrays
        if not (tracing.tracer.is_ordinary() and library.are_plain(outer, inner, values)):
            return False
        if not (found := adopt(library, self.device, "csr", self._shape, outer, inner, values)):
            return False
        state = Adopted(library, self.device, values, found)
        self.state, state.origin = state, (None, outer, inner)
        holds = _both(library.watch_indices(outer), library.watch_indices(inner))
        state.holds, state.is_ready = library.watch_values(values, holds)
        return True

    def read(self) -> State:
        state = self._follow(self._arrays, self._shape, "an array of the matrix")
        state.origin = None, *self._arrays[1:3]
        checks = (library_of(it, "indices").watch_indices(it) for it in self._arrays[1:3])
        return state.bind(_both(*checks))

    def __deepcopy__(self, memo: dict[int, Any]) -> Source:
        self.now()
        twin = OfArrays(copy.deepcopy(self._arrays, memo), self._shape, self.device)
        twin._kept = self._kept
        return twin


def _both(first: Check, second: Check) -> Check:
    return always if first is second is always else lambda: first() and second()


def _own(library: Library, indices: Any) -> Any:
    """An Array has no way to write to it, so it needs no copy."""
    return indices if library is OWN and indices.strides == (1,) else library.convert(indices)


def _fits(pattern: Pattern, storage: Storage, shape: tuple[int, ...], views: list[Array]) -> bool:
    """Whether only the contents of these indices may differ from the pattern's."""
    kept = pattern.descriptor
    return (kept.storage, kept.shape) == (storage, shape) and all(
        (own.shape, own.dtype) == (view.shape, view.dtype)
        for own, view in zip((kept.outer, kept.inner), views, strict=True)
    )


def _is_same_view(left: Array, right: Array) -> bool:
    return (left.address, left.shape, left.dtype) == (right.address, right.shape, right.dtype)
