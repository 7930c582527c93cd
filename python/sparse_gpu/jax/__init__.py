"""Our products for JAX, on XLA's buffers and its stream. This needs the `jax` extra."""

from sparse_gpu.jax.attending import attention
from sparse_gpu.jax.matrices import Prepared, prepare
from sparse_gpu.jax.products import sddmm, spmm
from sparse_gpu.jax.two_four import compress, dot

__all__ = ["Prepared", "attention", "compress", "dot", "prepare", "sddmm", "spmm"]
