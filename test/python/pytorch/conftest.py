"""Our PyTorch module, and a small graph as edges and as a matrix."""

import importlib

import pytest
from helpers.edges import SHAPE, make_edges

from sparse_gpu import asmatrix


@pytest.fixture(scope="module")
def ours(torch):
    return importlib.import_module("sparse_gpu.torch")


@pytest.fixture(scope="module")
def edges(pytorch):
    return make_edges(pytorch)


@pytest.fixture(scope="module")
def a(pytorch, edges):
    return asmatrix(edges, SHAPE, device=pytorch.device)
