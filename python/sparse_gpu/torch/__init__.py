"""Products with gradients, and pruned layers, for PyTorch. Nothing else imports PyTorch first."""

from sparse_gpu.torch import edges, following  # noqa: F401  Saved graphs call their operators.
from sparse_gpu.torch.converting import Conversion, sparsify
from sparse_gpu.torch.linear import TwoFourLinear
from sparse_gpu.torch.ops import attention, row_softmax, sddmm, spmm
from sparse_gpu.torch.sparse_linear import SparseLinear

__all__ = [
    "Conversion",
    "SparseLinear",
    "TwoFourLinear",
    "attention",
    "row_softmax",
    "sddmm",
    "sparsify",
    "spmm",
]
Conversion.__module__ = SparseLinear.__module__ = TwoFourLinear.__module__ = __name__
