"""Products with gradients, and a 2:4 layer, for PyTorch. Nothing else imports PyTorch first."""

from sparse_gpu.torch import edges, following  # noqa: F401  Saved graphs call their operators.
from sparse_gpu.torch.linear import TwoFourLinear
from sparse_gpu.torch.ops import attention, row_softmax, sddmm, spmm

__all__ = ["TwoFourLinear", "attention", "row_softmax", "sddmm", "spmm"]
TwoFourLinear.__module__ = __name__
