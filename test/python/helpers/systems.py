"""Square matrices that can be solved with."""

import functools

import numpy as np
import scipy.sparse

from helpers.checks import draw


def poisson(side, rank):
    line = scipy.sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(side, side))
    return scipy.sparse.csr_array(functools.reduce(scipy.sparse.kronsum, [line] * rank))


def dominant(size, density, element, *, hermitian=False, hub=None):
    """Its diagonal dominates. The row and the column `hub` are full."""
    rng = np.random.default_rng(size)
    a = scipy.sparse.random_array((size, size), density=density, rng=rng, format="csr")
    if hub is not None:
        places = np.full(size, hub), np.arange(size)
        full = scipy.sparse.csr_array((np.ones(size), places), a.shape)
        a = a + full + full.T
    a = scipy.sparse.csr_array((draw(rng, (a.nnz,), element), a.indices, a.indptr), a.shape)
    a = a + a.T.conj() if hermitian else a
    return (a + scipy.sparse.diags_array(1 + 2 * abs(a).sum(1))).astype(a.dtype).tocsr()
