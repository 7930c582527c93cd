"""A program's results, from the 64-bit words that it gives."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sparse_gpu._core import Array, Descriptor, Device, Matrix, Packed
from sparse_gpu._program.signature import ValueType
from sparse_gpu._program.tensor import join_tensor

# Each argument of a call, and the operand that stood for it.
Passed = Sequence[tuple[Any, Any]]


def decode(
    words: Iterator[int], result: ValueType, device: Device, call: object, passed: Passed
) -> Any:
    """Takes one result from `words`.

    `call` owns what the program made. A result that is, or may view, one of the `passed`
    arguments keeps that alive too.
    """
    if result.kind == "scalar":
        count = 2 if result.dtype.kind == "c" else 1
        size = result.dtype.itemsize // count
        data = b"".join(next(words).to_bytes(8, "little")[:size] for _ in range(count))
        return np.frombuffer(data, result.dtype)[0].item()

    if result.kind == "tensor":
        return join_tensor([decode(words, it, device, call, passed) for it in result.parts], result)

    if result.kind == "packed":
        handle = next(words)
        same = (it for it, _ in passed if isinstance(it, Packed) and it.handle == handle)
        return next(same, None) or Packed(device, handle, call)

    arrays = [it for _, it in passed if isinstance(it, Array)]
    matrices = [pair for pair in passed if isinstance(pair[1], Descriptor)]
    for _, descriptor in matrices:
        arrays += [descriptor.outer, descriptor.inner, descriptor.values]
    if result.kind == "sparse":
        handle = next(words)
        for matrix, descriptor in matrices:
            if descriptor.handle == handle:
                return matrix if matrix.dtype == descriptor.dtype else Matrix.wrap(descriptor)
        return Matrix.wrap(Descriptor(device, handle, (call, arrays)))

    def take(count: int) -> tuple[int, ...]:
        return tuple(word - (word >> 63 << 64) for word in itertools.islice(words, count))

    allocated, base, offset = take(3)
    shape, strides = take(len(result.shape)), take(len(result.shape))
    viewed = [array for array in arrays if array.address == allocated]
    address = base + offset * result.dtype.itemsize
    read_only = any(array.read_only for array in viewed)
    return Array(device, address, shape, strides, result.dtype, viewed or call, read_only)
