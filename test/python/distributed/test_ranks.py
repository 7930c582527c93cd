"""Groups of ranks, each of which runs the checks of the rank_*.py files against one process."""

import sys
from pathlib import Path

import pytest
from helpers.commands import run

pytestmark = pytest.mark.large


@pytest.fixture
def start(torch, tmp_path, monkeypatch):
    for name in "GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME":
        monkeypatch.setenv(name, "lo")
    script = Path(__file__).with_name("start_ranks.py")
    return lambda count, *options: run(sys.executable, script, tmp_path, str(count), *options)


@pytest.mark.host
@pytest.mark.parametrize("count", [2, 4])
def test_gloo_on_the_cpu(start, count, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    output = start(count, "gloo", "cpu")
    assert "check_gcn passed" in output
    assert "the loss of a rank was an error" in output


def test_nccl_with_one_rank(gpu, start):
    assert "check_gcn passed" in start(1, "nccl", "cuda")


def test_gloo_with_three_ranks_on_one_gpu(gpu, start):
    assert "check_unlike_operands passed" in start(3, "gloo", "cuda")


def test_the_package_imports_without_pytorch():
    script = "import sys; sys.modules['torch'] = None; import sparse_gpu; print(sparse_gpu.spmm)"
    assert "function spmm" in run(sys.executable, "-c", script)
