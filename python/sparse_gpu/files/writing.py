"""Writes a set of files, either all of them or none."""

import gzip
import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from io import BufferedIOBase, BufferedWriter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.lib import format as npy_format
from scipy.io import mmwrite
from scipy.sparse import issparse, save_npz, sparray

from sparse_gpu import InputError
from sparse_gpu._core.elements import to_standard
from sparse_gpu.files.formats import FilePath, blame, format_of


def check_output(path: FilePath, *, sparse: bool, rank: int) -> None:
    """Raises InputError unless a value of this kind can be written to `path`."""
    with blame(path):
        binary = ".npz" if sparse else ".npy"
        if format_of(path, sparse=sparse) != binary and rank > 2:
            raise InputError(f"this format holds at most 2 dimensions, not {rank}; use {binary}")
        target = _target(path)
        if not target.parent.is_dir():
            raise InputError(f"there is no folder {target.parent}")
        if not os.access(target.parent, os.W_OK | os.X_OK):
            raise InputError(f"the folder {target.parent} is not writable")
        if target.exists() and not target.is_file():
            raise InputError("exists and is not a regular file")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError("the file is read-only")


def write_all(outputs: Sequence[tuple[FilePath, np.ndarray | sparray]]) -> None:
    """Writes each value to its path. After a failure, every path is as it was before."""
    with ExitStack() as cleanup, ExitStack() as undo:
        folders = []
        for path, value in outputs:
            check_output(path, sparse=issparse(value), rank=value.ndim)
            with blame(path):
                # Beside the target, since only a rename within one file system is atomic.
                staging = TemporaryDirectory(prefix=".sparse-gpu-", dir=_target(path).parent)
                folders.append(Path(cleanup.enter_context(staging)))
                _write(folders[-1] / "new", format_of(path, sparse=issparse(value)), value)

        for (path, _), folder in zip(outputs, folders, strict=True):
            with blame(path):
                target = _target(path)
                if target.exists():
                    shutil.copymode(target, folder / "new")
                    os.replace(target, folder / "old")
                    undo.callback(os.replace, folder / "old", target)
                else:
                    undo.callback(target.unlink, missing_ok=True)
                os.replace(folder / "new", target)
        undo.pop_all()


def _target(path: FilePath) -> Path:
    """Follows symbolic links, so that writing does not replace the link itself."""
    return Path(os.path.realpath(path))


def _write(path: Path, suffix: str, value: np.ndarray | sparray) -> None:
    with open(path, "wb") as stream:
        if suffix == ".npy":
            _write_npy(stream, value)
        elif suffix == ".npz":
            save_npz(stream, value, compressed=False)
        elif suffix == ".mtx":
            _write_matrix_market(stream, value)
        else:
            with gzip.GzipFile("", "wb", compresslevel=6, fileobj=stream, mtime=0) as compressed:
                _write_matrix_market(compressed, value)


def _write_npy(stream: BufferedWriter, value: np.ndarray) -> None:
    """Unlike numpy.save, notices a full disk within the last few kilobytes."""
    array = np.asarray(to_standard(value), order="C")
    npy_format.write_array_header_1_0(stream, npy_format.header_data_from_array_1_0(array))
    stream.write(array.data)


def _write_matrix_market(stream: BufferedIOBase, value: np.ndarray | sparray) -> None:
    """A vector becomes one column, and a scalar 1x1."""
    if isinstance(value, np.ndarray):
        value = to_standard(value)
    value = value.reshape((*value.shape, 1, 1)[:2])
    # The shortest text of an f32 is another number when it is read as f64.
    widest = {"f": np.float64, "c": np.complex128, "u": np.uint64}.get(value.dtype.kind, np.int64)
    mmwrite(stream, value.astype(widest, copy=False), symmetry="general")
