"""Programs that another lowering finishes, or that lend buffers to another library."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers.commands import BINARIES, SOURCE, run

BESIDE = Path(__file__).parent / "beside"
OPT = BINARIES / "bin/sparse-gpu-opt"
# sparse-gpu-compile exports only a func.func. It finds nothing else left to lower.
START = "func.func @start() { llvm.call @theirs() : () -> ()\n return }"


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def link_and_run(program, device):
    options = f"--options=device={device.kind}"
    run(BINARIES / "bin/sparse-gpu-compile", program, "-o", "program.o", options)
    nvcc = shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    command = [nvcc if device.kind == "cuda" else "g++", "-std=c++17", BESIDE / "library.cpp"]
    command += ["program.o", "-I.", f"-I{SOURCE / 'include'}", f"-L{BINARIES / 'lib'}"]
    run(*command, "-lSparseGPURuntime", "-Xlinker", f"-rpath={BINARIES / 'lib'}", "-o", "a.out")
    return run("./a.out")


def finish_with_upstream(source, device, backend="auto"):
    Path("in.mlir").write_text(source)
    ours = f"--sparse-gpu-partial-pipeline=device={device.kind} backend={backend}"
    run(OPT, "in.mlir", "--convert-gpu-to-sparse-gpu", ours, "-o", "half.mlir")
    theirs = ["--convert-scf-to-cf", "--gpu-to-llvm", "--reconcile-unrealized-casts"]
    lowered = run(OPT, "half.mlir", *theirs, f"--sparse-gpu-add-exits=device={device.kind}")
    assert "@mgpuMemcpy" in lowered and "@sgpuCopy" not in lowered
    Path("whole.mlir").write_text(lowered.rstrip().removesuffix("}") + START + "}")
    return link_and_run("whole.mlir", device)


@pytest.mark.parametrize("backend", ["generated", "library"])
def test_upstream_finishes_a_partial_lowering(device, backend):
    a, x = np.array([[1, 2], [0, 3]]), np.array([10, 100])
    shown = finish_with_upstream((BESIDE / "tokens.mlir").read_text(), device, backend)
    assert shown.split() == list(map(str, a @ (x + 3 * a @ x)))


def test_a_failure_ends_the_other_compilers_functions(device):
    source = (BESIDE / "tokens.mlir").read_text().replace("[0, 1, 1]", "[0, 1, 7]")
    (message,) = finish_with_upstream(source, device).splitlines()
    assert message.startswith("half.mlir:") and "7" in message.partition(" ")[2]


def test_a_function_without_a_body_takes_the_devices_buffer(device):
    assert link_and_run(BESIDE / "lending.mlir", device) == "25\n100\n"
