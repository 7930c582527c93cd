"""The .npz files of scipy.sparse.save_npz.

scipy.sparse.load_npz is not used because it trusts the index arrays: a wrong one corrupts memory
in the first operation on the matrix.
"""

from collections.abc import Callable, Sequence
from typing import Any
from zipfile import ZipFile

import numpy as np
from scipy.sparse import coo_array

from sparse_gpu._core.errors import InputError, naming
from sparse_gpu.files import limits, npy
from sparse_gpu.files.canonical import canonical_batch, canonical_csr, check_indices, expand_offsets
from sparse_gpu.files.formats import INPUT_FORMATS

_MAX_RANK = 64  # That of SciPy.

_Shape = tuple[int, int]
_Entries = tuple[np.ndarray, np.ndarray, np.ndarray]  # rows, columns, values


def _read_header(archive: ZipFile) -> tuple[str, list[int]]:
    if "format.npy" not in archive.namelist():
        raise InputError(f"this zip file has no 'format' array; {INPUT_FORMATS}")
    name = _member(archive, "format", rank=0).item()
    name = name.decode(errors="replace") if isinstance(name, bytes) else name
    if name not in _READERS:
        raise InputError(f"unknown sparse format {name!r:.40}; expected {', '.join(_READERS)}")
    return name, _integers(archive, "shape").tolist()


def read_list(archive: ZipFile, stays_sparse: bool) -> coo_array | None:
    """The entries of a file in COO of any rank, as they are. Another format gives None."""
    name, sizes = _read_header(archive)
    if name != "coo" or not 0 < len(sizes) <= _MAX_RANK:
        return None
    (limits.check_shape if stays_sparse else limits.check_densified_shape)(sizes)
    *coordinates, values = _read_coo(archive, sizes)
    if values.dtype == np.float16:  # SciPy has no sparse f16.
        values = values.astype(np.float32)
    return coo_array((values, tuple(it.astype(np.int64) for it in coordinates)), shape=sizes)


def read_sparse(archive: ZipFile, keep_blocks: bool, check_shape: limits.ShapeCheck) -> Any:
    name, sizes = _read_header(archive)
    if len(sizes) == 3 and name == "coo":
        check_shape(sizes)
        return canonical_batch(sizes, *_read_coo(archive, sizes))
    if len(sizes) != 2:
        raise InputError(
            f"holds a sparse array with {len(sizes)} dimensions, not a matrix or a batch in COO"
        )
    check_shape(sizes)
    shape = sizes[0], sizes[1]
    rows, columns, values = _READERS[name](archive, shape)
    matrix = canonical_csr(shape, rows, columns, values, base=0)
    if keep_blocks and name == "bsr":
        return matrix.tobsr(_data(archive, rank=3).shape[1:])
    return matrix


def _read_csr(archive: ZipFile, shape: _Shape) -> _Entries:
    values = _data(archive, rank=1)
    return *_expand(archive, shape, len(values)), values


def _read_csc(archive: ZipFile, shape: _Shape) -> _Entries:
    columns, rows, values = _read_csr(archive, (shape[1], shape[0]))
    return rows, columns, values


def _read_bsr(archive: ZipFile, shape: _Shape) -> _Entries:
    blocks = _data(archive, rank=3)
    _, height, width = blocks.shape
    if not height or not width or shape[0] % height or shape[1] % width:
        raise InputError(f"{height}x{width} blocks do not tile a {shape[0]}x{shape[1]} matrix")
    rows, columns = _expand(archive, (shape[0] // height, shape[1] // width), len(blocks))
    block, i, j = np.unravel_index(np.arange(blocks.size), blocks.shape)
    return rows[block] * height + i, columns.astype(np.int64)[block] * width + j, blocks.ravel()


def _read_coo(archive: ZipFile, shape: Sequence[int]) -> tuple[np.ndarray, ...]:
    values = _data(archive, rank=1)
    if len(shape) != 2 or "coords.npy" in archive.namelist():
        coords = _integers(archive, "coords", rank=2)
        if len(coords) != len(shape):
            raise InputError(f"'coords' has {len(coords)} rows, but the shape needs {len(shape)}")
        named = {f"coords[{dim}]": indices for dim, indices in enumerate(coords)}
    else:
        named = {name: _integers(archive, name) for name in ("row", "col")}
    for (name, indices), size in zip(named.items(), shape, strict=True):
        _check_indices(name, indices, len(values), size)
    return *named.values(), values


def _read_dia(archive: ZipFile, shape: _Shape) -> _Entries:
    """Zeros are dropped, as this format cannot tell them from its padding."""
    diagonals, offsets = _data(archive, rank=2), _integers(archive, "offsets")
    if len(offsets) != len(diagonals):
        raise InputError(f"'offsets' names {len(offsets)} diagonals; 'data' has {len(diagonals)}")
    crossing = (offsets > -shape[0]) & (offsets < shape[1])
    diagonals, offsets = diagonals[crossing, : shape[1]], offsets[crossing].astype(np.int64)
    diagonal, columns = np.nonzero(diagonals)
    rows = columns - offsets[diagonal]
    inside = (rows >= 0) & (rows < shape[0])
    return rows[inside], columns[inside], diagonals[diagonal, columns][inside]


_READERS: dict[str, Callable[[ZipFile, _Shape], Any]] = {
    "csr": _read_csr,
    "csc": _read_csc,
    "coo": _read_coo,
    "bsr": _read_bsr,
    "dia": _read_dia,
}


def _expand(archive: ZipFile, shape: _Shape, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the major and the minor index of the `count` entries of a compressed format."""
    offsets, indices = _integers(archive, "indptr"), _integers(archive, "indices")
    if len(offsets) != shape[0] + 1:
        raise InputError(f"'indptr' has {len(offsets)} elements; the shape needs {shape[0] + 1}")
    majors = expand_offsets("'indptr'", offsets, count)
    _check_indices("indices", indices, count, shape[1])
    return majors, indices


def _check_indices(name: str, indices: np.ndarray, count: int, size: int) -> None:
    if len(indices) != count:
        raise InputError(f"'{name}' has {len(indices)} elements, but 'data' has {count}")
    check_indices(f"'{name}'", indices, size)


def _data(archive: ZipFile, rank: int) -> np.ndarray:
    return npy.require_numbers(_member(archive, "data", rank))


def _integers(archive: ZipFile, name: str, rank: int = 1) -> np.ndarray:
    array = _member(archive, name, rank)
    if array.dtype.kind not in "iu":
        raise InputError(f"'{name}' holds {array.dtype} values, not integers")
    return array


def _member(archive: ZipFile, name: str, rank: int) -> np.ndarray:
    if f"{name}.npy" not in archive.namelist():
        raise InputError(f"has no '{name}' array, so it is not a matrix from scipy.sparse.save_npz")
    # zipfile raises a RuntimeError for encryption.
    with naming(f"'{name}'", RuntimeError), archive.open(f"{name}.npy") as stream:
        array = npy.read_array(stream, limits.check_shape)
    if array.ndim != rank:
        raise InputError(f"'{name}' has {array.ndim} dimensions, not {rank}")
    return array
