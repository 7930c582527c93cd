"""Turns the values of --input into the entry function's arguments."""

import math
import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparse_gpu import InputError
from sparse_gpu._program.signature import ValueType
from sparse_gpu.files.formats import blame
from sparse_gpu.files.limits import shape_text
from sparse_gpu.files.reading import read
from sparse_gpu.run.literals import is_number, parse_literal


@dataclass(frozen=True)
class Input:
    name: str  # what messages about it start with
    value: Any  # a number, a NumPy array or a SciPy matrix

    def __str__(self) -> str:
        shape = np.shape(self.value)
        return f"{self.name} is {shape_text(shape)}" if shape else self.name


def read_inputs(
    words: Sequence[str], parameters: Sequence[ValueType], entry: str, *already_read: str
) -> list[Input]:
    """Reads the files, once their number and the scalars are known to be right."""
    if len(words) != len(parameters):
        types = ", ".join(parameter.text for parameter in parameters)
        plural = "" if len(parameters) == 1 else "s"
        raise InputError(
            f"@{entry} takes {len(parameters)} input{plural}, but --input gives {len(words)}; "
            f"its arguments are ({types})"
        )
    inputs = {}
    for index, (word, parameter) in enumerate(zip(words, parameters, strict=True)):
        if parameter.kind == "scalar":
            name = f"argument {index} ({word.strip()})"
            inputs[index] = Input(name, parse_literal(word, parameter.element, name))
        elif is_number(word):
            raise InputError(
                f"argument {index} is {parameter.text}, which needs a file, not {word.strip()}"
            )
    files = (word for index, word in enumerate(words) if index not in inputs)
    _check_files([*filter(os.path.exists, already_read), *files])
    return [
        inputs.get(index) or Input(word, _read_file(word, parameters[index]))
        for index, word in enumerate(words)
    ]


def _check_files(paths: Sequence[str]) -> None:
    """Refuses a missing file, and a pipe that is named twice, whose second reader could hang."""
    pipes: list[os.stat_result] = []
    for path in paths:
        with blame(path):
            status = os.stat(path)
            if any(os.path.samestat(status, pipe) for pipe in pipes):
                raise InputError("a pipe can be read only once, but this one is given twice")
        pipes += [status] * stat.S_ISFIFO(status.st_mode)


def _read_file(path: str, parameter: ValueType) -> Any:
    value, is_text = read(
        path,
        sparse=parameter.is_sparse,
        keep_blocks=None in parameter.block,
        any_rank=parameter.kind == "tensor",
    )
    if not is_text:
        return value
    # Text holds only matrices, and gives its numbers no width.
    if parameter.is_erased:
        return value.astype(np.result_type(value.dtype, np.float64), copy=False)
    if len(parameter.shape) == 1 and 1 in value.shape:
        return value.reshape((math.prod(value.shape),))
    if not parameter.shape and value.size == 1:
        return value.reshape(())
    return value
