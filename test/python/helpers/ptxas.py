"""Assembles the kernels of a program with ptxas, which needs no GPU."""

import os
import re
import shutil
import subprocess

from helpers.checks import gpu_binaries

PTXAS = shutil.which("ptxas")
# CI must not pass without this check.
SKIP = not PTXAS and "CI" not in os.environ


def assemble(source, chip, tmp_path, *, may_spill=False):
    kernels = gpu_binaries(source, f"chip={chip}", "assembly")
    assert kernels and PTXAS
    for ptx in kernels:
        command = [PTXAS, "--verbose", f"--gpu-name={chip}", "-o", tmp_path / "kernel.cubin", "-"]
        report = subprocess.run(command, input=ptx, capture_output=True, check=True).stderr.decode()
        # These give up a few registers so that two blocks share a multiprocessor.
        allowed = 48 if re.search("masked_forward_(wg)?mma", report) else 0
        stores, loads = map(int, re.findall(r"(\d+) bytes spill", report))
        assert may_spill or max(stores, loads) <= allowed, report
        assert "serialized" not in report and "ignored" not in report, report
        assert re.search(rb"\.target (\w+)", ptx)[1].decode() == chip
