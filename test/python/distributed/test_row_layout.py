"""How rows are split, counted and renumbered, which needs no ranks."""

import importlib
import os
import runpy
import sys

import numpy as np
import pytest
import scipy.sparse

from sparse_gpu import InputError
from sparse_gpu.bench import generators

pytestmark = pytest.mark.host


@pytest.fixture(scope="module")
def distributed(torch):
    return importlib.import_module("sparse_gpu.distributed")


@pytest.fixture(scope="module")
def count(distributed, examples):
    return runpy.run_path(str(examples / "distributed_traffic.py"))["count"]


@pytest.fixture(scope="module")
def partition(distributed):
    (importlib.import_module if "CI" in os.environ else pytest.importorskip)("pymetis")
    return distributed.partition


def generate(recipe, size):
    pattern = recipe(np, np.random.default_rng(0), size)
    arrays = np.ones(pattern.nnz, np.float32), pattern.columns, pattern.offsets
    return scipy.sparse.csr_array(arrays, shape=pattern.shape)


def test_chunks_are_those_of_a_dtensor(distributed, torch):
    find = torch.distributed.tensor.Shard.local_shard_size_and_offset
    for rows in range(20):
        for ranks in range(1, 9):
            bounds = distributed.layout.chunks(rows, ranks)
            expected = [find(rows, ranks, rank) for rank in range(ranks)]
            assert [*zip(np.diff(bounds), bounds[:-1], strict=True)] == expected


@pytest.mark.parametrize(
    ("lengths", "ranks", "expected"),
    [
        ([6, 1, 1, 1, 1, 1, 1], 2, [0, 1, 7]),
        ([1, 1, 1, 1, 4, 4, 0, 0], 3, [0, 4, 5, 8]),
        ([90, 5, 5, 0, 0, 0, 0, 0], 4, [0, 0, 1, 1, 8]),
        # The chunks are nearly as good, and need no handover.
        ([100, 100, 2, 1, 100, 97], 2, [0, 3, 6]),
        ([0, 0, 0], 2, [0, 2, 3]),
        ([], 2, [0, 0, 0]),
    ],
)
def test_the_balance(distributed, lengths, ranks, expected):
    offsets = np.cumsum([0, *lengths])
    assert distributed.layout.balance(offsets, ranks).tolist() == expected


@pytest.mark.parametrize("ranks", [2, 8, 64])
def test_bytes_follow_a_ranks_entries_and_needs(count, ranks):
    stencil, graph = generate(generators.stencil, 16), generate(generators.rmat, 12)
    for a in stencil, graph:
        for it in count(a, ranks)[1]:
            entries = it.local_entries + it.remote_entries
            assert entries <= 1.05 * (a.nnz / ranks + np.diff(a.indptr).max())
            assert it.fetched <= 512 * it.remote_entries
            assert it.matrix <= 8 * entries + (it.operands + it.buffers) / 32
    # A rank needs two planes, their margins, and as many rows as it computes of another's.
    assert all(it.fetched <= 512 * 2 * (256 + 17) + it.handed for it in count(stencil, ranks)[1])


def test_the_traffic_command(distributed, examples, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["", "gen-stencil", "--size", "16", "--ranks", "2"])
    example = runpy.run_path(str(examples / "distributed_traffic.py"), run_name="__main__")
    assert "| 2 | halo | 1.00 | 0.4 | 2.1 | 0.4 | 0.1 | 0.1 |" in capsys.readouterr().out
    alone = example["Count"](5, *[0] * 10)
    assert example["model"]([alone] * 4, 1.0, 1e9) == pytest.approx(4)
    assert example["model"]([alone._replace(fetched=10**9)] * 4, 1.0, 1e9) < 1


@pytest.mark.parametrize("parts", [2, 7])
def test_a_partition_cuts_the_traffic(partition, count, parts):
    shuffle = np.random.default_rng(0).permutation(11**3)
    a = generate(generators.stencil, 11)[shuffle][:, shuffle]
    order = partition(scipy.sparse.triu(a), parts)
    assert np.array_equal(np.sort(order), np.arange(11**3))
    assert np.array_equal(order, partition(a, parts))
    before, after = (sum(it.fetched for it in count(m, parts)[1]) for m in (a, a[order][:, order]))
    assert after < before / 3


@pytest.mark.parametrize(("nodes", "parts"), [(0, 2), (1, 1), (3, 8), (5, 4), (9, 1), (9, 4)])
def test_partitions_of_tiny_graphs(partition, nodes, parts, silence):
    for dense in np.ones((nodes, nodes)), np.eye(nodes), np.zeros((nodes, nodes)):
        assert sorted(partition(scipy.sparse.csr_array(dense), parts)) == [*range(nodes)]


def test_what_has_no_partition(partition, monkeypatch):
    a = scipy.sparse.eye_array(4, 5)
    with pytest.raises(InputError, match=r"only a square matrix .* \(4, 5\)"):
        partition(a, 2)
    with pytest.raises(InputError, match="parts must be a number of ranks, not 0"):
        partition(a, 0)
    monkeypatch.setitem(sys.modules, "pymetis", None)
    with pytest.raises(ImportError, match=r"install sparse-gpu\[metis\]"):
        partition(a, 2)
