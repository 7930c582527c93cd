"""NumPy's .npy format, alone or inside an .npz."""

import math
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy_format

from sparse_gpu.errors import InputError
from sparse_gpu.files import limits


def read_array(stream: IO[bytes], size: int) -> np.ndarray:
    """Reads the numbers in a stream of `size` bytes, once its header agrees with that size."""
    try:
        if npy_format.read_magic(stream) == (1, 0):
            shape, _, dtype = npy_format.read_array_header_1_0(stream)
        else:
            shape, _, dtype = npy_format.read_array_header_2_0(stream)
    except (ValueError, TypeError, SyntaxError, TokenError) as error:
        raise InputError("not in NumPy's .npy format, or its header is truncated") from error

    # Strings pass because an .npz names its sparse format with one.
    if dtype.kind not in "biufcSU":
        hint = "; save bf16 and fp8 as float32" if dtype.kind == "V" and not dtype.names else ""
        raise InputError(f"holds {dtype} values, not numbers{hint}")
    limits.check_shape(shape)
    limits.check_entries(math.prod(shape))
    needed, present = math.prod(shape) * dtype.itemsize, size - stream.tell()
    if needed != present:
        problem = "is truncated" if present < needed else "has data after the array"
        raise InputError(
            f"the file {problem}: {limits.shape_text(shape)} {dtype} takes {needed} bytes, "
            f"but there are {present}"
        )

    stream.seek(0)
    try:
        array = npy_format.read_array(stream, allow_pickle=False)
    except ValueError as error:
        raise InputError(f"the file is damaged ({error})") from error
    return array.astype(dtype.newbyteorder("="), copy=False)


def require_numbers(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind not in "biufc":
        raise InputError(f"holds {array.dtype} values, not numbers")
    return array
