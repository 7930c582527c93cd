"""The cases of `tensors`: a matrix's algebra and MTTKRP, by the wall clock."""

import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import cupy
import cupyx.scipy.sparse
import scipy.sparse
import torch

from sparse_gpu import Device, Matrix, asmatrix, compile
from sparse_gpu.bench import programs
from sparse_gpu.bench.algebra_forms import OURS, PEERS, Operands
from sparse_gpu.bench.algebra_reference import Entries, Expected, Tensor, expect, expect_mttkrp
from sparse_gpu.bench.operands import Pattern, Skewed
from sparse_gpu.bench.results import BYTES_PER_US, Case, Trial
from sparse_gpu.bench.session import Session
from sparse_gpu.bench.timing import wall_us


@cache
def _get_device() -> Device:
    """Like the session's untuned device, but on the default stream, and with no notes."""
    return Device("cuda", plan_at_once=True)


@contextmanager
def _in_pytorch(session: Session, case: Case) -> Iterator[None]:
    """Both libraries work on one stream. PyTorch's random numbers depend only on the case."""
    session.stream.synchronize()
    torch.manual_seed(session.options.seed << 32 | zlib.crc32(f"{case.op} {case.matrix}".encode()))
    with cupy.cuda.Stream.null, warnings.catch_warnings(action="ignore"):  # CSR is "in beta".
        try:
            yield
        finally:
            torch.cuda.empty_cache()


def _random_values(*shape: int) -> Tensor:
    """As `operands.random_values`."""
    values = torch.rand(shape, device="cuda")
    return values + (values >= 0.5) - 1


def _measure(case: Case, call: Callable[[], Any], error: Callable[[Any], float]) -> Trial:
    trial = Trial()
    try:
        call()
        call()
        trial.us = wall_us(call, most=30, budget_us=10_000)
        trial.judge(error(call()), case.dtype, "of a warm call")
    except Exception as exception:
        trial.fail(exception)
    return trial


def _move_half(a: Entries, width: int) -> Entries:
    """A matrix with half of the entries of `a`, and the others at random places in their rows."""
    elsewhere = a.places - a.places % width + torch.randint_like(a.places, width)
    places = torch.where(torch.rand_like(a.values) < 0.5, a.places, elsewhere).unique()
    return Entries(places, _random_values(len(places)))


def _store(entries: Entries, shape: tuple[int, int], kind: str, index: Any) -> Any:
    """A matrix of a library, which knows that it is sorted and has no repeats."""
    rows, columns = entries.places // shape[1], entries.places % shape[1]
    if kind == "PyTorch COO":
        indices = torch.stack([rows, columns])
        return torch.sparse_coo_tensor(indices, entries.values, shape, is_coalesced=True)
    offsets = torch.searchsorted(rows, torch.arange(shape[0] + 1, device=rows.device))
    arrays = offsets.to(index), columns.to(index), entries.values
    if kind == "PyTorch CSR":
        return torch.sparse_csr_tensor(*arrays, shape, check_invariants=False)
    matrix = cupyx.scipy.sparse.csr_matrix(tuple(map(cupy.asarray, arrays[::-1])), shape=shape)
    matrix.has_canonical_format = True
    return matrix


def _read(result: Any) -> Entries | Tensor:
    if isinstance(result, Matrix):
        result = result.export()
    if isinstance(result, cupy.ndarray):
        return torch.from_dlpack(result.ravel())
    if not isinstance(result, torch.Tensor):
        arrays = result.indptr, result.indices[: result.nnz], result.data[: result.nnz]
        return Entries.of_csr(result.shape[1], *map(torch.from_dlpack, arrays))
    if result.layout == torch.sparse_csr:
        arrays = result.crow_indices(), result.col_indices(), result.values()
        return Entries.of_csr(result.shape[1], *arrays)
    if result.layout == torch.sparse_coo:
        rows, columns = result._indices()
        return Entries(rows * result.shape[1] + columns, result._values())
    return result


def _count_bytes(op: str, shape: tuple[int, int], a: Entries, b: Entries, made: Expected) -> int:
    """What must be read and written, with 32-bit indices."""
    read, written = len(a.places), len(made.exact)
    if op in ("row-sums", "column-sums", "scale-rows"):
        return 4 * (read + written + (read if op == "column-sums" else shape[0]))
    return 8 * (read + written + shape[0] + (0 if op == "select" else len(b.places)))


def algebra(session: Session, case: Case, pattern: Pattern) -> None:
    """Ours runs on each library's CSR matrices, and counts with those of the best peer's."""
    with _in_pytorch(session, case):
        shape = pattern.shape
        # PyTorch 2.11's entrywise product divides by the number of cells, cut to 32 bits.
        if case.op == "multiply" and shape[0] * shape[1] % 2**32 == 0:
            shape = shape[0], shape[1] + 1
        offsets, columns = map(torch.from_dlpack, (pattern.offsets, pattern.columns))
        a = Entries.of_csr(shape[1], offsets, columns, _random_values(pattern.nnz))
        b, factors = _move_half(a, shape[1]), _random_values(shape[0], 1)
        expected = expect(case.op, shape, a, b, factors)
        case.floor_us = _count_bytes(case.op, shape, a, b, expected) / BYTES_PER_US
        dense = factors, factors.new_ones(shape[1]), factors.new_ones(shape[0])

        def measure(form: Callable[[Operands], Any], operands: Operands) -> Trial:
            return _measure(case, partial(form, operands), lambda it: expected.measure(_read(it)))

        for kind, forms in PEERS[case.op].items():
            library, xp = ("cupy", cupy) if kind == "CuPy" else ("pytorch", torch)
            rest = *(cupy.asarray(it) if xp is cupy else it for it in dense), xp
            for bits in {"CuPy": [32], "PyTorch CSR": [32, 64], "PyTorch COO": [64]}[kind]:
                pair = [_store(it, shape, kind, getattr(torch, f"int{bits}")) for it in (a, b)]
                if bits == 32:
                    ours = (asmatrix(it, device=_get_device()) for it in pair)
                    case.variants[f"on_{library}"] = measure(OURS[case.op], Operands(*ours, *rest))
                for name, form in forms.items():
                    case.peers[f"{kind} i{bits}, {name}"] = measure(form, Operands(*pair, *rest))
    library = "cupy" if (case.peer[0] or "").startswith("CuPy") else "pytorch"
    case.tuned = case.untuned = case.variants[f"on_{library}"]


def mttkrp(session: Session, case: Case, tensor: Skewed) -> None:
    assert case.n
    with _in_pytorch(session, case):
        coordinates = _draw(tensor)
        (i, j, k), values = coordinates, _random_values(coordinates.shape[1])
        rows, (b, c) = tensor.shape[0], (_random_values(it, case.n) for it in tensor.shape[1:])
        expected = expect_mttkrp(rows, coordinates, values, b, c)
        case.nnz = len(values)
        case.floor_us = (16 * case.nnz + 4 * case.n * sum(tensor.shape)) / BYTES_PER_US

        def index_add(i: Tensor, j: Tensor, k: Tensor) -> Tensor:
            terms = b.index_select(0, j).mul_(c.index_select(0, k)).mul_(values[:, None])
            return b.new_zeros(rows, case.n).index_add_(0, i, terms)

        for bits, indices in {64: (i, j, k), 32: coordinates.int()}.items():
            call = partial(index_add, *indices)
            case.peers[f"PyTorch i{bits}, index_add_"] = _measure(case, call, expected.measure)

        program = compile(programs.mttkrp(case.n), device=_get_device(), fallback="error")
        *places, data, left, right = (it.cpu().numpy() for it in (i, j, k, values, b, c))
        stored = scipy.sparse.coo_array((data, tuple(places)), shape=tensor.shape)
        call = partial(program.launch, *program.upload(stored, left, right))
        case.tuned = case.untuned = _measure(
            case, call, lambda it: expected.measure(torch.from_numpy(it[0].download()).cuda())
        )
        _get_device().trim()


def _draw(tensor: Skewed) -> Tensor:
    """The sorted coordinates of the entries, with a row for each dimension."""
    places = torch.zeros(tensor.draws, dtype=torch.int64, device="cuda")
    for size, power in zip(tensor.shape, tensor.powers, strict=True):
        along = (torch.rand_like(places, dtype=torch.float64) ** power * size).long()
        # The frequent indices are spread over the dimension.
        places = places * size + torch.randperm(size, device=places.device)[along]
    places, (_, height, width) = places.unique(), tensor.shape
    return torch.stack([places // width // height, places // width % height, places % width])
