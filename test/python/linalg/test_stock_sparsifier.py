"""Random programs give what MLIR's own `--sparsifier` and runner give."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers.random_tensors import make_case

import sparse_gpu

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*it runs as loops on the host")

CASES = max(12, int(os.environ.get("SPARSE_GPU_TEST_CASES", 0)))


def write_main(text, arguments, results):
    """A function that calls the kernel on constants, and prints its results."""
    element = re.match(r"!E = (\w+)", text)[1]
    printer = f"@printMemref{element.upper()}"

    def type_of(array):
        return f"tensor<{''.join(f'{it}x' for it in array.shape)}{element}>"

    lines = [
        f"%x{at} = arith.constant dense<{it.tolist()}> : {type_of(it)}"
        for at, it in enumerate(arguments)
    ]
    names = ", ".join(f"%x{at}" for at in range(len(arguments)))
    given, taken = (", ".join(map(type_of, it)) for it in (arguments, results))
    lines.append(f"%r:{len(results)} = call @kernel({names}) : ({given}) -> ({taken})")
    for at, it in enumerate(results):
        lines.append(f"%u{at} = tensor.cast %r#{at} : {type_of(it)} to tensor<*x!E>")
        lines.append(f"call {printer}(%u{at}) : (tensor<*x!E>) -> ()")
    return f"""{text}
    func.func private {printer}(tensor<*x!E>)
    func.func @main() {{ {" ".join(lines)} return }}"""


def run_stock(source):
    """What it prints, or None if it cannot run the program."""
    if not (opt := shutil.which("mlir-opt-22")):
        pytest.skip("needs mlir-opt-22")
    llvm = Path(opt).resolve().parents[1]
    libraries = (next(llvm.glob(f"lib/libmlir_{it}runner_utils.so*")) for it in ("", "c_"))
    for command in (
        [opt, "--sparsifier=enable-runtime-library=false"],
        [llvm / "bin/mlir-runner", "--entry-point-result=void"]
        + [f"--shared-libs={it}" for it in libraries],
    ):
        done = subprocess.run(command, input=source, capture_output=True, text=True, timeout=300)
        if done.returncode:
            return None
        source = done.stdout
    return source


@pytest.mark.parametrize("seed", range(CASES))
def test_a_random_program(device, seed):
    text, arguments, expected = make_case(seed, for_stock=True)
    if (printed := run_stock(write_main(text, arguments, expected))) is None:
        pytest.skip("the stock sparsifier cannot run this program")
    program = sparse_gpu.compile(text, entry="kernel", device=device)
    for ours, numbers in zip(program(*arguments), re.split("Unranked.*", printed)[1:], strict=True):
        np.testing.assert_array_equal(np.ravel(ours), np.float64(re.findall(r"[-+.e\d]+", numbers)))
