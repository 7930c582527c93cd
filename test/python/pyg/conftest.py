"""These tests need PyG. CI must not pass without it."""

import importlib.util
import os

import pytest

if "CI" not in os.environ and not importlib.util.find_spec("torch_geometric"):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture
def place(pytorch):
    pytorch.torch.manual_seed(0)
    return pytorch.place


@pytest.fixture
def conversions(monkeypatch):
    """The shape of each matrix that has been made from edges."""
    from sparse_gpu.pyg import matrices

    made, describe = [], matrices.describe_edges

    def count(index, *shape):
        made.append(shape)
        return describe(index, *shape)

    monkeypatch.setattr(matrices, "describe_edges", count)
    return made
