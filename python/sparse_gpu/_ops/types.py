"""The types that the ops' programs give their operands."""

import numpy as np

from sparse_gpu import ir
from sparse_gpu._core import Descriptor
from sparse_gpu._core.elements import element_of
from sparse_gpu.ir.types import ELEMENTS


def element_type(dtype: np.dtype) -> ir.Type:
    return ELEMENTS[element_of(dtype)]


def sparse_type(a: Descriptor, dtype: np.dtype) -> ir.Type:
    block, index = a.storage.block if a.storage.has_blocks else (), element_type(a.index_dtype)
    return ir.SpMatType((None, None), element_type(dtype), a.storage.format, index, block)  # type: ignore[arg-type]


def fix_width(a: Descriptor, dtype: np.dtype, width: int) -> int | None:
    """Blocks on tensor cores gain nothing from a static width, and a layer's keeps changing."""
    is_on_tensor_cores = dtype.itemsize == 2 and all(it % 16 == 0 for it in a.storage.block)
    return None if is_on_tensor_cores else width


def dense_type(rows: int | None, cols: int | None, dtype: np.dtype) -> ir.Type:
    return ir.DnMatType((rows or None, cols or None), element_type(dtype))


def strided_type(dtype: np.dtype, *shape: int | None) -> ir.Type:
    """A memref with any strides."""
    return ir.MemRefType(shape, element_type(dtype), (None,) * len(shape))
