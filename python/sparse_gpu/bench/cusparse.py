"""cuSPARSE, called directly. The numbers are those of cusparse.h."""

from contextlib import ExitStack
from ctypes import byref, c_double, c_float, c_int64, c_size_t, c_void_p, pointer
from functools import partial

import cupy

from sparse_gpu.bench.operands import Array, Csr, data_type
from sparse_gpu.bench.timing import Call
from sparse_gpu.bench.vendor import (
    AS_IS,
    COLUMN_MAJOR,
    ONE,
    R_32F,
    ROW_MAJOR,
    TRANSPOSED,
    ZERO,
    Library,
    scratch,
)

ALGORITHMS = {
    "spmm": {"default": 0, "csr_alg1": 4, "csr_alg2": 6, "csr_alg3": 12},
    "sddmm": {"default": 0},
    "spmv": {"default": 0, "csr_alg1": 2, "csr_alg2": 3},
    "spgemm": {"default": 0, "alg2": 4, "alg3": 5},
}

_INDEX_32I, _BASE_ZERO = 2, 0
_CHUNK_FRACTION = c_float(0.2)  # The share of the products that SpGEMM's ALG3 holds at a time.

_call = Library("cusparse", "GetErrorString")


class Cusparse:
    def __init__(self, stack: ExitStack, stream: int) -> None:
        self._handle = _call.create(stack, "Create", "Destroy")
        _call("SetStream", self._handle, stream)

    def spmm(self, a: Csr, b: Array, c: Array, algorithm: int, stack: ExitStack) -> list[Call]:
        operands = (_sparse(stack, a), _dense(stack, b), ZERO, _dense(stack, c))
        return self._preprocessed("SpMM", AS_IS, AS_IS, ONE, *operands, R_32F, algorithm)

    def sddmm(self, x: Array, y: Array, s: Csr, algorithm: int, stack: ExitStack) -> list[Call]:
        operands = (_dense(stack, x), _dense(stack, y), ZERO, _sparse(stack, s))
        return self._preprocessed("SDDMM", AS_IS, TRANSPOSED, ONE, *operands, R_32F, algorithm)

    def spmv(self, a: Csr, x: Array, y: Array, algorithm: int, stack: ExitStack) -> list[Call]:
        operands = (_sparse(stack, a), _vector(stack, x), ZERO, _vector(stack, y))
        return self._preprocessed("SpMV", AS_IS, ONE, *operands, R_32F, algorithm)

    def spsv(self, lower: Csr, b: Array, x: Array, stack: ExitStack) -> Call:
        """In f64. A new descriptor is of the lower triangle, with its diagonal."""
        operands = (_sparse(stack, lower), _vector(stack, b), _vector(stack, x))
        state = _call.create(stack, "SpSV_createDescr", "SpSV_destroyDescr")
        common = (self._handle, AS_IS, pointer(c_double(1)), *operands, data_type(b), 0, state)
        workspace = scratch(_call.size("SpSV_bufferSize", *common))
        stack.callback(lambda: workspace)
        _call("SpSV_analysis", *common, workspace)
        return partial(_call, "SpSV_solve", *common)

    def factorize(self, kind: str, a: Csr, factors: Array, stack: ExitStack) -> Call:
        """Analyses for `ilu0` or `ic0` in f64, by levels. The call takes the present values."""
        name, by_levels = f"csr{kind}2", 1
        kinds = _call.create(stack, "CreateMatDescr", "DestroyMatDescr")
        info = _call.create(stack, f"Create{name.title()}Info", f"Destroy{name.title()}Info")
        common = (self._handle, a.shape[0], a.nnz, kinds, factors, a.offsets, a.columns, info)
        workspace = scratch(_call.size(f"D{name}_bufferSize", *common))
        _call(f"D{name}_analysis", *common, by_levels, workspace)

        def run() -> None:
            factors[...] = a.values
            _call(f"D{name}", *common, by_levels, workspace)

        return run

    def square(self, a: Csr, algorithm: int) -> Csr:
        """A·A by the whole SpGEMM protocol, with memory from CuPy's pool."""
        with ExitStack() as stack:
            offsets = cupy.empty_like(a.offsets)
            source = _sparse(stack, a)
            result = _sparse(stack, Csr(a.shape, offsets, a.columns[:0], a.values[:0]))
            state = _call.create(stack, "SpGEMM_createDescr", "SpGEMM_destroyDescr")
            operands = (ONE, source, source, ZERO, result)
            common = (self._handle, AS_IS, AS_IS, *operands, data_type(a.values), algorithm, state)

            size = c_size_t()
            _call("SpGEMM_workEstimation", *common, byref(size), None)
            estimation = scratch(size.value)
            _call("SpGEMM_workEstimation", *common, byref(size), estimation)
            if algorithm == ALGORITHMS["spgemm"]["default"]:
                size = c_size_t()
                _call("SpGEMM_compute", *common, byref(size), None)
            else:
                size = _estimate_memory(common)
            workspace = scratch(size.value)
            _call("SpGEMM_compute", *common, byref(size), workspace)

            rows, width, nnz = c_int64(), c_int64(), c_int64()
            _call("SpMatGetSize", result, byref(rows), byref(width), byref(nnz))
            columns = cupy.empty(nnz.value, dtype=a.columns.dtype)
            values = cupy.empty(nnz.value, dtype=a.values.dtype)
            _call("CsrSetPointers", result, offsets, columns, values)
            _call("SpGEMM_copy", *common)
            return Csr(a.shape, offsets, columns, values)

    def _preprocessed(self, function: str, *arguments: object) -> list[Call]:
        workspace = scratch(_call.size(f"{function}_bufferSize", self._handle, *arguments))
        _call(f"{function}_preprocess", self._handle, *arguments, workspace)
        return [partial(_call, function, self._handle, *arguments, workspace)]


def _estimate_memory(common: tuple[object, ...]) -> c_size_t:
    own, needed = c_size_t(), c_size_t()
    estimate = partial(_call, "SpGEMM_estimateMemory", *common, _CHUNK_FRACTION, byref(own))
    estimate(None, None)
    estimate(scratch(own.value), byref(needed))
    return needed


def _sparse(stack: ExitStack, a: Csr) -> c_void_p:
    entries = (a.columns, a.values) if a.nnz else (None, None)
    types = (_INDEX_32I, _INDEX_32I, _BASE_ZERO, data_type(a.values))
    arguments = (*a.shape, a.nnz, a.offsets, *entries, *types)
    return _call.create(stack, "CreateCsr", "DestroySpMat", *arguments)


def _dense(stack: ExitStack, array: Array) -> c_void_p:
    rows, cols = array.shape
    ld, order = (cols, ROW_MAJOR) if array.flags.c_contiguous else (rows, COLUMN_MAJOR)
    arguments = (rows, cols, ld, array, data_type(array), order)
    return _call.create(stack, "CreateDnMat", "DestroyDnMat", *arguments)


def _vector(stack: ExitStack, array: Array) -> c_void_p:
    return _call.create(stack, "CreateDnVec", "DestroyDnVec", array.size, array, data_type(array))
