"""`asmatrix`: a Matrix from the sparse matrix of an array library, or from a list of edges."""

from typing import Any

from sparse_gpu._core import Device, InputError, Matrix, tracing
from sparse_gpu._core.device import as_device
from sparse_gpu._core.library import find_library, host_library
from sparse_gpu._core.sources import OfMatrix


def asmatrix(
    matrix: Any, shape: tuple[int, int] | None = None, *, device: Device | str = "auto"
) -> Matrix:
    """Checks the indices of a sparse matrix, and returns it as a Matrix.

    A SciPy matrix is copied to the device as CSR. One of PyTorch or CuPy is followed where it is.
    Either keeps its element and index types.

    PyTorch's integers of the shape [2, E] are a list of edges, with the sources first. They give a
    matrix without values, whose `shape` is the number of targets and that of sources.
    """
    if tracing.tracer.is_tensor(matrix):
        return tracing.tracer.load_edges().read(matrix, shape, device)  # type: ignore[no-any-return]
    if shape is not None:
        raise InputError(f"only a list of edges takes a shape, and not a {type(matrix).__name__}")
    return _read_sparse(matrix, device)


@tracing.untraced
def _read_sparse(matrix: Any, device: Device | str) -> Matrix:
    library = find_library(matrix)
    if library and (source := OfMatrix.start(matrix, library, device)):
        return Matrix(source.device, source)
    if isinstance(matrix, Matrix):
        if device != "auto" and as_device(device) is not matrix.device:
            raise InputError(f"{matrix!r} has another Device; give asmatrix its export()")
        return matrix
    if library is None or not library.is_sparse(matrix):
        raise InputError(
            f"expected a sparse SciPy, PyTorch or CuPy matrix, not a {type(matrix).__name__}"
        )
    if len(shape := tuple(matrix.shape)) != 2:
        raise InputError(f"expected a matrix, but the shape is {shape}")
    if not library.chooses_device:
        return host_library().asmatrix(matrix, as_device(device))  # type: ignore[no-any-return]
    arrays = library.split(matrix)
    is_auto = device == "auto"
    device = library.find_device(arrays.values, "the matrix") if is_auto else as_device(device)
    source = OfMatrix(matrix, library, device)
    source.state = source.read(arrays)
    return Matrix(device, source)
