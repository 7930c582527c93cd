"""A matrix without values, from a list of edges. Many jobs make one a step, so nothing waits."""

import operator
from typing import Any

import torch
from torch import Tensor

from sparse_gpu._core import Descriptor, Device, InputError, Matrix, State, tracing
from sparse_gpu._core.device import as_device
from sparse_gpu._core.elements import DTYPES, RUNTIME_TYPES
from sparse_gpu._core.lazy import lazy
from sparse_gpu._core.state import Pattern
from sparse_gpu._core.storage import FORMATS
from sparse_gpu._core.unweighted import OfPattern, Ones
from sparse_gpu.libraries.pytorch import NUMPY_TYPES, PYTORCH
from sparse_gpu.torch import graphs

_INTEGERS = torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8
_COO, _F32 = FORMATS.index("coo"), RUNTIME_TYPES[DTYPES["f32"]]
_MOST_NARROW = 2**31 - 1
_DEVICES: dict[torch.device, Device] = {}


def read(edges: Tensor, shape: Any, device: Device | str) -> Matrix:
    """`asmatrix` of a dense tensor, or of PyG's EdgeIndex."""
    sizes: Any = None, None
    if hasattr(type(edges), "sparse_size"):  # torch.compile finds it only on the class.
        sizes, edges = edges.sparse_size()[::-1], edges.as_tensor()
    if edges.dtype not in _INTEGERS or edges.dim() != 2 or edges.shape[0] != 2:
        raise InputError(
            "expected a sparse SciPy, PyTorch or CuPy matrix, or a list of edges as [2, E] "
            f"integers, not a Tensor {tuple(edges.shape)} of {edges.dtype}"
        )
    if shape is not None:
        if not isinstance(shape, (tuple, list)) or len(shape) != 2:
            raise InputError(f"the shape is the number of targets and of sources, not {shape!r}")
        sizes = shape
    rows, cols = sizes
    if rows is None or cols is None or device != "auto" or not tracing.tracer.is_recorded():
        return _read_now(edges, rows, cols, device)
    tensors = torch.ops.sparse_gpu.describe_edges(edges, rows, cols)
    _share_device(edges.device)
    return Matrix(_DEVICES[edges.device], _Traced(_TracedPattern(tuple(tensors), (rows, cols))))


def _share_device(place: torch.device) -> bool:
    _DEVICES[place] = as_device(str(place))
    return True


# As `torch.compiler.assume_constant_result` marks it, without that slow import.
_share_device._dynamo_marked_constant = True  # type: ignore[attr-defined]


@tracing.untraced
def _read_now(edges: Tensor, rows: int | None, cols: int | None, device: Device | str) -> Matrix:
    if tracing.tracer.is_recorded():
        raise InputError("a graph is being traced, and takes edges with a shape and no device")
    chosen = None if device == "auto" else as_device(device)
    if chosen is not None:
        PYTORCH.locate(edges, chosen, "the list of edges")
    descriptor = describe_edges(edges, rows, cols, chosen)
    return Matrix(descriptor.device, OfPattern(Pattern(descriptor), PYTORCH))


def _check_size(size: Any) -> int:
    try:
        if (count := operator.index(size)) >= 0:
            return count
    except TypeError:
        pass
    raise InputError(f"a matrix cannot have {size!r} rows or columns")


def _measure(edges: Tensor, rows: int | None, cols: int | None) -> tuple[int, int]:
    """Checks the ids, and gives the shape, in which they fill what is None. This waits."""
    if edges.shape[1] == 0:
        return rows or 0, cols or 0
    least, largest = torch.stack(torch.aminmax(edges, dim=1)).tolist()
    if rows is None and cols is None:
        rows = cols = max(*largest, -1) + 1
    rows = max(largest[1], -1) + 1 if rows is None else rows
    cols = max(largest[0], -1) + 1 if cols is None else cols
    for end, (name, count) in enumerate((("source", cols), ("target", rows))):
        if least[end] < 0 or largest[end] >= count:
            ids = edges[end].long()
            at = int(((ids < 0) | (ids >= count)).nonzero()[0])
            raise InputError(
                f"edge {at} has the {name} {int(ids[at])}, but there are {count} {name}s, "
                "counted from 0"
            )
    return rows, cols


def describe_edges(
    edges: Tensor, rows: int | None, cols: int | None, device: Device | None = None
) -> Descriptor:
    """A COO matrix on a copy of the edges. The runtime checks them as it groups them by row."""
    device = device or PYTORCH.find_device(edges, "the list of edges")
    rows, cols = (None if it is None else _check_size(it) for it in (rows, cols))
    if not rows or not cols or edges.is_cpu:
        rows, cols = _measure(edges, rows, cols)
    nnz = edges.shape[1]
    index = torch.int32 if max(rows, cols, nnz) < _MOST_NARROW else torch.int64
    if edges.element_size() > index.itemsize:
        # A bad id must not wrap round to a good one.
        edges = edges.clamp(-_MOST_NARROW, _MOST_NARROW)
    own = edges.to(index, memory_format=torch.contiguous_format, copy=True)

    kind, start = RUNTIME_TYPES[NUMPY_TYPES[index]], own.data_ptr()
    targets, sources = (start + nnz * index.itemsize, kind, 1, 0), (start, kind, 1, 0)
    # A descriptor needs values, even one that lends only its pattern.
    fields = _COO, kind, 1, 1, _F32, 0, rows, cols, nnz, targets, sources, start, 0, 1, False
    handle = device.context.create_sparse(fields)
    PYTORCH.context(device).check(handle.address, False)
    descriptor = Descriptor(device, handle.address, (handle, own), fields)
    descriptor.derived["edges"] = own
    return descriptor


class _TracedPattern(Pattern):
    """The pattern that an operator of a graph has given."""

    def __init__(self, tensors: tuple[Tensor, ...], shape: tuple[int, int]) -> None:
        self.tensors, self.shape, self.nnz = tensors, shape, tensors[2].shape[0]
        self._is_unique = False

    @lazy
    def descriptor(self) -> Descriptor:  # type: ignore[override]
        return graphs.find(*self.tensors)


class _Traced(OfPattern):
    """The source of such a pattern."""

    def __init__(self, pattern: _TracedPattern) -> None:
        super().__init__(pattern, PYTORCH)

    def traced(self) -> State:
        return State(self._pattern, False, Ones(self._pattern, PYTORCH))


def _describe_in_graph(edges: Tensor, rows: int, cols: int) -> graphs.Indices:
    descriptor = describe_edges(edges, rows, cols)
    sources, targets = descriptor.derived["edges"]
    return graphs.describe(descriptor, targets.clone(), sources.clone())


def _fake_description(edges: Tensor, rows: int, cols: int) -> graphs.Indices:
    nnz = edges.shape[1]
    is_narrow = rows < _MOST_NARROW and cols < _MOST_NARROW and nnz < _MOST_NARROW
    outer = edges.new_empty(nnz, dtype=torch.int32 if is_narrow else torch.int64)
    return edges.new_empty(7, dtype=torch.int64, device="cpu"), outer, torch.empty_like(outer)


torch.library.custom_op(
    "sparse_gpu::describe_edges",
    _describe_in_graph,
    mutates_args=(),
    schema="(Tensor edges, SymInt rows, SymInt cols) -> (Tensor, Tensor, Tensor)",
    tags=(torch.Tag.cudagraph_unsafe,),
).register_fake(_fake_description)
