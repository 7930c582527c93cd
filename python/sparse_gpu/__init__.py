"""Sparse linear algebra on GPUs, compiled from MLIR."""

import sys

# Importing three of these is what connects the core to the ops and to the array libraries.
from sparse_gpu import _build_info, _torch_tracer, libraries, linalg  # noqa: F401
from sparse_gpu._core.array import Array
from sparse_gpu._core.device import Device
from sparse_gpu._core.errors import CompileError, DeviceError, Error, InputError
from sparse_gpu._core.matrix import Matrix
from sparse_gpu._core.packed import Compressed, Packed, compress, pack, prune
from sparse_gpu._ops import operators  # noqa: F401
from sparse_gpu._ops.asmatrix import asmatrix
from sparse_gpu._ops.attention import attention
from sparse_gpu._ops.dot import dot
from sparse_gpu._ops.masks import Mask, mask
from sparse_gpu._ops.mma import MmaConfig, mma_configs
from sparse_gpu._ops.plans import Plan
from sparse_gpu._ops.sddmm import sddmm
from sparse_gpu._ops.spgemm import spgemm
from sparse_gpu._ops.spmm import spmm
from sparse_gpu._program.program import Program, compile
from sparse_gpu._program.tensor import SparseTensor

__version__ = _build_info.VERSION
__commit__ = _build_info.COMMIT

__all__ = [
    "Array",
    "CompileError",
    "Compressed",
    "Device",
    "DeviceError",
    "Error",
    "InputError",
    "Mask",
    "Matrix",
    "MmaConfig",
    "Packed",
    "Plan",
    "Program",
    "SparseTensor",
    "asmatrix",
    "attention",
    "compile",
    "compress",
    "dot",
    "mask",
    "mma_configs",
    "pack",
    "prune",
    "sddmm",
    "spgemm",
    "spmm",
]

for _name in __all__:
    globals()[_name].__module__ = __name__
# The pickles of release 0.1 look for those classes and functions in these modules.
for _name in "array device errors interchange matrix mma packed plans products program".split():  # noqa: SIM905
    sys.modules[f"{__name__}.{_name}"] = sys.modules[__name__]
