"""Triangular solves, incomplete factorisations and conjugate gradients, as SciPy has them."""

from sparse_gpu.linalg.factors import Factors, ic0, ilu0
from sparse_gpu.linalg.iteration import cg
from sparse_gpu.linalg.triangular import solve_triangular

__all__ = ["Factors", "cg", "ic0", "ilu0", "solve_triangular"]
