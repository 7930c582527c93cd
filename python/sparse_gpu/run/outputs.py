"""Where the results and the written arguments go: to the files of --output, or to the screen."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparse_gpu import InputError
from sparse_gpu._core.elements import to_standard
from sparse_gpu._program.program import download
from sparse_gpu._program.signature import ValueType
from sparse_gpu.files import check_output, write_all
from sparse_gpu.files.limits import shape_text
from sparse_gpu.run.rows import SortedRows

_PREVIEW_ENTRIES = 6


@dataclass(frozen=True)
class Output:
    """A result, or an argument after the call."""

    is_result: bool
    index: int
    type: ValueType
    path: str | None = None

    @property
    def name(self) -> str:
        return f"{'result' if self.is_result else 'argument'} {self.index}"

    def fetch(self, arguments: Sequence[Any], results: Sequence[Any]) -> Any:
        """Downloads the value as a NumPy array or a SciPy matrix."""
        value = download((results if self.is_result else arguments)[self.index])
        if self.type.kind == "scalar":
            return np.asarray(value, self.type.dtype)
        return np.asarray(value).view(np.uint16) if self.type.metadata else value


def plan_outputs(
    words: Sequence[str], parameters: Sequence[ValueType], results: Sequence[ValueType], entry: str
) -> list[Output]:
    """Returns all results, all written arguments, and whichever others --output names."""
    paths, arguments = [], []
    for word in words:
        if match := re.fullmatch(r"([0-9]{1,9})=(.+)", word):
            index = int(match[1])
            if index >= len(parameters):
                raise InputError(
                    f"--output {word}: @{entry} has no argument {index}; it takes "
                    f"{len(parameters)}, counted from 0"
                )
            arguments.append(Output(False, index, parameters[index], match[2]))
        else:
            paths.append(word)
    written = [Output(False, i, type) for i, type in enumerate(parameters) if type.written]

    outputs = [Output(True, i, type) for i, type in enumerate(results)]
    if paths:
        if len(paths) != len(results):
            plural = "" if len(results) == 1 else "s"
            hint = f"; to save {written[0].name}, use {written[0].index}=FILE" if written else ""
            raise InputError(
                f"@{entry} returns {len(results)} result{plural}, but --output gives "
                f"{len(paths)}{hint}"
            )
        outputs = [replace(output, path=path) for output, path in zip(outputs, paths, strict=True)]
    named = {argument.index for argument in arguments}
    outputs += arguments + [argument for argument in written if argument.index not in named]
    _check_paths(outputs)
    return outputs


def deliver(outputs: Sequence[Output], values: Sequence[Any]) -> None:
    """Writes the outputs that have a file, and previews the others."""
    pairs = list(zip(outputs, values, strict=True))
    write_all([(output.path, value) for output, value in pairs if output.path])
    for output, value in pairs:
        summary = f"{output.name}: {shape_text(value.shape)} {output.type.element_in(value)}"
        if output.type.is_sparse:
            summary += f", sparse with {value.nnz} entries"
        if output.path:
            print(f"{summary}, written to {output.path}")
        else:
            print(summary, *_preview(value), sep="\n")


def _check_paths(outputs: Sequence[Output]) -> None:
    owners: dict[str, Output] = {}
    for output in outputs:
        if output.path is None:
            continue
        check_output(output.path, sparse=output.type.is_sparse, rank=len(output.type.shape))
        owner = owners.setdefault(os.path.realpath(output.path), output)
        if owner is not output:
            raise InputError(f"{output.path}: named for both {owner.name} and {output.name}")


def _preview(value: Any) -> list[str]:
    if isinstance(value, np.ndarray):
        return [np.array2string(to_standard(value), 100, precision=6, threshold=100)]
    rows = SortedRows(value)
    lines = [f"  {rows.position(i)} {x!s}" for i, x in enumerate(rows.values[:_PREVIEW_ENTRIES])]
    return lines if rows.values.size <= _PREVIEW_ENTRIES else [*lines, "  ..."]
