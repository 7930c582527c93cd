"""Small matrices for the tests of a Matrix's algebra. Their values are small integers."""

import numpy as np
import scipy.sparse

SHAPE = (6, 8)
# Those that are `messy` are unsorted, and repeat entries.
FORMS = ["csr", "csc", "coo", "bsr", "messy csr", "messy coo"]


def make_matrix(form="csr", seed=0, dtype=np.float32, shape=SHAPE, density=0.4):
    """No entry is zero, nor is any sum of repeated ones."""
    random = np.random.default_rng(seed)
    dense = random.integers(1, 8, shape) * random.choice([-1, 1], shape)
    dense *= random.random(shape) < density
    if np.dtype(dtype).kind == "c":
        dense = dense + 1j * dense * random.integers(-2, 3, shape)
    coo = scipy.sparse.coo_array(dense.astype(dtype))
    if form == "bsr":
        return coo.tobsr((2, 2))
    if not form.startswith("messy"):
        return coo.asformat(form)
    picks = random.permutation(np.r_[: coo.nnz, : coo.nnz : 3])
    if form == "messy coo":
        return scipy.sparse.coo_array((coo.data[picks], (coo.row[picks], coo.col[picks])), shape)
    picks = picks[np.argsort(coo.row[picks], kind="stable")]
    offsets = np.searchsorted(coo.row[picks], np.arange(shape[0] + 1)).astype(np.int32)
    return scipy.sparse.csr_array((coo.data[picks], coo.col[picks], offsets), shape)


def to_numpy(array):
    """An array of any library, with bf16 as f32."""
    if hasattr(array, "detach"):
        wide = array.float() if "bfloat16" in str(array.dtype) else array
        return wide.detach().cpu().numpy()
    for name in "get", "download":
        if hasattr(array, name):
            return getattr(array, name)()
    return np.asarray(array)


def read(result):
    """A Matrix or a dense array, as NumPy's dense one."""
    if hasattr(result, "nnz"):
        result = result.download() if hasattr(result, "download") else result
        return result.toarray()
    return to_numpy(result)
