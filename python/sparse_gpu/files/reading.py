"""Tells a file's format from its first bytes, and hands it to that format's reader."""

import gzip
import io
import os
import re
import tarfile
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from numpy.lib.format import MAGIC_PREFIX
from scipy.sparse import issparse

from sparse_gpu import InputError
from sparse_gpu.files import limits, mtx, npy, npz, smtx, streams, suitesparse
from sparse_gpu.files.canonical import nonzeros
from sparse_gpu.files.formats import INPUT_FORMATS, FilePath, blame

_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"
_BANNER = re.compile(r"\s*+%%?\s*+matrixmarket", re.IGNORECASE)


def read_sparse(path: FilePath, *, keep_blocks: bool = False) -> Any:
    """Reads a matrix of any format: sorted, duplicates summed, explicit zeros kept.

    It becomes CSR, unless it is BSR and there is `keep_blocks`. A batch stays COO. Of a dense
    array, the non-zero elements become the entries.
    """
    return read(path, sparse=True, keep_blocks=keep_blocks)[0]


def read_dense(path: FilePath) -> np.ndarray:
    """Reads an array of any format. Positions that a sparse one leaves out are zero."""
    return np.asarray(read(path, sparse=False)[0])


def read(
    path: FilePath, *, sparse: bool, keep_blocks: bool = False, any_rank: bool = False
) -> tuple[Any, bool]:
    """`read_sparse` or `read_dense`, and whether the file, which may be a pipe, is text.

    With `any_rank`, a dense array stays dense, and COO keeps its entries as they are listed.
    """
    check_shape = limits.check_sparse_shape if sparse else limits.check_densified_shape
    with blame(path), open(path, "rb") as file:
        head, stream = streams.look_ahead(file)
        is_text = False
        if _starts(head, MAGIC_PREFIX):
            is_matrix = sparse and not any_rank
            array = npy.read_array(stream, _check_matrix if is_matrix else limits.check_shape)
            value: Any = npy.require_numbers(array)
        elif _starts(head, _ZIP):
            # The directory of a zip file is at its end.
            with ZipFile(file if file.seekable() else io.BytesIO(stream.read())) as archive:
                value = npz.read_list(archive, sparse) if any_rank else None
                if value is None:
                    value = npz.read_sparse(archive, keep_blocks, check_shape)
        else:
            if _starts(head, _GZIP):
                head, stream = streams.look_ahead(gzip.GzipFile(fileobj=stream))
            value, is_text = _read_text(path, head, stream, sparse, check_shape), True
        if issparse(value) != sparse and not (sparse and any_rank):
            value = nonzeros(value) if sparse else value.toarray()
        return value, is_text


def _starts(head: bytes, magic: bytes) -> bool:
    """A file that ends within the magic number is a truncated one of that format."""
    return bool(head) and magic.startswith(head[: len(magic)])


def _check_matrix(shape: limits.Shape) -> None:
    if len(shape) not in (2, 3):
        raise InputError(
            f"the shape is {limits.shape_text(shape)}, but a sparse matrix has 2 dimensions, and a "
            "batch of them 3"
        )
    limits.check_sparse_shape(shape)


def _read_text(
    path: FilePath, head: bytes, stream: IO[bytes], sparse: bool, check_shape: limits.ShapeCheck
) -> Any:
    def read_mtx(content: IO[bytes]) -> Any:
        return mtx.read(streams.as_text(content), sparse=sparse)

    if head[257:265] in (tarfile.POSIX_MAGIC, tarfile.GNU_MAGIC):
        return suitesparse.read_matrix(stream, read_mtx)
    text = streams.as_text(io.BytesIO(head)).read()
    if _BANNER.match(text):
        return read_mtx(stream)
    # Matrix Market that has lost its banner starts with three sizes too.
    named_mtx = os.fspath(path).lower().endswith((".mtx", ".mtx.gz"))
    if (start := smtx.START.match(text)) and not named_mtx:
        return smtx.read(streams.as_text(stream), start, check_shape)
    if not head:
        raise InputError("the file is empty")
    raise InputError(f"unknown format, which starts with {text[:24]!r}; {INPUT_FORMATS}")
