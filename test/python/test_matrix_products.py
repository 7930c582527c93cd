"""`asmatrix(a) @ b`."""

import numpy as np
import pytest
import scipy.sparse

import sparse_gpu
from sparse_gpu import Array, InputError

A = np.array([[1, 0, 2], [0, 3, 0], [0, 0, -1]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64])
def test_the_result_is_of_the_right_operands_kind(device, dtype):
    a = sparse_gpu.asmatrix(scipy.sparse.coo_array(A.astype(dtype)), device=device)
    b = np.arange(12).reshape(3, 4).astype(dtype)
    for dense in (b, b[:, 1], np.asfortranarray(b)):
        result = a @ dense
        assert result.dtype == dtype and np.array_equal(result, A @ dense)
    assert np.array_equal((a @ Array.upload(b, device)).download(), A @ b)
    assert np.array_equal((a @ a @ a).download().toarray(), A @ A @ A)


def test_nothing_is_converted_silently(device):
    a = sparse_gpu.asmatrix(scipy.sparse.csr_array(A.astype(np.float32)), device=device)
    with pytest.raises(InputError, match="float32 by float64"):
        a @ np.ones(3)
    with pytest.raises(InputError, match=r"\(3, 3\) and \(2,\)"):
        a @ np.ones(2, np.float32)
    with pytest.raises(TypeError):
        a @ [1, 2, 3]
    with pytest.raises(InputError, match="not a ndarray"):
        sparse_gpu.asmatrix(A)
    with pytest.raises(InputError, match="cannot have i64 elements"):
        sparse_gpu.asmatrix(scipy.sparse.csr_array(A), device=device)
